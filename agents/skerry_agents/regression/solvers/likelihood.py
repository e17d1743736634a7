"""Lower an objective to steps that follow a formula's on the tape, so that a new loss compiles nothing."""

import math
from typing import NamedTuple

import numpy as np

from skerry_agents.regression.lowering import FIRST_REGISTER, lowered_together
from skerry_agents.regression.recipes import Steps
from skerry_agents.regression.solvers.reweighting import PREDICTION
from skerry_agents.regression.tape import (
    FIRST_INPUT,
    GIVEN_TARGET,
    LOAD,
    MAX_LIKELIHOOD_STEPS,
    MAX_STEPS,
    NO_SLOT,
    NUMBER,
    OBSERVED,
    ON_ANYTHING,
    PRIOR_WEIGHT,
    TARGET,
    ZERO,
    Likelihood,
    Step,
    Tape,
)
from skerry_shared.errors import InputError
from skerry_shared.expression.tree import Name
from skerry_shared.record import Floats
from skerry_shared.regression.objective import Objective, Values, thinned

CHANNELS = {"y": OBSERVED, "f": PREDICTION, "w": PRIOR_WEIGHT}
MOST_MISFIT = 1.0
OVERDISPERSED = 1.5  # times a known scale


class LoweredObjective(NamedTuple):
    likelihood: Likelihood
    steps: Steps
    offset: float  # the mean cost of a row is this plus half the log of the loss

    def install(self, tape: Tape) -> None:
        """Have `optimise` minimise this objective from now on. It is cheap."""
        tape.likelihood = self.likelihood
        np.asarray(tape.steps)[MAX_STEPS : MAX_STEPS + len(self.steps)] = self.steps


def lowered_objective(
    objective: Objective, y: Floats, w: Values = 1.0, unit: float = 1.0
) -> LoweredObjective:
    """For a tape whose output counts in `unit`. The best constant for these rows has a loss of about 1."""
    likelihood = Likelihood.blank()
    y, w = thinned(y, w)
    constant = objective.best_constant(y, w)
    null = objective.rescaled(y, constant, w)
    if not objective.reweighted:
        return LoweredObjective(likelihood, np.zeros(0, Step.dtype), float(null.costs(y, constant, w).mean()))

    if objective.known and null.scale < OVERDISPERSED * objective.scale:
        null = objective
        likelihood.least_scale = likelihood.most_scale = objective.scale
    else:
        # A larger scale moves no optimum, and keeps the loss of a poor formula within floats.
        likelihood.least_scale, likelihood.most_scale = objective.least_scale(y, w), math.inf
    likelihood.reweighted, likelihood.resistant = True, objective.resistant
    likelihood.unit, likelihood.power, likelihood.first_scale = unit, objective.power, null.scale
    # Over many decades a constant is so poor that the loss of a fair formula would pass for exact.
    misfit = float(null.values(null.misfit, y, constant, w).mean())
    likelihood.reference = math.log(null.scale) + min(misfit, MOST_MISFIT)

    parts = (Name("s"), objective.score, objective.misfit, objective.slope, objective.working_spread)
    steps, registers = lowered_together(
        [part.substituted({"c": objective.shape}) for part in parts], [*CHANNELS, "s"]
    )
    steps = _relocated(steps)
    likelihood.scale, likelihood.score, likelihood.misfit, likelihood.slope, likelihood.spread = (
        MAX_STEPS + register for register in registers
    )
    likelihood.end = MAX_STEPS + len(steps)
    return LoweredObjective(likelihood, steps, likelihood.reference + float(null.normaliser(y, w).mean()))


def install(tape: Tape, objective: Objective, y: Floats, w: Values = 1.0, unit: float = 1.0) -> None:
    lowered_objective(objective, y, w, unit).install(tape)


def observe(data: Floats, y: Floats, w: Values = 1.0) -> None:
    """Complete data that holds an objective's pilot, with the target and weights in the user's units."""
    data[GIVEN_TARGET], data[OBSERVED], data[PRIOR_WEIGHT] = data[TARGET], y, w


def _relocated(steps: Steps) -> Steps:
    """With registers of their own after the formula's, the objective's channels, and s as a number."""
    if FIRST_REGISTER + len(steps) > MAX_LIKELIHOOD_STEPS:
        raise InputError(f"the loss and its derivatives take over {MAX_LIKELIHOOD_STEPS} steps; shorten it")
    numbers = [(NUMBER, ZERO, ZERO, NO_SLOT, number, 0) for number in (0.0, 1.0, 1.0)]  # ZERO, ONE and s
    steps = np.array(numbers + steps[1:].tolist(), Step.dtype)
    loads = steps["operation"] == LOAD
    steps["left"][loads] = np.array(list(CHANNELS.values()))[steps["left"][loads] - FIRST_INPUT]
    steps["left"][~loads] += MAX_STEPS
    steps["right"] += MAX_STEPS
    steps["depends"] = ON_ANYTHING
    return steps
