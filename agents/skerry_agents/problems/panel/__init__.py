"""Many series in one job: islands tune the genes on the whole table, and then batches are forecast."""
