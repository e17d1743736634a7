"""Whatever the user brings becomes a `Table`. docs/files.md says what is understood."""

from skerry.tables.sources import as_table, as_text
from skerry.tables.time.order import as_panel, at_uneven_times, in_time_order

__all__ = ["as_panel", "as_table", "as_text", "at_uneven_times", "in_time_order"]
