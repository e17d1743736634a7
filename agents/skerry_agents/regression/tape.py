"""A formula as a tape (a Wengert list), with its parameters and all the memory that fitting them needs.

The data is a matrix with one channel for the target, a few for weights, and one for each input. A tape runs
on a block of the table's rows at a time, so that memory does not grow with the table.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from skerry_shared.expression.operators import OPERATORS
from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Bool, Int, Real, Struct
from skerry_shared.record import Floats

MAX_STEPS = 512
MAX_LIKELIHOOD_STEPS = 256  # which follow the formula's
MAX_PARAMETERS = 64
BLOCK = 256
STRIDE = BLOCK + 8  # not a power of two, so that registers do not crowd into a few cache sets

# Channels of the data. The solver sees only the first two: it squares WEIGHT * (TARGET - output). Reweighting
# writes them, starting from the GIVEN ones, and from the target and the weights in the user's units.
TARGET, WEIGHT, GIVEN_TARGET, GIVEN_WEIGHT, OBSERVED, PRIOR_WEIGHT, FIRST_INPUT = range(7)

# What a step does. Only ADD_SCALED, left + factor * right, takes a parameter: as its factor.
NUMBER, LOAD, ADD_SCALED, MULTIPLY, DIVIDE, SQRT, EXP, LOG, LOG_ABS, SIN, COS, TANH, FIRST_SCALAR = range(13)
_VECTORISED = {
    "mul": MULTIPLY,
    "div": DIVIDE,
    "sqrt": SQRT,
    "exp": EXP,
    "log": LOG,
    "sin": SIN,
    "cos": COS,
    "tanh": TANH,
}
SCALED_SUMS = {"add": 1.0, "sub": -1.0, "neg": -1.0}  # the factors with which ADD_SCALED serves for these
# Any other operator without a recipe is worked out row by row, as its entry in the table says.
SCALAR_OPERATORS = [
    operator
    for name, operator in OPERATORS.items()
    if not operator.recipe and name not in _VECTORISED | SCALED_SUMS
]
INSTRUCTIONS = _VECTORISED | {
    operator.name: code for code, operator in enumerate(SCALAR_OPERATORS, FIRST_SCALAR)
}

ZERO, ONE = range(2)  # the registers that every tape starts with
NO_SLOT = -1

# What the value of a step depends on, as bits.
ON_DATA, ON_LINEAR, ON_NONLINEAR = 1, 2, 4
ON_PARAMETERS = ON_LINEAR | ON_NONLINEAR
ON_ANYTHING = ON_DATA | ON_PARAMETERS

LEVENBERG_MARQUARDT, COORDINATE_DESCENT, GRADIENT_DESCENT, NELDER_MEAD = range(4)
METHODS = {
    "levenberg-marquardt": LEVENBERG_MARQUARDT,
    "coordinate-descent": COORDINATE_DESCENT,
    "gradient-descent": GRADIENT_DESCENT,
    "nelder-mead": NELDER_MEAD,
}

_ORDER = MAX_PARAMETERS + 1  # the residual follows the parameters, in the Jacobian and the normal matrix


class Step(Struct):
    """One operation. Its result is the register with its own index."""

    operation: Int
    left: Int  # a register; for LOAD, a channel of the data
    right: Int
    slot: Int  # the parameter that is its factor, or NO_SLOT
    factor: Real  # otherwise, a fixed one; for NUMBER, the number
    depends: Int


class Likelihood(Struct):
    """An objective, as steps that work out its parts from the target, prediction, weight and scale."""

    reweighted: Bool  # if not, the fit is plain least squares and the rest is unused
    resistant: Bool  # whether least squares, which outliers drag, would be a poor start
    # Registers, in the order of their steps.
    scale: Int
    score: Int
    misfit: Int
    slope: Int
    spread: Int
    end: Int
    unit: Real  # the user's units in one of the tape's output
    power: Real  # of the scale, by which the misfit is divided
    least_scale: Real
    most_scale: Real
    first_scale: Real  # where the search for the scale starts
    reference: Real  # the mean cost that counts as a loss of 1


class Tape(Struct):
    # The program. An objective's steps, and their registers, follow the room for the formula's.
    steps: Annotated[Sequence[Step], Step.dtype, (MAX_STEPS + MAX_LIKELIHOOD_STEPS,)]
    parameters: Annotated[Floats, np.float64, (MAX_PARAMETERS,)]

    # Automatic differentiation, on one block of rows.
    values: Annotated[Floats, np.float64, (MAX_STEPS + MAX_LIKELIHOOD_STEPS, STRIDE)]
    adjoints: Annotated[Floats, np.float64, (MAX_STEPS, STRIDE)]  # d(weighted output) / d(register)
    jacobian: Annotated[Floats, np.float64, (_ORDER, STRIDE)]

    # The solvers' memory.
    normal: Annotated[Floats, np.float64, (_ORDER, _ORDER)]  # the upper triangle of jacobian @ jacobian.T
    reduced: Annotated[Floats, np.float64, (_ORDER, _ORDER)]  # a copy of it, under elimination
    simplex: Annotated[Floats, np.float64, (_ORDER + 1, _ORDER)]  # its vertices, then their centroid
    origin: Annotated[Floats, np.float64, (MAX_PARAMETERS,)]  # the parameters before a trial
    accepted: Annotated[Floats, np.float64, (MAX_PARAMETERS,)]  # those before a round of reweighting
    move: Annotated[Floats, np.float64, (MAX_PARAMETERS,)]

    length: Int  # the last step gives the formula's value
    count: Int  # of parameters
    linear: Int  # the formula is linear in this many of the first, which have no bounds
    stale: Int  # the registers that depend on any of these bits are out of date

    # What the caller asks of a fit.
    likelihood: Annotated[Likelihood, Likelihood.dtype]
    method: Int
    bounded: Bool  # whether `lower` and `upper` apply
    lower: Annotated[Floats, np.float64, (MAX_PARAMETERS,)]
    upper: Annotated[Floats, np.float64, (MAX_PARAMETERS,)]
    floor: Real  # a loss that is as good as zero
    cutoff: Real  # if not 0, a fit gives up when it is not on course for this loss


def data_of(target: Floats, weights: Floats, inputs: Sequence[Floats]) -> Floats:
    """The matrix that a tape runs on. `weights` multiply the residuals, before they are squared."""
    data = np.zeros((FIRST_INPUT + len(inputs), len(target)))
    data[TARGET], data[WEIGHT], data[GIVEN_WEIGHT] = target, weights, weights
    for channel, values in enumerate(inputs, FIRST_INPUT):
        data[channel] = values
    return data


@subroutine
def append(tape: Tape, operation: int, left: int, right: int, slot: int, factor: float) -> int:
    """Add a step, and return its register. A tape that reaches MAX_STEPS must not be run."""
    if tape.length == MAX_STEPS:
        return ZERO
    step = tape.steps[tape.length]
    step.operation, step.left, step.right, step.slot, step.factor = operation, left, right, slot, factor
    step.depends = ON_DATA
    if operation > LOAD:
        step.depends = tape.steps[left].depends | tape.steps[right].depends
    if slot != NO_SLOT:
        step.depends |= ON_LINEAR if slot < tape.linear else ON_NONLINEAR
    tape.length += 1
    return tape.length - 1


@subroutine
def begin(tape: Tape, linear: int) -> None:
    """Start a new tape, whose first `linear` parameters will be solved for exactly."""
    tape.length, tape.count, tape.linear, tape.stale = 0, linear, linear, ON_ANYTHING
    append(tape, NUMBER, ZERO, ZERO, NO_SLOT, 0.0)
    append(tape, NUMBER, ZERO, ZERO, NO_SLOT, 1.0)
