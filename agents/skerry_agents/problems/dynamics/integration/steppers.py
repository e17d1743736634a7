"""One step of the states and their sensitivities: by Dormand and Prince, or by extrapolation if stiff.

Both work on the rows of `work`. A row holds each state followed by its derivatives by the parameters. They
start from STATE with its rates in SLOPES, and leave the outcome in TRIAL and its error in ERROR.
"""

import numpy as np

from skerry_agents.problems.dynamics.integration.program import Places, Program, run_steps
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

STATE, TRIAL, ERROR, SLOPES = range(4)
STAGES = 7
DRIFT = SLOPES + STAGES + 1  # the derivative of the rates by the time
WORK_ROWS = DRIFT + 1
EXPLICIT_ORDER, COLUMNS = 5, 6  # the latter of the extrapolation table, and so its order

_NODES = np.array([0, 1 / 5, 3 / 10, 4 / 5, 8 / 9, 1, 1])
_TABLEAU = np.array(
    [
        [0, 0, 0, 0, 0, 0],
        [1 / 5, 0, 0, 0, 0, 0],
        [3 / 40, 9 / 40, 0, 0, 0, 0],
        [44 / 45, -56 / 15, 32 / 9, 0, 0, 0],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729, 0, 0],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656, 0],
        [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
    ]
)
_ERRORS = np.array([71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40])


@subroutine
def load(program: Program, pieces: Floats, start: float, elapsed: float, state: Floats) -> None:
    """Put a state in the registers, with the time and the inputs at `elapsed` after the row at `start`."""
    registers, states = program.registers, len(program.rates)
    width = registers.shape[1]
    for place in range(states):
        for entry in range(width):
            registers[place, entry] = state[np.uint64(place * width + entry)]
    registers[states, 0] = start + elapsed
    for place in range(len(pieces)):
        slope = pieces[place, 1] + elapsed * (pieces[place, 2] + elapsed * pieces[place, 3])
        registers[states + 1 + place, 0] = pieces[place, 0] + elapsed * slope


@subroutine
def gather(registers: Floats, places: Places, out: Floats) -> None:
    width = registers.shape[1]
    for place in range(len(places)):
        for entry in range(width):
            out[np.uint64(place * width + entry)] = registers[places[place], entry]


@subroutine
def rates(program: Program, pieces: Floats, start: float, elapsed: float, state: Floats, out: Floats) -> None:
    registers = program.registers
    load(program, pieces, start, elapsed, state)
    run_steps(program.steps, program.factors, registers, program.rate_steps, registers.shape[1])
    gather(registers, program.rates, out)


@subroutine
def copy(source: Floats, out: Floats) -> None:
    for entry in range(len(out)):
        out[entry] = source[entry]


@subroutine
def _add(factor: float, source: Floats, out: Floats) -> None:
    for entry in range(len(out)):
        out[entry] += factor * source[entry]


@subroutine
def explicit_step(
    program: Program, pieces: Floats, start: float, elapsed: float, step: float, work: Floats
) -> float:
    """Returns the step times an estimate of the largest eigenvalue, as in Hairer's test for stiffness."""
    for stage in range(1, STAGES):
        point = work[TRIAL] if stage == STAGES - 1 else work[ERROR]
        copy(work[STATE], point)
        for earlier in range(stage):
            _add(step * _TABLEAU[stage, earlier], work[SLOPES + earlier], point)
        rates(program, pieces, start, elapsed + _NODES[stage] * step, point, work[SLOPES + stage])
    rise = distance = 0.0
    for entry in range(0, work.shape[1], program.registers.shape[1]):
        rise += (work[SLOPES + STAGES - 1, entry] - work[SLOPES + STAGES - 2, entry]) ** 2
        distance += (work[TRIAL, entry] - work[ERROR, entry]) ** 2
        work[ERROR, entry] = 0.0
        for stage in range(STAGES):
            work[ERROR, entry] += step * _ERRORS[stage] * work[SLOPES + stage, entry]
    return step * np.sqrt(rise / distance) if distance > 0 else 0.0


@subroutine
def implicit_step(
    program: Program,
    pieces: Floats,
    start: float,
    elapsed: float,
    step: float,
    work: Floats,
    matrices: Floats,
) -> None:
    """Linearly implicit Euler steps, extrapolated. The states' Jacobian serves their sensitivities too."""
    jacobian, inverse, table = matrices[0], matrices[1], SLOPES + 2
    states, width = len(jacobian), program.registers.shape[1]
    rates(program, pieces, start, elapsed + 1e-4 * step, work[STATE], work[DRIFT])
    _add(-1.0, work[SLOPES], work[DRIFT])
    for column in range(COLUMNS):
        short = step / (column + 1)
        _invert(jacobian, short, matrices[2], inverse)
        copy(work[STATE], work[TRIAL])
        for substep in range(column + 1):
            slopes = work[SLOPES + 1]
            if substep:
                rates(program, pieces, start, elapsed + substep * short, work[TRIAL], slopes)
            else:
                copy(work[SLOPES], slopes)
            _add(1e4 / (column + 1), work[DRIFT], slopes)
            for place in range(states):
                own = work[TRIAL, place * width : (place + 1) * width]
                for other in range(states):
                    _add(short * inverse[place, other], slopes[other * width : (other + 1) * width], own)
        for earlier in range(column):  # Aitken and Neville
            factor = (column - earlier) / (earlier + 1)
            for entry in range(work.shape[1]):
                work[ERROR, entry] = factor * (work[TRIAL, entry] - work[table + earlier, entry])
                work[table + earlier, entry] = work[TRIAL, entry]
                work[TRIAL, entry] += work[ERROR, entry]
        copy(work[TRIAL], work[table + column])


@subroutine
def differentiate(program: Program, floors: Floats, work: Floats, jacobian: Floats) -> None:
    """By forward differences, at the state that is loaded and whose rates are in SLOPES."""
    registers, width = program.registers, program.registers.shape[1]
    for state in range(len(jacobian)):
        value = registers[state, 0]
        change = 1e-8 * (abs(value) + floors[state])
        registers[state, 0] = value + change
        run_steps(program.steps, program.factors, registers, program.rate_steps, 1)
        for place in range(len(jacobian)):
            jacobian[place, state] = (
                registers[program.rates[place], 0] - work[SLOPES, place * width]
            ) / change
        registers[state, 0] = value


@subroutine
def _invert(jacobian: Floats, step: float, matrix: Floats, inverse: Floats) -> None:
    """The inverse of 1 - step * jacobian, by Gauss-Jordan elimination with partial pivoting."""
    size = len(jacobian)
    for row in range(size):
        for column in range(size):
            inverse[row, column] = row == column
            matrix[row, column] = inverse[row, column] - step * jacobian[row, column]
    for pivot in range(size):
        best = pivot
        for row in range(pivot + 1, size):
            if abs(matrix[row, pivot]) > abs(matrix[best, pivot]):
                best = row
        scale = 1 / matrix[best, pivot]
        for column in range(size):
            matrix[best, column], matrix[pivot, column] = matrix[pivot, column], scale * matrix[best, column]
            inverse[best, column], inverse[pivot, column] = (
                inverse[pivot, column],
                scale * inverse[best, column],
            )
        for row in range(size):
            if row != pivot:
                _add(-matrix[row, pivot], inverse[pivot], inverse[row])
                _add(-matrix[row, pivot], matrix[pivot], matrix[row])
