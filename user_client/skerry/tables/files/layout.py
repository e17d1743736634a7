"""Where the table stands among titles, comments, units and totals."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from skerry.tables.columns.numbers import TOTAL, UNIT, is_missing, is_value
from skerry_shared.data.reading import Reading
from skerry_shared.data.table import check_size, folded
from skerry_shared.errors import InputError, listed
from skerry_shared.limits import MAX_HEAD_ROWS

SAMPLE_CELLS = 600  # about as many cells are examined to learn what the columns hold

_TAG = re.compile(r"#(\d+|[0-9a-fA-F]{6})([,;|\t]|$)")  # a numbered item or a colour


class Row(NamedTuple):
    line: int
    cells: Sequence[str]

    @property
    def is_comment(self) -> bool:
        first = self.cells[0] if self.cells else ""
        marked = first.startswith(("#", "```")) or first == "%"
        return marked and not is_missing(first) and not _TAG.match(first)

    @property
    def is_empty(self) -> bool:
        return not "".join(self.cells).strip()

    @property
    def width(self) -> int:
        """The number of cells, less the empty ones at the end."""
        return next((len(self.cells) - i for i, cell in enumerate(reversed(self.cells)) if cell.strip()), 0)

    def cell(self, column: int) -> str:
        return self.cells[column].strip() if column < len(self.cells) else ""


@dataclass(frozen=True)
class Layout:
    names: Sequence[str]  # empty where a column has none
    start: int  # the index of the first row of data
    notes: tuple[str, ...]
    valued: Sequence[int]  # the columns that hold numbers or dates
    units: Sequence[str] = ()


def sample(rows: Sequence[Row]) -> list[Row]:
    """The last few of `rows`, which are the likeliest to be data."""
    filled = [row for row in rows if not row.is_empty and not row.is_comment]
    count = max(8, SAMPLE_CELLS // len(filled[-1].cells)) if filled else 0
    return filled[-count:]


def find_layout(rows: Sequence[Row], source: str, reading: Reading) -> Layout:
    """The layout of a table from its first rows."""
    rows = rows[:MAX_HEAD_ROWS]
    check_size(0, max((row.width for row in rows[-3:]), default=0), source)
    header = _given_header(rows, reading.header_row, source) if reading.header_row else None
    first = 0 if header is None else header + 1
    if not (data := _typical_rows(rows[first:])):
        raise InputError(f"{source} has no rows of numbers; give a table with a row for each observation")
    widths = Counter(row.width for row in reversed(data))
    width = widths.most_common(1)[0][0]
    valued = [column for column in range(max(widths)) if _holds_values(data, column)]

    def values_in(row: Row) -> int:
        return 0 if row.is_comment else sum(is_value(row.cell(column)) for column in valued)

    fullest = max(Counter(map(values_in, reversed(data))).most_common(1)[0][0], 1)
    start = next(i for i in range(first, len(rows)) if values_in(rows[i]) >= fullest or rows[i] is data[-1])
    if reading.header_row is None:
        if start == 0 and _is_numbered_header(rows[0], data):
            note = "The first line, which counts from 0, was taken for a header: the columns are x0, x1, ..."
            return Layout([f"x{cell}" if cell else "" for cell in rows[0].cells], 1, (note,), valued)
        wanted = {*map(folded, (*reading.named_columns, *reading.label_columns, *reading.time_columns))}
        header = _header(rows[:start], valued, width, wanted)
        if header is None and (header := _header_below_details(rows, width)) is not None:
            start = header + 1
    first = _end_of_details(rows[:start], valued) if header is None else header + 1
    while start > first and _could_be_data(rows[start - 1], valued, header):
        start -= 1
    skipped = [row for index, row in enumerate(rows[:start]) if index != header and not row.is_empty]
    lines = [row.line for row in skipped]
    notes = [f"Lines above the data that were skipped ({len(lines)}): {listed(lines)}."] if lines else []
    if header is None:
        notes.append(f"{source} has no header, so its columns are named x0, x1, ...")
        return Layout([f"x{column}" for column in range(max(widths))], start, tuple(notes), valued)
    below = [row for row in skipped if row.line > rows[header].line and not row.is_comment]
    units = [cell.strip("()[] ") for cell in below[0].cells] if below else []
    return Layout(_names(rows[header], width, data), start, tuple(notes), valued, units)


def footer_start(rows: Sequence[Row], layout: Layout) -> int:
    """Where totals, remarks and further sections begin below the data."""
    width, end = len(layout.names), len(rows)
    for index in reversed(range(end) if width > 1 else ()):
        cells = [rows[index].cell(column) for column in layout.valued]
        if any(map(is_value, cells)) and not any(map(_is_word, cells)):
            break
        if rows[index].is_empty or rows[index].is_comment or rows[index].cell(0).startswith("["):
            end = index
    while end and (_is_remark(rows[end - 1], width) or _is_total(rows, end - 1)):
        end -= 1
    return end


def _given_header(rows: Sequence[Row], line: int, source: str) -> int:
    index = next((index for index, row in enumerate(rows) if row.line == line and not row.is_empty), None)
    if index is None:
        raise InputError(
            f"{source} has no names on line {line}; give --header-row their line, counted from 1"
        )
    return index


def _typical_rows(rows: Sequence[Row]) -> list[Row]:
    """Some rows of data. Details above and below a table have other shapes, or begin with a word."""
    data = [row for row in sample(rows) if any(map(is_value, row.cells))]
    plain = [row for row in data if not _is_word(row.cell(0))]
    latest = (plain if 2 * len(plain) > len(data) else data)[:-6:-1]
    usual = Counter(len(row.cells) for row in latest).most_common(1)
    return [row for row in data if len(row.cells) == usual[0][0]]


def _end_of_details(above: Sequence[Row], valued: Sequence[int]) -> int:
    """Where an instrument's settings end, such as `Points 40`. No row among them is a header."""
    details = [
        index
        for index, row in enumerate(above)
        if 0 in valued
        and re.fullmatch(r"\D+", row.cell(0))
        and _is_word(row.cell(0))
        and is_value(row.cell(1))
    ]
    is_block = len({above[index].cell(0) for index in details}) >= 3
    is_closed = bool(details) and any(row.width <= 1 for row in above[details[-1] :])
    return details[-1] + 1 if is_block or is_closed else 0


