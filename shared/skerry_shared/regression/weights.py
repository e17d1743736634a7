"""A column of weights for the rows."""

from dataclasses import replace

import numpy as np

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError


def rows_that_weigh(table: Table, weights: str | None) -> Table:
    """The complete rows whose weight is above zero, with a note of the rest."""
    table = table.complete_rows()
    if weights is None:
        return table
    column = table.columns[weights]
    if column.min() < 0 or not column.any():
        raise InputError(f"the weights in {weights!r} are negative or all zero; use 1/variance, for example")
    if column.all():
        return table
    note = f"Rows left out for a weight of zero: {np.count_nonzero(column == 0)}."
    columns = {name: values[column > 0] for name, values in table.columns.items()}
    return replace(table, columns=columns, notes=(*table.notes, note))
