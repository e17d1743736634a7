"""Rolling-origin validation: the rows from which trial forecasts start, and what followed them."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_shared.record import Floats

Origins: TypeAlias = NDArray[np.intp]  # rising; each is the first row that is forecast

GOLDEN = (5**0.5 - 1) / 2


def rolling_origins(
    series: Floats, first: int, span: int, count: int, taken: Origins | None = None
) -> Origins:
    """Up to `count` rows from `first` on, with a known row on each side and most of `span` after them.

    Their spacing is uneven, so that it keeps step with no season. They avoid those that are `taken`.
    """
    known = np.isfinite(series)
    rows = first + np.flatnonzero(known[first:])
    rows = _preferably(rows, known[rows - 1])
    rows = _preferably(rows, rows <= len(series) - (span + 1) // 2)
    if taken is not None:
        rows = _preferably(rows, ~np.isin(rows, taken))
    if len(rows) <= count:
        return rows
    places = (np.arange(count) + np.arange(count) * GOLDEN % 1) * len(rows) / count
    return np.unique(rows[places.astype(np.intp)])


def rows_ahead(origins: Origins, horizon: int) -> Origins:
    return origins[:, None] + np.arange(horizon)


def outcomes(series: Floats, origins: Origins, horizon: int) -> Floats:
    """The (origins, horizon) values that followed, with NaN past the end."""
    return np.concatenate([series, np.full(horizon, np.nan)])[rows_ahead(origins, horizon)]


def _preferably(rows: Origins, wanted: NDArray[np.bool_]) -> Origins:
    return rows[wanted] if wanted.any() else rows
