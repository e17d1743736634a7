"""Steps in a series' level: binary segmentation, with the number of steps chosen by the modified BIC.

Every candidate has first-order autoregressive errors, and must beat the polynomials with such errors and a
random walk with the same jumps, so that a trend, a slow wave or a walk is not cut into steps.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from skerry_shared.record import Floats

MAX_STEPS = 12
SHORTEST_LEVEL = 5  # values; fewer are a spike
MAX_DEGREE = 40
STEP_PRICE = 3.0  # times log(n), as in Zhang and Siegmund's modified BIC; a polynomial's term costs 1
EXACT = 1e-24  # a variance, of values whose range is 1
SPIKE = 4.0  # robust standard deviations from the running median
USUAL_MOVE = 1.645 * 2**0.5  # standard deviations of normal noise that nine in ten moves stay within


class Step(NamedTuple):
    row: int  # the first at the new level
    before: float
    after: float


def find_steps(series: Floats) -> list[Step]:
    """In order of time; none unless they describe the series best. NaN marks a gap."""
    rows = np.flatnonzero(np.isfinite(series))
    if len(rows) < 4 * SHORTEST_LEVEL or not np.ptp(series[rows]):
        return []
    values = _without_spikes(series[rows])
    scaled = (values - values[0]) / np.ptp(series[rows])
    price = np.log(len(rows))
    smooth = enumerate(_polynomial_residuals(rows, scaled))
    lowest = min(_deviance(residuals) + price * degree for degree, residuals in smooth)
    best: list[int] = []
    cuts: list[int] = []
    while len(cuts) < MAX_STEPS and (more := _with_another_cut(scaled, cuts)):
        cuts = more
        deviance = _deviance(np.concatenate([level - level.mean() for level in np.split(scaled, cuts)]))
        if (cost := deviance + STEP_PRICE * price * len(cuts)) < lowest:
            # Each level that is fitted to a walk makes it look more stationary than it is.
            wanders = _walk_deviance(scaled, cuts) < deviance + price * (2 + len(cuts))
            lowest, best = cost, [] if wanders else cuts
    means = [float(level.mean()) for level in np.split(values, best)]
    return [Step(int(rows[cut]), *sides) for cut, sides in zip(best, pairwise(means), strict=True)]


def _without_spikes(values: Floats) -> Floats:
    """Winsorised about the running median, which keeps steps sharp."""
    medians = np.median(sliding_window_view(np.pad(values, 2, "reflect"), 5), axis=1)
    reach = SPIKE * np.quantile(np.abs(np.diff(values)), 0.9) / USUAL_MOVE
    return np.asarray(np.clip(values, medians - reach, medians + reach))


def _polynomial_residuals(rows: NDArray[np.intp], values: Floats) -> Iterator[Floats]:
    """Of the least-squares polynomials of rising degree, by Forsythe's three-term recurrence."""
    times = (rows - rows.mean()) / np.ptp(rows)
    earlier, term = np.zeros(len(rows)), np.full(len(rows), len(rows) ** -0.5)
    for _ in range(min(MAX_DEGREE, len(rows) // SHORTEST_LEVEL) + 1):
        values = values - (values @ term) * term
        yield values
        raised = times * term
        raised -= (raised @ term) * term + (raised @ earlier) * earlier
        earlier, term = term, raised / np.linalg.norm(raised)


def _deviance(errors: Floats) -> float:
    """Minus twice the log likelihood of an AR(1) process, up to a constant."""
    earlier, later = errors[:-1], errors[1:]
    persistence = np.clip(earlier @ later / (earlier @ earlier + EXACT), -1, 1)
    return len(later) * float(np.log(np.mean(np.square(later - persistence * earlier)) + EXACT))


def _walk_deviance(values: Floats, cuts: list[int]) -> float:
    """The same for a random walk that jumps at the cuts. One that otherwise stands still is no walk."""
    moves = np.delete(np.diff(values), np.array(cuts) - 1)
    return (len(values) - 1) * float(np.log(np.mean(np.square(moves)))) if moves.any() else np.inf


def _with_another_cut(values: Floats, cuts: list[int]) -> list[int]:
    """The cut that gains most is added, and then each moves to the best place between its neighbours."""
    gain, cut = max(_best_cut(values, start, end) for start, end in pairwise([0, *cuts, len(values)]))
    if not gain:
        return []
    edges = sorted([0, *cuts, cut, len(values)])
    for place in range(1, len(edges) - 1):
        edges[place] = _best_cut(values, edges[place - 1], edges[place + 1])[1]
    return edges[1:-1]


def _best_cut(values: Floats, start: int, end: int) -> tuple[float, int]:
    """The greatest fall in the sum of squares (the CUSUM statistic), and its place."""
    count = end - start
    lengths = np.arange(SHORTEST_LEVEL, count - SHORTEST_LEVEL + 1)
    if not len(lengths):
        return 0.0, start
    sums = np.cumsum(values[start:end] - values[start:end].mean())[lengths - 1]
    gains = sums**2 * count / (lengths * (count - lengths))
    return float(gains.max()), start + int(lengths[gains.argmax()])
