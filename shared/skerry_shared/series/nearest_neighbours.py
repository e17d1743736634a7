"""Selection of the k nearest neighbours, and the weighted sum of what followed them."""

import numpy as np
from numpy.typing import NDArray

from skerry_shared.jit.decorators import kernel, subroutine
from skerry_shared.record import Floats

Rows = NDArray[np.intp]
Singles = NDArray[np.float32]
Ranks = NDArray[np.int32]  # the bits of floats that are not negative, which sort as the floats do

FARTHEST = 2**31 - 1


def nearest(distances: Singles, limits: Rows, count: int) -> tuple[Rows, Singles]:
    """The places and values of the `count` least of each `distances[query, :limits[query]]`, in no order."""
    found, least = _nearest(distances.view(np.int32), limits, count)
    return found, least.view(np.float32)


@kernel
def _nearest(ranks: Ranks, limits: Rows, count: int) -> tuple[Rows, Ranks]:
    """Deal a row into piles: the least lie only in the `count` piles whose own least are lowest."""
    # The piles set the order of what is found, so their number may not depend on a later query's limit.
    piles = max(256, 4 * count, int(np.sqrt(limits[0] * count)))
    depth = ranks.shape[1] // piles + 1
    found, least = np.empty((len(ranks), count), np.intp), np.empty((len(ranks), count), np.int32)
    lows, chosen = np.empty(piles, np.int32), np.empty(piles + 1, np.intp)
    values, places = np.empty(count * depth + 1, np.int32), np.empty(count * depth + 1, np.intp)
    picked = np.empty(len(places) + 1, np.intp)
    for query in range(len(ranks)):
        row = ranks[query, : limits[query]]
        for pile in range(piles):
            lows[pile] = FARTHEST
        for start in range(0, len(row), piles):
            layer = row[start : start + piles]
            for pile in range(len(layer)):
                lows[pile] = min(lows[pile], layer[pile])
        bound = _pick_least(lows[: len(row)], count, chosen)
        held = 0
        for pile in chosen[:count]:
            for place in range(pile, len(row), piles):
                values[held], places[held] = row[place], place
                held += row[place] <= bound
        _pick_least(values[:held], count, picked)
        for analog in range(count):
            found[query, analog], least[query, analog] = places[picked[analog]], values[picked[analog]]
    return found, least


@subroutine
def _pick_least(values: Ranks, count: int, picked: Rows) -> int:
    """Start `picked` with the places of the `count` least, and return a bound on them. It bisects."""
    least, most = np.int32(FARTHEST), np.int32(-FARTHEST - 1)
    for place in range(len(values)):
        least, most = min(least, values[place]), max(most, values[place])
    low, high = np.int64(least), np.int64(most)
    while low < high:
        middle, below = np.int32((low + high) >> 1), np.int32(0)
        for place in range(len(values)):
            below = np.int32(below + (values[place] <= middle))
        if below >= count:
            high = np.int64(middle)
        if below <= count:
            low = np.int64(middle) + (below < count)
    held = 0
    for place in range(len(values)):
        picked[held] = place
        held += values[place] < high
    for place in range(len(values) - 1, -1, -1):
        if held >= count:
            break
        if values[place] == high:
            picked[held] = place
            held += 1
    return int(high)


@kernel
def weighted_runs(values: Floats, starts: Rows, weights: Floats, length: int) -> Floats:
    """For each query, the weighted sum of the runs `values[start : start + length]`."""
    total = np.zeros((len(starts), length))
    for query in range(len(starts)):
        for analog in range(starts.shape[1]):
            start, weight = np.uintp(starts[query, analog]), weights[query, analog]
            for place in range(length):
                total[query, place] += weight * values[start + np.uintp(place)]
    return total


@kernel
def absolute_distances(series: Floats, starts: Rows, levels: Floats, windows: Floats) -> Singles:
    """The mean absolute difference of each window from those at `starts`, each less its own level."""
    count, length, channels = windows.shape
    distances = np.empty((count, len(starts)), np.float32)
    for query in range(count):
        for row in range(len(starts)):
            total = 0.0
            for channel in range(channels):
                for lag in range(length):
                    past = series[starts[row] + lag, channel] - levels[row, channel]
                    total += abs(past - windows[query, lag, channel])
            distances[query, row] = total / (length * channels)
    return distances
