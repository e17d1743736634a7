"""The quick way through the plain middle of a large text file."""

import numpy as np
import pyarrow as pa
from pyarrow import csv

from skerry.tables.arrow import floats
from skerry.tables.cells import MISSING
from skerry.tables.grid import Grid

_NULLS = sorted({spell(word) for word in MISSING for spell in (str.lower, str.upper, str.title)})


def add_in_bulk(grid: Grid, text: str, first_line: int, separator: str) -> bool:
    """Add a block that holds only full rows and plain numbers. Any other is left for the careful way."""
    names = [str(position) for position in range(len(grid.columns))]
    numeric = {
        name: column for name, column in zip(names, grid.columns, strict=True) if column.holds == "numbers"
    }
    marks = {column.mark or "." for column in numeric.values()}
    if len(marks) != 1 or text.startswith("#") or ("#" in text and "\n#" in text):
        return False
    try:
        block = csv.read_csv(
            pa.py_buffer(text.encode()),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=4 * len(text)),
            csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types={name: pa.float64() if name in numeric else pa.string() for name in names},
                null_values=_NULLS,
                decimal_point=marks.pop(),
            ),
        )
    except pa.ArrowInvalid:
        return False
    values = {name: floats(block[name]) for name in numeric}
    if np.logical_and.reduce([np.isnan(column) for column in values.values()]).any():
        return False  # perhaps an empty row
    grid.count(len(block))
    for name, column in zip(names, grid.columns, strict=True):
        if name in numeric:
            column.add_numbers(values[name])
        else:
            column.add(block[name].to_pylist(), range(first_line, first_line + len(block)))
    return True
