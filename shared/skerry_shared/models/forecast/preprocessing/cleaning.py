"""The target as it is forecast: its spikes become gaps, and its known inputs get their effect."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.table import Table
from skerry_shared.record import Floats
from skerry_shared.series.known_inputs import Effect, input_effect
from skerry_shared.series.options import future_rows
from skerry_shared.series.regressors import regressors, unusual_rows


class Cleaned(NamedTuple):
    target: Floats
    spikes: NDArray[np.intp]  # their rows
    varying: list[str]  # the known columns from which there was something to learn
    effect: Effect | None  # for every row of the table


def cleaned(
    table: Table,
    target: Floats,
    known: Sequence[str],
    seasons: Sequence[float],
    horizon: int,
    keep_spikes: bool,
    seconds: float = math.inf,
) -> Cleaned:
    """`target` holds the first rows of a column of `table`, and nothing is learnt from any later row."""
    from skerry_shared.series.spikes import spikes  # it loads Numba

    target = np.where(np.isfinite(target), target, np.nan)
    end = len(target) - future_rows(target)
    inputs = regressors(table, known, end)
    rows = np.empty(0, np.intp) if keep_spikes else np.flatnonzero(spikes(target[None, :end], seasons)[0])
    for columns in inputs.values():
        rows = rows[~unusual_rows(columns[:end])[rows]]
    target[rows] = np.nan
    effect = (
        input_effect(target, np.hstack([*inputs.values()]), seasons, horizon, seconds) if inputs else None
    )
    return Cleaned(target, rows, list(inputs), effect)
