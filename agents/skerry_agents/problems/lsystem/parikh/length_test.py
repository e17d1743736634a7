"""Refutes a Parikh matrix by the lengths of its blocks alone. This is the search's innermost loop.

The matrix fixes the length of every letter's block at every level. Blocks of those lengths must tile the
series, so that most matrices are refuted in nanoseconds, before any order or sign is tried.
"""

from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.lsystem.genome import DEEPEST, LETTERS, Counts
from skerry_agents.problems.lsystem.parikh.common_extensions import MAX_WINDOW, Extensions
from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Int, Struct

MOST_FILLER = 4  # single points in a row between two longer blocks
MOST_TRIALS = 4_000  # a tiling that takes more is let through undecided
PENDING = 2_048
UNDEFINED = -1
MEMO = 1 << 17
ZOBRIST = np.random.default_rng(0).integers(1 << 52, size=MAX_WINDOW + 1)  # sums of these are hashes

PerLetter: TypeAlias = tuple[int, int, int, int, int]
"""A tuple stays in registers, where an array would not. A row of the matrix has a byte for each letter."""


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
    memo: Annotated[NDArray[np.uint32], np.uint32, (MEMO,)]  # a fingerprint of lengths, and whether they tile


@subroutine
def passes(rows: PerLetter, emitting: int, ruleless: bool, tiler: Tiler, extensions: Extensions) -> bool:
    """Whether the blocks tile the window at every level.

    Blocks of a single point fit anywhere, so they tell little, and take long to refute. They are given up
    at the last level, unless the first letter is `ruleless`.
    """
    lengths = (1, int(emitting > 1), int(emitting > 2), int(emitting > 3), int(emitting > 4))
    for _ in range(DEEPEST):
        lengths, before = _rewritten(rows, lengths), lengths
        longest, singles = max(lengths), _has_singles(lengths)
        if 2 * longest > len(extensions):
            return ruleless or not singles
        if lengths == before:
            break
        # Among the long blocks of two more letters, a run of single points is taken to be short.
        telling = not singles or (ruleless and rows[2] and longest > 2 * MOST_FILLER)
        if telling and not _is_tiled(tiler, lengths, singles, extensions):
            break
    return False


@subroutine
def count_of(row: int, letter: int) -> int:
    return row >> 8 * letter & 0xFF


@subroutine
def _points_from(row: int, lengths: PerLetter) -> int:
    points = 0
    for letter in range(LETTERS):
        points += count_of(row, letter) * lengths[letter]
    return points


@subroutine
def _rewritten(rows: PerLetter, lengths: PerLetter) -> PerLetter:
    return (
        _points_from(rows[0], lengths),
        _points_from(rows[1], lengths),
        _points_from(rows[2], lengths),
        _points_from(rows[3], lengths),
        _points_from(rows[4], lengths),
    )


@subroutine
def _has_singles(lengths: PerLetter) -> bool:
    singles = False
    for letter in range(LETTERS):
        singles |= lengths[letter] == 1
    return singles


@subroutine
def _is_tiled(tiler: Tiler, lengths: PerLetter, singles: bool, extensions: Extensions) -> bool:
    key = 0  # the same in any order, as tiling is
    for letter in range(LETTERS):
        key += ZOBRIST[lengths[letter]]
    slot, fingerprint = key % MEMO, key // MEMO % (1 << 31)
    if np.int64(tiler.memo[slot]) >> 1 != fingerprint:
        for letter in range(LETTERS):
            tiler.lengths[letter] = lengths[letter]
        tiler.memo[slot] = 2 * fingerprint + _can_tile(tiler, singles, extensions)
    return bool(np.int64(tiler.memo[slot]) & 1)


@subroutine
def _can_tile(tiler: Tiler, singles: bool, extensions: Extensions) -> bool:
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
        if place >= len(extensions) or top + LETTERS * (filler + 1) >= PENDING:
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
            if start != UNDEFINED and extensions[start, place] >= lengths[letter]:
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
