"""Cross-correlation of two channels: over sliding windows, and at every lead."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skerry_shared.record import Floats


class Lead(NamedTuple):
    rows: int  # by which the channel runs ahead of the target
    correlation: float


def sliding_correlation(first: Floats, second: Floats, window: int, shift: int = 1) -> Floats:
    """Pearson's correlation in the windows that start every `shift` rows, over the rows that both have.

    It is NaN where either is flat.
    """
    both = np.isfinite(first) & np.isfinite(second)
    known = sliding_window_view(both, window)[::shift]
    pair = [sliding_window_view(row, window)[::shift] for row in (first, second)]
    correlation = np.empty(len(known))
    batch = max(1, 2**20 // window)
    with np.errstate(invalid="ignore", divide="ignore"):
        for start in range(0, len(known), batch):
            part = slice(start, start + batch)
            one, other = (_unit(windows[part], known[part]) for windows in pair)
            correlation[part] = np.einsum("ij,ij->i", one, other)
    return np.clip(correlation, -1.0, 1.0)


def _unit(windows: Floats, known: np.ndarray) -> Floats:
    """Each window centred and of length one. Its first value is taken off first, so flat is exactly zero."""
    first = np.take_along_axis(windows, known.argmax(axis=1)[:, None], axis=1)
    values = np.where(known, windows - first, 0.0)
    values = np.where(known, values - values.sum(1, keepdims=True) / known.sum(1, keepdims=True), 0.0)
    return np.asarray(values / np.linalg.norm(values, axis=1, keepdims=True))


def strongest_lead(target: Floats, channel: Floats, longest: int) -> Lead:
    """The lead, of up to `longest` rows, at which `channel` is most correlated with `target`."""
    size = 1 << (len(target) + longest).bit_length()
    later, earlier = (np.nan_to_num(row - np.nanmean(row)) for row in (target, channel))
    scale = np.linalg.norm(later) * np.linalg.norm(earlier)
    if not scale > 0:
        return Lead(0, 0.0)
    products = np.fft.irfft(np.fft.rfft(later, size) * np.fft.rfft(earlier, size).conj(), size)[: longest + 1]
    best = int(np.abs(products).argmax())
    return Lead(best, float(products[best] / scale))
