"""Files of delimited text, read a block at a time so that memory holds only the numbers."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, NamedTuple

from skerry.tables.columns.numbers import is_value
from skerry.tables.files.decoding import PADDING, check_names, decoded
from skerry.tables.files.grid import Grid
from skerry.tables.files.layout import Row, sample
from skerry_shared.data.reading import Reading
from skerry_shared.data.table import Table, check_size
from skerry_shared.errors import InputError
from skerry_shared.limits import MAX_HEAD_ROWS

BLOCK = 1 << 19  # characters; also the longest line
_LINES_IN_A_CELL = 100
_SEPARATORS = "\t;|, "
_LONE_COLUMN = ";"  # any separator that leaves decimal commas alone


class Block(NamedTuple):
    """Whole rows of a file."""

    text: str
    first_line: int
    last: bool


def read_text(stream: IO[bytes], source: str, size: int, reading: Reading) -> Table:
    """The table in a seekable stream of about `size` bytes."""
    with decoded(stream, source, reading.encoding) as text:
        table = _read_blocks(_blocks(text, source), source, size, reading)
        if not reading.encoding:
            check_names(table.names, text.encoding, source)
    return table


def _read_blocks(blocks: Iterator[Block], source: str, size: int, reading: Reading) -> Table:
    head = next(blocks)
    head = head._replace(text=head.text.removeprefix("\ufeff"))
    separator = reading.separator or _separator(head, source, reading.decimal)
    rows = _rows(head, separator, source)
    grid = Grid(rows, source, reading, separator)
    grid.add(rows[grid.layout.start :], head.last)
    if not head.last:
        # Later rows may be longer, and a character may take two bytes: only far past the limit is it sure.
        check_size(grid.rows * size // (3 * len(head.text)), len(grid.columns), source)
        from skerry.tables.files.bulk import add_in_bulk

        for block in blocks:
            if block.last or not add_in_bulk(grid, block.text, block.first_line, separator):
                grid.add(_rows(block, separator, source), block.last)
    return grid.table()


def _blocks(text: IO[str], source: str) -> Iterator[Block]:
    line, current = 1, _whole_rows(text, source)
    while len(following := _whole_rows(text, source)) >= BLOCK:
        yield Block(current, line, last=False)
        line, current = line + current.count("\n"), following
    yield Block((current + following).rstrip(PADDING) + "\n", line, last=True)


def _whole_rows(text: IO[str], source: str) -> str:
    rows, rest = text.read(BLOCK), text.readline(BLOCK)
    if len(rest) == BLOCK:
        raise InputError(f"{source} has a line of over {BLOCK:,} characters; put each observation on its own")
    rows += rest
    quotes = rows.count('"') if '"' in rows else 0
    for _ in range(_LINES_IN_A_CELL):
        if quotes % 2 == 0:
            break
        rest = text.readline(BLOCK)
        rows, quotes = rows + rest, quotes + rest.count('"')
    return rows


def _rows(block: Block, separator: str, source: str) -> list[Row]:
    text = re.sub(r"(?m)^ +| +$", "", block.text.replace("\t", " ")) if separator == " " else block.text
    has_quoted_blank = '""' in text
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows, line, block_end = [], block.first_line, block.first_line + text.count("\n")
    try:
        for cells in reader:
            end = block.first_line + reader.line_num
            if end - line > _LINES_IN_A_CELL or (end == block_end and cells and cells[-1].endswith("\n")):
                raise csv.Error
            rows.append(Row(line, cells if cells != [""] or has_quoted_blank else []))
            line = end
    except csv.Error:
        raise InputError(
            f"line {line} of {source} opens a quote that does not close, or has a huge cell; correct it"
        ) from None
    return rows


def _separator(head: Block, source: str, decimal: str | None) -> str:
    """The separator that leaves the most cells with digits as whole numbers and dates."""
    lines = head.text.split("\n", MAX_HEAD_ROWS)[:MAX_HEAD_ROWS]
    if declared := re.fullmatch(r'"?sep=([\t;|, ])"?', lines[0]):
        return declared[1]
    data = [
        row.cells[0] for row in sample([Row(0, [line]) for line in lines]) if re.search(r"\d", row.cells[0])
    ]
    data = [line[:2000].replace("\r", "") for line in data[-30:]]
    shares = {separator: _share_of_values(data, separator) for separator in _SEPARATORS}
    # Words and units hold spaces too, so these must do better than the rest by far.
    if shares[" "] < 1 or (data and lines[0] not in data and lines[0].count(",") == data[-1].count(",") > 0):
        shares[" "] /= 2
    best = max(shares, key=shares.__getitem__)
    if not shares[best]:  # one column, whose commas were quoted only if a comma would have split it
        return "," if any(line.startswith('"') for line in data) else _LONE_COLUMN
    if best != "," or decimal == "." or not _is_lone_column(lines, data, decimal):
        return best
    wholes = [
        int(line.partition(",")[0]) for line in data if re.fullmatch(r"\d{1,9},[1-9]\d*|\d{1,9},0", line)
    ]
    if not decimal and len(wholes) >= max(len(data) - 1, 4) and all(a < b for a, b in pairwise(wholes)):
        raise InputError(
            f"{data[-1][:40]!r} in {source} could be two numbers or one; "
            "give --separator , for two, or --decimal , for one"
        )
    return _LONE_COLUMN


def _share_of_values(lines: list[str], separator: str) -> float:
    split = [
        next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True)) for line in lines
    ]
    is_split = [len(cells) > 1 for cells in split]
    if not all(is_split[-2:]) and not (2 * sum(is_split) >= len(split) and any(is_split[-3:])):
        return 0.0
    with_digits = [cell for cells in split if len(cells) > 1 for cell in cells[:20] if re.search(r"\d", cell)]
    return sum(map(is_value, with_digits)) / max(len(with_digits), 1)


def _is_lone_column(lines: list[str], data: list[str], decimal: str | None) -> bool:
    """Whether `1,5` is one number: the header has one name, or some rows have no comma."""
    numbers = [line for line in data if re.fullmatch(r"-?\d{1,400}(,\d{1,400})?([eE][-+]?\d+)?", line)]
    if len(numbers) < len(data) - 1 or not numbers:
        return False
    above = [line for line in lines[: lines.index(numbers[0])] if line.strip() and not is_value(line)]
    if above and not above[-1].startswith("#"):
        return "," not in above[-1]
    return decimal == "," or any("," not in line for line in numbers)
