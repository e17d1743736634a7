"""Least squares by variable projection: the linear parameters are solved for at every trial of the others.

The others move by Levenberg-Marquardt, by gradient or coordinate descent, or by Nelder-Mead.
"""

import math

from skerry_agents.problems.contract import Flag
from skerry_agents.regression.autodiff import linearise
from skerry_agents.regression.solvers.nelder_mead import nelder_mead
from skerry_agents.regression.solvers.normal_equations import eliminate, held, solve_linear, substitute
from skerry_agents.regression.tape import (
    COORDINATE_DESCENT,
    LEVENBERG_MARQUARDT,
    NELDER_MEAD,
    ON_PARAMETERS,
    Tape,
)
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

FIRST_DAMPING, LEAST_DAMPING, RETREAT_DAMPING = 1e-3, 1e-15, 1e-9
STIFFEN, RELAX, RELAX_FAST = 8.0, 0.2, 0.03
KEPT_PROMISE = 0.9  # the share of the predicted gain that shows the linear model can be trusted further
BRISK = 0.5  # an iteration that leaves less of the loss than this is always followed by another
FORESIGHT = 4  # iterations at the latest pace, in which a fit must be able to reach its cutoff
ATTEMPTS = 4  # trials that may fail in a row, and one more for every three iterations allowed
PATIENCE = 3  # iterations in a row that may fall short of SLOW times the gain asked for
SLOW = 30.0


@subroutine
def _descent_move(tape: Tape, damping: float) -> None:
    """Go down the gradient, or along the coordinate that gains most, as far as the curvature suggests."""
    reduced, count = tape.reduced, tape.count
    eliminate(tape, count, tape.linear, 0.0)
    steepest, most = tape.linear, 0.0
    for slot in range(tape.linear, count):
        usable = 0.0 < reduced[slot, slot] < math.inf and not held(tape, slot)
        tape.move[slot] = reduced[slot, count] / reduced[slot, slot] if usable else 0.0
        if tape.move[slot] * reduced[slot, count] > most:
            steepest, most = slot, tape.move[slot] * reduced[slot, count]
    slope = curvature = 0.0
    for slot in range(tape.linear, count):
        if tape.method == COORDINATE_DESCENT and slot != steepest:
            tape.move[slot] = 0.0
        slope += tape.move[slot] * reduced[slot, count]
        for earlier in range(tape.linear, slot + 1):
            twice = 1.0 if earlier == slot else 2.0
            curvature += twice * tape.move[earlier] * reduced[earlier, slot] * tape.move[slot]
    for slot in range(tape.linear, count):
        tape.move[slot] *= slope / curvature / (1.0 + damping / FIRST_DAMPING) if curvature > 0.0 else 0.0
    substitute(tape, count, tape.linear)


@subroutine
def _descend(tape: Tape, data: Floats, iterations: int, gain: float, cutoff: float, stop: Flag) -> None:
    """The three methods that use derivatives. They differ only in the move that they try."""
    damping, slow, count = FIRST_DAMPING, 0, tape.count
    for iteration in range(iterations):
        loss = linearise(tape, data, count)
        if loss <= tape.floor or stop[0]:
            return
        for slot in range(count):
            tape.origin[slot] = tape.parameters[slot]
        trial = promised = math.inf
        for _attempt in range(ATTEMPTS + iterations // 3):
            if tape.method == LEVENBERG_MARQUARDT:
                promised = eliminate(tape, count, count, damping)
                if cutoff and promised > loss * (1.0 - gain):
                    return
                substitute(tape, count, count)
            else:
                _descent_move(tape, damping)
            for slot in range(count):
                value = tape.origin[slot] + tape.move[slot]
                if tape.bounded and slot >= tape.linear:
                    value = min(max(value, tape.lower[slot]), tape.upper[slot])
                tape.parameters[slot] = value
            tape.stale |= ON_PARAMETERS
            trial = solve_linear(tape, data)
            if trial < loss:
                break
            for slot in range(count):
                tape.parameters[slot] = tape.origin[slot]
            tape.stale |= ON_PARAMETERS
            if trial <= loss * (1.0 + gain * gain) or damping > 1 / RETREAT_DAMPING or stop[0]:
                return
            damping = max(damping * STIFFEN, math.sqrt(damping * RETREAT_DAMPING))
        slow = slow + 1 if trial > loss * (1.0 - SLOW * gain) else 0
        if trial >= loss * (1.0 - gain) or slow >= PATIENCE:
            return
        pace = trial / loss
        if iteration and pace > BRISK and 0.0 < cutoff < trial * pace**FORESIGHT:
            return
        as_promised = loss - trial > KEPT_PROMISE * (loss - promised)
        damping = max(damping * (RELAX_FAST if as_promised else RELAX), LEAST_DAMPING)


@subroutine
def least_squares(tape: Tape, data: Floats, iterations: int, gain: float, cutoff: float, stop: Flag) -> bool:
    """Fit to the targets and weights as they stand, and say whether the formula is defined."""
    loss = solve_linear(tape, data)
    if loss == math.inf:
        return False
    if tape.count == tape.linear:
        solve_linear(tape, data)  # again, for the digits that the normal equations lose
    elif tape.method == NELDER_MEAD:
        nelder_mead(tape, data, loss, iterations, gain, stop)
    else:
        _descend(tape, data, iterations, gain, cutoff, stop)
    return True
