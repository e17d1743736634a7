"""The local optimisation of one genome: relax its exponents, fit its constants, then round and prune."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.formula.evaluation.exponent_rounding import (
    IN_ALL_TERMS,
    IN_CHANGED_TERMS,
    OF_ABSENT_COLUMNS,
    OF_BRACKETS,
    relax,
    round_and_prune,
)
from skerry_agents.problems.formula.evaluation.workspace import EXACT, Workspace
from skerry_agents.problems.formula.genome.complexity import admissible
from skerry_agents.problems.formula.genome.genes import Genome, copy
from skerry_agents.problems.formula.genome.simplification import simplify
from skerry_agents.problems.formula.knowledge.template_lowering import lower
from skerry_agents.problems.formula.mutations.sampling import below, chance, log_uniform
from skerry_agents.regression.solvers.likelihood import LoweredObjective
from skerry_agents.regression.solvers.optimisers import optimise
from skerry_agents.regression.tape import NO_SLOT
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

AT_RANDOM = -1
RELAXATIONS = (
    *[0] * 22,
    *[IN_CHANGED_TERMS | OF_ABSENT_COLUMNS] * 2,
    *[IN_CHANGED_TERMS | OF_ABSENT_COLUMNS | OF_BRACKETS] * 2,
    IN_ALL_TERMS,
    IN_ALL_TERMS | OF_BRACKETS,
    *[IN_ALL_TERMS | OF_ABSENT_COLUMNS] * 3,
    IN_ALL_TERMS | OF_ABSENT_COLUMNS | OF_BRACKETS,
)
RELAXED_ITERATIONS = 4  # more, for a fit that has exponents to find
SETBACK = 3.0  # a child with this many times the loss of its parent, or of the front, is not worth rounding
ROUNDING_SETBACK = 100.0
MISJUDGED = 10.0  # times the loss that pruning a term was expected to add
KEEPS_EXPONENTS = 0.1  # the share of children that may keep exponents which resist rounding
PRUNING_ROUNDS = 4


@dataclass(frozen=True)
class FitSettings:
    """How a batch is fitted and scored."""

    iterations: int
    gain: float  # a fit ends when an iteration takes less than this share off the loss
    price: float  # the cost of a unit of complexity
    prune_threshold: float = 0.0  # as for `round_and_prune`; with 0, the structure stays exactly as it is
    rounding_threshold: float = 0.0
    relaxation: int = 0  # bits for `relax`; or AT_RANDOM for children, which give up when they fall behind
    resolution: float = 0.0  # the loss that the digits of the data explain
    least_loss: float = EXACT  # what an exact fit counts as
    cross_validated: bool = False  # whether the cost allows for rows left out, and for poles
    optimizer: str = "levenberg-marquardt"
    objective: LoweredObjective | None = None  # by default, least squares on the data as it stands

    @cached_property
    def record(self) -> Any:
        """Its numbers, as kernels take them."""
        return np.array(tuple(getattr(self, name) for name in _RECORD.names or ()), _RECORD)[()]


_RECORD = np.dtype(
    [(one.name, one.type) for one in fields(FitSettings) if one.type in (int, float, bool)], True
)


@subroutine
def fit(
    workspace: Workspace, genome: Genome, data: Floats, iterations: int, gain: float, stop: Flag
) -> float:
    """Fit the genome's constants in place, and return its loss."""
    program = workspace.program
    if not lower(program, workspace.space, genome):
        return math.inf
    loss = optimise(program.tape, data, iterations, gain, stop)
    for index in range(genome.length if loss < math.inf else 0):
        place = program.places[index]
        if place.slot != NO_SLOT:
            genome.genes[index].value = program.tape.parameters[place.slot] + place.sign_power
    return loss


@subroutine
def fit_and_prune(
    workspace: Workspace, genome: Genome, data: Floats, settings: FitSettings, stop: Flag
) -> float:
    """Return the loss. If that is finite, the workspace's program is that of the genome as it ends."""
    space, tape, is_child = workspace.space, workspace.program.tape, settings.relaxation == AT_RANDOM
    relaxation, pruning, rounding = settings.relaxation, settings.prune_threshold, settings.rounding_threshold
    tape.cutoff = genome.loss + EXACT if is_child else 0.0
    if is_child:
        relaxation, pruning = RELAXATIONS[below(len(RELAXATIONS))], pruning * log_uniform(0.3, 3.0)
        rounding = log_uniform(pruning, 3.0) if space.powers and chance(KEEPS_EXPONENTS) else math.inf
    elif pruning:
        simplify(space, workspace.hashes, genome)
    relaxed = pruning > 0.0 and relax(space, genome, relaxation)
    if not relaxed and not admissible(space, genome):
        return math.inf
    loss = fit(
        workspace, genome, data, settings.iterations + relaxed * RELAXED_ITERATIONS, settings.gain, stop
    )
    hopeless = is_child and loss > SETBACK * genome.loss + EXACT
    if loss == math.inf or (relaxed and hopeless):
        return math.inf
    if not pruning or hopeless:
        return loss
    tape.cutoff *= ROUNDING_SETBACK
    for _ in range(PRUNING_ROUNDS):
        copy(workspace.unpruned, genome)
        if not round_and_prune(workspace.program, space, genome, data, pruning, rounding):
            return loss
        simplify(space, workspace.hashes, genome)
        relax(space, genome, 0)
        before, loss = loss, math.inf
        if admissible(space, genome):
            loss = fit(workspace, genome, data, settings.iterations, settings.gain, stop)
        if not relaxed and loss > before * (1.0 + MISJUDGED * pruning) + EXACT:
            # A saturated function looks needless to first order, though the formula cannot do without it.
            copy(genome, workspace.unpruned)
            return fit(workspace, genome, data, 1, settings.gain, stop)
        if loss == math.inf or (is_child and loss > genome.loss + EXACT):
            break
        relaxed = False
    return loss
