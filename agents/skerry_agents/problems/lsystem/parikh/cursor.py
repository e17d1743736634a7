"""An archipelago's place in an enumeration, of which it takes its own share alone.

Runs of ranks are dealt out by jump consistent hashing (Lamping and Veach). When an archipelago joins, it
takes over a part of each other's runs, and no run moves between the others: so none is passed over.
"""

import numpy as np

from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Int, Struct

DEALING_WORK = 6  # for each run
MULTIPLIER = np.uint64(2862933555777941757)


class Cursor(Struct):
    number: Int  # of the archipelago
    among: Int
    salt: Int  # so that each enumeration is dealt differently
    rank: Int
    work: Int  # done so far, at about 5 ns each
    work_limit: Int


@subroutine
def next_run(cursor: Cursor, size: int, runs: int) -> int:
    """Move on to a rank of the archipelago's own, and return where its run ends: at `size`, at most.

    There are so many `runs` between a rank and its double, or else each rank is one.
    """
    length = 1
    while cursor.rank < size:
        while cursor.rank >= 2 * runs * length:
            length *= 2
        start = cursor.rank & -length
        cursor.work += DEALING_WORK
        if _owner(start + cursor.salt, cursor.among) == cursor.number:
            return min(start + length, size)
        cursor.rank = start + length
    return size


@subroutine
def _owner(run: int, among: int) -> int:
    key, owner, jump = np.uint64(run), 0, 0
    while jump < among:
        owner, key = jump, key * MULTIPLIER + np.uint64(1)
        jump = int((owner + 1) * 2.0**31 / (float(key >> np.uint64(33)) + 1))
    return owner
