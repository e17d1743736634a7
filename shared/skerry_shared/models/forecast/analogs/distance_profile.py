"""The distance profile (MASS): from one window to every window of a long series, by overlap-save FFT."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skerry_shared.record import Floats
from skerry_shared.series.nearest_neighbours import Singles

BLOCK_WINDOWS = 8  # a long series' blocks hold at least so many windows, so that little of them is overlap
BATCH_ROWS = 1 << 15  # that are transformed at once, so that they stay in the cache
FLAT = 1e-13  # of its block's energy: a window with less is flat, as far as the sums can tell


class DistanceProfile:
    """Square distances in single precision, which is enough because each block is taken less its mean."""

    def __init__(self, series: Floats, window: int, centre: bool, standardise: bool) -> None:
        from scipy import fft  # slow to import, and the default distance needs none

        self._fft, self._window, self._centre, self._standardise = fft, window, centre, standardise
        self._count = len(series) - window + 1
        self._block = 1 << (min(max(BLOCK_WINDOWS * window, 256), len(series)) - 1).bit_length()
        hop = self._block - window + 1
        padded = np.pad(series.T, [(0, 0), (0, -self._count % hop)], "edge")
        blocks = sliding_window_view(padded, self._block, axis=1)[:, ::hop]  # (channels, blocks, rows)
        levels = blocks.mean(axis=2, keepdims=True)
        blocks = blocks - levels
        self._spectra = fft.rfft(blocks.astype(np.float32))
        sums = self._window_sums(blocks)
        energy = self._window_sums(blocks * blocks) - sums * sums / window
        flat = energy <= FLAT * np.vecdot(blocks, blocks)[..., None] + 1e-30
        # Of each window about its mean: the energy, or for standardised windows its inverse root.
        self._sizes = (np.where(flat, np.inf, energy) ** -0.5 if standardise else energy).astype(np.float32)
        self._means = None if centre or standardise else (levels + sums / window).astype(np.float32)
        self._distances = np.empty(sums.shape[1:], np.float32)  # kept, since fresh memory is slow

    def _window_sums(self, blocks: Floats) -> Floats:
        running = blocks.cumsum(axis=2)
        sums = running[..., self._window - 1 :].copy()
        sums[..., 1:] -= running[..., : -self._window]
        return sums

    def normalised(self, windows: Floats) -> Floats:
        """Windows of (..., rows, channels) in the form in which they are compared."""
        if not (self._centre or self._standardise):
            return windows
        centred = _centred(windows)
        if not self._standardise:
            return centred
        lengths = np.sqrt(np.vecdot(centred.mT, centred.mT))[..., None, :]
        return np.asarray(centred / np.where(lengths > 0, lengths, 1.0))

    def exact(self, window: Floats, others: Floats) -> Floats:
        """What `distances` gives for a few `others`, in double precision. The `window` is normalised."""
        others = self.normalised(others)
        if self._standardise:  # a flat window has no correlation with any other
            return np.asarray(np.maximum(2 * (window.shape[1] - np.einsum("ijk,jk->i", others, window)), 0))
        return np.asarray(np.square(others - window).sum(axis=(1, 2)))

    def distances(self, window: Floats) -> Singles:
        """The sum of square differences from a normalised `window` to each window, until the next call."""
        shape = window if self._means is None else _centred(window)
        responses = self._fft.rfft((-2 * shape.T[:, ::-1]).astype(np.float32), self._block)
        own = np.float32(2 * len(responses) if self._standardise else np.square(shape).sum())
        join = np.multiply if self._standardise else np.add
        size = BATCH_ROWS // self._block + 1
        for first in range(0, len(self._distances), size):
            batch = slice(first, first + size)
            for channel, response in enumerate(responses):
                products = self._fft.irfft(self._spectra[channel, batch] * response, self._block)
                terms = join(products[:, self._window - 1 :], self._sizes[channel, batch])
                if self._means is not None:
                    terms += self._window * np.square(
                        self._means[channel, batch] - float(window[:, channel].mean())
                    )
                np.add(terms, self._distances[batch] if channel else own, out=self._distances[batch])
        return self._distances.reshape(-1)[: self._count]


def _centred(windows: Floats) -> Floats:
    """Less their first row before their mean, so that a flat window comes out as exact zeros."""
    offsets = windows - windows[..., :1, :]
    return np.asarray(offsets - np.add.reduce(offsets, axis=-2, keepdims=True) / offsets.shape[-2])
