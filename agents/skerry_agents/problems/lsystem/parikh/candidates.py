"""The Parikh matrices that await ordering, and the island's hash table of those that it has tried."""

from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.lsystem.genome import LETTERS, Counts
from skerry_agents.problems.lsystem.parikh.length_test import ZOBRIST, PerLetter, count_of
from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Int, Struct

ROOM = 1024
TRIED = 1 << 15  # slots: they travel with every turn, and a matrix that is forgotten is only tried again

Tried: TypeAlias = NDArray[np.uint32]


class Candidates(Struct):
    salt: Int  # a matrix is tried once with each
    examined: Int
    count: Int
    letters: Annotated[Counts, np.int64, (ROOM,)]
    emitting: Annotated[Counts, np.int64, (ROOM,)]
    keys: Annotated[Counts, np.int64, (ROOM,)]
    matrices: Annotated[Counts, np.int64, (ROOM, LETTERS, LETTERS)]
    waiting: Annotated[Counts, np.int64, (8 * ROOM,)]  # the same keys, as a hash table


@subroutine
def offer(candidates: Candidates, rows: PerLetter, letters: int, emitting: int, tried: Tried) -> None:
    """Add a matrix, if there is room, it is new, and no smaller alphabet does as much."""
    place = candidates.count
    if place == ROOM:
        return
    key, orphans = candidates.salt + ZOBRIST[LETTERS * LETTERS + emitting], 0
    for letter in range(LETTERS):
        uses = 0
        for rule in range(LETTERS):
            count = candidates.matrices[place, rule, letter] = count_of(rows[rule], letter)
            key += count * ZOBRIST[LETTERS * rule + letter]
            uses += count * (rule != letter)
        orphans += letter < letters and not uses
    slot = key % len(candidates.waiting)
    if orphans <= 1 and candidates.waiting[slot] != key and tried[key % TRIED] != _fingerprint(key):
        candidates.waiting[slot] = candidates.keys[place] = key
        candidates.letters[place], candidates.emitting[place] = letters, emitting
        candidates.count += 1


@subroutine
def mark_tried(tried: Tried, key: int) -> None:
    tried[key % TRIED] = _fingerprint(key)


@subroutine
def _fingerprint(key: int) -> int:
    return key // TRIED % (1 << 32)
