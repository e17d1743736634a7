"""Minimise a tape's objective: by least squares, or by iteratively reweighted ones with step halving."""

import math

from skerry_agents.problems.contract import Flag
from skerry_agents.regression.autodiff import linearise
from skerry_agents.regression.solvers.normal_equations import solve_linear
from skerry_agents.regression.solvers.reweighting import restore, reweigh_from
from skerry_agents.regression.solvers.variable_projection import FORESIGHT, least_squares
from skerry_agents.regression.tape import (
    ON_PARAMETERS,
    Tape,
)
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

REWEIGHTINGS = 4  # and one more for every two iterations allowed
LINEAR_REWEIGHTINGS = 4
HALVINGS = 8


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
    if cold <= warm and tape.count > tape.linear and tape.likelihood.resistant:
        # Let the outliers lose their weight before they can bend the curve.
        for _ in range(LINEAR_REWEIGHTINGS if tape.linear else 0):
            solve_linear(tape, data)
            cold = reweigh_from(tape, data, scale, gain)
    elif cold <= warm and tape.count > tape.linear:
        if cold < math.inf:
            _accept(tape)
        warm = cold
        restore(data)
        least_squares(tape, data, iterations, gain, 0.0, stop)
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
        least_squares(tape, data, iterations, gain, cutoff, stop)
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
    defined = least_squares(tape, data, iterations, gain, tape.cutoff, stop)
    return linearise(tape, data, 0) if defined else math.inf
