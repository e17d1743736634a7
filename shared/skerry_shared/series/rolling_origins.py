"""Where in a history its trial forecasts start."""

import numpy as np
from numpy.typing import NDArray

from skerry_shared.models.forecast.history import History

GOLDEN = (5**0.5 - 1) / 2


def trial_origins(history: History, first: int, span: int, count: int) -> NDArray[np.intp]:
    """Up to `count` rows from `first` on, with a known row on each side and most of `span` after them.

    Their spacing is uneven, so that it keeps step with no season.
    """
    known = history.known[:, 0]
    rows = np.arange(first, len(history))
    rows = rows[known[rows]]
    rows = _preferably(rows, known[rows - 1])
    rows = _preferably(rows, rows <= len(history) - (span + 1) // 2)
    if len(rows) <= count:
        return rows
    places = (np.arange(count) + np.arange(count) * GOLDEN % 1) * len(rows) / count
    return np.unique(rows[places.astype(np.intp)])


def _preferably(rows: NDArray[np.intp], wanted: NDArray[np.bool_]) -> NDArray[np.intp]:
    return rows[wanted] if wanted.any() else rows
