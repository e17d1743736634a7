"""The naive forecasts that any model must beat: the mean, the last value, the drift and the last season."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from skerry_shared.record import Floats
from skerry_shared.series.local.batches import lengths_of
from skerry_shared.series.rolling_origins import Origins, rows_ahead

Baseline: TypeAlias = Literal["mean", "last value", "drift", "seasonal naive"]


def baseline_forecasts(
    method: Baseline, series: Floats, origins: Origins, horizon: int, season: int = 1
) -> Floats:
    """The (origins, horizon) forecasts, each from the rows before its origin. NaN marks a gap."""
    known = np.flatnonzero(np.isfinite(series))
    counts = np.searchsorted(known, origins)[:, None]
    start, last = series[known[0]], known[counts - 1]
    if method == "mean":  # of the departures from the start, since a high level would swallow their digits
        return np.repeat(start + np.cumsum(series[known] - start)[counts - 1] / counts, horizon, axis=1)
    if method == "drift":
        slope = (series[last] - start) / np.maximum(last - known[0], 1)
        return np.asarray(series[last] + slope * (rows_ahead(origins, horizon) - last))
    repeated = origins[:, None] + _last_cycle(season, horizon)
    return np.asarray(carried_forward(series)[np.maximum(repeated, 0)])


def seasonal_naive(batch: Floats, seasons: Sequence[int], horizon: int) -> Floats:
    """For each of (series, rows), the last cycle of the longest season that it has been through."""
    lengths = lengths_of(batch)[:, None]
    cycle = np.max([np.where(lengths >= season, season, 1) for season in (1, *seasons)], axis=0)
    return np.take_along_axis(batch, _last_cycle(cycle, horizon), axis=1)


def _last_cycle(season: int | Origins, horizon: int) -> Origins:
    """The row that each lead repeats, counted back from the origin."""
    return np.arange(horizon) % season - season


def carried_forward(series: Floats) -> Floats:
    """The series with each gap filled by the value before it."""
    known = np.isfinite(series)
    return series[np.maximum.accumulate(np.where(known, np.arange(len(series)), np.argmax(known)))]
