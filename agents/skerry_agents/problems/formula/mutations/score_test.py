"""Rao's score test for a new part of a formula, so that few fits are spent on blind guesses.

A new part changes the weighted output by its own values times a sensitivity, which is an adjoint of the
parent's tape. What it would take off the loss, once the present parameters have adjusted, then costs a few
dot products. The same test drives a greedy choice of a monomial's columns, and a periodogram.
"""

import math

from skerry_agents.problems.formula.evaluation.workspace import ScoreTest, Workspace
from skerry_agents.problems.formula.genome.genes import (
    COLUMN,
    FITTED,
    MAX_GENES,
    Genome,
    copy,
    end_of,
    graft,
    owner_of,
    push_column,
    set_argument,
)
from skerry_agents.problems.formula.genome.lowering import lower_sum
from skerry_agents.problems.formula.genome.search_space import POSITIVE, value_row
from skerry_agents.problems.formula.knowledge.template_lowering import lower
from skerry_agents.problems.formula.mutations.sampling import below, log_uniform
from skerry_agents.regression import functions
from skerry_agents.regression.autodiff import accumulate, backward, dot, forward
from skerry_agents.regression.solvers.normal_equations import eliminate, orthonormalise
from skerry_agents.regression.solvers.reweighting import reweigh
from skerry_agents.regression.tape import BLOCK, Tape
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

MAX_TRIED = 24  # columns in one round of the greedy choice
ROUNDS = 4
WORTHWHILE = 1.15  # how much each further factor must raise the score
NOVELTY = 1e-9  # the least share of a direction that the present parameters must leave unexplained
PHASE_STEP = 0.55  # radians, at one standard deviation of the argument, between frequencies tried


@subroutine
def rejoin(workspace: Workspace, genome: Genome) -> None:
    """Make the terms of the unknown function that is being mutated a whole formula again."""
    set_argument(genome, 0, genome.length, workspace.unknown)
    if workspace.other_terms.length:
        graft(genome, genome.length, 0, workspace.other_terms, 0, workspace.other_terms.length)


@subroutine
def linearise_at(workspace: Workspace, child: Genome, data: Floats, term: int, as_factor: bool) -> bool:
    """Find the residual, and the sensitivity to a new term beside `term` or to a new factor in it."""
    test, program, tape = workspace.score_test, workspace.program, workspace.program.tape
    formula = test.formula
    copy(formula, child)
    rejoin(workspace, formula)
    first = owner_of(formula, term) + 1  # of the sum: its register holds the total
    while formula.genes[first].argument != formula.genes[term].argument:
        first = end_of(formula, first)
    formula.genes[term].state = FITTED  # only what a parameter affects has an adjoint
    test.width = 0
    if formula.length == MAX_GENES or not lower(program, workspace.space, formula):
        return False
    if tape.likelihood.reweighted:
        reweigh(tape, data)
    test.start = below(max(1, data.shape[1] - BLOCK + 1))
    width = forward(tape, data, test.start)
    backward(tape, data, test.start, width, tape.count)
    adjoint = tape.adjoints[program.places[first].register]
    product = tape.values[tape.steps[program.places[term].register].right]
    for row in range(width):
        test.sensitivity[row] = adjoint[row] * (
            formula.genes[term].value * product[row] if as_factor else 1.0
        )
        test.residual[row] = tape.jacobian[tape.count, row]
    if dot(test.sensitivity, test.residual, width) ** 2 < math.inf:
        test.width, test.rank = width, 0
    return test.width > 0


@subroutine
def set_basis(test: ScoreTest, tape: Tape, count: int) -> None:
    """Let the first rows of the tape's Jacobian be what can adjust for free."""
    test.rank = tape.count = count
    accumulate(tape, test.width, count, True)
    eliminate(tape, count, count, 0.0)
    orthonormalise(tape, test.width)
    for slot in range(count):
        for row in range(test.width):
            test.basis[slot, row] = tape.jacobian[slot, row]


@subroutine
def prepare(workspace: Workspace, child: Genome, data: Floats, term: int, as_factor: bool) -> bool:
    """Linearise, and keep the part of the residual that the present parameters cannot explain."""
    test, tape = workspace.score_test, workspace.program.tape
    if not linearise_at(workspace, child, data, term, as_factor):
        return False
    set_basis(test, tape, tape.count)
    for slot in range(test.rank):
        explained = dot(test.basis[slot], test.residual, test.width)
        for row in range(test.width):
            test.residual[row] -= explained * test.basis[slot, row]
    return True


@subroutine
def set_direction(workspace: Workspace, data: Floats) -> bool:
    """Make the direction the values of the fragment, times the sensitivity."""
    test, tape, fragment = workspace.score_test, workspace.program.tape, workspace.fragment
    if fragment.length == MAX_GENES or not lower_sum(workspace.program, workspace.space, fragment):
        return False
    forward(tape, data, test.start)
    for row in range(test.width):
        test.direction[row] = test.sensitivity[row] * tape.values[tape.length - 1, row]
    return True


