"""The Theta method and the damped trend, each averaged over a grid of rates by their likelihood.

Averaging in place of optimising costs a short series less, and a whole grid runs in one vectorised pass.
"""

import itertools

import numpy as np

from skerry_shared.jit.decorators import kernel, subroutine
from skerry_shared.record import Floats

LEVEL_RATES = (0.03, 0.07, 0.12, 0.2, 0.3, 0.42, 0.56, 0.72, 0.86, 1.0)
FIRST_ROWS = 10  # from which a changing slope starts

# A grid's rows: the level's rate, the slope's rate as a share of it, the damping, and a fixed slope as a
# share of the whole series' own.
_THETA = np.array([(rate, 0, 1, 0.5) for rate in LEVEL_RATES[1:]]).T.copy()
_DAMPED = np.array([*itertools.product(LEVEL_RATES, (0.02, 0.1, 0.3), (0.85, 0.92, 0.98), (0,))]).T.copy()


def theta(batch: Floats, horizon: int) -> Floats:
    """Simple exponential smoothing with half the series' slope as its drift."""
    return _averaged(batch, _THETA, horizon)


def damped_trend(batch: Floats, horizon: int) -> Floats:
    return _averaged(batch, _DAMPED, horizon)


def trend_evidence(batch: Floats) -> Floats:
    """The log of the Theta method's squared one-step errors over the damped trend's, each at its best."""
    fixed, changing = (
        smoothed_states(np.ascontiguousarray(batch), grid)[2].min(axis=1) for grid in (_THETA, _DAMPED)
    )
    return np.asarray(np.log(fixed + 1e-300) - np.log(changing + 1e-300))


def _averaged(batch: Floats, grid: Floats, horizon: int) -> Floats:
    levels, slopes, squares = smoothed_states(np.ascontiguousarray(batch), grid)
    rows = np.count_nonzero(~np.isnan(batch), axis=1)[:, None]
    likelihoods = -rows / 2 * np.log(squares + 1e-300)
    weights = np.exp(likelihoods - likelihoods.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    reach = np.cumsum(grid[2, :, None] ** np.arange(1, horizon + 1), axis=1)
    return np.asarray((weights * levels).sum(axis=1, keepdims=True) + (weights * slopes) @ reach)


@kernel
def smoothed_states(batch: Floats, grid: Floats) -> Floats:
    """The last level, the last slope and the sum of squared errors, by series and point of the grid."""
    count, rows = batch.shape
    level_rate, slope_rate, damping, drift = grid[0], grid[1], grid[2], grid[3]
    states = np.zeros((3, count, len(drift)))
    for series in range(count):
        values, first = batch[series], 0
        while first < rows - 1 and np.isnan(values[first]):
            first += 1
        whole, early = _slope(values[first:]), _slope(values[first : first + FIRST_ROWS])
        opening = (values[first] + values[min(first + 1, rows - 1)] + values[min(first + 2, rows - 1)]) / 3
        level, slope, squares = states[0, series], states[1, series], states[2, series]
        for point in range(len(drift)):
            slope[point] = early if slope_rate[point] else drift[point] * whole
            start = opening + level_rate[point] * (values[first] - opening)
            level[point] = start - damping[point] * slope[point]
        for value in values[first:]:
            for point in range(len(drift)):
                rise = damping[point] * slope[point]
                error = value - level[point] - rise
                level[point] += rise + level_rate[point] * error
                slope[point] = rise + level_rate[point] * slope_rate[point] * error
                squares[point] += error * error
    return states


@subroutine
def _slope(values: Floats) -> float:
    """Of the least-squares line."""
    moment, spread = 0.0, 0.0
    for row in range(len(values)):
        time = row - (len(values) - 1) / 2
        moment += time * (values[row] - values[0])
        spread += time * time
    return moment / spread if spread else 0.0
