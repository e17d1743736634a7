"""A column of weights, or of absolute standard deviations, for the rows."""

import numpy as np

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError

LEAST_SIGMA, MOST_SIGMA = 1e-150, 1e150  # so that its square is a float


def rows_that_weigh(table: Table, weights: str | None, sigma: str | None = None) -> Table:
    """The complete rows whose weight is above zero, with a note of the rest."""
    if sigma is not None:
        if weights is not None:
            raise InputError("weights and sigmas both say how far to trust each row; give only one")
        _check_sigmas(table, sigma)
    table = table.complete_rows()
    if weights is None:
        return table
    column = table.columns[weights]
    if column.min() < 0 or not column.any():
        raise InputError(f"the weights in {weights!r} are negative or all zero; use 1/variance, for example")
    if column.all():
        return table
    note = f"Rows left out for a weight of zero: {np.count_nonzero(column == 0)}."
    return table.take(np.flatnonzero(column)).with_note(note)


def _check_sigmas(table: Table, sigma: str) -> None:
    column = table.columns[sigma]
    for row in np.flatnonzero((column < LEAST_SIGMA) | (column > MOST_SIGMA))[:1]:
        cure = "give each row a standard deviation above 0" if column[row] <= 0 else "change its unit"
        raise InputError(f"column {sigma!r} has the sigma {column[row]:g} at data row {row + 1}; {cure}")
