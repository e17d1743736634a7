"""Reverse-mode automatic differentiation: a tape runs forward for values, and backward for derivatives."""

import math

from skerry_agents.regression import functions
from skerry_agents.regression.scalar_operators import scalar_slope, scalar_value
from skerry_agents.regression.tape import (
    ADD_SCALED,
    BLOCK,
    COS,
    DIVIDE,
    EXP,
    LOAD,
    LOG,
    LOG_ABS,
    MULTIPLY,
    NO_SLOT,
    NUMBER,
    ON_ANYTHING,
    ON_LINEAR,
    ON_PARAMETERS,
    SIN,
    SQRT,
    TANH,
    TARGET,
    WEIGHT,
    Tape,
)
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats


@subroutine
def forward(tape: Tape, data: Floats, start: int) -> int:
    """Bring the registers up to date for the block of rows at `start`, and return its width."""
    width = min(BLOCK, data.shape[1] - start)
    execute(tape, data, start, width, 0, tape.length, tape.stale if data.shape[1] <= BLOCK else ON_ANYTHING)
    tape.stale = 0
    return width


@subroutine
def execute(tape: Tape, data: Floats, start: int, width: int, first: int, end: int, stale: int) -> None:
    """Run those steps from `first` to `end` that depend on any of the `stale` bits."""
    for index in range(first, end):
        step = tape.steps[index]
        if not step.depends & stale:
            continue
        operation, out = step.operation, tape.values[index]
        if operation == LOAD:
            channel = data[step.left, start:]
            for row in range(width):
                out[row] = channel[row]
            continue
        left, right = tape.values[step.left], tape.values[step.right]
        factor = step.factor if step.slot == NO_SLOT else tape.parameters[step.slot]
        if operation == ADD_SCALED:
            for row in range(width):
                out[row] = left[row] + factor * right[row]
        elif operation == MULTIPLY:
            for row in range(width):
                out[row] = left[row] * right[row]
        elif operation == DIVIDE:
            for row in range(width):
                out[row] = left[row] / right[row]
        elif operation == EXP:
            for row in range(width):
                out[row] = functions.exp(left[row])
        elif operation in (SIN, COS):
            lead = 0.5 if operation == COS else 0.0
            for row in range(width):
                out[row] = functions.sine(left[row], lead)
        elif operation in (LOG, LOG_ABS):
            mirror = -1.0 if operation == LOG_ABS else 1.0
            for row in range(width):
                out[row] = functions.log(max(left[row], mirror * left[row]))
        elif operation == SQRT:
            for row in range(width):
                out[row] = math.sqrt(left[row])
        elif operation == TANH:
            for row in range(width):
                out[row] = functions.tanh(left[row])
        elif operation == NUMBER:
            for row in range(width):
                out[row] = factor
        else:
            for row in range(width):
                out[row] = scalar_value(operation, left[row], right[row])


@subroutine
def _clear(out: Floats, width: int) -> None:
    for row in range(width):
        out[row] = 0.0


@subroutine
def _add_product(out: Floats, left: Floats, right: Floats, width: int) -> None:
    for row in range(width):
        out[row] += left[row] * right[row]


@subroutine
def backward(tape: Tape, data: Floats, start: int, width: int, count: int) -> None:
    """Fill the Jacobian for the first `count` parameters (none, the linear or all), then the residual."""
    last = tape.length - 1
    wanted = ON_PARAMETERS if count > tape.linear else ON_LINEAR if count else 0
    for index in range(last):
        if tape.steps[index].depends & wanted:
            _clear(tape.adjoints[index], width)
    for slot in range(count):
        _clear(tape.jacobian[slot], width)
    target, weight = data[TARGET, start:], data[WEIGHT, start:]
    for row in range(width):
        tape.adjoints[last, row] = weight[row]
        tape.jacobian[count, row] = weight[row] * (target[row] - tape.values[last, row])

    for index in range(last, -1, -1):
        step = tape.steps[index]
        if not step.depends & wanted:
            continue
        operation, out, upstream = step.operation, tape.values[index], tape.adjoints[index]
        left, right = tape.values[step.left], tape.values[step.right]
        if NO_SLOT < step.slot < count:
            _add_product(tape.jacobian[step.slot], upstream, right, width)

        if tape.steps[step.right].depends & wanted:
            adjoint = tape.adjoints[step.right]
            if operation == ADD_SCALED:
                factor = step.factor if step.slot == NO_SLOT else tape.parameters[step.slot]
                for row in range(width):
                    adjoint[row] += upstream[row] * factor
            elif operation == MULTIPLY:
                _add_product(adjoint, upstream, left, width)
            elif operation == DIVIDE:
                for row in range(width):
                    adjoint[row] -= upstream[row] * out[row] / right[row]
            else:
                for row in range(width):
                    adjoint[row] += upstream[row] * scalar_slope(operation, 1, left[row], right[row])

        if tape.steps[step.left].depends & wanted:
            adjoint = tape.adjoints[step.left]
            if operation == ADD_SCALED:
                for row in range(width):
                    adjoint[row] += upstream[row]
            elif operation in (MULTIPLY, EXP):
                _add_product(adjoint, upstream, right if operation == MULTIPLY else out, width)
            elif operation in (SIN, COS):
                lead = 1.0 if operation == COS else 0.5
                for row in range(width):
                    adjoint[row] += upstream[row] * functions.sine(left[row], lead)
            elif operation == TANH:
                for row in range(width):
                    adjoint[row] += upstream[row] * (1.0 - out[row] * out[row])
            elif operation in (DIVIDE, SQRT, LOG, LOG_ABS):
                divisor = right if operation == DIVIDE else out if operation == SQRT else left
                share = 0.5 if operation == SQRT else 1.0
                for row in range(width):
                    adjoint[row] += share * upstream[row] / divisor[row] if divisor[row] != 0.0 else 0.0
            else:
                for row in range(width):
                    adjoint[row] += upstream[row] * scalar_slope(operation, 0, left[row], right[row])
    for slot in range(tape.linear, count):
        _zero_non_finite(tape.jacobian[slot], width)


@subroutine
def _zero_non_finite(slopes: Floats, width: int) -> None:
    """A value that passes through infinity, as 1/(1 + exp(800)) does, has a slope of 0 and not NaN."""
    for row in range(width):
        slopes[row] = slopes[row] if abs(slopes[row]) < math.inf else 0.0


@subroutine
def dot(left: Floats, right: Floats, width: int) -> float:
    total = 0.0
    for row in range(width):
        total += left[row] * right[row]
    return total


@subroutine
def accumulate(tape: Tape, width: int, count: int, afresh: bool) -> None:
    """Add the block of the Jacobian to the normal matrix of the first `count` parameters."""
    for first in range(count + 1):
        for second in range(first, count + 1):
            product = dot(tape.jacobian[first], tape.jacobian[second], width)
            tape.normal[first, second] = product if afresh else tape.normal[first, second] + product


@subroutine
def linearise(tape: Tape, data: Floats, count: int) -> float:
    """Fill the normal matrix for the first `count` parameters, and return the loss: infinity for NaN."""
    for start in range(0, data.shape[1], BLOCK):
        width = forward(tape, data, start)
        backward(tape, data, start, width, count)
        accumulate(tape, width, count, start == 0)
    loss: float = tape.normal[count, count]
    return loss if loss < math.inf else math.inf
