"""Let the exponents go, so that a fit can change a formula's structure, and round them afterwards.

Rounding is Hassibi and Stork's optimal brain surgeon: the parameter that costs least to move goes first, and
the covariance of the fit says how the others make up for it. The same test takes idle coefficients to zero.
"""

import math

from skerry_agents.problems.formula.evaluation.workspace import EXACT, POSITIVE, SIGNED, Workspace, below
from skerry_agents.problems.formula.genome.genes import (
    COLUMN,
    FITTED,
    GROUP,
    LOOSE,
    MAX_GENES,
    PINNED,
    TERM,
    Genome,
    end_of,
    insert,
    is_phase,
)
from skerry_agents.problems.formula.genome.lowering import LARGEST_PRODUCT, signed_part
from skerry_agents.problems.formula.genome.simplification import QUARTER_TURN
from skerry_agents.regression.autodiff import linearise
from skerry_agents.regression.tape import NO_SLOT, Tape
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

# Which exponents are let go: bits that say in which terms, and whether absent columns are tried too.
IN_CHANGED_TERMS, IN_ALL_TERMS, OF_ABSENT_COLUMNS, OF_BRACKETS = 1, 2, 4, 8
MAX_LOOSE = 24
MAX_ABSENT = 10  # columns tried in one term
RIDGE = 1e-10
HALF_REACH = 0.12  # an exponent this near to a half is rounded to it


@subroutine
def _offer_columns(workspace: Workspace, genome: Genome, term: int, room: int) -> int:
    """Give a term up to `room` of the positive columns that it lacks, to the power 0; return how many."""
    depth, first, added = genome.genes[term].depth + 1, below(workspace.inputs), 0
    for offset in range(workspace.inputs):
        column = (first + offset) % workspace.inputs
        if added >= room or genome.length >= MAX_GENES - 2:
            break
        absent = workspace.columns[column].domain == POSITIVE
        for index in range(term + 1, end_of(genome, term)):
            gene = genome.genes[index]
            absent &= not (gene.kind == COLUMN and gene.column == column and gene.depth == depth)
        if absent:
            genome.genes[insert(genome, term + 1, COLUMN, depth, 0.0, column)].state = LOOSE
            added += 1
    return added


@subroutine
def loosen(workspace: Workspace, genome: Genome, which: int) -> bool:
    """Mark exponents as loose, and say whether any is."""
    loose = 0
    for term in range(genome.length - 1, -1, -1):
        if genome.genes[term].kind != TERM:
            continue
        state, depth = genome.genes[term].state, genome.genes[term].depth
        genome.genes[term].state = min(state, FITTED)
        chosen = which & IN_ALL_TERMS or (which & IN_CHANGED_TERMS and state == LOOSE)
        for index in range(term + 1, end_of(genome, term)):
            gene = genome.genes[index]
            if gene.depth == depth + 1:
                if chosen and (gene.kind == COLUMN or (gene.kind == GROUP and which & OF_BRACKETS)):
                    gene.state = LOOSE
                loose += gene.state == LOOSE
        if chosen and which & OF_ABSENT_COLUMNS and state != PINNED:
            loose += _offer_columns(workspace, genome, term, min(MAX_ABSENT, MAX_LOOSE - loose))
    return loose > 0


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
    pull = (goal - tape.parameters[slot]) / covariance[slot, slot]
    for first in range(tape.count):
        if first != slot and covariance[first, first]:
            tape.parameters[first] += pull * covariance[first, slot]
            share = covariance[first, slot] / covariance[slot, slot]
            for second in range(tape.count):
                covariance[first, second] -= share * covariance[slot, second]
    covariance[slot, slot] = 0.0
    tape.parameters[slot] = goal


@subroutine
def _goal(workspace: Workspace, genome: Genome, index: int, value: float, doubt: float) -> float:
    """The plain value that a parameter would take. Within `doubt`, squared, of 0 is as good as 0."""
    gene = genome.genes[index]
    if gene.kind == TERM:
        return QUARTER_TURN * math.floor(value / QUARTER_TURN + 0.5) if is_phase(genome, index) else 0.0
    sign_power = signed_part(workspace, genome, index)
    if (value + sign_power) ** 2 < doubt or not abs(value) < LARGEST_PRODUCT:
        return 0.0 if gene.kind == GROUP and abs(gene.value) == 1.0 else -sign_power
    if gene.kind == COLUMN and workspace.columns[gene.column].domain == SIGNED:
        return 2.0 * math.floor(value / 2.0 + 0.5)
    whole = float(math.floor(value + 0.5))
    half = math.floor(value) + 0.5
    halves = workspace.rules.roots and abs(value - half) < HALF_REACH and (value - whole) ** 2 > doubt
    return half if halves else whole


@subroutine
def settle(
    workspace: Workspace, genome: Genome, data: Floats, idle: float, rounding_threshold: float
) -> bool:
    """Round the loose exponents of the genome on the tape, zero its idle coefficients, and say if any moved.

    A coefficient is idle if losing it adds less than the share `idle` to the loss. An exponent stays as it
    was fitted if rounding it adds more than the share `rounding_threshold`.
    """
    tape, moved = workspace.tape, False
    loss = linearise(tape, data, tape.count) + EXACT
    _invert(tape)
    for slot in range(tape.count):
        tape.origin[slot] = tape.parameters[slot]
    for of_terms in (False, True):
        while True:
            cheapest, least, its_goal = -1, idle * loss if of_terms else rounding_threshold * loss, 0.0
            for index in range(genome.length):
                gene, slot = genome.genes[index], workspace.places[index].slot
                if slot == NO_SLOT or gene.state != (FITTED if of_terms else LOOSE):
                    continue
                value, variance = tape.parameters[slot], abs(tape.reduced[slot, slot])
                if (gene.kind == TERM) == of_terms and variance:
                    goal = _goal(workspace, genome, index, value, idle * loss * variance)
                    if (value - goal) ** 2 < least * variance:
                        cheapest, least, its_goal = index, (value - goal) ** 2 / variance, goal
            if cheapest < 0:
                break
            _pin(tape, workspace.places[cheapest].slot, its_goal)
            gene, moved = genome.genes[cheapest], True
            gene.value, gene.state = its_goal + signed_part(workspace, genome, cheapest), PINNED
            workspace.places[cheapest].slot = NO_SLOT
            if of_terms and genome.genes[cheapest].value == 0.0 and end_of(genome, cheapest) > cheapest + 1:
                break  # the covariance of what was under this term no longer holds

    for index in range(genome.length):
        gene, slot = genome.genes[index], workspace.places[index].slot
        if slot == NO_SLOT:
            continue
        value, fitted = tape.parameters[slot], tape.origin[slot]
        trusted = gene.kind != TERM or 0.25 < value / fitted < 4.0  # a longer move is not linear
        gene.value = (value if trusted else fitted) + signed_part(workspace, genome, index)
        moved |= gene.state == LOOSE
        gene.state = FITTED
    return moved
