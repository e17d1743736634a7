"""Fit the parameters of a tape. Whatever the method, the linear ones are solved exactly at every trial."""

import math

from skerry_agents.problems.contract import Flag
from skerry_agents.regression.autodiff import forward, linearise
from skerry_agents.regression.nelder_mead import nelder_mead
from skerry_agents.regression.normal_equations import eliminate, held, solve_linear, substitute
from skerry_agents.regression.tape import (
    BLOCK,
    COORDINATE_DESCENT,
    GIVEN_WEIGHT,
    LEVENBERG_MARQUARDT,
    NELDER_MEAD,
    ON_PARAMETERS,
    TARGET,
    WEIGHT,
    Machine,
)
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

FIRST_DAMPING, LEAST_DAMPING, RETREAT_DAMPING = 1e-3, 1e-15, 1e-9
STIFFEN, RELAX, RELAX_FAST = 8.0, 0.2, 0.03
KEPT_PROMISE = 0.9  # the share of the predicted gain that shows the linear model can be trusted further
BRISK = 0.5  # an iteration that leaves less of the loss than this is always followed by another
FORESIGHT = 4  # iterations at the latest pace, in which a fit must be able to reach its bar
ATTEMPTS = 4  # trials that may fail in a row, and one more for every three iterations allowed
PATIENCE = 3  # iterations in a row that may fall short of SLOW times the gain asked for
SLOW = 30.0
REWEIGHTINGS = 4  # and one more for every eight iterations allowed
SCALE_UPDATES = 6
FREEDOM = 2.0  # of the Student's t errors that a robust fit assumes: up to a third of the rows may be wild


@subroutine
def _descent_move(machine: Machine, damping: float) -> None:
    """Go down the gradient, or along the coordinate that gains most, as far as the curvature suggests."""
    reduced, count = machine.reduced, machine.count
    eliminate(machine, count, machine.linear, 0.0)
    steepest, most = machine.linear, 0.0
    for slot in range(machine.linear, count):
        usable = 0.0 < reduced[slot, slot] < math.inf and not held(machine, slot)
        machine.move[slot] = reduced[slot, count] / reduced[slot, slot] if usable else 0.0
        if machine.move[slot] * reduced[slot, count] > most:
            steepest, most = slot, machine.move[slot] * reduced[slot, count]
    slope = curvature = 0.0
    for slot in range(machine.linear, count):
        if machine.method == COORDINATE_DESCENT and slot != steepest:
            machine.move[slot] = 0.0
        slope += machine.move[slot] * reduced[slot, count]
        for earlier in range(machine.linear, slot + 1):
            twice = 1.0 if earlier == slot else 2.0
            curvature += twice * machine.move[earlier] * reduced[earlier, slot] * machine.move[slot]
    for slot in range(machine.linear, count):
        machine.move[slot] *= slope / curvature / (1.0 + damping / FIRST_DAMPING) if curvature > 0.0 else 0.0
    substitute(machine, count, machine.linear)


@subroutine
def _descend(machine: Machine, data: Floats, iterations: int, gain: float, stop: Flag) -> None:
    """The three methods that use derivatives. They differ only in the move that they try."""
    damping, slow, count = FIRST_DAMPING, 0, machine.count
    for iteration in range(iterations):
        loss = linearise(machine, data, count)
        if loss <= machine.floor or stop[0]:
            return
        for slot in range(count):
            machine.origin[slot] = machine.parameters[slot]
        trial = promised = math.inf
        for _attempt in range(ATTEMPTS + iterations // 3):
            if machine.method == LEVENBERG_MARQUARDT:
                promised = eliminate(machine, count, count, damping)
                if machine.bar and promised > loss * (1.0 - gain):
                    return
                substitute(machine, count, count)
            else:
                _descent_move(machine, damping)
            for slot in range(count):
                value = machine.origin[slot] + machine.move[slot]
                if machine.bounded and slot >= machine.linear:
                    value = min(max(value, machine.lower[slot]), machine.upper[slot])
                machine.parameters[slot] = value
            machine.stale |= ON_PARAMETERS
            trial = solve_linear(machine, data)
            if trial < loss:
                break
            for slot in range(count):
                machine.parameters[slot] = machine.origin[slot]
            machine.stale |= ON_PARAMETERS
            if trial <= loss * (1.0 + gain * gain) or damping > 1 / RETREAT_DAMPING or stop[0]:
                return
            damping = max(damping * STIFFEN, math.sqrt(damping * RETREAT_DAMPING))
        slow = slow + 1 if trial > loss * (1.0 - SLOW * gain) else 0
        if trial >= loss * (1.0 - gain) or slow >= PATIENCE:
            return
        pace = trial / loss
        if iteration and pace > BRISK and 0.0 < machine.bar < trial * pace**FORESIGHT:
            return
        as_promised = loss - trial > KEPT_PROMISE * (loss - promised)
        damping = max(damping * (RELAX_FAST if as_promised else RELAX), LEAST_DAMPING)


@subroutine
def _reweigh(machine: Machine, data: Floats) -> float:
    """Weigh down the rows that miss by most, and return a loss that they barely affect.

    It is the sum of squares that normal errors would need to be as likely as these are under Student's t.
    """
    rows, squares = data.shape[1], data[WEIGHT]
    mean_log = 0.0
    for start in range(0, rows, BLOCK):
        for row in range(start, start + forward(machine, data, start)):
            miss = data[TARGET, row] - machine.values[machine.length - 1, row - start]
            squares[row] = (miss * data[GIVEN_WEIGHT, row]) ** 2 + machine.floor / rows + 1e-300
            mean_log += math.log(squares[row]) / rows
    variance = math.exp(mean_log)
    for _ in range(SCALE_UPDATES):
        total = 0.0
        for row in range(rows):
            total += squares[row] / (FREEDOM * variance + squares[row])
        variance *= (FREEDOM + 1.0) * total / rows
    surprise = 0.0
    for row in range(rows):
        distrust = 1.0 + squares[row] / (FREEDOM * variance)
        surprise += (FREEDOM + 1.0) * math.log(distrust) / rows
        data[WEIGHT, row] = data[GIVEN_WEIGHT, row] / math.sqrt(distrust)
    loss = rows * variance * math.exp(surprise - 1.0)
    return loss if loss < math.inf else math.inf


@subroutine
def optimise(machine: Machine, data: Floats, iterations: int, gain: float, stop: Flag) -> float:
    """Fit until an iteration takes less than the share `gain` off the loss, and return the loss.

    A robust fit writes to the weights in `data`.
    """
    loss = _reweigh(machine, data) if machine.robust else 0.0
    for _ in range(REWEIGHTINGS + iterations // 8 if machine.robust else 1):
        earlier, loss = loss, solve_linear(machine, data)
        if loss == math.inf:
            break
        if machine.count == machine.linear:
            solve_linear(machine, data)  # again, for the digits that the normal equations lose
        elif machine.method == NELDER_MEAD:
            nelder_mead(machine, data, loss, iterations, gain, stop)
        else:
            _descend(machine, data, iterations, gain, stop)
        loss = _reweigh(machine, data) if machine.robust else linearise(machine, data, 0)
        if loss >= earlier * (1.0 - gain) or stop[0]:
            break
    return loss
