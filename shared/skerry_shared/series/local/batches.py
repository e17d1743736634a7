"""Batches of series: cutting them out of flat values, and filling their gaps."""

import numpy as np
from numpy.typing import NDArray

from skerry_shared.record import Floats


def batch_of(values: Floats, starts: NDArray[np.intp], ends: NDArray[np.intp], width: int) -> Floats:
    """The last `width` values of each `values[start:end]`."""
    places = ends[:, None] - np.arange(min(width, (ends - starts).max(initial=1)), 0, -1)
    return np.where(places >= starts[:, None], values[np.maximum(places, 0)], np.nan)


def last_rows(batch: Floats, width: int) -> Floats:
    """The batch cut or padded to `width`."""
    return np.pad(batch[:, -width:], ((0, 0), (max(width - batch.shape[1], 0), 0)), constant_values=np.nan)


def ages(batch: Floats) -> NDArray[np.intp]:
    """How many rows each series has had up to each column, gaps included."""
    return np.logical_or.accumulate(~np.isnan(batch), axis=1).cumsum(axis=1)


def empty_at_end(batch: Floats) -> NDArray[np.intp]:
    """How many rows each series has after its last value."""
    return np.asarray(np.isfinite(batch)[:, ::-1].argmax(axis=1))


def interpolated(batch: Floats) -> Floats:
    """Gaps are bridged by straight lines, and the last value stands in for those after it."""
    filled = batch.copy()
    gaps = np.isnan(batch) & (ages(batch) > 0)
    for series in np.flatnonzero(gaps.any(axis=1)):
        known = np.flatnonzero(~np.isnan(batch[series]))
        filled[series, gaps[series]] = np.interp(np.flatnonzero(gaps[series]), known, batch[series, known])
    return filled


def mean_known(values: Floats, axis: int = 1) -> Floats:
    """The mean of what is not NaN, and NaN without a warning where all is."""
    counts = np.count_nonzero(~np.isnan(values), axis=axis)
    return np.asarray(np.nansum(values, axis=axis) / np.where(counts, counts, np.nan))
