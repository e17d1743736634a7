"""Adaptive integration from row to row, which turns implicit when a system proves stiff."""

import math
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.dynamics.integration.assimilation import kalman_step, nudge
from skerry_agents.problems.dynamics.integration.program import USUAL, Program, run_steps
from skerry_agents.problems.dynamics.integration.steppers import (
    COLUMNS,
    ERROR,
    EXPLICIT_ORDER,
    SLOPES,
    STAGES,
    STATE,
    TRIAL,
    WORK_ROWS,
    copy,
    differentiate,
    explicit_step,
    gather,
    implicit_step,
    load,
    rates,
)
from skerry_shared.jit.decorators import lean_kernel, subroutine
from skerry_shared.models.dynamics.trajectory import Trajectory
from skerry_shared.record import Floats

FLOOR = 1e-4  # of a state's size: below it, its error is absolute
CEILING = 1e14  # times that floor: a state beyond it has blown up
STIFF_REACH, STIFF_STEPS = 2.0, 12  # so many steps that are so long against the fastest decay prove stiffness
SAFETY, LEAST_GROWTH, MOST_GROWTH = 0.9, 0.1, 6.0


class Effort(NamedTuple):
    """The relative error allowed in a step, and the steps after which a system is given up."""

    tolerance: float
    steps: int
    steps_per_row: int


ROUGH = Effort(1e-5, 600, 6)
FINE = Effort(1e-9, 50_000, 100)


def simulate(
    program: Program, point: Floats, run: Trajectory, scales: Floats, effort: Effort, gain: float = 0.0
) -> Floats:
    """By row and channel: the value, and then its derivative by each parameter. NaN from a blow-up on.

    With a `gain`, each row then pulls the state: by a Kalman filter if the program knows the noise.
    """
    states, width = len(program.rates), program.registers.shape[1]
    first = states + 1 + run.inputs.shape[1]
    program.registers[first : first + len(point), 0] = point
    out = np.empty((len(run), run.values.shape[1] * width))
    work, matrices = np.empty((WORK_ROWS, states * width)), np.empty((4, states, states))
    if len(program.noise):
        matrices[3] = np.diag(program.noise[:, USUAL])
    budget = effort.steps + effort.steps_per_row * len(run)
    rows = run.times, run.pieces, run.values
    done = _integrate(
        program, *rows, float(gain), FLOOR * scales, effort.tolerance, budget, work, matrices, out
    )
    out[done:] = np.nan
    return out.reshape(len(run), -1, width)[..., : 1 + len(point)]


@lean_kernel
def _integrate(
    program: Program,
    times: Floats,
    pieces: Floats,
    measured: Floats,
    gain: float,
    floors: Floats,
    tolerance: float,
    budget: int,
    work: Floats,
    matrices: Floats,
    out: Floats,
) -> int:
    """Returns the number of rows that it reached."""
    registers, state = program.registers, work[STATE]
    width = registers.shape[1]
    load(program, pieces[0], times[0], 0.0, state)  # for the inputs: no initial value depends on a state
    run_steps(program.steps, program.factors, registers, len(program.steps), width)
    gather(registers, program.initial, state)
    for place in range(len(program.noise)):
        state[(place + 1) * width - len(program.noise) + place] = 1
    step, stiffness, fallback = math.inf, 0, budget // 2
    for row in range(len(times)):
        copy(state, out[row, : len(state)])
        if len(program.outputs):
            load(program, pieces[row], times[row], 0.0, state)
            run_steps(program.steps, program.factors, registers, len(program.steps), width)
            gather(registers, program.outputs, out[row, len(state) :])
        if gain and len(program.noise):
            kalman_step(state, measured[row], gain, program.noise, matrices[3], matrices[2], width)
        elif gain:
            nudge(state, measured[row], gain, width)
        start, elapsed = times[row], 0.0
        span = times[row + 1] - start if row + 1 < len(times) else 0.0
        current = False  # whether SLOPES holds the rates at the state
        while elapsed < span:
            stiff = stiffness >= STIFF_STEPS or budget < fallback
            last = 1.05 * step >= span - elapsed
            taken = span - elapsed if last else step
            if stiff or not current:
                rates(program, pieces[row], start, elapsed, state, work[SLOPES])
            if stiff:
                differentiate(program, floors, work, matrices[0])
                implicit_step(program, pieces[row], start, elapsed, taken, work, matrices)
            else:
                reach = explicit_step(program, pieces[row], start, elapsed, taken, work)
                stiffness += 1 if reach > STIFF_REACH and not last and elapsed > 0 else 0
            error = _error(work, floors, width) / tolerance
            growth = SAFETY * error ** (-1 / (COLUMNS if stiff else EXPLICIT_ORDER))
            growth = min(max(growth, LEAST_GROWTH), MOST_GROWTH)
            step = max(step, growth * taken) if last and growth >= 1 else growth * taken
            budget, current = budget - 1, True
            if error <= 1:
                elapsed = span if last else elapsed + taken
                copy(work[TRIAL], state)
                copy(work[SLOPES + STAGES - 1], work[SLOPES])
            if budget < 0 or step < 1e-13 * elapsed or step < 1e-30 * span:
                return row + 1
            if error <= 1 and _blown_up(state, floors, width):
                return row + 1
    return len(times)


@subroutine
def _error(work: Floats, floors: Floats, width: int) -> float:
    """The largest among the states, relative to each one's size."""
    worst = 1e-300
    for place in range(len(floors)):
        entry = place * width
        size = max(abs(work[STATE, entry]), abs(work[TRIAL, entry])) + floors[place]
        error = abs(work[ERROR, entry]) / size
        if not (math.isfinite(error) and math.isfinite(work[TRIAL, entry])):
            return math.inf
        worst = max(worst, error)
    return worst


@subroutine
def _blown_up(state: Floats, floors: Floats, width: int) -> bool:
    beyond = False
    for place in range(len(floors)):
        beyond |= abs(state[place * width]) > CEILING * floors[place]
    return beyond
