"""A job's table as the search sees it."""
