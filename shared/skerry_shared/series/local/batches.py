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


def lengths_of(batch: Floats) -> NDArray[np.intp]:
    """How many rows each series has, gaps included."""
    known = ~np.isnan(batch)
    return np.where(known.any(axis=1), batch.shape[1] - known.argmax(axis=1), 0)


def ages(batch: Floats) -> NDArray[np.intp]:
    """How many rows each series has had up to each column."""
    return np.asarray(np.maximum(lengths_of(batch)[:, None] - np.arange(batch.shape[1])[::-1], 0))


def zero_filled(values: Floats) -> Floats:
    """With 0 for NaN, in a third of the time that `nan_to_num` takes."""
    return np.where(np.isnan(values), 0.0, values)


def empty_at_end(batch: Floats) -> NDArray[np.intp]:
    """How many rows each series has after its last value."""
    return np.asarray(np.isfinite(batch)[:, ::-1].argmax(axis=1))


def interpolated(batch: Floats) -> Floats:
    """Gaps are bridged by straight lines, and the last value stands in for those after it."""
    filled = batch.copy()
    for series in np.flatnonzero(np.count_nonzero(~np.isnan(batch), axis=1) < lengths_of(batch)):
        known = np.flatnonzero(~np.isnan(batch[series]))
        gaps = known[0] + np.flatnonzero(np.isnan(batch[series, known[0] :]))
        filled[series, gaps] = np.interp(gaps, known, batch[series, known])
    return filled


def mean_known(values: Floats, axis: int = 1) -> Floats:
    """The mean of what is not NaN, and NaN without a warning where all is."""
    counts = np.count_nonzero(~np.isnan(values), axis=axis)
    return np.asarray(np.nansum(values, axis=axis) / np.where(counts, counts, np.nan))
