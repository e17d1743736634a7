"""Workbooks, Parquet and NumPy files."""

import zipfile
from datetime import date, datetime, time
from typing import IO, Any

import numpy as np

from skerry.tables.files.grid import Grid
from skerry.tables.files.layout import Row
from skerry.tables.memory import cell_text, from_columns, from_memory
from skerry_shared.data.reading import Reading
from skerry_shared.data.table import Table, check_size
from skerry_shared.errors import InputError, suggestion
from skerry_shared.limits import MAX_CELLS

MAX_UNPACKED_BYTES = 8 * MAX_CELLS


def read_archive(stream: IO[bytes], source: str, reading: Reading) -> Table:
    """Both modern workbooks and NumPy's .npz are zip files."""
    members = zipfile.ZipFile(stream).infolist()
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise InputError(f"{source} unpacks to over {MAX_UNPACKED_BYTES:,} bytes; use a sample of it")
    stream.seek(0)
    if not all(member.filename.endswith(".npy") for member in members):
        return read_workbook(stream, source, reading)
    arrays = dict(np.load(stream, allow_pickle=False))
    if len(arrays) == 1 and (only := next(iter(arrays.values()))).ndim > 1:
        return from_memory(only, reading, source)
    return from_memory(arrays, reading, source)


def read_array(stream: IO[bytes], source: str, reading: Reading) -> Table:
    formats = np.lib.format
    old = formats.read_magic(stream) == (1, 0)
    shape, _, _ = (formats.read_array_header_1_0 if old else formats.read_array_header_2_0)(stream)
    check_size(int(np.prod(shape, dtype=object)), 1, source)
    stream.seek(0)
    return from_memory(np.load(stream, allow_pickle=False), reading, source)


def read_workbook(stream: IO[bytes], source: str, reading: Reading) -> Table:
    """The sheet that was named, or else the first visible one that holds numbers."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(stream)
    names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    refusal = None
    for name in [_sheet(book.sheet_names, reading.sheet, source)] if reading.sheet else names:
        cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        rows = _rows(cells)
        try:
            grid = Grid(rows, source, reading, None)
            grid.add(rows[grid.layout.start :], last=True)
            return grid.table([f"Read sheet {name!r}, one of {len(names)}."] if len(names) > 1 else [])
        except InputError as error:
            refusal = refusal or error
    raise refusal or InputError(f"{source} has no visible sheet; unhide the one that holds the data")


def _sheet(names: list[str], wanted: str, source: str) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    known = numbered | {name.casefold(): name for name in names}
    if wanted.casefold() not in known:
        raise InputError(f"{source} has no sheet {wanted!r}; {suggestion(wanted, names)}")
    return known[wanted.casefold()]


def _rows(cells: list[list[Any]]) -> list[Row]:
    """A sheet without its left margin. One stray cell can add a million empty rows, so they cost little."""
    filled = {line: row for line, row in enumerate(cells, 1) if row.count("") < len(row)}
    margin = min((next(i for i, cell in enumerate(row) if cell != "") for row in filled.values()), default=0)
    for column in {i for row in filled.values() for i, cell in enumerate(row) if isinstance(cell, time)}:
        for row in filled.values():
            row[column] = _as_duration(row[column])
    empty = [""] * (len(cells[0]) - margin) if cells else []
    return [
        Row(line, [cell_text(cell) for cell in row[margin:]] if line in filled else empty)
        for line, row in enumerate(cells, 1)
    ]


def _as_duration(cell: object) -> object:
    """Past midnight, a workbook's clock goes on into January 1900."""
    if not isinstance(cell, date) or cell.year > 1900:
        return cell
    return (cell if isinstance(cell, datetime) else datetime.combine(cell, time())) - datetime(1899, 12, 31)


def read_parquet(stream: IO[bytes], source: str, reading: Reading) -> Table:
    from pyarrow.parquet import ParquetFile

    from skerry.tables.arrow import arrow_columns

    file = ParquetFile(stream)
    check_size(file.metadata.num_rows, len(file.schema_arrow), source)
    return from_columns(arrow_columns(file.read(use_threads=False)), reading, source)
