"""A system as steps of the tape on one row of values, each with its derivatives (forward mode)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_agents.regression.lowering import FIRST_REGISTER, lowered_together
from skerry_agents.regression.scalar_operators import scalar_slope, scalar_value
from skerry_agents.regression.tape import (
    ADD_SCALED,
    COS,
    DIVIDE,
    EXP,
    FIRST_INPUT,
    LOAD,
    LOG,
    MULTIPLY,
    NUMBER,
    ONE,
    SIN,
    SQRT,
    TANH,
)
from skerry_shared.jit.decorators import subroutine
from skerry_shared.models.dynamics.system import System
from skerry_shared.record import Floats

Places = NDArray[np.uint32]  # unsigned, so that a kernel need not check for negative indices

# The variance of a measurement of x is CONSTANT + RELATIVE * x^2, and USUAL on average.
CONSTANT, RELATIVE, USUAL = range(3)


class Program(NamedTuple):
    """Its registers are the states, the time, the inputs, the parameters, and then those of the tape."""

    steps: Places  # rows of operation, left, right and result
    factors: Floats
    rate_steps: int  # the first so many give the rates
    rates: Places
    outputs: Places
    initial: Places
    registers: Floats  # a value and its derivative by each parameter, with all that is constant filled in
    noise: Floats  # a row for each state, if it is to be filtered; they then add a derivative each


def program_of(
    system: System, known: Sequence[str], parameters: Sequence[str], noise: Floats | None = None
) -> Program:
    """`known` names the time and then the inputs."""
    variables, states = [*system.rates, *known, *parameters], len(system.rates)
    formulas = [*system.rates.values(), *system.outputs.values(), *system.initial.values()]
    noise = np.empty((0, 3)) if noise is None else noise
    steps, results = lowered_together(formulas, variables)
    operations, first = steps["operation"], len(variables) + FIRST_REGISTER
    places = len(variables) + np.arange(FIRST_REGISTER + len(steps))
    places[FIRST_REGISTER:][operations == LOAD] = steps["left"][operations == LOAD] - FIRST_INPUT

    registers = np.zeros((first + len(steps), 1 + len(parameters) + len(noise)))
    registers[len(variables) + ONE, 0] = 1
    registers[first:, 0] = steps["factor"]
    registers[states + len(known) : len(variables), 1 : 1 + len(parameters)] = np.eye(len(parameters))

    work = np.flatnonzero((operations != LOAD) & (operations != NUMBER))
    table = [operations[work], places[steps["left"][work]], places[steps["right"][work]], first + work]
    rates, outputs, initial = np.split(places[results].astype(np.uint32), [states, len(system.channels)])
    rate_steps = int(np.searchsorted(work, max(results[:states]) - FIRST_REGISTER, "right"))
    rows = np.ascontiguousarray(np.transpose(table), np.uint32)
    return Program(
        rows, steps["factor"][work].astype(float), rate_steps, rates, outputs, initial, registers, noise
    )


def without_sensitivities(program: Program) -> Program:
    return program._replace(registers=np.pad(program.registers[:, :1], ((0, 0), (0, len(program.noise)))))


@subroutine
def run_steps(steps: Places, factors: Floats, registers: Floats, count: int, width: int) -> None:
    """The first `count` steps, on the first `width` entries of each register."""
    for step in range(count):
        operation, left, right, result = steps[step, 0], steps[step, 1], steps[step, 2], steps[step, 3]
        u, v = registers[left, 0], registers[right, 0]
        if operation == MULTIPLY:
            value, by_left, by_right = u * v, v, u
        elif operation == ADD_SCALED:
            value, by_left, by_right = u + factors[step] * v, 1.0, factors[step]
        else:
            value, by_left, by_right = _function(operation, u, v)
        for entry in range(width):
            registers[result, entry] = by_left * registers[left, entry] + by_right * registers[right, entry]
        registers[result, 0] = value


@subroutine
def _function(operation: int, u: float, v: float) -> tuple[float, float, float]:
    """The value, and its derivatives by both operands."""
    if operation == DIVIDE:
        return u / v, 1 / v, -(u / v) / v
    if operation == SQRT:
        return math.sqrt(u), 0.5 / math.sqrt(u) if u > 0 else 0.0, 0.0
    if operation == EXP:
        return math.exp(u), math.exp(u), 0.0
    if operation == LOG:
        return math.log(u), 1 / u, 0.0
    if operation == SIN:
        return math.sin(u), math.cos(u), 0.0
    if operation == COS:
        return math.cos(u), -math.sin(u), 0.0
    if operation == TANH:
        return math.tanh(u), 1 - math.tanh(u) ** 2, 0.0
    return scalar_value(operation, u, v), scalar_slope(operation, 0, u, v), scalar_slope(operation, 1, u, v)
