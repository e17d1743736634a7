"""A periodogram by gridding and FFT, for the frequencies in a residual whatever the spacing of its rows."""

import numpy as np

from skerry_shared.record import Floats

PEAKS = 6
PADDING = 4  # points of the spectrum across a peak
CELLS_PER_ROW = 16  # uneven rows show frequencies far above their mean rate
FEWEST_CELLS = 4096


def strongest_frequencies(places: Floats, signal: Floats) -> tuple[Floats, Floats]:
    """The highest peaks of the periodogram, in radians per unit of `places`, and the power of each.

    White noise has a power of about 1. With no peak to be had, the one frequency is NaN.
    """
    distinct = np.unique(places)
    span, signal = distinct[-1] - distinct[0], signal - signal.mean()
    if not (0 < span < np.inf and 0 < (energy := signal @ signal) < np.inf):
        return np.array([np.nan]), np.ones(1)
    cell = max(np.diff(distinct).min(), span / max(CELLS_PER_ROW * len(places), FEWEST_CELLS))
    gridded = np.bincount(np.rint((places - distinct[0]) / cell).astype(np.intp), signal)
    length = 1 << int(PADDING * len(gridded)).bit_length()
    power = np.abs(np.fft.rfft(gridded, length)) ** 2 / energy
    peaks = 1 + np.flatnonzero((power[1:] >= power[:-1]) & (power[1:] >= np.append(power[2:], 0)))
    if len(peaks) > PEAKS:
        peaks = peaks[np.argpartition(power[peaks], -PEAKS)[-PEAKS:]]
    return 2 * np.pi * peaks / (length * cell), power[peaks]
