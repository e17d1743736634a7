"""From Parikh matrices to unsigned rules: letters in an order that some signs would fit to the series."""

import math
from typing import Annotated

import numpy as np

from skerry_agents.problems.lsystem.genome import (
    DEEPEST,
    LETTERS,
    PRICE,
    WORDS,
    Counts,
    Genome,
    Genomes,
    measure_blocks,
    size_of,
)
from skerry_agents.problems.lsystem.parikh.candidates import Candidates
from skerry_agents.problems.lsystem.parikh.common_extensions import Extensions
from skerry_agents.problems.lsystem.parikh.ordering import Ordering, begin, next_order, write_order
from skerry_agents.problems.lsystem.signs.regression import Regression, least_variance, set_up
from skerry_shared.jit.decorators import lean_kernel, subroutine
from skerry_shared.jit.structs import Int, Real, Struct
from skerry_shared.record import Floats

SPARE_DEPTHS = 3  # past the first at which some letter fills the window
SCREEN = 160  # points on which an order is tried first
SCREEN_SLACK = 1.25
LEEWAY = 16  # symbols: the closest fit may owe as much to its fractions and its length


class Budget(Struct):
    """What unsigned rules must achieve, and the work allowed for finding some."""

    longest_axiom: Int
    work: Int  # no matrix is started past it
    matrix_work: Int  # the most for one matrix with an axiom of one letter, and again with longer ones
    cost_limit: Real
    variance_limits: Annotated[Floats, np.float64, (2,)]  # on the first few points, and on all
    found: Int
    regressions: Int
    counts: Annotated[Counts, np.int64, (WORDS, LETTERS)]


@lean_kernel
def find_unsigned_rules(
    candidates: Candidates,
    values: Floats,
    extensions: Extensions,
    budget: Budget,
    ordering: Ordering,
    regression: Regression,
    found: Genomes,
    bounds: Floats,
) -> int:
    """Fill `found`, and `bounds` with the least that each can cost with signs. Return the matrices done."""
    for candidate in range(candidates.count):
        if ordering.work >= budget.work or 2 * budget.found >= len(found):
            return candidate
        for rule in range(LETTERS):
            for letter in range(LETTERS):
                budget.counts[rule, letter] = candidates.matrices[candidate, rule, letter]
        ordering.letters, emitting = candidates.letters[candidate], candidates.emitting[candidate]
        filling, lesser = _measure(ordering, emitting, budget, len(values))
        # One letter from the least depth that serves, upwards; then longer axioms from there, downwards.
        limit = 0
        for attempt in range(SPARE_DEPTHS + 1 + lesser):
            descent = attempt - SPARE_DEPTHS - 1
            if attempt == 0 or descent == 0:
                limit = ordering.work + budget.matrix_work
            if descent < 0:
                begin(ordering, budget.counts, filling + attempt, 1)
            else:
                begin(ordering, budget.counts, filling - descent, budget.longest_axiom)
            while budget.found < len(found) and next_order(ordering, extensions, limit):
                write_order(ordering, emitting, found[budget.found])
                bounds[budget.found] = _bound(found[budget.found], values, budget, ordering, regression)
                budget.regressions += 1
                budget.found += bounds[budget.found] < budget.cost_limit
    return candidates.count


@subroutine
def _measure(ordering: Ordering, emitting: int, budget: Budget, points: int) -> tuple[int, int]:
    """The least depth at which a block fills the window, and how many down from it suit a longer axiom."""
    filling, lesser = DEEPEST, 0
    for level in range(DEEPEST + SPARE_DEPTHS + 1):
        longest = measure_blocks(budget.counts, emitting, level, ordering.blocks)
        if longest >= points:
            filling = min(filling, max(level, 1))
        if budget.longest_axiom > 1:
            lesser += 0 < level <= filling and budget.longest_axiom * longest >= points
        if level == filling + SPARE_DEPTHS:
            break
    return filling, lesser


@subroutine
def _bound(
    unsigned: Genome, values: Floats, budget: Budget, ordering: Ordering, regression: Regression
) -> float:
    """The cost with fractions of signs at no price, or infinity if even those exceed the limits.

    Under noise, a better fit than any before tightens the limits.
    """
    limits = budget.variance_limits
    screened = variance = math.inf
    for stage in range(2):
        points = len(values) if stage else min(SCREEN, len(values))
        if not set_up(regression, unsigned, values[:points]):
            return math.inf
        ordering.work += points * regression.gaps
        screened, variance = variance, least_variance(regression)
        if variance > limits[stage]:
            return math.inf
    leeway = math.exp(2 * PRICE * LEEWAY / max(regression.rows, 1))
    if not regression.noise_free and leeway * variance < limits[1]:
        limits[0], limits[1] = leeway * SCREEN_SLACK * screened, leeway * variance
    return regression.rows / 2 * math.log(variance) + PRICE * size_of(unsigned)
