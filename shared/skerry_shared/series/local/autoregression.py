"""Subset autoregression on the latest rows and on those one or more seasons before."""

from collections.abc import Sequence

import numpy as np

from skerry_shared.record import Floats
from skerry_shared.series.local.batches import lengths_of, mean_known

ROWS_PER_LAG = 5  # that a series needs
RIDGE = 1e-6
CELLS = 4_000_000  # of the design matrices at one time


def autoregression(batch: Floats, seasons: Sequence[int], horizon: int) -> Floats:
    """The batch has no gaps. A series that is too short, or whose forecast runs away, gets NaN."""
    forecasts = np.full((len(batch), horizon), np.nan)
    lengths = lengths_of(batch)
    waiting = np.ones(len(batch), bool)
    for lags in _sets_of_lags(sorted(seasons)):
        enough = lengths >= lags[-1] + ROWS_PER_LAG * (len(lags) + 1)
        chosen = np.flatnonzero(waiting & enough)
        size = max(CELLS // (batch.shape[1] * len(lags)), 1)
        for start in range(0, len(chosen), size):
            some = chosen[start : start + size]
            forecasts[some] = _iterated(batch[some], lags, horizon)
        waiting &= ~enough
    return forecasts


def _sets_of_lags(seasons: Sequence[int]) -> list[list[int]]:
    """The richest first."""
    sets, cycles = [{1, 2, 3}], {0}
    for shorter, season in zip([0, *seasons], seasons, strict=False):
        cycles = cycles | {season + cycle for cycle in (0, shorter)}
        cycles |= set(range(shorter, season, shorter)[:7] if shorter else ())
        for more in (cycles, cycles := cycles | {2 * season}):
            sets.append(sets[-1] | {season - 1} | {cycle + step for cycle in more for step in (0, 1)})
    return [sorted(lags - {0}) for lags in reversed(sets)]


def _iterated(batch: Floats, lags: list[int], horizon: int) -> Floats:
    rows, back = batch.shape[1], np.array(lags)
    centre = mean_known(batch)[:, None]
    reach = np.fmax.reduce(np.abs(batch - centre), axis=1, keepdims=True) + 1e-300
    paths = np.pad((batch - centre) / reach, ((0, 0), (0, horizon)))

    # The step is regressed, so that the ridge draws the model towards a random walk.
    times = np.arange(lags[-1], rows)
    design = np.pad(paths[:, times[:, None] - back], ((0, 0), (0, 0), (0, 1)), constant_values=1)
    design[np.isnan(design[:, :, -2])] = 0
    steps = np.nan_to_num(paths[:, times] - paths[:, times - 1])
    normal = design.mT @ design + RIDGE * np.eye(len(lags) + 1)
    coefficients = np.linalg.solve(normal, design.mT @ steps[:, :, None])[:, :, 0]
    for time in range(rows, rows + horizon):
        step = np.vecdot(paths[:, time - back], coefficients[:, :-1]) + coefficients[:, -1]
        paths[:, time] = np.clip(paths[:, time - 1] + step, -1e3, 1e3)
    runs_away = np.abs(paths[:, rows:]).max(axis=1, keepdims=True) > 2 + 4 * horizon / len(times)
    return np.where(runs_away, np.nan, centre + reach * paths[:, rows:])
