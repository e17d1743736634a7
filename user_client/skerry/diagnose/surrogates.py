"""Surrogate series, by the iterated amplitude-adjusted Fourier transform (Schreiber and Schmitz)."""

from collections.abc import Iterator

import numpy as np
from scipy.fft import irfft, rfft

from skerry_shared.record import Floats

ITERATIONS = 20


def with_matching_ends(values: Floats) -> Floats:
    """Cut short where it best joins its own start. The transform would spread a jump there as noise."""
    joint = 3
    ends = np.arange(len(values) - len(values) // 5, len(values) - joint)
    jumps = np.square(values[ends[:, None] + np.arange(joint)] - values[:joint]).sum(axis=1)
    return values[: ends[np.argmin(np.nan_to_num(jumps, nan=np.inf))]]


def surrogates(values: Floats, count: int) -> Iterator[Floats]:
    """Linear noise with the same spectrum and gaps, and nearly the same histogram."""
    rows, known = np.arange(len(values)), np.isfinite(values)
    filled = np.interp(rows, rows[known], values[known])
    amplitudes, ranked = np.abs(rfft(filled)), np.sort(filled)
    random = np.random.default_rng(0)
    for _ in range(count):
        shuffled = random.permutation(filled)
        for _ in range(ITERATIONS):
            surrogate = irfft(amplitudes * np.exp(1j * np.angle(rfft(shuffled))), len(filled))
            shuffled[np.argsort(surrogate)] = ranked
        yield np.where(known, surrogate, np.nan)
