"""Data augmentation: the mirror image of a history, and the series as if sampled between its rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_shared.models.forecast.genome.genes import Genome
from skerry_shared.models.forecast.preprocessing.transforms import Transformed
from skerry_shared.record import Floats

TAPS = 6  # rows that a value between two is interpolated from


class Copies(NamedTuple):
    series: Floats  # (copies, rows, channels), the history itself first
    delays: Floats  # by which each copy runs behind it, so that no row of a copy rests on a later row
    mirrored: NDArray[np.bool_]


def copies_of(history: Transformed, genome: Genome) -> Copies:
    delays = [0.0, *(TAPS // 2 - part / genome.samplings for part in range(1, genome.samplings))]
    series = [history.series, *(_delayed(history.series, delay) for delay in delays[1:])]
    if genome.mirror:
        series += [np.where(history.flips, 2 * history.mirrors - copy, copy) for copy in series]
    return Copies(np.stack(series), np.resize(delays, len(series)), np.arange(len(series)) >= len(delays))


def _delayed(series: Floats, delay: float) -> Floats:
    """By Lagrange's polynomial through the latest rows."""
    ages = np.arange(TAPS)
    weights = np.linalg.solve(np.vander(ages - delay, increasing=True).T, ages == 0)
    padded = np.concatenate([series[:1].repeat(TAPS - 1, axis=0), series])
    return np.stack([np.convolve(channel, weights, "valid") for channel in padded.T], axis=1)
