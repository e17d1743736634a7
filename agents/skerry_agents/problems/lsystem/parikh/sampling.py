"""Rejection sampling: draws Parikh matrices by the million, and keeps those that pass the test of lengths."""

import random

from skerry_agents.problems.lsystem.genome import LETTERS, Counts
from skerry_agents.problems.lsystem.parikh.candidates import ROOM, Candidates, Tried, offer
from skerry_agents.problems.lsystem.parikh.common_extensions import Extensions
from skerry_agents.problems.lsystem.parikh.length_test import Tiler, passes
from skerry_shared.jit.decorators import lean_kernel

POOL_BITS = 10
POOL = 1 << POOL_BITS
TRIALS_PER_DRAW = 2  # as many trials of a tiling take as long as one draw
PASSING_WORK = 3  # and as many draws as one look at whether a matrix was tried


@lean_kernel
def sample_matrices(
    pools: Counts,
    letters: int,
    emitting: int,
    ruleless: bool,
    mirrored: bool,
    work: int,
    seed: int,
    tiler: Tiler,
    extensions: Extensions,
    tried: Tried,
    candidates: Candidates,
) -> None:
    """Take each letter's row from its pool. If `mirrored`, the last two come from one place in theirs."""
    random.seed(seed)
    last, tiler.trials = POOL_BITS * (letters - 1), 0
    room = candidates.count + (ROOM - candidates.count) // 4  # the pools that follow get their share
    while tiler.trials < work * TRIALS_PER_DRAW and candidates.count < room:
        bits = int(random.random() * (1 << POOL_BITS * LETTERS))
        if mirrored:
            bits %= 1 << last
            bits += bits >> last - POOL_BITS << last
        rows = (
            pools[0, bits % POOL],
            pools[1, (bits >> POOL_BITS) % POOL],
            pools[2, (bits >> 2 * POOL_BITS) % POOL],
            pools[3, (bits >> 3 * POOL_BITS) % POOL],
            pools[4, (bits >> 4 * POOL_BITS) % POOL],
        )
        candidates.examined += 1
        work -= 1
        if passes(rows, emitting, ruleless, tiler, extensions):
            work -= PASSING_WORK
            offer(candidates, rows, letters, emitting, tried)
