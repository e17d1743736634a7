"""Delay embedding: windows as points, by their principal components, with recent rows counting most."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from skerry_shared.models.forecast.genome.genes import Genome
from skerry_shared.record import Floats

MOST_TAPS = 64  # numbers that stand for a window, over all channels
SAMPLE = 600  # windows that the components are estimated from
BATCH_CELLS = 1 << 16


def projection(series: Floats, starts: NDArray[np.intp], genome: Genome) -> Floats:
    """The matrix that takes a flattened window to its components, whose variances sum to one."""
    window, channels = genome.window, series.shape[1]
    taps = _pooling(window, max(MOST_TAPS // channels, 8))
    taps *= np.exp(-genome.decay * np.arange(window)[::-1] / window)[:, None]
    if genome.centre and window > 1:
        taps -= taps.mean(axis=0)
    taps = np.asarray(np.kron(taps, np.eye(channels))) if channels > 1 else taps
    sample = projected(series, starts[:: _coprime_stride(len(starts), genome.copies)], taps)
    sample -= sample.mean(axis=0)
    variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
    variances, axes = variances[::-1][: genome.rank], axes[:, ::-1][:, : genome.rank]
    if not variances[0] > 1e-20:
        return np.asarray(taps @ axes)
    variances = np.maximum(variances, 1e-14 * variances[0])
    gains = variances ** (-genome.whiten / 2)
    return np.asarray(taps @ (axes * gains / np.sqrt(variances @ gains**2)))


def _coprime_stride(count: int, copies: int) -> int:
    """One that samples every copy of the history alike."""
    return copies * (count // (SAMPLE * copies)) + 1


def _pooling(window: int, most: int) -> Floats:
    """Columns that sum a long window in stretches: single rows near its end, and longer ones before."""
    if window <= most:
        return np.eye(window)
    ages = np.arange(most + 1) + np.round((window - most) * np.linspace(0, 1, most + 1) ** 3).astype(int)
    widths = np.diff(ages)
    return np.repeat(np.diag(widths**-0.5), widths, axis=0)[::-1].copy()


def projected(series: Floats, starts: NDArray[np.intp], matrix: Floats) -> Floats:
    """The windows at `starts`, flattened and multiplied by `matrix`."""
    points = np.empty((len(starts), matrix.shape[1]))
    windows = runs(series, len(matrix) // series.shape[1])
    for batch in batches(len(starts), len(matrix)):
        np.matmul(windows[starts[batch]], matrix, out=points[batch])
    return points


def runs(series: Floats, length: int) -> Floats:
    """A view of every run of `length` rows, flattened."""
    return sliding_window_view(series.reshape(-1), length * series.shape[1])[:: series.shape[1]]


def batches(rows: int, width: int) -> Iterator[slice]:
    """Slices of rows that are small enough to stay in the cache."""
    size = max(BATCH_CELLS // width, 64)
    return (slice(start, start + size) for start in range(0, rows, size))
