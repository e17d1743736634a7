"""Where a series repeats itself, and whether blocks of given lengths can make it up.

After k rewritings each letter has become a block of points, and the series is a row of such blocks. Two
blocks of one letter run parallel, whatever signs lie between them.
"""

from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.lsystem.genome import LETTERS, Counts
from skerry_shared.jit.decorators import lean_kernel, subroutine
from skerry_shared.jit.structs import Int, Struct
from skerry_shared.record import Floats

MAX_WINDOW = 2048
SHORT_SPAN, LONG_SPAN = 4, 48  # points compared at once; noise and gaps need the longer
MOST_FILLER = 4  # single points in a row between two longer blocks
MOST_TRIALS = 4_000  # a tiling that takes more is let through undecided
PENDING = 2_048
UNDEFINED = -1

Echoes: TypeAlias = NDArray[np.int16]
"""At [earlier, later], for how many points the series runs parallel from there; its length if to the end."""


def find_echoes(values: Floats, noise: Floats, span: int, stop: Flag) -> Echoes:
    freedom = np.arange(-1.0, span).clip(0)
    limits = freedom + 4 * np.sqrt(2 * freedom) + 10  # chi-squared exceeds these 1 time in 20,000 or less
    echoes = np.zeros((len(values), len(values)), np.int16)
    _fill_echoes(values, noise, limits, echoes, stop)
    return echoes


@lean_kernel
def _fill_echoes(values: Floats, noise: Floats, limits: Floats, echoes: Echoes, stop: Flag) -> None:
    points, span = len(values), len(limits) - 1
    half = span // 2
    for earlier in range(points - 1, -1, -1):
        if stop[0]:
            return
        for later in range(earlier + 1, points):
            run = _parallel_run(values, noise, limits, earlier, later)
            if later + run == points:
                run = points
            elif run == span:
                run = min(half + echoes[earlier + half, later + half], points)
            echoes[earlier, later] = run


@subroutine
def _parallel_run(values: Floats, noise: Floats, limits: Floats, earlier: int, later: int) -> int:
    """For how many points the gap between two stretches varies no more than their noise allows."""
    span = min(len(limits) - 1, len(values) - later)
    count, first, total, squares, allowance = 0, 0.0, 0.0, 0.0, 0.0
    for run in range(span):
        gap = values[later + run] - values[earlier + run]
        if gap == gap:
            first = first if count else gap
            count += 1
            total += gap - first
            squares += (gap - first) ** 2
            allowance += noise[later + run] + noise[earlier + run]
            if count * squares - total * total > limits[count] * allowance:
                return run
    return span


class Tiler(Struct):
    """A stack of places where a block may start, each with the blocks defined on the way there."""

    lengths: Annotated[Counts, np.int64, (LETTERS,)]
    pending: Int
    trials: Int
    contexts: Int  # each set of definitions has a number
    place: Annotated[Counts, np.int64, (PENDING,)]
    context: Annotated[Counts, np.int64, (PENDING,)]
    defined: Annotated[Counts, np.int64, (PENDING,)]
    starts: Annotated[Counts, np.int64, (PENDING, LETTERS)]  # where each letter's block first stood
    current: Annotated[Counts, np.int64, (LETTERS,)]
    visited: Annotated[Counts, np.int64, (LETTERS + 1, MAX_WINDOW)]  # by which context


@subroutine
def can_tile(tiler: Tiler, singles: bool, echoes: Echoes) -> bool:
    """Whether the series is a row of blocks of the tiler's lengths, each parallel to the first of its kind.

    Single points fit anywhere, so only short runs of them are allowed.
    """
    lengths, filler = tiler.lengths, MOST_FILLER if singles else 0
    for letter in range(LETTERS):
        tiler.current[letter] = UNDEFINED
    tiler.pending = 0
    tiler.contexts += 1
    _push(tiler, 0, filler, tiler.contexts, 0)
    for _ in range(MOST_TRIALS):
        tiler.trials += 1
        if not tiler.pending:
            return False
        tiler.pending -= 1
        top = tiler.pending
        place, context, defined = tiler.place[top], tiler.context[top], tiler.defined[top]
        if place >= len(echoes) or top + LETTERS * (filler + 1) >= PENDING:
            return True
        if tiler.visited[defined, place] == context:
            continue
        tiler.visited[defined, place] = context
        for letter in range(LETTERS):
            tiler.current[letter] = tiler.starts[top, letter]
        for letter in range(LETTERS):
            if lengths[letter] > 1 and tiler.current[letter] == UNDEFINED:
                tiler.current[letter] = place
                tiler.contexts += 1
                _push(tiler, place + lengths[letter], filler, tiler.contexts, defined + 1)
                tiler.current[letter] = UNDEFINED
        for letter in range(LETTERS):
            start = tiler.current[letter]
            if start != UNDEFINED and echoes[start, place] >= lengths[letter]:
                _push(tiler, place + lengths[letter], filler, context, defined)
    return True


@subroutine
def _push(tiler: Tiler, place: int, filler: int, context: int, defined: int) -> None:
    for skipped in range(filler, -1, -1):
        top = tiler.pending
        tiler.place[top], tiler.context[top], tiler.defined[top] = place + skipped, context, defined
        for letter in range(LETTERS):
            tiler.starts[top, letter] = tiler.current[letter]
        tiler.pending += 1
