"""Past windows with their aftereffects, sampled from a batch of series."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skerry_shared.record import Floats
from skerry_shared.series.local.batches import ages

MOST_WINDOWS = 30_000
MOST_CELLS = 6_000_000


class Windows(NamedTuple):
    series: NDArray[np.intp]
    back: NDArray[np.intp]  # how many rows of its series follow each
    values: Floats  # a batch
    aftereffects: Floats  # (windows, leads), with NaN past the series' end

    @classmethod
    def of(cls, batch: Floats, shortest: int, width: int, horizon: int) -> Self:
        """All with at least `shortest` values, or a fixed sample if they are many."""
        series, lasts = np.nonzero(ages(batch)[:, :-1] >= shortest)
        most = min(MOST_WINDOWS, MOST_CELLS // (width + horizon))
        chosen = np.sort(np.random.default_rng(0).permutation(len(series))[:most])
        series, lasts = series[chosen], lasts[chosen]
        padded = np.pad(batch, ((0, 0), (width - 1, horizon)), constant_values=np.nan)
        spans = np.lib.stride_tricks.sliding_window_view(padded, width + horizon, axis=1)[series, lasts]
        return cls(series, batch.shape[1] - 1 - lasts, spans[:, :width], spans[:, width:])
