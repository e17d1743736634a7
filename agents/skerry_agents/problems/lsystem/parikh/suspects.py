"""Points that may be strays, told without a model by the k-mer spectrum of the moves, as in error correction.

A self-similar series has few different stretches, and each of them often. A stray makes new ones.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from skerry_agents.problems.lsystem.genome import Counts
from skerry_agents.problems.lsystem.series import Series
from skerry_shared.models.lsystem.turtle import wrapped
from skerry_shared.record import Floats

STUDIED = 8192
# How many moves before a point and after it make up its context.
CONTEXTS = ((0, 0), (1, 1), (2, 2), (4, 4), (8, 8), (6, 0), (0, 6), (16, 0), (0, 16))
SOLID_LENGTHS = (10, 20)  # of a stretch that vouches for its points by recurring
RARE = 0.02  # the share of its context, up to which a pair of moves is outvoted
SPIKE = 2.0  # times the large moves
MOST_MASKED = 0.2
_MULTIPLIERS = np.random.default_rng(0).integers(1 << 40, size=64)


def suspect_masks(series: Series) -> list[NDArray[np.bool_]]:
    """Different guesses at which of the first points are strays, from none of them to many."""
    values = series.observed[: min(STUDIED, series.training)]
    moves = wrapped(np.diff(values), series.period)
    masks = [np.zeros(len(moves) - 1, bool), _spikes(moves)]
    if series.noise_free and len(moves) > 2 * max(SOLID_LENGTHS):
        slack = 5 * float(np.sqrt(np.median(series.rounding_variance[: len(values)])))
        kinds = _kinds(moves, slack, series.period)
        masks[-1] |= _outvoted(kinds, _kinds(moves[:-1] + moves[1:], slack, series.period))
        masks += [masks[-1] | ~_solid(kinds, length) for length in SOLID_LENGTHS]
    inner = ~np.isnan(moves[:-1] + moves[1:])
    distinct = {(mask & inner).tobytes(): mask & inner for mask in masks}.values()
    # The end points have no context to be judged by, so they are masked whenever any other is.
    return [np.pad(mask, 1, constant_values=mask.any()) for mask in distinct if mask.mean() <= MOST_MASKED]


def _spikes(moves: Floats) -> NDArray[np.bool_]:
    """Inner points that lie far from both their neighbours, to one side."""
    large = np.quantile(np.nan_to_num(np.abs(moves)), 0.95)
    far = np.minimum(np.abs(moves[:-1]), np.abs(moves[1:])) > SPIKE * large
    spikes: NDArray[np.bool_] = far & (np.sign(moves[:-1]) != np.sign(moves[1:]))
    return spikes


def _kinds(moves: Floats, slack: float, period: float) -> Counts:
    """A number for each move, which those share that differ by rounding alone."""
    moves = wrapped(moves + slack, period)  # so that half a turn has one sign
    order = moves.argsort()
    kinds = np.empty(len(moves), np.int64)
    kinds[order] = np.cumsum(np.append(0, np.diff(moves[order]) > slack))
    return np.where(np.isnan(moves), -1, kinds)


def _outvoted(kinds: Counts, across: Counts) -> NDArray[np.bool_]:
    """Inner points whose value is rare among the places that have the same moves before, across and after."""
    outvoted = np.zeros(len(across), bool)
    for before, after in CONTEXTS:
        stretches = sliding_window_view(
            np.pad(kinds, (before, after), constant_values=-1), before + 2 + after
        )
        around = np.delete(stretches, [before, before + 1], axis=1)
        contexts = around @ _MULTIPLIERS[2 : 2 + before + after] + across * _MULTIPLIERS[0]
        places, votes = _frequencies(contexts), _frequencies(contexts + kinds[:-1] * _MULTIPLIERS[1])
        outvoted |= (votes <= np.maximum(RARE * places, 1)) & ((places > 2) | (before + after == 0))
    return outvoted


def _solid(kinds: Counts, length: int) -> NDArray[np.bool_]:
    """Inner points that lie, with both their moves, in a stretch of this length that recurs."""
    recurs = _frequencies(sliding_window_view(kinds, length) @ _MULTIPLIERS[:length]) > 1
    return np.convolve(recurs, np.ones(length - 1)) > 0


def _frequencies(keys: Counts) -> Counts:
    _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[inverse]
