"""Draws censuses by the million, and keeps the few that the series does not refute."""

import random
from typing import NamedTuple

from skerry_agents.problems.lsystem.census.echoes import Tiler
from skerry_agents.problems.lsystem.census.pools import (
    WAITING,
    Draft,
    Prior,
    dealt,
    fill_pools,
    measure_outline,
    outline_hash,
    promise_of,
)
from skerry_agents.problems.lsystem.census.sifting import (
    OUTLINE_LEVEL,
    OUTLINED,
    PASSED,
    SCRAMBLED,
    PerLetter,
    Sieve,
    count_of,
    sift,
    was_tried,
)
from skerry_agents.problems.lsystem.genome import (
    LETTERS,
    Counts,
    Genome,
    Genomes,
    has_rule,
    take_census,
)
from skerry_shared.jit.decorators import lean_kernel, subroutine
from skerry_shared.record import Floats

TRIALS_PER_DRAW = 2  # as many trials of a tiling take as long as one draw
PASSING_WORK = 3  # and as many draws as one look at whether a census was tried
PREPARING_WORK = 300  # and as many as filling the pools
PROMISING = 1.1
MOST_EMITTERS = 4  # in a rule of an outline's sibling
THINNING = 8  # with four letters or more, censuses that no outline can refute would take all the time


class Harvest(NamedTuple):
    censuses: Genomes  # untried ones that tile at every level
    outlines: Genomes  # censuses that tile up to the outline's level, and so may be half right
    promise: Floats  # of each outline


@lean_kernel
def draw(
    parents: Genomes,
    budgets: Counts,
    prior: Prior,
    sieve: Sieve,
    draft: Draft,
    tiler: Tiler,
    seed: int,
    harvest: Harvest,
) -> None:
    """Draw variations of each parent, until its budget or its share of the harvest's room is spent."""
    random.seed(seed)
    unspent = budgets.sum()
    for index in range(len(parents)):
        parent, space = parents[index], len(harvest.censuses) - draft.kept
        room = draft.kept + min(space * budgets[index] // unspent + 1, space)
        unspent -= budgets[index]
        take_census(parent, draft.counts)
        measure_outline(draft, parent.emitting)
        draft.guided = parent.lengths.sum() > 1
        # Long blocks that tile are likely right, even where the level below them is not.
        has_siblings = (
            draft.guided and parent.emitting == 1 and promise_of(draft, parent.letters) >= PROMISING
        )
        budget = budgets[index]
        while budget > 0 and draft.kept < room:
            work = fill_pools(draft, parent, prior, sieve.tried, budget)
            _vary(parent, work, room, sieve, draft, tiler, harvest)
            budget = budget - work - PREPARING_WORK if has_siblings else 0
            for letter in range(parent.letters):
                draft.blocks[OUTLINE_LEVEL - 1, letter] = int(random.random() * (MOST_EMITTERS + 1))


@subroutine
def _vary(
    parent: Genome, work: int, room: int, sieve: Sieve, draft: Draft, tiler: Tiler, harvest: Harvest
) -> None:
    ruleless, tiler.trials = not has_rule(parent, 0), 0
    while tiler.trials < work * TRIALS_PER_DRAW and draft.kept < room:
        rules = dealt(draft)
        bold = parent.letters < 4 or ruleless or draft.draws % THINNING == 0
        outcome = sift(rules, parent.emitting, ruleless, bold, sieve, tiler)
        draft.draws += 1
        work -= 1
        if outcome == PASSED:
            work -= PASSING_WORK
            _keep(draft, rules, parent, sieve.tried, harvest.censuses)
        elif outcome == OUTLINED and parent.letters > 2 and not draft.guided:
            work -= PASSING_WORK
            _offer_outline(draft, rules, parent, sieve.tried, harvest)


@subroutine
def census_hash(counts: Counts, emitting: int, salt: int) -> int:
    total = salt + SCRAMBLED[LETTERS * LETTERS + emitting]
    for rule in range(LETTERS):
        for letter in range(LETTERS):
            total += counts[rule, letter] * SCRAMBLED[LETTERS * rule + letter]
    return int(total)


@subroutine
def _keep(draft: Draft, rules: PerLetter, parent: Genome, tried: Counts, kept: Genomes) -> None:
    _unpack(rules, draft.counts)
    key = census_hash(draft.counts, parent.emitting, draft.salt)
    if draft.waiting[key % WAITING] != key and _is_connected(draft, parent) and not was_tried(tried, key):
        draft.waiting[key % WAITING] = key
        _write(draft, parent, kept[draft.kept])
        draft.kept += 1


@subroutine
def _is_connected(draft: Draft, parent: Genome) -> bool:
    """Whether all letters but one stand in another's rule. If not, a smaller alphabet does as much."""
    orphans = 0
    for letter in range(parent.letters):
        uses = -draft.counts[letter, letter]
        for rule in range(parent.letters):
            uses += draft.counts[rule, letter]
        orphans += uses == 0
    return orphans <= 1


@subroutine
def _offer_outline(draft: Draft, rules: PerLetter, parent: Genome, tried: Counts, harvest: Harvest) -> None:
    _unpack(rules, draft.counts)
    measure_outline(draft, parent.emitting)
    key, promise = outline_hash(draft), promise_of(draft, parent.letters)
    slot = key % len(harvest.outlines)
    if promise > harvest.promise[slot] and not was_tried(tried, key):
        harvest.promise[slot] = promise
        _write(draft, parent, harvest.outlines[slot])


@subroutine
def _unpack(rules: PerLetter, counts: Counts) -> None:
    for rule in range(LETTERS):
        for letter in range(LETTERS):
            counts[rule, letter] = count_of(rules[rule], letter)


@subroutine
def _write(draft: Draft, parent: Genome, census: Genome) -> None:
    census.letters, census.emitting = parent.letters, parent.emitting
    for rule in range(LETTERS):
        length = 0
        for letter in range(LETTERS):
            for _ in range(draft.counts[rule, letter]):
                census.words[rule, length] = letter
                length += 1
        census.lengths[rule] = length
