"""Changes of variables, which let an island search on fewer and better columns."""
