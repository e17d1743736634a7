"""The rules that a census is dealt from: any at all, or those that keep an outline."""

import math
import random
from typing import Annotated, NamedTuple

import numpy as np

from skerry_agents.problems.lsystem.census.echoes import MAX_WINDOW
from skerry_agents.problems.lsystem.census.sifting import (
    OUTLINE_LEVEL,
    SCRAMBLED,
    PerLetter,
    count_of,
    mark_tried,
    was_tried,
)
from skerry_agents.problems.lsystem.genome import (
    LETTERS,
    WORDS,
    Counts,
    Genome,
    has_rule,
    measure_blocks,
)
from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Bool, Int, Struct
from skerry_shared.record import Floats

POOL_BITS = 10
POOL = 1 << POOL_BITS
WAITING = 4096
UNSEEN_LENGTH = 3  # a block of no points tells as little as one of this length
REPEATS = 6  # draws for each variation, so that few are missed
RETIREMENT = 0.1  # the chance that an outline with more variations than draws does not come back


class Prior(NamedTuple):
    """Every census of one rule, and how often to draw it."""

    rules: Counts  # a byte for each letter
    weights: Floats
    mirrored: bool  # the last letter's rule is that of the one before, with the two letters swapped


class Draft(Struct):
    """The state of one thread's drawing."""

    salt: Int  # a census is tried once with each
    guided: Bool  # the parent has an outline to keep, and not only an alphabet
    twin: Int  # the letter whose rule mirrors another's, or 0
    draws: Int
    kept: Int
    waiting: Annotated[Counts, np.int64, (WAITING,)]  # hashes of those kept
    counts: Annotated[Counts, np.int64, (WORDS, LETTERS)]
    blocks: Annotated[Counts, np.int64, (OUTLINE_LEVEL + 1, LETTERS)]
    pools: Annotated[Counts, np.int64, (LETTERS, POOL)]


@subroutine
def fill_pools(draft: Draft, parent: Genome, prior: Prior, tried: Counts, budget: int) -> int:
    """Fill the pools for a parent, and return how much of `budget` its variations are worth."""
    key = outline_hash(draft)
    if draft.guided and was_tried(tried, key):
        return 0
    draft.twin = parent.letters - 1 if prior.mirrored and not draft.guided else 0
    variations = 1
    for letter in range(LETTERS):
        if not variations:
            break
        if letter and letter == draft.twin:
            for place in range(POOL):
                draft.pools[letter, place] = _swapped(draft.pools[letter - 1, place], letter)
        elif letter < parent.letters and has_rule(parent, letter):
            variations *= min(_fill_pool(draft, letter, prior), POOL)
        else:
            for place in range(POOL):
                draft.pools[letter, place] = 1 << 8 * letter if letter < parent.letters else 0
    if draft.guided and (REPEATS * variations <= budget or parent.depth or random.random() < RETIREMENT):
        mark_tried(tried, key)
    return min(REPEATS * variations, budget)


@subroutine
def dealt(draft: Draft) -> PerLetter:
    """A rule from each pool, by a few random bits for each. A twin takes the same bits as the one before."""
    bits, pools = int(random.random() * (1 << POOL_BITS * LETTERS)), draft.pools
    if draft.twin:
        bits %= 1 << POOL_BITS * draft.twin
        bits += bits >> POOL_BITS * (draft.twin - 1) << POOL_BITS * draft.twin
    return (
        pools[0, bits % POOL],
        pools[1, (bits >> POOL_BITS) % POOL],
        pools[2, (bits >> 2 * POOL_BITS) % POOL],
        pools[3, (bits >> 3 * POOL_BITS) % POOL],
        pools[4, (bits >> 4 * POOL_BITS) % POOL],
    )


@subroutine
def measure_outline(draft: Draft, emitting: int) -> None:
    for level in range(OUTLINE_LEVEL + 1):
        measure_blocks(draft.counts, emitting, level, draft.blocks)


@subroutine
def promise_of(draft: Draft, letters: int) -> float:
    """Greater for an outline of long blocks, which seldom tile by chance."""
    looseness = 0.0
    for letter in range(letters):
        looseness += 1 / (draft.blocks[OUTLINE_LEVEL, letter] or UNSEEN_LENGTH)
    return 1 / looseness


@subroutine
def outline_hash(draft: Draft) -> int:
    """The same however the letters are named."""
    total = draft.salt
    for letter in range(LETTERS):
        key = 0
        for level in range(OUTLINE_LEVEL + 1):
            key = 3 * key ^ SCRAMBLED[min(draft.blocks[level, letter], MAX_WINDOW)]
        total += key
    return total


@subroutine
def _fill_pool(draft: Draft, letter: int, prior: Prior) -> int:
    """Fill the letter's pool with the rules that suit it, each as often as it weighs. Return how many do."""
    total, suitable = 0.0, 0
    for row in range(len(prior.rules)):
        if _suits(draft, letter, prior.rules[row]):
            total += _weight(draft, prior, row)
            suitable += 1
    filled, due = 0, random.random()
    for row in range(len(prior.rules)):
        if _suits(draft, letter, prior.rules[row]):
            due += POOL * _weight(draft, prior, row) / total
            while filled < min(int(due), POOL):
                draft.pools[letter, filled] = prior.rules[row]
                filled += 1
    return suitable


@subroutine
def _weight(draft: Draft, prior: Prior, row: int) -> float:
    """Within an outline the series has vouched for the rule's length, and the prior matters less."""
    return math.sqrt(prior.weights[row]) if draft.guided else float(prior.weights[row])


@subroutine
def _suits(draft: Draft, letter: int, rule: int) -> bool:
    for level in range(OUTLINE_LEVEL if draft.guided else 0):
        points = 0
        for other in range(LETTERS):
            points += count_of(rule, other) * draft.blocks[level, other]
        if points != draft.blocks[level + 1, letter]:
            return False
    return True


@subroutine
def _swapped(rule: int, letter: int) -> int:
    """The rule with its counts of this letter and of the one before exchanged."""
    excess = count_of(rule, letter - 1) - count_of(rule, letter)
    return rule + (excess << 8 * letter) - (excess << 8 * (letter - 1))
