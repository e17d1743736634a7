"""Read from a parent's residual what it lacks, so that few fits are spent on blind guesses.

A new part changes the weighted output by its own values times a `lever`. What it would take off the loss,
once the present parameters have adjusted, is a score test, and costs a few dot products.
"""

import math

from skerry_agents.problems.formula.evaluation.workspace import (
    POSITIVE,
    Workspace,
    below,
    log_uniform,
    value_lane,
)
from skerry_agents.problems.formula.genome.genes import COLUMN, MAX_GENES, Genome, owner_of, push_column
from skerry_agents.problems.formula.genome.lowering import lower
from skerry_agents.regression import functions
from skerry_agents.regression.autodiff import accumulate, backward, dot, forward
from skerry_agents.regression.normal_equations import eliminate, orthonormalise
from skerry_agents.regression.tape import BLOCK
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

MAX_TRIED = 24  # columns in one round of steering
ROUNDS = 4
WORTHWHILE = 1.15  # how much each further factor must raise the score
NOVELTY = 1e-9  # the least share of a direction that the present parameters must leave unexplained
PHASE_STEP = 0.55  # radians, at one standard deviation of the argument, between frequencies tried


@subroutine
def find_lever(workspace: Workspace, genome: Genome, data: Floats, term: int, as_factor: bool) -> bool:
    """Set the lever of a new term beside `term`, or of a new factor in it, on some block of the rows."""
    tape = workspace.tape
    if genome.length == MAX_GENES or not lower(workspace, genome):
        return False
    workspace.start = below(max(1, data.shape[1] - BLOCK + 1))
    workspace.width = forward(tape, data, workspace.start)
    backward(tape, data, workspace.start, workspace.width, tape.count)
    pull = tape.adjoints[workspace.places[owner_of(genome, term) + 1].register]
    product = tape.values[tape.steps[workspace.places[term].register].right]
    for row in range(workspace.width):
        workspace.lever[row] = pull[row] * (genome.genes[term].value * product[row] if as_factor else 1.0)
    return dot(workspace.lever, tape.jacobian[tape.count], workspace.width) ** 2 < math.inf


@subroutine
def make_basis(workspace: Workspace, count: int) -> None:
    """Make the first rows of the Jacobian orthonormal. They outlast any tape that is only run forward."""
    tape = workspace.tape
    workspace.basis = tape.count = count
    accumulate(tape, workspace.width, count, True)
    eliminate(tape, count, count, 0.0)
    orthonormalise(tape, workspace.width)


@subroutine
def study(workspace: Workspace, genome: Genome, data: Floats, term: int, as_factor: bool) -> bool:
    """Find the lever, and the part of the residual that the present parameters cannot explain."""
    tape = workspace.tape
    if not find_lever(workspace, genome, data, term, as_factor):
        return False
    make_basis(workspace, tape.count)
    residual = tape.jacobian[workspace.basis]
    for slot in range(workspace.basis):
        basis = tape.jacobian[slot]
        explained = dot(basis, residual, workspace.width)
        for row in range(workspace.width):
            residual[row] -= explained * basis[row]
    return True


@subroutine
def levered_piece(workspace: Workspace, data: Floats) -> bool:
    """Put the values of the piece, times the lever, in the first lane."""
    tape = workspace.tape
    if workspace.piece.length == MAX_GENES or not lower(workspace, workspace.piece):
        return False
    forward(tape, data, workspace.start)
    for row in range(workspace.width):
        workspace.lanes[0, row] = workspace.lever[row] * tape.values[tape.length - 1, row]
    return True


@subroutine
def _times_power(
    workspace: Workspace, data: Floats, out: Floats, start: Floats, column: int, exponent: float
) -> None:
    """Multiply by a column to a power, which is taken to be whole."""
    lane = data[value_lane(column), workspace.start :]
    for row in range(workspace.width):
        out[row] = start[row]
    for _ in range(int(abs(exponent) + 0.5)):
        if exponent > 0.0:
            for row in range(workspace.width):
                out[row] *= lane[row]
        else:
            for row in range(workspace.width):
                out[row] /= lane[row]


