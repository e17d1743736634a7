"""Continuous relaxation of the exponents, so that a fit can change a formula's structure; then rounding.

Rounding is Hassibi and Stork's optimal brain surgeon: the parameter that costs least to move goes first, and
the covariance of the fit says how the others make up for it. The same test prunes needless terms.
"""

import math

from skerry_agents.problems.formula.evaluation.workspace import EXACT
from skerry_agents.problems.formula.genome.genes import (
    COLUMN,
    FITTED,
    GROUP,
    MAX_GENES,
    PINNED,
    RELAXED,
    TERM,
    Genome,
    end_of,
    insert,
    is_phase,
    outermost_term,
)
from skerry_agents.problems.formula.genome.lowering import LARGEST_PRODUCT, Program
from skerry_agents.problems.formula.genome.search_space import POSITIVE, SIGNED, SearchSpace
from skerry_agents.problems.formula.mutations.sampling import below
from skerry_agents.regression.autodiff import linearise
from skerry_agents.regression.tape import NO_SLOT, Tape
from skerry_shared.expression.rewriting.phases import QUARTER_TURN
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

# Which exponents are relaxed: bits that say in which terms, and whether absent columns are tried too.
IN_CHANGED_TERMS, IN_ALL_TERMS, OF_ABSENT_COLUMNS, OF_BRACKETS = 1, 2, 4, 8
MAX_RELAXED = 24
MAX_ABSENT = 10  # columns tried in one term
RIDGE = 1e-10
HALF_REACH = 0.12  # an exponent this near to a half is rounded to it


@subroutine
def _offer_columns(space: SearchSpace, genome: Genome, term: int, room: int) -> int:
    """Give a term up to `room` of the positive columns that it lacks, to the power 0; return how many."""
    unknown = space.unknowns[genome.genes[outermost_term(genome, term)].argument]
    depth, first, added = genome.genes[term].depth + 1, below(unknown.count), 0
    for offset in range(unknown.count):
        column = unknown.columns[(first + offset) % unknown.count]
        if added >= room or genome.length >= MAX_GENES - 2:
            break
        absent = space.columns[column].domain == POSITIVE
        for index in range(term + 1, end_of(genome, term)):
            gene = genome.genes[index]
            absent &= not (gene.kind == COLUMN and gene.column == column and gene.depth == depth)
        if absent:
            genome.genes[insert(genome, term + 1, COLUMN, depth, 0.0, column)].state = RELAXED
            added += 1
    return added


@subroutine
def relax(space: SearchSpace, genome: Genome, which: int) -> bool:
    """Mark exponents as relaxed, and say whether any is."""
    relaxed = 0
    for term in range(genome.length - 1, -1, -1):
        if genome.genes[term].kind != TERM:
            continue
        state, depth = genome.genes[term].state, genome.genes[term].depth
        genome.genes[term].state = min(state, FITTED)
        chosen = which & IN_ALL_TERMS or (which & IN_CHANGED_TERMS and state == RELAXED)
        for index in range(term + 1, end_of(genome, term)):
            gene = genome.genes[index]
            if gene.depth == depth + 1:
                if chosen and (gene.kind == COLUMN or (gene.kind == GROUP and which & OF_BRACKETS)):
                    gene.state = RELAXED
                relaxed += gene.state == RELAXED
        if chosen and which & OF_ABSENT_COLUMNS and state != PINNED:
            relaxed += _offer_columns(space, genome, term, min(MAX_ABSENT, MAX_RELAXED - relaxed))
    return relaxed > 0


@subroutine
def _invert(tape: Tape) -> None:
    """Put the covariance of the parameters, for a unit of loss, in `reduced`: Gauss-Jordan in place."""
    count, covariance = tape.count, tape.reduced
    for first in range(count):
        for second in range(first, count):
            covariance[first, second] = covariance[second, first] = tape.normal[first, second]
        covariance[first, first] = covariance[first, first] * (1.0 + RIDGE) + 1e-100
    for pivot in range(count):
        reciprocal = 1.0 / covariance[pivot, pivot]
        covariance[pivot, pivot] = 1.0
        for second in range(count):
            covariance[pivot, second] *= reciprocal
        for first in range(count):
            if first != pivot:
                share, covariance[first, pivot] = covariance[first, pivot], 0.0
                for second in range(count):
                    covariance[first, second] -= share * covariance[pivot, second]


