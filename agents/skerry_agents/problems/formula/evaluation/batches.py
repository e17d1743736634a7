"""The two kernels that Python calls: one makes children, and one fits and scores genomes."""

import math
import random
from typing import Any

from numpy.typing import NDArray

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.formula.evaluation.exponent_rounding import (
    IN_ALL_TERMS,
    IN_CHANGED_TERMS,
    OF_ABSENT_COLUMNS,
    OF_BRACKETS,
    loosen,
    settle,
)
from skerry_agents.problems.formula.evaluation.press import has_pole, optimism
from skerry_agents.problems.formula.evaluation.workspace import (
    EXACT,
    SIZES,
    Workspace,
    below,
    chance,
    log_uniform,
)
from skerry_agents.problems.formula.genome.genes import Genome, Genomes, copy
from skerry_agents.problems.formula.genome.lowering import fit, read_back
from skerry_agents.problems.formula.genome.simplification import simplify
from skerry_agents.problems.formula.genome.traits import admissible, complexity, fingerprint, niche, nodes
from skerry_agents.problems.formula.mutations.choice import mutate
from skerry_shared.evolution.population import DESCRIPTOR_LENGTH
from skerry_shared.jit.decorators import lean_kernel, subroutine
from skerry_shared.jit.structs import Bool, Int, Real, Struct
from skerry_shared.record import Floats

AT_RANDOM = -1
LOOSENINGS = (
    *[0] * 22,
    *[IN_CHANGED_TERMS | OF_ABSENT_COLUMNS] * 2,
    *[IN_CHANGED_TERMS | OF_ABSENT_COLUMNS | OF_BRACKETS] * 2,
    IN_ALL_TERMS,
    IN_ALL_TERMS | OF_BRACKETS,
    *[IN_ALL_TERMS | OF_ABSENT_COLUMNS] * 3,
    IN_ALL_TERMS | OF_ABSENT_COLUMNS | OF_BRACKETS,
)
LOOSE_ITERATIONS = 4  # more, for a fit that has exponents to find
SETBACK = 3.0  # a child with this many times the loss of its parent, or of the front, is not worth rounding
ROUNDING_SETBACK = 100.0
MISJUDGED = 10.0  # times the loss that dropping an idle term was expected to add
KEEPS_EXPONENTS = 0.1  # the share of children that may keep exponents which resist rounding
TRIES = 4
POLE_COST = 1.0  # a pole in range is believed only if it divides the error by e
TIDY_LOSS = 1e-3  # above this, coefficients are too vague to come out as 1


class Effort(Struct):
    """How a batch is fitted and judged."""

    iterations: Int
    gain: Real  # a fit ends when an iteration takes less than this share off the loss
    relaxation: Int  # bits for `loosen`, or AT_RANDOM
    prune_threshold: Real  # as for `settle`; with 0, the structure stays exactly as it is
    rounding_threshold: Real
    price: Real  # the cost of a unit of complexity
    resolution: Real  # the loss that the digits of the data explain
    least_loss: Real  # what an exact fit counts as
    cross_validated: Bool  # whether the cost allows for rows left out, and for poles


@lean_kernel
def mutate_all(
    workspace: Workspace,
    children: Genomes,
    parents: Genomes,
    mates: Genomes,
    data: Floats,
    mutation_scale: float,
    largest: int,
    seed: int,
) -> None:
    """Give each parent a child of at most the `largest` complexity, or with no genes if nothing came of it.

    Until it is fitted, a child's loss is the one to reach: its parent's, or more if it is simpler.
    """
    random.seed(seed)
    for size in range(SIZES):
        workspace.bars[size] = math.inf
    for row in range(len(parents)):
        for size in range(complexity(parents[row]), SIZES):
            workspace.bars[size] = min(workspace.bars[size], parents[row].loss)
    for row in range(len(children)):
        child = children[row]
        for _ in range(TRIES):
            if mutate(workspace, child, parents[row], mates[row], data, mutation_scale):
                simplify(workspace, child)
                size = min(max(complexity(child), 0), SIZES - 1)
                if size <= largest:
                    child.loss = max(parents[row].loss, min(SETBACK * workspace.bars[size], 1.0))
                    break
            child.length = 0