@subroutine
def _monomial(workspace: Workspace, data: Floats, out: Floats, term: int) -> None:
    """Multiply by the columns of the last term of the piece."""
    for index in range(term + 1, workspace.piece.length):
        gene = workspace.piece.genes[index]
        if gene.kind == COLUMN:
            _times_power(workspace, data, out, out, gene.column, gene.value)


@subroutine
def _score(workspace: Workspace, direction: Floats) -> tuple[float, float]:
    """What a move along `direction` takes off the loss, and how long the move is."""
    tape = workspace.tape
    whole = novel = dot(direction, direction, workspace.width)
    for slot in range(workspace.basis):
        novel -= dot(direction, tape.jacobian[slot], workspace.width) ** 2
    if not NOVELTY * whole < novel < math.inf:
        return 0.0, 0.0
    along = dot(direction, tape.jacobian[workspace.basis], workspace.width)
    return along * along / novel, along / novel


@subroutine
def appeal(workspace: Workspace, data: Floats) -> tuple[float, float]:
    """The score of the piece, which is one term, with its constants as they stand."""
    return _score(workspace, workspace.lanes[0]) if levered_piece(workspace, data) else (0.0, 0.0)


@subroutine
def steer(workspace: Workspace, data: Floats, term: int) -> None:
    """Multiply the last term of the piece by the columns that help most, and give it its best coefficient."""
    piece, current, trial = workspace.piece, workspace.lever, workspace.lanes[0]
    _monomial(workspace, data, current, term)
    best, coefficient = _score(workspace, current)
    for _ in range(1 + below(ROUNDS)):
        chosen, its_exponent, first = -1, 0.0, below(workspace.inputs)
        bar = best * WORTHWHILE
        for offset in range(min(workspace.inputs, MAX_TRIED)):
            column = (first + offset) % workspace.inputs
            divides = workspace.rules.divides and workspace.columns[column].domain == POSITIVE
            for exponent in (1.0, 2.0, -1.0, -2.0):
                if exponent > 0.0 or divides:
                    _times_power(workspace, data, trial, current, column, exponent)
                    gain, length = _score(workspace, trial)
                    handicapped = gain * log_uniform(0.8, 1.0) if gain > bar else 0.0
                    if handicapped > bar:
                        chosen, its_exponent, bar, best, coefficient = (
                            column,
                            exponent,
                            handicapped,
                            gain,
                            length,
                        )
        if chosen < 0:
            break
        _times_power(workspace, data, current, current, chosen, its_exponent)
        push_column(piece, piece.genes[term].depth + 1, chosen, its_exponent)
    if coefficient:
        piece.genes[term].value = coefficient


@subroutine
def tune(workspace: Workspace, data: Floats, term: int, frequencies: int) -> tuple[float, float]:
    """Give a term the frequency of the residual's strongest sine, and return its power and phase."""
    width, residual = workspace.width, workspace.tape.jacobian[workspace.basis]
    real, imaginary, turn_real, turn_imaginary = (
        workspace.lanes[0],
        workspace.lanes[1],
        workspace.lanes[2],
        workspace.lanes[3],
    )
    for row in range(width):
        real[row] = imaginary[row] = 1.0
    _monomial(workspace, data, real, term)
    mean = dot(real, imaginary, width) / width
    step = PHASE_STEP / math.sqrt(max(dot(real, real, width) / width - mean * mean, 1e-12 * mean * mean))
    for row in range(width):
        turn_real[row], turn_imaginary[row] = (
            functions.sine(step * real[row], 0.5),
            functions.sine(step * real[row], 0.0),
        )
    for row in range(width):
        real[row], imaginary[row] = residual[row] * workspace.lever[row], 0.0

    strongest = phase = 0.0
    for multiple in range(1, frequencies):
        with_cosine = with_sine = 0.0
        for row in range(width):
            turned = real[row] * turn_real[row] - imaginary[row] * turn_imaginary[row]
            imaginary[row] = real[row] * turn_imaginary[row] + imaginary[row] * turn_real[row]
            real[row] = turned
            with_cosine += turned
            with_sine += imaginary[row]
        power = with_cosine * with_cosine + with_sine * with_sine
        if power > strongest:
            strongest, phase = power, math.atan2(with_cosine, with_sine)
            workspace.piece.genes[term].value = multiple * step
    return strongest, phase
