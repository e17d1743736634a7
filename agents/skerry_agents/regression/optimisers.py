"""Variable projection: the linear parameters are solved for exactly at every trial of the others.

The others move by Levenberg-Marquardt, or by a simpler method. Any objective but least squares adds an outer
loop of iteratively reweighted least squares, with step halving.
"""

import math

from skerry_agents.problems.contract import Flag
from skerry_agents.regression.autodiff import forward, linearise
from skerry_agents.regression.nelder_mead import nelder_mead
from skerry_agents.regression.normal_equations import eliminate, held, solve_linear, substitute
from skerry_agents.regression.reweighting import restore, reweigh_from
from skerry_agents.regression.tape import (
    BLOCK,
    COORDINATE_DESCENT,
    GIVEN_WEIGHT,
    LEVENBERG_MARQUARDT,
    NELDER_MEAD,
    ON_PARAMETERS,
    TARGET,
    WEIGHT,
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
REWEIGHTINGS = 4  # and one more for every eight iterations allowed
HALVINGS = 8
SCALE_UPDATES = 6
FREEDOM = 2.0  # of the Student's t errors that a robust fit assumes: up to a third of the rows may be wild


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
def _reweigh(tape: Tape, data: Floats) -> float:
    """Weigh down the rows that miss by most, and return a loss that they barely affect.

    It is the sum of squares that normal errors would need to be as likely as these are under Student's t.
    """
    rows, squares = data.shape[1], data[WEIGHT]
    mean_log = 0.0
    for start in range(0, rows, BLOCK):
        for row in range(start, start + forward(tape, data, start)):
            miss = data[TARGET, row] - tape.values[tape.length - 1, row - start]
            squares[row] = (miss * data[GIVEN_WEIGHT, row]) ** 2 + tape.floor / rows + 1e-300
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
def _least_squares(tape: Tape, data: Floats, iterations: int, gain: float, cutoff: float, stop: Flag) -> bool:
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


@subroutine
def _accept(tape: Tape) -> None:
    for slot in range(tape.count):
        tape.accepted[slot] = tape.parameters[slot]


@subroutine
def _retreat(tape: Tape, halfway: bool) -> None:
    """Go back to the accepted parameters."""
    for slot in range(tape.count):
        accepted = tape.accepted[slot]
        tape.parameters[slot] = 0.5 * (tape.parameters[slot] + accepted) if halfway else accepted
    tape.stale |= ON_PARAMETERS


@subroutine
def _start(tape: Tape, data: Floats, iterations: int, gain: float, stop: Flag) -> float:
    """Keep the parameters, or fit them to the given targets and weights if that promises more."""
    scale = tape.likelihood.first_scale
    warm = reweigh_from(tape, data, scale, gain)
    _accept(tape)
    restore(data)
    solve_linear(tape, data)
    cold = reweigh_from(tape, data, scale, gain)
    if cold <= warm and tape.count > tape.linear and not tape.likelihood.resistant:
        if cold < math.inf:
            _accept(tape)
        warm = cold
        restore(data)
        _least_squares(tape, data, iterations, gain, 0.0, stop)
        cold = reweigh_from(tape, data, scale, gain)
    if cold <= warm:
        return cold
    _retreat(tape, False)
    return reweigh_from(tape, data, scale, gain)


@subroutine
def _reweighted_least_squares(tape: Tape, data: Floats, iterations: int, gain: float, stop: Flag) -> float:
    loss = _start(tape, data, iterations, gain, stop)
    for _ in range(REWEIGHTINGS + iterations // 2):
        if not tape.floor < loss < math.inf or stop[0]:
            break
        earlier, scale = loss, tape.steps[tape.likelihood.scale].factor
        _accept(tape)
        # The working squares fall as the loss does, but from a level of their own.
        cutoff = tape.cutoff * linearise(tape, data, 0) / loss if tape.cutoff else 0.0
        _least_squares(tape, data, iterations, gain, cutoff, stop)
        loss = reweigh_from(tape, data, scale, gain)
        for _halving in range(HALVINGS):
            if loss <= earlier * (1.0 + gain):
                break
            _retreat(tape, True)
            loss = reweigh_from(tape, data, scale, gain)
        if loss > earlier * (1.0 + gain):
            _retreat(tape, False)
            return reweigh_from(tape, data, scale, gain)
        if loss >= earlier * (1.0 - gain) or (
            tape.cutoff and tape.cutoff < loss * (loss / earlier) ** FORESIGHT
        ):
            break
    return loss


@subroutine
def optimise(tape: Tape, data: Floats, iterations: int, gain: float, stop: Flag) -> float:
    """Fit until an iteration takes less than the share `gain` off the loss, and return the loss.

    A reweighted fit leaves its working targets and weights in `data`.
    """
    if tape.likelihood.reweighted:
        return _reweighted_least_squares(tape, data, iterations, gain, stop)
    loss = _reweigh(tape, data) if tape.robust else 0.0
    for _ in range(REWEIGHTINGS + iterations // 8 if tape.robust else 1):
        if not _least_squares(tape, data, iterations, gain, max(tape.bar, tape.cutoff), stop):
            return math.inf
        earlier, loss = loss, _reweigh(tape, data) if tape.robust else linearise(tape, data, 0)
        if loss >= earlier * (1.0 - gain) or stop[0]:
            break
    return loss
