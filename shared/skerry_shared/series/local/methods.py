"""The local methods by name, with the seasonal naive forecast and the mean rate of intermittent demand."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skerry_shared.record import Floats
from skerry_shared.series.baselines import seasonal_naive
from skerry_shared.series.local.autoregression import autoregression
from skerry_shared.series.local.batches import last_rows, mean_known
from skerry_shared.series.local.seasonal_adjustment import Adjustment

METHODS = ("theta", "damped trend", "recent seasons", "autoregression", "seasonal naive")
ZEROS = 0.25  # the share of rows from which demand is intermittent
CLOSED = 0.9  # the share of cycles in which a phase is zero, where another never is
DEMAND_RATES = np.array([0.0, 0.01, 0.03, 0.06, 0.1, 0.2])


def local_forecasts(batch: Floats, adjustment: Adjustment, seasons: Sequence[int], horizon: int) -> Floats:
    """(methods, series, leads). Where a series is too short for a method, the Theta method stands in."""
    from skerry_shared.series.local.exponential_smoothing import damped_trend, theta  # loads Numba

    recent = adjustment.recent(batch, seasons, horizon)
    filled = adjustment.filled
    forecasts = np.stack(
        [
            adjustment.restored(theta(adjustment.adjusted, horizon)),
            adjustment.restored(damped_trend(adjustment.adjusted, horizon)),
            recent.restored(damped_trend(recent.adjusted, horizon)),
            _regressed(filled, adjustment.multiplicative, seasons, horizon),
            seasonal_naive(filled, seasons, horizon),
        ]
    )
    return np.where(np.isfinite(forecasts), forecasts, forecasts[0])


def adjusted_autoregression(adjustment: Adjustment, seasons: Sequence[int], horizon: int) -> Floats:
    """Of the seasonally adjusted series, on its last rows and last cycles; NaN where it cannot be fitted.

    It lets a departure from the usual season fade or recur, where smoothing takes it for a new level. So
    after a change of timetable it follows yesterday, while the weekly indices still hold the old one.
    """
    return adjustment.restored(
        _regressed(adjustment.adjusted, adjustment.multiplicative, seasons[:1], horizon)
    )


def _regressed(batch: Floats, logged: NDArray[np.bool_], seasons: Sequence[int], horizon: int) -> Floats:
    forecasts = autoregression(np.log(batch, out=batch.copy(), where=logged), seasons, horizon)
    return np.asarray(np.exp(forecasts, out=forecasts, where=logged))


def is_intermittent(batch: Floats, seasons: Sequence[int] = ()) -> NDArray[np.bool_]:
    """Often zero and never less. The median of such a series is no guide to its total.

    Zeros that come in nearly every cycle, as at night or on Sundays, are part of the season.
    """
    zeros = np.where(np.isnan(batch), np.nan, batch == 0)
    for season in seasons:
        cycles = last_rows(zeros, batch.shape[1] + -batch.shape[1] % season).reshape(len(batch), -1, season)
        closed = (mean_known(cycles) >= CLOSED) & (mean_known(cycles) == 0).any(axis=1, keepdims=True)
        zeros[closed[:, np.arange(-batch.shape[1], 0) % season]] = np.nan
    return np.asarray((mean_known(zeros) >= ZEROS) & (np.fmin.reduce(batch, axis=1) == 0))


def mean_demand(adjustment: Adjustment, horizon: int) -> Floats:
    """The expected value: exponentially weighted means, themselves averaged by their likelihood."""
    known = ~np.isnan(adjustment.adjusted)
    values, counts = np.nan_to_num(adjustment.adjusted), known.cumsum(axis=1)
    means, squares = np.zeros((2, len(values), len(DEMAND_RATES)))
    for row in range(values.shape[1]):
        errors = (values[:, row, None] - means) * known[:, row, None]
        squares += np.square(errors) * (counts[:, row, None] > 1)
        means += errors * np.maximum(DEMAND_RATES, 1 / np.maximum(counts[:, row, None], 1))
    ratios = (squares + 1e-300) / (squares.min(axis=1, keepdims=True) + 1e-300)
    level = np.average(means, axis=1, weights=ratios ** (-counts[:, -1:] / 2), keepdims=True)
    forecasts = adjustment.restored(np.repeat(level, horizon, axis=1))
    # Cutting off the seasons that fall below zero must not add to the total.
    positive = np.maximum(forecasts, 0)
    totals = np.maximum(forecasts.sum(axis=1, keepdims=True), 0)
    return np.asarray(positive * totals / np.maximum(positive.sum(axis=1, keepdims=True), 1e-300))
