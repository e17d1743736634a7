"""One round of iteratively reweighted least squares: an objective's working targets, weights and loss.

The loss is exp(2 * (mean cost - reference)), at the likeliest scale of the errors. For normal errors that is
their sum of squares, so the solver and the search can treat every objective alike.
"""

import math

from skerry_agents.regression.autodiff import execute, forward
from skerry_agents.regression.tape import (
    BLOCK,
    GIVEN_TARGET,
    GIVEN_WEIGHT,
    MAX_STEPS,
    ON_ANYTHING,
    TARGET,
    WEIGHT,
    Tape,
)
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats
from skerry_shared.regression.scale import MOST_SCALE_STEPS, secant_step

PREDICTION = (
    TARGET  # the channel in which the objective's steps find it, until the working target replaces it
)
ROUGH_GAIN = 1e-3

_secant_step = subroutine(secant_step)


@subroutine
def restore(data: Floats) -> None:
    """Put the given targets and weights back."""
    for row in range(data.shape[1]):
        data[TARGET, row], data[WEIGHT, row] = data[GIVEN_TARGET, row], data[GIVEN_WEIGHT, row]


@subroutine
def _mean_score(tape: Tape, data: Floats) -> float:
    rows, total, score = data.shape[1], 0.0, tape.likelihood.score
    for start in range(0, rows, BLOCK):
        width = min(BLOCK, rows - start)
        execute(tape, data, start, width, MAX_STEPS, score + 1, ON_ANYTHING)
        for row in range(width):
            total += tape.values[score, row]
    return float(total / rows)


@subroutine
def _fit_scale(tape: Tape, data: Floats, scale: float, gain: float) -> float:
    """Leave in the objective's steps the scale at which the mean score is 1, or a limit, and return it."""
    likelihood = tape.likelihood
    number = tape.steps[likelihood.scale]
    number.factor, step, excess = scale, 0.0, 0.0
    for _ in range(MOST_SCALE_STEPS if likelihood.least_scale < likelihood.most_scale else 0):
        score = _mean_score(tape, data)
        if not score < math.inf:
            break
        last_excess, excess = excess, math.log(max(score, 1e-300)) / likelihood.power
        step = _secant_step(excess, last_excess, step)
        before = number.factor
        number.factor = min(max(before * math.exp(step), likelihood.least_scale), likelihood.most_scale)
        if number.factor == before or step * step < 0.1 * gain:  # the loss is off by the square of the rest
            break
    return number.factor


@subroutine
def reweigh_from(tape: Tape, data: Floats, scale: float, gain: float) -> float:
    """As `reweigh`, from a guess at the scale, and to within the share `gain` of the loss."""
    likelihood, rows, unit = tape.likelihood, data.shape[1], tape.likelihood.unit
    for start in range(0, rows, BLOCK):
        width, output = forward(tape, data, start), tape.values[tape.length - 1]
        for row in range(width):
            data[PREDICTION, start + row] = unit * output[row]
    scale = _fit_scale(tape, data, scale, gain)

    misfit, slope = tape.values[likelihood.misfit], tape.values[likelihood.slope]
    spread, total = tape.values[likelihood.spread], 0.0
    for start in range(0, rows, BLOCK):
        width = min(BLOCK, rows - start)
        execute(tape, data, start, width, MAX_STEPS, likelihood.end, ON_ANYTHING)
        target, weight = data[TARGET, start:], data[WEIGHT, start:]
        for row in range(width):
            total += misfit[row]
            weight[row] = unit / spread[row]
            move = slope[row] * spread[row] / weight[row] if weight[row] > 0.0 else 0.0
            target[row] = target[row] / unit - move
    loss = math.exp(2.0 * (math.log(scale) + total / rows - likelihood.reference))
    if not loss < math.inf:
        restore(data)
        return math.inf
    share = math.sqrt(loss / rows)  # so that the working squares change as the loss does
    for row in range(rows):
        data[WEIGHT, row] *= share
    return loss


@subroutine
def reweigh(tape: Tape, data: Floats) -> float:
    """Set the working targets and weights for the formula on the tape, and return its loss."""
    return reweigh_from(tape, data, tape.likelihood.first_scale, ROUGH_GAIN)
