"""The recent past of a series as a few scale-free numbers: an embedding by exponential moving averages."""

from typing import NamedTuple, Self

import numpy as np

from skerry_shared.record import Floats
from skerry_shared.series.local.batches import last_rows

FEATURES = {"latest": 4, "levels": 5, "slopes": 3, "persistence": 2, "unrest": 1, "variation": 1, "age": 1}
"""How many coordinates each aspect of a series has."""

LEVEL_RATE = 0.6
FARTHEST = 30.0  # in steps, past which all values look alike


def window_width(horizon: int) -> int:
    return min(max(96, 4 * horizon), 400)


class Embedding(NamedTuple):
    points: Floats  # (series, coordinates)
    level: Floats  # (series, 1), from which the window and its aftereffect are measured
    scale: Floats  # (series, 1): the mean absolute step, in which they are

    @classmethod
    def of(cls, batch: Floats, horizon: int) -> Self:
        width = window_width(horizon)
        last = batch[:, -1:]
        known = last_rows(batch, width) - last
        steps = np.diff(known)
        sizes = _means(np.abs(steps), [0.5 / max(horizon, 8), 0.3])
        scale = sizes[:, :1] + 1e-9 * np.abs(last) + 1e-300
        level = _means(known, [LEVEL_RATE])

        level_rates, slope_rates = np.geomspace(0.35, 2.4 / width, 5), np.geomspace(0.3, 2 / width, 3)
        strides = [_means(np.abs(known[:, lag:] - known[:, :-lag]), [0.05]) for lag in (2, 6)]
        points = [
            np.nan_to_num(known[:, -4:] - level) / scale,
            (_means(known, level_rates) - level) / scale * 2 * np.sqrt(level_rates),
            _means(steps, slope_rates) / scale / np.sqrt(slope_rates),
            np.log(np.hstack(strides) / scale + 0.1) * [3, 2],
            np.log(sizes[:, 1:] / scale + 0.1) * 2,
            np.log(scale / (np.abs(level + last) + scale)),
            np.log(np.count_nonzero(~np.isnan(known), axis=1, keepdims=True) + 1),
        ]
        return cls(np.clip(np.hstack(points), -FARTHEST, FARTHEST), level + last, scale)


def _means(batch: Floats, rates: Floats | list[float]) -> Floats:
    """(series, rates): the exponentially weighted means at the last row, and 0 of no values."""
    weights = np.subtract(1, rates) ** np.arange(batch.shape[1])[::-1, None]
    known = ~np.isnan(batch)
    return np.asarray(np.where(known, batch, 0) @ weights / (known @ weights + 1e-300))
