"""The quick way through the plain middle of a large text file."""

import numpy as np
import pyarrow as pa
from pyarrow import csv

from skerry.tables.arrow import encoded, floats
from skerry.tables.columns.numbers import MISSING
from skerry.tables.files.grid import Grid

_NULLS = sorted({spell(word) for word in MISSING for spell in (str.lower, str.upper, str.title)})


def add_in_bulk(grid: Grid, text: str, first_line: int, separator: str) -> bool:
    """Add a block that holds only full rows and plain numbers. Any other is left for the careful way."""
    names = [str(position) for position in range(len(grid.columns))]
    numeric = {
        name: column for name, column in zip(names, grid.columns, strict=True) if column.holds == "numbers"
    }
    marks = {column.mark for column in numeric.values() if column.mark}
    # Until its decimal mark is known, a column may hold only whole numbers here.
    types = {name: pa.float64() if column.mark else pa.int64() for name, column in numeric.items()}
    if len(marks) > 1 or not numeric or text.startswith("#") or ("#" in text and "\n#" in text):
        return False
    try:
        block = csv.read_csv(
            pa.py_buffer(text.encode()),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=4 * len(text)),
            csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types={name: types.get(name, pa.string()) for name in names},
                null_values=[*_NULLS, *(grid.reading.missing or ())],
                decimal_point=next(iter(marks), "."),
            ),
        )
    except pa.ArrowInvalid:
        return False
    values = {name: floats(block[name].cast(pa.float64(), safe=False)) for name in numeric}
    if np.logical_and.reduce([np.isnan(column) for column in values.values()]).any():
        return False  # perhaps an empty row
    grid.count(len(block))
    for name, column in zip(names, grid.columns, strict=True):
        if name in numeric:
            column.add_numbers(values[name])
        elif column.holds != "prose":
            texts = encoded(block[name])
            column.add(texts.values, range(first_line, first_line + len(block)), texts.places)
    return True
