"""The kernels that Python calls, each on a batch of genomes: to mutate, to fit and score, and to predict."""

import math
import random
from typing import Any

from numpy.typing import NDArray

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.formula.evaluation.fitting import AT_RANDOM, SETBACK, FitSettings, fit_and_prune
from skerry_agents.problems.formula.evaluation.press import has_pole, press_ratio
from skerry_agents.problems.formula.evaluation.workspace import EXACT, SIZES, Workspace
from skerry_agents.problems.formula.genome.complexity import admissible, complexity, nodes
from skerry_agents.problems.formula.genome.genes import MAX_GENES, Genome, Genomes
from skerry_agents.problems.formula.genome.hashing import key_and_niche
from skerry_agents.problems.formula.genome.simplification import simplify
from skerry_agents.problems.formula.knowledge.dimensional_analysis import price_of_units
from skerry_agents.problems.formula.knowledge.plain_constants import plain_constants
from skerry_agents.problems.formula.knowledge.template_lowering import lower
from skerry_agents.problems.formula.mutations.choice import any_mutation, mutate
from skerry_agents.regression.autodiff import forward
from skerry_agents.regression.tape import BLOCK
from skerry_shared.evolution.population import DESCRIPTOR_LENGTH
from skerry_shared.jit.decorators import lean_kernel, subroutine
from skerry_shared.record import Floats

TRIES = 4
POLE_COST = 1.0  # a pole in range is believed only if it divides the error by e, or leaves none
TIDY_LOSS = 1e-3  # above this, coefficients are too vague to come out as 1


@subroutine
def _size(workspace: Workspace, genome: Genome) -> int:
    space = workspace.space
    size = complexity(space, genome) + price_of_units(space, workspace.dimensions, genome)
    return max(size - (plain_constants(space, workspace.magnitudes, genome) if space.coherent else 0), 0)


@lean_kernel
def mutate_all(
    workspace: Workspace,
    children: Genomes,
    parents: Genomes,
    mates: Genomes,
    data: Floats,
    mutation: int,
    mutation_scale: float,
    largest: int,
    seed: int,
) -> None:
    """Give each parent a child of at most the `largest` complexity, or with no genes if nothing came of it.

    Until it is fitted, a child's loss is the one to reach: its parent's, or more if it is simpler.
    """
    random.seed(seed)
    for size in range(SIZES):
        workspace.front[size] = math.inf
    for row in range(len(parents)):
        for size in range(_size(workspace, parents[row]), SIZES):
            workspace.front[size] = min(workspace.front[size], parents[row].loss)
    for row in range(len(children)):
        child = children[row]
        for _ in range(TRIES):
            chosen = any_mutation() if mutation == AT_RANDOM else mutation
            if mutate(workspace, chosen, child, parents[row], mates[row], data, mutation_scale):
                simplify(workspace.space, workspace.hashes, child)
                size = min(_size(workspace, child), SIZES - 1) if child.length < MAX_GENES else largest + 1
                if size <= largest:
                    child.loss = max(parents[row].loss, min(SETBACK * workspace.front[size], 1.0))
                    break
            child.length = 0


@lean_kernel
def fit_all(
    workspace: Workspace,
    genomes: Genomes,
    traits: NDArray[Any],
    left_out: Floats,
    data: Floats,
    probes: Floats,
    settings: FitSettings,
    seed: int,
    stop: Flag,
) -> int:
    """Fit each genome in place, fill in its traits and leave-one-out loss, and count those fitted.

    The cost is the length of a description of the data, in nats for each row.
    """
    random.seed(seed)
    tape, rows, fitted = workspace.program.tape, data.shape[1], 0
    for row in range(len(genomes)):
        genome, own = genomes[row], traits[row]
        own["cost"] = math.inf
        if not genome.length or (stop[0] and row):
            continue
        tape.length = 0
        loss = genome.loss = fit_and_prune(workspace, genome, data, settings, stop)
        fitted += tape.length > 0
        if loss == math.inf or (tape.count >= rows and genome.length > 1):
            continue
        # The fit may have taken a free exponent out of bounds.
        if (
            not admissible(workspace.space, genome)
            or nodes(genome, loss > TIDY_LOSS) > workspace.space.max_nodes
        ):
            continue
        own["size"] = _size(workspace, genome)
        own["key"], own["niche"] = key_and_niche(workspace.space, workspace.hashes, genome)
        penalty = 0.0
        if settings.cross_validated:
            loss *= press_ratio(tape, data)
            penalty = POLE_COST * (genome.loss > EXACT and has_pole(tape, probes))
        for place in range(DESCRIPTOR_LENGTH):
            output = tape.values[tape.length - 1, place]
            own["descriptor"][place] = math.tanh(output) if abs(output) < math.inf else 0.0
        left_out[row] = loss
        believed = max(settings.least_loss, 0.0 if genome.loss < EXACT else max(loss, settings.resolution))
        # Each parameter must be stated as precisely as the fit, which takes back the gain on one row.
        unexplained = 1.0 - (tape.count - 1) / rows
        own["cost"] = 0.5 * unexplained * math.log(believed) + settings.price * own["size"] + penalty
    return fitted


@lean_kernel
def predict_all(workspace: Workspace, genomes: Genomes, data: Floats, predictions: Floats) -> None:
    tape = workspace.program.tape
    for row in range(len(genomes)):
        if genomes[row].length and lower(workspace.program, workspace.space, genomes[row]):
            for start in range(0, data.shape[1], BLOCK):
                for place in range(forward(tape, data, start)):
                    predictions[row, start + place] = tape.values[tape.length - 1, place]
