"""A formula as a tape of steps, with its parameters and all the memory that fitting them needs.

The data is one matrix with a lane for the target, a few for weights, and one for each input. A tape runs on
a block of its rows at a time, so that memory does not grow with the table.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Bool, Int, Real, Struct
from skerry_shared.record import Floats

MAX_STEPS = 512
MAX_PARAMETERS = 64
BLOCK = 256
STRIDE = BLOCK + 8  # not a power of two, so that registers do not crowd into a few cache sets

# Lanes of the data. A residual is multiplied by its WEIGHT; a robust fit sets that from GIVEN_WEIGHT.
TARGET, WEIGHT, GIVEN_WEIGHT, FIRST_INPUT = range(4)

# What a step does. Only ADD_SCALED, left + factor * right, takes a parameter: as its factor.
NUMBER, LOAD, ADD_SCALED, MULTIPLY, DIVIDE, POWER = range(6)
SQRT, EXP, LOG, LOG_ABS, SIN, COS, TANH, ABS, ASIN, ACOS, ATAN = range(6, 17)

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
    left: Int  # a register; for LOAD, a lane of the data
    right: Int
    slot: Int  # the parameter that is its factor, or NO_SLOT
    factor: Real  # otherwise, a fixed one; for NUMBER, the number
    depends: Int


class Tape(Struct):
    values: Annotated[Floats, np.float64, (MAX_STEPS, STRIDE)]
    adjoints: Annotated[Floats, np.float64, (MAX_STEPS, STRIDE)]  # d(weighted output) / d(register)
    jacobian: Annotated[Floats, np.float64, (_ORDER, STRIDE)]
    normal: Annotated[Floats, np.float64, (_ORDER, _ORDER)]  # the upper triangle of jacobian @ jacobian.T
    reduced: Annotated[Floats, np.float64, (_ORDER, _ORDER)]  # a copy of it, under elimination
    simplex: Annotated[Floats, np.float64, (_ORDER + 2, _ORDER)]
    steps: Annotated[Sequence[Step], Step.dtype, (MAX_STEPS,)]
    parameters: Annotated[Floats, np.float64, (MAX_PARAMETERS,)]
    lower: Annotated[Floats, np.float64, (MAX_PARAMETERS,)]
    upper: Annotated[Floats, np.float64, (MAX_PARAMETERS,)]
    origin: Annotated[Floats, np.float64, (MAX_PARAMETERS,)]  # the parameters before a trial
    move: Annotated[Floats, np.float64, (MAX_PARAMETERS,)]
    length: Int  # the last step gives the formula's value
    count: Int  # of parameters
    linear: Int  # the formula is linear in this many of the first, which have no bounds
    stale: Int  # the registers that depend on any of these bits are out of date
    method: Int
    bounded: Bool  # whether `lower` and `upper` apply
    robust: Bool
    floor: Real  # a loss that is as good as zero
    bar: Real  # if not 0, a fit gives up when it is not on course for this loss


def data_of(target: Floats, weights: Floats, inputs: Sequence[Floats]) -> Floats:
    """The matrix that a tape runs on. `weights` multiply the residuals, before they are squared."""
    return np.array([target, weights, weights, *inputs], np.float64)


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
