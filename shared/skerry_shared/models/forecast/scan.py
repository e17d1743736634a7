"""The distance in shape from one window to every window of a long series, by overlap-save FFT."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from skerry_shared.jit.decorators import kernel
from skerry_shared.jit.simd import LANES, load, store
from skerry_shared.models.forecast.convolution import GROUP, Transform, convolve
from skerry_shared.models.forecast.nearest import Singles
from skerry_shared.record import Floats

BLOCK_WINDOWS = 2  # a long series' blocks hold at least so many windows, so that little of them is overlap
TILE = 128  # windows of each block that are copied out at once, so that they stay in the nearest cache
FLAT = 1e-13  # of its block's energy: a window with less is flat, as far as the sums can tell


class Scan:
    """Square distances in single precision, which is enough because each block is taken less its mean."""

    def __init__(self, series: Floats, window: int, centre: bool, standardise: bool) -> None:
        self._window, self._centre, self._standardise = window, centre, standardise
        self._count, channels = len(series) - window + 1, series.shape[1]
        least = min(max(BLOCK_WINDOWS * window, 256), window + len(series) // GROUP + 1)
        block = 4 ** (((least - 1).bit_length() + 1) // 2)
        hop = block - window + 1
        groups = -(-self._count // (GROUP * hop))
        self._transform = Transform(block)
        self._spectra = np.empty((channels, groups, block, 2, LANES), np.float32)
        # Of each window about its mean: the energy, or for standardised windows its inverse root.
        self._sizes = np.empty((channels, groups, hop, 2, LANES), np.float32)
        self._means = np.empty((0 if centre or standardise else channels, groups * GROUP * hop), np.float32)
        self._distances = np.empty((groups * GROUP, hop), np.float32)  # kept, since fresh memory is slow
        for channel, row in enumerate(series.T):
            padded = np.pad(row, (0, self._distances.size - self._count), "edge")
            self._index(channel, sliding_window_view(padded, block)[::hop])

    def _index(self, channel: int, blocks: Floats) -> None:
        levels = blocks.mean(axis=1, keepdims=True)
        blocks = blocks - levels
        self._spectra[channel] = self._transform.of_blocks(blocks)
        sums, squares = (self._window_sums(values) for values in (blocks, blocks * blocks))
        energy = squares - sums * sums / self._window
        flat = energy <= FLAT * np.einsum("ij,ij->i", blocks, blocks)[:, None] + 1e-30
        sizes = np.where(flat, np.inf, energy) ** -0.5 if self._standardise else energy
        self._sizes[channel] = sizes.reshape(-1, 2, LANES, sizes.shape[1]).transpose(0, 3, 1, 2)
        if len(self._means):
            self._means[channel] = (levels + sums / self._window).reshape(-1)

    def _window_sums(self, blocks: Floats) -> Floats:
        running = blocks.cumsum(axis=1)
        sums = running[:, self._window - 1 :].copy()
        sums[:, 1:] -= running[:, : -self._window]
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
        shape = _centred(window) if len(self._means) else window
        responses = self._transform.of_filters(-2 * shape.T[:, ::-1])
        own = np.float32(2 * len(responses) if self._standardise else np.square(shape).sum())
        _scan(
            self._spectra,
            responses,
            self._transform.turns,
            self._sizes,
            self._standardise,
            own,
            self._distances,
        )
        flat = self._distances.reshape(-1)
        for means, mean in zip(self._means, window.mean(axis=0).tolist(), strict=False):
            flat += self._window * np.square(means - mean)
        return flat[: self._count]


def _centred(windows: Floats) -> Floats:
    """Less their first row before their mean, so that a flat window comes out as exact zeros."""
    offsets = windows - windows[..., :1, :]
    return np.asarray(offsets - np.add.reduce(offsets, axis=-2, keepdims=True) / offsets.shape[-2])


@kernel
def _scan(
    spectra: Singles,
    responses: NDArray[np.complex64],
    turns: NDArray[np.complex64],
    sizes: Singles,
    scaled: bool,
    own: np.float32,
    distances: Singles,
) -> None:
    """The query's `own` term, and for each channel its products with the windows, joined with their sizes."""
    length, hop = spectra.shape[2], distances.shape[1]
    products, totals = np.empty((length, 2, LANES), np.float32), np.empty((hop, 2, LANES), np.float32)
    for group in range(spectra.shape[1]):
        for channel in range(len(spectra)):
            convolve(spectra[channel, group], responses[channel], turns, products)
            windows = sizes[channel, group]
            for place in range(hop):
                for part in range(2):
                    product, size = load(products, length - hop + place, part), load(windows, place, part)
                    term = product * size if scaled else product + size
                    store(totals, place, part, term + load(totals, place, part) if channel else term + own)
        for first in range(0, hop, TILE):
            for block in range(GROUP):
                row, part, lane = (
                    distances[group * GROUP + block, first : first + TILE],
                    block // LANES,
                    block % LANES,
                )
                tile = totals[first : first + TILE]
                for place in range(len(row)):
                    row[place] = tile[place, part, lane]
