"""A model as steps for the formula kernels, and the two ways into them."""

import math

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.fit.anatomy import Anatomy
from skerry_agents.regression.autodiff import backward, forward
from skerry_agents.regression.lowering import lowered
from skerry_agents.regression.normal_equations import solve_linear
from skerry_agents.regression.optimisers import optimise
from skerry_agents.regression.recipes import Steps, load
from skerry_agents.regression.tape import (
    BLOCK,
    GIVEN_WEIGHT,
    ON_ANYTHING,
    WEIGHT,
    Tape,
)
from skerry_shared.jit.decorators import lean_kernel, subroutine
from skerry_shared.record import Floats


def steps_of(anatomy: Anatomy, units: Floats) -> Steps:
    return lowered(anatomy.formula, anatomy.inputs, anatomy.parameters, units)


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
            load(tape, steps, count, solved)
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
    load(tape, steps, len(genes), 0)
    for slot in range(len(genes)):
        tape.parameters[slot] = genes[slot]
    for start in range(0, data.shape[1], BLOCK):
        tape.stale = ON_ANYTHING
        width = forward(tape, data, start)
        backward(tape, data, start, width, len(genes))
        for slot in range(len(genes)):
            for row in range(width):
                out[slot, start + row] = tape.jacobian[slot, row]
