"""Rows of text become a table. Text files and workbooks both come through here."""

from collections.abc import Sequence
from dataclasses import replace

from skerry.tables.columns.assembly import Column, assemble, tidy
from skerry.tables.columns.numbers import decimal_mark
from skerry.tables.columns.text_column import TextColumn
from skerry.tables.files.layout import Row, find_layout, footer_start, sample
from skerry_shared.data.reading import Reading
from skerry_shared.data.table import Table, check_size
from skerry_shared.errors import InputError, listed
from skerry_shared.limits import MAX_HEAD_ROWS


class Grid:
    """Learns the layout from the first block of rows, then gathers that block and the rest."""

    def __init__(self, head: Sequence[Row], source: str, reading: Reading, separator: str | None) -> None:
        """A workbook has no `separator`."""
        self.layout = find_layout(head, source, reading)
        self.reading = reading
        self.source = source
        self.rows = 0
        names = [tidy(name) for name in self.layout.names]
        rows = sample(head[self.layout.start : MAX_HEAD_ROWS])
        mark = decimal_mark(row.cells[i] for row in rows for i in self.layout.valued if i < len(row.cells))
        # Semicolons come from lands with a decimal comma. A workbook's text could come from anywhere.
        customary = "" if separator is None else "." if separator != ";" else "," if len(names) > 1 else ".,"
        self.columns = [TextColumn(name, reading, mark, customary) for name in names]
        self._padded = separator != " "  # between spaces, there is no telling which cell is missing
        self._skipped: list[int] = []
        self._empty: list[int] = []
        self._doubtful: list[int] = []  # empty lines below some data that could be rows of missing values
        self._begun = False

    def add(self, rows: Sequence[Row], last: bool) -> None:
        if last:
            end = footer_start(rows, self.layout)
            self._skipped += [row.line for row in rows[end:] if not row.is_empty]
            rows = rows[:end]
        kept = [self._full(row) for row in rows if self._is_data(row)]
        self.count(len(kept))
        lines = [row.line for row in kept]
        by_column = zip(*(row.cells for row in kept), strict=False)
        for column, cells in zip(self.columns, by_column, strict=False):
            column.add(cells, lines)

    def count(self, rows: int) -> None:
        self.rows += rows
        check_size(self.rows, len(self.columns), self.source)

    def table(self, notes: Sequence[str] = ()) -> Table:
        left_out = {"Lines of comments or totals": sorted(self._skipped), "Empty lines": self._empty}
        notes = [
            *notes,
            *self.layout.notes,
            *(
                f"{what} left out ({len(lines)}): {listed(lines)}."
                for what, lines in left_out.items()
                if lines
            ),
        ]
        units = [*self.layout.units, *[""] * len(self.columns)]
        columns = [Column(*parts) for parts in zip(self.layout.names, self.columns, units, strict=False)]
        table = assemble(columns, self.source, self.reading, notes)
        double_spaced = len(self._doubtful) >= self.rows - 1
        return table if double_spaced else replace(table, empty_line=next(iter(self._doubtful), None))

    def _is_data(self, row: Row) -> bool:
        if row.is_empty:
            if len(self.columns) == 1 and row.cells == [""]:  # "" is how a lone column writes a missing value
                return True
            self._empty.append(row.line)
            if self._begun and (len(self.columns) == 1 or len(row.cells) >= len(self.columns)):
                self._doubtful.append(row.line)
            return False
        if row.cells == self.layout.names or row.is_comment:
            self._skipped.append(row.line)
            return False
        self._begun = True
        return True

    def _full(self, row: Row) -> Row:
        missing = len(self.columns) - len(row.cells)
        if missing == 0:
            return row
        if row.width > len(self.columns) or (missing > 0 and not self._padded):
            raise InputError(
                f"line {row.line} of {self.source} has {row.width} cells where the header has "
                f"{len(self.columns)}; quote cells that hold the separator, and write NA in empty ones, "
                "or give --separator or --header-row"
            )
        return Row(row.line, [*row.cells, *[""] * missing])
