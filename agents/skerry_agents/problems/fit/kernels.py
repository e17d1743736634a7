"""The two ways into the tape: local fits from many starts, and the Jacobian."""

import math

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import Flag
from skerry_agents.regression.autodiff import backward, forward
from skerry_agents.regression.recipes import Steps, load
from skerry_agents.regression.solvers.optimisers import optimise
from skerry_agents.regression.tape import BLOCK, ON_ANYTHING, ONE, Tape
from skerry_shared.jit.decorators import lean_kernel, subroutine
from skerry_shared.record import Floats

# Rows of `limits`, each with an entry for every parameter. The last two are scratch.
LOWER, UPPER, HELD, USUAL_UNIT, UNIT, SLOPE = range(6)
FIRST_UNIT = ONE + 1  # the register of the first parameter's unit
EXTREME = 1e50  # normal equations square the derivatives, so these must stay far from overflow
RESCALINGS = 4


@subroutine
def _fit(
    tape: Tape,
    steps: Steps,
    linear: tuple[int, int],
    limits: Floats,
    data: Floats,
    genes: Floats,
    iterations: int,
    gain: float,
    stop: Flag,
) -> float:
    """Solve exactly for all linear parameters; only if that breaks a bound, search the bounded ones."""
    count, loss = len(genes), math.inf
    for slot in range(count):
        unit, held = limits[UNIT, slot], limits[HELD, slot]
        afresh = slot < linear[0] and not tape.likelihood.reweighted
        tape.parameters[slot] = 0.0 if afresh else genes[slot] / unit
        tape.lower[slot] = (genes[slot] if held else limits[LOWER, slot]) / unit
        tape.upper[slot] = (genes[slot] if held else limits[UPPER, slot]) / unit
    for solved in linear:
        load(tape, steps, count, solved)
        for slot in range(count):
            tape.steps[FIRST_UNIT + slot].factor = limits[UNIT, slot]
        loss, within = optimise(tape, data, iterations, gain, stop), True
        for slot in range(count):
            value = tape.parameters[slot]
            tape.parameters[slot] = min(max(value, tape.lower[slot]), tape.upper[slot])
            within &= tape.parameters[slot] == value
        if within or loss == math.inf:
            break
    for slot in range(count):
        genes[slot] = tape.parameters[slot] * limits[UNIT, slot]
    return loss


@subroutine
def _equilibrate(tape: Tape, limits: Floats, data: Floats) -> bool:
    """Change the unit of each parameter whose derivatives are extreme, and say whether there was one."""
    count, suspect, changed = tape.count, False, False
    for slot in range(count):
        suspect |= not 1 / EXTREME < abs(tape.parameters[slot]) < EXTREME
        limits[SLOPE, slot] = 0.0
    for start in range(0, data.shape[1] if suspect else 0, BLOCK):
        width = forward(tape, data, start)
        backward(tape, data, start, width, count)
        for slot in range(count):
            for row in range(width):
                limits[SLOPE, slot] = max(limits[SLOPE, slot], abs(tape.jacobian[slot, row]))
    for slot in range(count):
        slope = limits[SLOPE, slot]
        if slope > 0.0 and not 1 / EXTREME < slope < EXTREME:
            unit = limits[UNIT, slot] * 2.0 ** -np.floor(math.log2(slope))
            if 0.0 < unit < math.inf:
                limits[UNIT, slot], changed = unit, True
    return changed


@lean_kernel
def fit_each(
    tape: Tape,
    steps: Steps,
    linear: tuple[int, int],
    limits: Floats,
    matrices: Floats,
    places: NDArray[np.intp],
    genes: Floats,
    losses: Floats,
    iterations: int,
    gain: float,
    stop: Flag,
) -> None:
    """Improve each row of `genes` in place, and fill in its loss. After a stop, the rest are left out.

    `matrices` holds the data of every group, one after another. A row of `places` has the start and the end
    of one, and its number of rows. `linear` counts the linear parameters, and then those without bounds.
    """
    for member in range(len(genes)):
        start, end, rows = places[member, 0], places[member, 1], places[member, 2]
        data = matrices[start:end].reshape((end - start) // rows, rows)
        for slot in range(genes.shape[1]):
            limits[UNIT, slot] = limits[USUAL_UNIT, slot]
        for _ in range(RESCALINGS):
            losses[member] = _fit(tape, steps, linear, limits, data, genes[member], iterations, gain, stop)
            if not _equilibrate(tape, limits, data):
                break
        if stop[0]:
            return


@lean_kernel
def differentiate(tape: Tape, steps: Steps, data: Floats, out: Floats) -> None:
    """Fill each row of `out` with the weighted derivatives by one parameter, where all are zero."""
    load(tape, steps, len(out), 0)
    for start in range(0, data.shape[1], BLOCK):
        tape.stale = ON_ANYTHING
        width = forward(tape, data, start)
        backward(tape, data, start, width, len(out))
        for slot in range(len(out)):
            for row in range(width):
                out[slot, start + row] = tape.jacobian[slot, row]
