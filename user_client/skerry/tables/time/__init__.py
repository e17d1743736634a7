"""From rows to series: which column is the time, its calendar, and the rows in its order."""
