"""From censuses to skeletons: rules with their letters in order, which some signs would fit to the series."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from skerry_agents.problems.lsystem.census.drawing import census_hash
from skerry_agents.problems.lsystem.census.ordering import Plan, begin, next_order, write_order
from skerry_agents.problems.lsystem.census.regression import Regression, least_variance, set_up
from skerry_agents.problems.lsystem.census.sifting import DEEPEST, Sieve, mark_tried, was_tried
from skerry_agents.problems.lsystem.genome import (
    LETTERS,
    PRICE,
    WORDS,
    Counts,
    Genome,
    Genomes,
    measure_blocks,
    size_of,
    take_census,
)
from skerry_shared.jit.decorators import lean_kernel, subroutine
from skerry_shared.jit.structs import Int, Real, Struct
from skerry_shared.record import Floats

SPARE_DEPTHS = 3  # past the first at which some letter fills the window
SCREEN = 160  # points on which a skeleton is tried first
SCREEN_SLACK = 1.25
LEEWAY = 16  # symbols: the closest fit may owe as much to its fractions and its length


class Window(NamedTuple):
    values: Floats
    sieve: Sieve
    limits: Floats  # of the variance that a skeleton may leave, on the first few points and on all


class Quest(Struct):
    """What a skeleton must achieve, and the work allowed for finding some."""

    salt: Int
    longest_axiom: Int
    work_limit: Int  # no census is started past it
    census_work: Int  # the most for one census with an axiom of one letter, and again with longer ones
    cost_limit: Real
    found: Int
    regressions: Int
    counts: Annotated[Counts, np.int64, (WORDS, LETTERS)]


@lean_kernel
def find_skeletons(
    censuses: Genomes,
    window: Window,
    quest: Quest,
    plan: Plan,
    regression: Regression,
    skeletons: Genomes,
    bounds: Floats,
) -> None:
    """Fill `skeletons`, and `bounds` with the least that each can cost once it has its signs."""
    for census in censuses:
        if plan.work >= quest.work_limit or 2 * quest.found >= len(skeletons):
            return
        take_census(census, quest.counts)
        key = census_hash(quest.counts, census.emitting, quest.salt)
        if was_tried(window.sieve.tried, key):
            continue
        mark_tried(window.sieve.tried, key)
        filling, lesser = _measure(plan, census, quest, len(window.values))
        # One letter from the least depth that serves, upwards; then longer axioms from there, downwards.
        limit = 0
        for attempt in range(SPARE_DEPTHS + 1 + lesser):
            descent = attempt - SPARE_DEPTHS - 1
            if attempt == 0 or descent == 0:
                limit = plan.work + quest.census_work
            if descent < 0:
                begin(plan, quest.counts, filling + attempt, 1)
            else:
                begin(plan, quest.counts, filling - descent, quest.longest_axiom)
            while quest.found < len(skeletons) and next_order(plan, window.sieve.echoes, limit):
                write_order(plan, census.emitting, skeletons[quest.found])
                bounds[quest.found] = _bound(skeletons[quest.found], window, plan, regression)
                quest.regressions += 1
                quest.found += bounds[quest.found] < quest.cost_limit


@subroutine
def _measure(plan: Plan, census: Genome, quest: Quest, points: int) -> tuple[int, int]:
    """The least depth at which a block fills the window, and how many down from it suit a longer axiom."""
    plan.letters = census.letters
    filling, lesser = DEEPEST, 0
    for level in range(DEEPEST + SPARE_DEPTHS + 1):
        longest = measure_blocks(quest.counts, census.emitting, level, plan.blocks)
        if longest >= points:
            filling = min(filling, max(level, 1))
        lesser += 0 < level <= filling and quest.longest_axiom > 1 and quest.longest_axiom * longest >= points
        if level == filling + SPARE_DEPTHS:
            break
    return filling, lesser


@subroutine
def _bound(skeleton: Genome, window: Window, plan: Plan, regression: Regression) -> float:
    """The cost with fractions of signs at no price, or infinity if even those exceed the window's limits.

    Under noise, a better fit than any before tightens the limits.
    """
    values, limits = window.values, window.limits
    screened = variance = math.inf
    for stage in range(2):
        points = len(values) if stage else min(SCREEN, len(values))
        if not set_up(regression, skeleton, values[:points]):
            return math.inf
        plan.work += points * regression.gaps
        screened, variance = variance, least_variance(regression)
        if variance > limits[stage]:
            return math.inf
    leeway = math.exp(2 * PRICE * LEEWAY / max(regression.rows, 1))
    if not regression.sharp and leeway * variance < limits[1]:
        limits[0], limits[1] = leeway * SCREEN_SLACK * screened, leeway * variance
    return regression.rows / 2 * math.log(variance) + PRICE * size_of(skeleton)