@subroutine
def _score(test: ScoreTest, direction: Floats) -> tuple[float, float]:
    """What a move along `direction` takes off the loss, and how long the move is."""
    whole = novel = dot(direction, direction, test.width)
    for slot in range(test.rank):
        novel -= dot(direction, test.basis[slot], test.width) ** 2
    if not NOVELTY * whole < novel < math.inf:
        return 0.0, 0.0
    along = dot(direction, test.residual, test.width)
    return along * along / novel, along / novel


@subroutine
def score_fragment(workspace: Workspace, data: Floats) -> tuple[float, float]:
    """The score of the fragment, which is one term, with its constants as they stand; and its multiple."""
    test = workspace.score_test
    return _score(test, test.direction) if set_direction(workspace, data) else (0.0, 0.0)


@subroutine
def _times_power(
    test: ScoreTest, data: Floats, out: Floats, given: Floats, column: int, power: float
) -> None:
    """Multiply by a column to a power, which is taken to be whole."""
    values = data[value_row(column), test.start :]
    for row in range(test.width):
        out[row] = given[row]
    for _ in range(int(abs(power) + 0.5)):
        if power > 0.0:
            for row in range(test.width):
                out[row] *= values[row]
        else:
            for row in range(test.width):
                out[row] /= values[row]


@subroutine
def _times_columns(test: ScoreTest, data: Floats, out: Floats, fragment: Genome, term: int) -> None:
    """Multiply by the columns of the last term of the fragment."""
    for index in range(term + 1, fragment.length):
        gene = fragment.genes[index]
        if gene.kind == COLUMN:
            _times_power(test, data, out, out, gene.column, gene.value)


@subroutine
def extend_greedily(workspace: Workspace, data: Floats, term: int) -> None:
    """Multiply the last term of the fragment by the columns that help most, and set its best coefficient."""
    test = workspace.score_test
    for row in range(test.width):
        test.direction[row] = test.sensitivity[row]
    _times_columns(test, data, test.direction, workspace.fragment, term)
    _add_columns(workspace, data, term)


@subroutine
def extend_whole_greedily(workspace: Workspace, data: Floats) -> None:
    """The same for a fragment that is one term, with functions in it."""
    workspace.fragment.genes[0].value = 1.0
    if set_direction(workspace, data):
        _add_columns(workspace, data, 0)


@subroutine
def _add_columns(workspace: Workspace, data: Floats, term: int) -> None:
    test, space, fragment = workspace.score_test, workspace.space, workspace.fragment
    unknown = space.unknowns[workspace.unknown]
    best, coefficient = _score(test, test.direction)
    for _ in range(1 + below(ROUNDS)):
        chosen, its_exponent, first, to_beat = -1, 0.0, below(unknown.count), best * WORTHWHILE
        for offset in range(min(unknown.count, MAX_TRIED)):
            column = int(unknown.columns[(first + offset) % unknown.count])
            divides = space.divides and space.columns[column].domain == POSITIVE
            for exponent in (1.0, 2.0, -1.0, -2.0):
                if exponent > 0.0 or divides:
                    _times_power(test, data, test.trial, test.direction, column, exponent)
                    gain, length = _score(test, test.trial)
                    handicapped = gain * log_uniform(0.8, 1.0) if gain > to_beat else 0.0
                    if handicapped > to_beat:
                        chosen, its_exponent = column, exponent
                        to_beat, best, coefficient = handicapped, gain, length
        if chosen < 0:
            break
        _times_power(test, data, test.direction, test.direction, chosen, its_exponent)
        push_column(fragment, fragment.genes[term].depth + 1, chosen, its_exponent)
    if coefficient:
        fragment.genes[term].value = coefficient


@subroutine
def periodogram_peak(workspace: Workspace, data: Floats, term: int, frequencies: int) -> tuple[float, float]:
    """Give the fragment's term the frequency of the residual's strongest sine; return power and phase."""
    test, width, phasors = workspace.score_test, workspace.score_test.width, workspace.periodogram
    real, imaginary, step_real, step_imaginary = (
        phasors.in_phase,
        phasors.quadrature,
        phasors.step_real,
        phasors.step_imaginary,
    )
    angle, mean = test.direction, 0.0
    for row in range(width):
        angle[row] = 1.0
    _times_columns(test, data, angle, workspace.fragment, term)
    for row in range(width):
        mean += angle[row] / width
    step = PHASE_STEP / math.sqrt(max(dot(angle, angle, width) / width - mean * mean, 1e-12 * mean * mean))
    for row in range(width):
        step_real[row] = functions.sine(step * angle[row], 0.5)
        step_imaginary[row] = functions.sine(step * angle[row], 0.0)
        real[row], imaginary[row] = test.residual[row] * test.sensitivity[row], 0.0

    strongest = phase = 0.0
    for multiple in range(1, frequencies):
        with_cosine = with_sine = 0.0
        for row in range(width):
            turned = real[row] * step_real[row] - imaginary[row] * step_imaginary[row]
            imaginary[row] = real[row] * step_imaginary[row] + imaginary[row] * step_real[row]
            real[row] = turned
            with_cosine += turned
            with_sine += imaginary[row]
        power = with_cosine * with_cosine + with_sine * with_sine
        if power > strongest:
            strongest, phase = power, math.atan2(with_cosine, with_sine)
            workspace.fragment.genes[term].value = multiple * step
    return strongest, phase
