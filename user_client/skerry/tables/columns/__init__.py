"""From cells to typed columns, and from columns to a table."""