@subroutine
def _develop(workspace: Workspace, genome: Genome, data: Floats, effort: Effort, stop: Flag) -> float:
    """Simplify, fit and round a genome, which is left on the tape, and return its loss."""
    relaxation, idle, rounding_threshold = (
        effort.relaxation,
        effort.prune_threshold,
        effort.rounding_threshold,
    )
    workspace.tape.bar = genome.loss + EXACT if relaxation == AT_RANDOM else 0.0
    if relaxation == AT_RANDOM:
        relaxation, idle = LOOSENINGS[below(len(LOOSENINGS))], idle * log_uniform(0.3, 3.0)
        rounding_threshold = (
            log_uniform(idle, 3.0) if workspace.rules.powers and chance(KEEPS_EXPONENTS) else math.inf
        )
    loose = False
    if idle:
        if effort.relaxation != AT_RANDOM:
            simplify(workspace, genome)
        loose = loosen(workspace, genome, relaxation)
    if not loose and not admissible(workspace, genome):
        return math.inf
    loss = fit(workspace, genome, data, effort.iterations + loose * LOOSE_ITERATIONS, effort.gain, stop)
    hopeless = effort.relaxation == AT_RANDOM and loss > SETBACK * genome.loss + EXACT
    if loss == math.inf or (loose and hopeless):
        return math.inf
    if not idle or hopeless:
        read_back(workspace, genome)
        return loss
    workspace.tape.bar *= ROUNDING_SETBACK
    for _ in range(TRIES):
        if not loose:
            read_back(workspace, genome)
            copy(workspace.favourite, genome)
        if not settle(workspace, genome, data, idle, rounding_threshold):
            return loss
        simplify(workspace, genome)
        loosen(workspace, genome, 0)
        before, loss = loss, math.inf
        if admissible(workspace, genome):
            loss = fit(workspace, genome, data, effort.iterations, effort.gain, stop)
        if not loose and loss > before * (1.0 + MISJUDGED * idle) + EXACT:
            # A saturated function looks idle to first order, though the formula cannot do without it.
            copy(genome, workspace.favourite)
            loss = fit(workspace, genome, data, 1, effort.gain, stop)
            break
        if loss == math.inf or (effort.relaxation == AT_RANDOM and loss > genome.loss + EXACT):
            break
        loose = False
    if loss < math.inf:
        read_back(workspace, genome)
    return loss


@lean_kernel
def develop_all(
    workspace: Workspace,
    genomes: Genomes,
    traits: NDArray[Any],
    left_out: Floats,
    data: Floats,
    probes: Floats,
    effort: Effort,
    seed: int,
    stop: Flag,
) -> int:
    """Fit each genome in place, fill in its traits and leave-one-out loss, and count those fitted.

    The cost is the length of a description of the data, in nats for each row.
    """
    random.seed(seed)
    tape, rows, fitted = workspace.tape, data.shape[1], 0
    for row in range(len(genomes)):
        genome, own = genomes[row], traits[row]
        own["cost"] = math.inf
        if not genome.length or (stop[0] and row):
            continue
        tape.length = 0
        loss = genome.loss = _develop(workspace, genome, data, effort, stop)
        fitted += tape.length > 0
        if loss == math.inf or (tape.count >= rows and genome.length > 1):
            continue
        if nodes(genome, loss > TIDY_LOSS) > workspace.rules.max_nodes:
            continue
        own["size"], own["key"] = complexity(genome), fingerprint(workspace, genome, False)
        own["niche"] = niche(workspace, genome)
        penalty = 0.0
        if effort.cross_validated:
            loss *= optimism(tape, data)
            penalty = POLE_COST * has_pole(tape, probes)
        for place in range(DESCRIPTOR_LENGTH):
            output = tape.values[tape.length - 1, place]
            own["descriptor"][place] = math.tanh(output) if abs(output) < math.inf else 0.0
        left_out[row] = loss
        believed = max(effort.least_loss, 0.0 if genome.loss < EXACT else max(loss, effort.resolution))
        # Each parameter must be stated as precisely as the fit, which takes back the gain on one row.
        unexplained = 1.0 - (tape.count - 1) / rows
        own["cost"] = 0.5 * unexplained * math.log(believed) + effort.price * own["size"] + penalty
    return fitted