def _holds_values(data: Sequence[Row], column: int) -> bool:
    cells = [row.cell(column) for row in data if not is_missing(row.cell(column))]
    return bool(cells) and 2 * sum(map(is_value, cells)) >= len(cells)


def _is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_value(cell)


def _could_be_data(row: Row, valued: Sequence[int], header: int | None) -> bool:
    """Whether a row above the first complete one is data with holes or flaws, and not units or a title."""
    cells = [row.cell(column) for column in valued]
    if not any(map(_is_word, cells)):
        return header is not None or any(cells)
    return any(map(is_value, cells)) and (header is not None or all(cells))


def _is_numbered_header(row: Row, data: Sequence[Row]) -> bool:
    """pandas heads unnamed columns 0, 1, ..."""
    cells = list(row.cells)
    numbers = cells[1:] if cells[0] == "" else cells
    if len(cells) < 2 or numbers != [str(column) for column in range(len(numbers))]:
        return False
    below = [cell for other in data if other is not row for cell in other.cells]
    return cells[0] == "" or (bool(below) and all("." in cell for cell in below if cell))


def _header(above: Sequence[Row], valued: Sequence[int], width: int, wanted: Collection[str]) -> int | None:
    """The index of the row that names the most columns: the lowest such, unless that holds units.

    One with a name that is `wanted` comes before any other.
    """

    def is_wanted(row: Row) -> bool:
        return any(folded(cell) in wanted for cell in row.cells)

    def merit(index: int) -> tuple[bool, int, bool, bool, bool, int]:
        row = above[index]
        words = {cell for cell in row.cells if cell.strip() and not is_value(cell)}
        units = 2 * sum(bool(UNIT.fullmatch(cell.strip())) for cell in row.cells) > row.width
        plain = not any(map(is_value, row.cells))
        return is_wanted(row), min(len(words), width), row.width == width, not units, plain, index

    def could_name(row: Row) -> bool:
        named = [column for column in valued if row.cell(column) and not is_value(row.cell(column))]
        return bool(named) and not row.is_comment and row.width >= min(width, 2)

    first = _end_of_details(above, valued)
    if candidates := [i for i, row in enumerate(above) if could_name(row) and (i >= first or is_wanted(row))]:
        return max(candidates, key=merit)
    comments = [index for index, row in enumerate(above) if row.is_comment][-1:]
    return next((index for index in comments if len(_uncommented(above[index], width)) == width), None)


def _header_below_details(rows: Sequence[Row], width: int) -> int | None:
    """Details such as `Rate,100` look like the rows of a table that starts with a column of words."""
    for index, row in enumerate(rows[:-1]):
        if row.is_empty:
            continue
        if not _is_word(row.cell(0)):
            break
        if row.width == width > 1 and all(map(_is_word, row.cells[:width])) and rows[index - 1].is_empty:
            return index
    return None


def _uncommented(row: Row, width: int) -> list[str]:
    """The names in a header that is written as a comment, as NumPy and gnuplot do."""
    cells = [row.cells[0].lstrip("#% "), *row.cells[1 : row.width]]
    return cells[1:] if not cells[0] and len(cells) > width else cells


def _names(header: Row, width: int, data: Sequence[Row]) -> list[str]:
    is_percent = header.cell(0) == "%" and header.width == width  # a column's name, and no comment sign
    names = _uncommented(header, width) if header.is_comment and not is_percent else list(header.cells)
    if len(names) == width - 1 and _has_row_names(data):
        return ["", *names]
    return names


def _has_row_names(data: Sequence[Row]) -> bool:
    """R writes each row's name or number first, and leaves that column out of the header."""
    firsts = [row.cell(0) for row in data]
    if all(cell.isdecimal() and len(cell) < 10 for cell in firsts):
        return [int(cell) - int(firsts[0]) for cell in firsts] == list(range(len(firsts)))
    return all(map(_is_word, firsts))


def _is_remark(row: Row, width: int) -> bool:
    filled = [cell.strip() for cell in row.cells if cell.strip()]
    if width == 1 and row.cells == [""]:  # a missing value
        return False
    if not filled or row.is_comment:
        return True
    return width > 1 and len(filled) < width and all(map(_is_word, filled)) and len(filled[0].split()) > 1


def _is_total(rows: Sequence[Row], index: int) -> bool:
    """A word such as `mean` that other rows hold too is a category, and its rows are data."""
    row = rows[index]
    return any(
        TOTAL.fullmatch(word) and sum(other.cell(column) == word for other in rows) == 1
        for column, word in enumerate(map(str.strip, row.cells))
    )
