"""Additive outliers, by a Hampel filter: lone values far from the running median, and like no others."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from skerry_shared.record import Floats
from skerry_shared.series.local.batches import last_rows
from skerry_shared.series.local.methods import is_intermittent

REACH = 2  # rows on each side, and so the longest spike
FEWEST_ROWS, FEWEST_CYCLES = 8, 4
FAR = 3.0  # times the largest ordinary step
ROWS_PER_SPIKE, MOST_SPIKES = 500, 10  # more are a feature of the series


def spikes(batch: Floats, seasons: Sequence[float] = ()) -> NDArray[np.bool_]:
    """Which of (series, rows) are spikes. The series end together, and have NaN in their gaps."""
    if batch.shape[1] < FEWEST_ROWS:
        return np.zeros(batch.shape, bool)
    counts = np.count_nonzero(~np.isnan(batch), axis=1)
    rest = batch - _seasonal_medians(batch, round(min(seasons)), counts) if seasons else batch
    padded = np.pad(rest, ((0, 0), (REACH, REACH)), constant_values=np.nan)
    departures = rest - np.clip(rest, *_middles(sliding_window_view(padded, 2 * REACH + 1, axis=1)))

    allowed = np.where(counts < 5 * FEWEST_ROWS, 1, np.minimum(2 + counts // ROWS_PER_SPIKE, MOST_SPIKES))
    steps = np.sort(np.nan_to_num(np.abs(np.diff(rest, axis=1))), axis=1)
    ordinary = np.take_along_axis(steps, -1 - 2 * allowed[:, None], axis=1)  # a spike makes two steps
    rounding = 1e-9 * np.fmax.reduce(np.abs(batch), axis=1, keepdims=True)
    found = np.abs(departures) > FAR * ordinary + rounding

    # The last row may as well begin a new level, so it must lie far outside all that came before.
    low, high = np.fmin.reduce(batch[:, :-1], axis=1), np.fmax.reduce(batch[:, :-1], axis=1)
    found[:, -1] &= (high > low) & (np.abs(batch[:, -1] - (low + high) / 2) > FAR * (high - low))
    found &= ((counts >= FEWEST_ROWS) & ~is_intermittent(batch))[:, None]
    for series, row in zip(*np.nonzero(found), strict=True):
        found[series, row] = not _recurs(departures[series], row, seasons)
    return np.asarray(found)


def _middles(values: Floats) -> tuple[Floats, Floats]:
    """The lower and the upper median along the last axis, of what is not NaN."""
    ranked, counts = np.sort(values), np.count_nonzero(~np.isnan(values), axis=-1, keepdims=True)
    lower, upper = (
        np.take_along_axis(ranked, place, -1)[..., 0] for place in ((counts - 1) // 2, counts // 2)
    )
    return lower, upper


def _seasonal_medians(batch: Floats, season: int, counts: NDArray[np.intp]) -> Floats:
    """For each row, the median height of its phase within a cycle; zero in a series of few cycles."""
    rows = batch.shape[1]
    cycles = last_rows(batch, rows + -rows % season).reshape(len(batch), -1, season)
    heights = cycles - np.mean(_middles(cycles), axis=0)[..., None]
    profile = (
        np.nan_to_num(np.mean(_middles(heights.mT), axis=0)) * (counts >= FEWEST_CYCLES * season)[:, None]
    )
    return np.asarray(profile[:, np.arange(-rows, 0) % season])


def _recurs(departures: Floats, row: int, seasons: Sequence[float]) -> bool:
    """Whether the like happened about a season before or after, as on a yearly holiday."""
    others = [
        row + sign * round(season) + slip for season in seasons for sign in (-1, 1) for slip in (-1, 0, 1)
    ]
    return any(
        departures[other] / departures[row] > 1 / FAR
        for other in others
        if 0 <= other < len(departures) and abs(other - row) > 1
    )