@subroutine
def _pin(tape: Tape, slot: int, goal: float) -> None:
    """Move one parameter to `goal` for good, and the rest to where that leaves their best."""
    covariance = tape.reduced
    multiplier = (goal - tape.parameters[slot]) / covariance[slot, slot]
    for first in range(tape.count):
        if first != slot and covariance[first, first]:
            tape.parameters[first] += multiplier * covariance[first, slot]
            share = covariance[first, slot] / covariance[slot, slot]
            for second in range(tape.count):
                covariance[first, second] -= share * covariance[slot, second]
    covariance[slot, slot] = 0.0
    tape.parameters[slot] = goal


@subroutine
def _goal(program: Program, space: SearchSpace, genome: Genome, index: int, tolerance: float) -> float:
    """The plain value that a parameter would take. A squared distance within `tolerance` is none."""
    gene, place = genome.genes[index], program.places[index]
    value, sign_power = float(program.tape.parameters[place.slot]), place.sign_power
    if gene.kind == TERM:
        return QUARTER_TURN * math.floor(value / QUARTER_TURN + 0.5) if is_phase(genome, index) else 0.0
    if (value + sign_power) ** 2 < tolerance or not abs(value) < LARGEST_PRODUCT:
        return 0.0 if gene.kind == GROUP and abs(place.initial) == 1.0 else -sign_power
    if gene.kind == COLUMN and space.columns[gene.column].domain == SIGNED:
        return 2.0 * math.floor(value / 2.0 + 0.5)
    whole = float(math.floor(value + 0.5))
    half = math.floor(value) + 0.5
    halves = space.roots and abs(value - half) < HALF_REACH and (value - whole) ** 2 > tolerance
    return half if halves else whole


@subroutine
def _cheapest(
    program: Program, space: SearchSpace, genome: Genome, of_terms: bool, limit: float, negligible: float
) -> tuple[int, float]:
    """The gene of least saliency, which is the loss that its goal adds, and that goal; or -1 past `limit`."""
    tape, cheapest, its_goal = program.tape, -1, 0.0
    for index in range(genome.length):
        gene, slot = genome.genes[index], program.places[index].slot
        if (
            slot == NO_SLOT
            or (gene.kind == TERM) != of_terms
            or gene.state != (FITTED if of_terms else RELAXED)
        ):
            continue
        value, variance = tape.parameters[slot], abs(tape.reduced[slot, slot])
        goal = _goal(program, space, genome, index, negligible * variance)
        if (value - goal) ** 2 < limit * variance:
            cheapest, limit, its_goal = index, (value - goal) ** 2 / variance, goal
    return cheapest, its_goal


@subroutine
def round_and_prune(
    program: Program, space: SearchSpace, genome: Genome, data: Floats, pruning: float, rounding: float
) -> bool:
    """Round the relaxed exponents of the program's genome, zero needless coefficients, and say if any moved.

    A coefficient is needless if losing it adds less than the share `pruning` to the loss. An exponent stays
    as it was fitted if rounding it adds more than the share `rounding`.
    """
    tape, moved = program.tape, False
    loss = linearise(tape, data, tape.count) + EXACT
    _invert(tape)
    for of_terms in (False, True):
        limit = (pruning if of_terms else rounding) * loss
        while True:
            index, goal = _cheapest(program, space, genome, of_terms, limit, pruning * loss)
            if index < 0:
                break
            gene, place, moved = genome.genes[index], program.places[index], True
            _pin(tape, place.slot, goal)
            gene.value, gene.state, place.slot = goal + place.sign_power, PINNED, NO_SLOT
            if of_terms and gene.value == 0.0 and end_of(genome, index) > index + 1:
                break  # the covariance of what was under this term no longer holds

    for index in range(genome.length):
        gene, place = genome.genes[index], program.places[index]
        if place.slot != NO_SLOT:
            value = tape.parameters[place.slot] + place.sign_power
            if gene.kind != TERM or 0.25 < value / gene.value < 4.0:  # a longer move is not linear
                gene.value = value
            moved |= gene.state == RELAXED
            gene.state = FITTED
    return moved
