"""A model as steps for the formula kernels, and the two ways into them."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.fit.anatomy import Anatomy
from skerry_agents.regression import tape as codes
from skerry_agents.regression.autodiff import backward, forward
from skerry_agents.regression.normal_equations import solve_linear
from skerry_agents.regression.optimisers import optimise
from skerry_agents.regression.tape import (
    BLOCK,
    GIVEN_WEIGHT,
    MAX_STEPS,
    NO_SLOT,
    ON_ANYTHING,
    ONE,
    WEIGHT,
    ZERO,
    Tape,
    append,
    begin,
)
from skerry_shared.errors import InputError
from skerry_shared.expression.tree import Apply, Expression, Name, Number
from skerry_shared.jit.decorators import lean_kernel, subroutine
from skerry_shared.record import Floats

Steps = NDArray[np.void]

INSTRUCTION = np.dtype(
    [("operation", "i8"), ("left", "i8"), ("right", "i8"), ("slot", "i8"), ("factor", "f8")]
)
FIRST_REGISTER = ONE + 1
LARGEST_UNROLLED_POWER = 8

_OPERATIONS = {
    "mul": codes.MULTIPLY,
    "div": codes.DIVIDE,
    "pow": codes.POWER,
    "sqrt": codes.SQRT,
    "abs": codes.ABS,
    "exp": codes.EXP,
    "log": codes.LOG,
    "sin": codes.SIN,
    "cos": codes.COS,
    "tanh": codes.TANH,
    "asin": codes.ASIN,
    "acos": codes.ACOS,
    "atan": codes.ATAN,
}


def steps_of(anatomy: Anatomy, units: Floats) -> Steps:
    """The steps of a model whose parameters count in `units`. A repeated part is worked out once."""
    instructions: list[tuple[int, int, int, int, float]] = []

    def emit(operation: int, left: int, right: int = ZERO, slot: int = NO_SLOT, factor: float = 1.0) -> int:
        instructions.append((operation, left, right, slot, factor))
        return FIRST_REGISTER + len(instructions) - 1

    @cache
    def register(node: Expression) -> int:
        match node:
            case Number(value):
                return emit(codes.NUMBER, ZERO, factor=value)
            case Name(name) if name in anatomy.inputs:
                return emit(codes.LOAD, codes.FIRST_INPUT + anatomy.inputs.index(name))
            case Name(name):
                slot = anatomy.parameters.index(name)
                return emit(codes.ADD_SCALED, ZERO, register(Number(units[slot])), slot)
            case Apply("add" | "sub" as operator, (left, right)):
                sign = 1.0 if operator == "add" else -1.0
                return emit(codes.ADD_SCALED, register(left), register(right), factor=sign)
            case Apply("neg", (operand,)):
                return emit(codes.ADD_SCALED, ZERO, register(operand), factor=-1.0)
            case Apply("tan" | "cot" as operator, angle):
                top, bottom = ("sin", "cos") if operator == "tan" else ("cos", "sin")
                return register(Apply(top, angle) / Apply(bottom, angle))
            case Apply("pow", (base, Number(power))) if _unrolls(power):
                return register(_unrolled(base, int(power)))
        assert isinstance(node, Apply)
        return emit(_OPERATIONS[node.operator], *[register(operand) for operand in node.operands])

    register(anatomy.formula)
    if FIRST_REGISTER + len(instructions) >= MAX_STEPS:
        raise InputError(f"the model takes over {MAX_STEPS} steps to work out; shorten it")
    return np.array(instructions, INSTRUCTION)


def _unrolls(power: float) -> bool:
    return power.is_integer() and 1 <= abs(power) <= LARGEST_UNROLLED_POWER


def _unrolled(base: Expression, power: int) -> Expression:
    if power < 0:
        return 1 / base**-power
    return base if power == 1 else base ** (power // 2) * base ** (power - power // 2)


@subroutine
def _load(tape: Tape, steps: Steps, count: int, linear: int) -> None:
    begin(tape, linear)
    for step in steps:
        append(tape, step["operation"], step["left"], step["right"], step["slot"], step["factor"])
    tape.count = count


@subroutine
def _clip(tape: Tape) -> bool:
    """Put the parameters within their bounds, and say whether any moved."""
    moved = False
    for slot in range(tape.count):
        value = tape.parameters[slot]
        tape.parameters[slot] = min(max(value, tape.lower[slot]), tape.upper[slot])
        moved |= tape.parameters[slot] != value
    return moved


@lean_kernel
def fit_each(
    tape: Tape,
    steps: Steps,
    linear: tuple[int, int],
    data: Floats,
    genes: Floats,
    losses: Floats,
    iterations: int,
    gain: float,
    stop: Flag,
) -> None:
    """Improve each row of `genes` in place, and fill in its loss. After a stop, the rest are left out.

    `linear` counts the linear parameters, and then those of them without bounds. All are solved for exactly
    at first; only if that breaks a bound are the bounded ones searched like the nonlinear.
    """
    count = genes.shape[1]
    for member in range(len(genes)):
        for slot in range(count):
            tape.parameters[slot] = genes[member, slot] if slot >= linear[0] else 0.0
        for row in range(data.shape[1] if tape.robust else 0):
            data[WEIGHT, row] = data[GIVEN_WEIGHT, row]
        for solved in linear:
            _load(tape, steps, count, solved)
            if tape.robust:
                solve_linear(tape, data)
            losses[member] = optimise(tape, data, iterations, gain, stop)
            if losses[member] == math.inf or not _clip(tape):
                break
        for slot in range(count):
            genes[member, slot] = tape.parameters[slot]
        if stop[0]:
            return


@lean_kernel
def differentiate(tape: Tape, steps: Steps, data: Floats, genes: Floats, out: Floats) -> None:
    """Fill a row of `out` with the weighted derivatives by each parameter."""
    _load(tape, steps, len(genes), 0)
    for slot in range(len(genes)):
        tape.parameters[slot] = genes[slot]
    for start in range(0, data.shape[1], BLOCK):
        tape.stale = ON_ANYTHING
        width = forward(tape, data, start)
        backward(tape, data, start, width, len(genes))
        for slot in range(len(genes)):
            for row in range(width):
                out[slot, start + row] = tape.jacobian[slot, row]
