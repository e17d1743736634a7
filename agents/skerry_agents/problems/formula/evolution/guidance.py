"""Read from a parent's residual what it lacks, so that few fits are spent on blind guesses.

A new part changes the weighted output by its own values times a `lever`. What it would take off the loss,
once the present parameters have adjusted, is a score test, and costs a few dot products.
"""

import math

from skerry_agents.problems.formula.evolution.genome import COLUMN, MAX_GENES, Genome, owner_of, push_column
from skerry_agents.problems.formula.evolution.lowering import lower
from skerry_agents.problems.formula.evolution.shop import POSITIVE, Shop, below, log_uniform, value_lane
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
def find_lever(shop: Shop, genome: Genome, data: Floats, term: int, as_factor: bool) -> bool:
    """Set the lever of a new term beside `term`, or of a new factor in it, on some block of the rows."""
    machine = shop.machine
    if genome.length == MAX_GENES or not lower(shop, genome):
        return False
    shop.start = below(max(1, data.shape[1] - BLOCK + 1))
    shop.width = forward(machine, data, shop.start)
    backward(machine, data, shop.start, shop.width, machine.count)
    pull = machine.adjoints[shop.places[owner_of(genome, term) + 1].register]
    product = machine.values[machine.steps[shop.places[term].register].right]
    for row in range(shop.width):
        shop.lever[row] = pull[row] * (genome.genes[term].value * product[row] if as_factor else 1.0)
    return dot(shop.lever, machine.jacobian[machine.count], shop.width) ** 2 < math.inf


@subroutine
def make_basis(shop: Shop, count: int) -> None:
    """Make the first rows of the Jacobian orthonormal. They outlast any tape that is only run forward."""
    machine = shop.machine
    shop.basis = machine.count = count
    accumulate(machine, shop.width, count, True)
    eliminate(machine, count, count, 0.0)
    orthonormalise(machine, shop.width)


@subroutine
def study(shop: Shop, genome: Genome, data: Floats, term: int, as_factor: bool) -> bool:
    """Find the lever, and the part of the residual that the present parameters cannot explain."""
    machine = shop.machine
    if not find_lever(shop, genome, data, term, as_factor):
        return False
    make_basis(shop, machine.count)
    residual = machine.jacobian[shop.basis]
    for slot in range(shop.basis):
        basis = machine.jacobian[slot]
        explained = dot(basis, residual, shop.width)
        for row in range(shop.width):
            residual[row] -= explained * basis[row]
    return True


@subroutine
def levered_piece(shop: Shop, data: Floats) -> bool:
    """Put the values of the piece, times the lever, in the first lane."""
    machine = shop.machine
    if shop.piece.length == MAX_GENES or not lower(shop, shop.piece):
        return False
    forward(machine, data, shop.start)
    for row in range(shop.width):
        shop.lanes[0, row] = shop.lever[row] * machine.values[machine.length - 1, row]
    return True


@subroutine
def _times_power(shop: Shop, data: Floats, out: Floats, start: Floats, column: int, exponent: float) -> None:
    """Multiply by a column to a power, which is taken to be whole."""
    lane = data[value_lane(column), shop.start :]
    for row in range(shop.width):
        out[row] = start[row]
    for _ in range(int(abs(exponent) + 0.5)):
        if exponent > 0.0:
            for row in range(shop.width):
                out[row] *= lane[row]
        else:
            for row in range(shop.width):
                out[row] /= lane[row]


@subroutine
def _monomial(shop: Shop, data: Floats, out: Floats, term: int) -> None:
    """Multiply by the columns of the last term of the piece."""
    for index in range(term + 1, shop.piece.length):
        gene = shop.piece.genes[index]
        if gene.kind == COLUMN:
            _times_power(shop, data, out, out, gene.column, gene.value)


@subroutine
def _score(shop: Shop, direction: Floats) -> tuple[float, float]:
    """What a move along `direction` takes off the loss, and how long the move is."""
    machine = shop.machine
    whole = novel = dot(direction, direction, shop.width)
    for slot in range(shop.basis):
        novel -= dot(direction, machine.jacobian[slot], shop.width) ** 2
    if not NOVELTY * whole < novel < math.inf:
        return 0.0, 0.0
    along = dot(direction, machine.jacobian[shop.basis], shop.width)
    return along * along / novel, along / novel


@subroutine
def appeal(shop: Shop, data: Floats) -> tuple[float, float]:
    """The score of the piece, which is one term, with its constants as they stand."""
    return _score(shop, shop.lanes[0]) if levered_piece(shop, data) else (0.0, 0.0)


@subroutine
def steer(shop: Shop, data: Floats, term: int) -> None:
    """Multiply the last term of the piece by the columns that help most, and give it its best coefficient."""
    piece, current, trial = shop.piece, shop.lever, shop.lanes[0]
    _monomial(shop, data, current, term)
    best, coefficient = _score(shop, current)
    for _ in range(1 + below(ROUNDS)):
        chosen, its_exponent, first = -1, 0.0, below(shop.inputs)
        bar = best * WORTHWHILE
        for offset in range(min(shop.inputs, MAX_TRIED)):
            column = (first + offset) % shop.inputs
            divides = shop.rules.divides and shop.columns[column].domain == POSITIVE
            for exponent in (1.0, 2.0, -1.0, -2.0):
                if exponent > 0.0 or divides:
                    _times_power(shop, data, trial, current, column, exponent)
                    gain, length = _score(shop, trial)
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
        _times_power(shop, data, current, current, chosen, its_exponent)
        push_column(piece, piece.genes[term].depth + 1, chosen, its_exponent)
    if coefficient:
        piece.genes[term].value = coefficient


@subroutine
def tune(shop: Shop, data: Floats, term: int, frequencies: int) -> tuple[float, float]:
    """Give a term the frequency of the residual's strongest sine, and return its power and phase."""
    width, residual = shop.width, shop.machine.jacobian[shop.basis]
    real, imaginary, turn_real, turn_imaginary = shop.lanes[0], shop.lanes[1], shop.lanes[2], shop.lanes[3]
    for row in range(width):
        real[row] = imaginary[row] = 1.0
    _monomial(shop, data, real, term)
    mean = dot(real, imaginary, width) / width
    step = PHASE_STEP / math.sqrt(max(dot(real, real, width) / width - mean * mean, 1e-12 * mean * mean))
    for row in range(width):
        turn_real[row], turn_imaginary[row] = (
            functions.sine(step * real[row], 0.5),
            functions.sine(step * real[row], 0.0),
        )
    for row in range(width):
        real[row], imaginary[row] = residual[row] * shop.lever[row], 0.0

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
            shop.piece.genes[term].value = multiple * step
    return strongest, phase
