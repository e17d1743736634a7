"""The Parikh matrices that await ordering."""

from typing import Annotated

import numpy as np

from skerry_agents.problems.lsystem.genome import LETTERS, Counts
from skerry_agents.problems.lsystem.parikh.length_test import ZOBRIST, PerLetter, count_of
from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Int, Struct

ROOM = 1024
ENOUGH = 256  # to go on to ordering them


class Candidates(Struct):
    examined: Int
    count: Int
    rows: Annotated[Counts, np.int64, (LETTERS,)]  # of the matrix in the making
    letters: Annotated[Counts, np.int64, (ROOM,)]
    emitting: Annotated[Counts, np.int64, (ROOM,)]
    ranks: Annotated[Counts, np.int64, (ROOM,)]  # of the cursor, as each was found
    matrices: Annotated[Counts, np.int64, (ROOM, LETTERS, LETTERS)]
    waiting: Annotated[Counts, np.int64, (8 * ROOM,)]  # a hash table of them


@subroutine
def offer(candidates: Candidates, rows: PerLetter, letters: int, emitting: int, rank: int) -> None:
    """Add a matrix, if there is room, it is new, and no smaller alphabet does as much."""
    place = candidates.count
    if place == ROOM:
        return
    key, orphans = ZOBRIST[LETTERS * LETTERS + emitting], 0
    for letter in range(LETTERS):
        uses = 0
        for rule in range(LETTERS):
            count = candidates.matrices[place, rule, letter] = count_of(rows[rule], letter)
            key += count * ZOBRIST[LETTERS * rule + letter]
            uses += count * (rule != letter)
        orphans += letter < letters and not uses
    slot = key % len(candidates.waiting)
    if orphans <= 1 and candidates.waiting[slot] != key:
        candidates.waiting[slot], candidates.ranks[place] = key, rank
        candidates.letters[place], candidates.emitting[place] = letters, emitting
        candidates.count += 1
