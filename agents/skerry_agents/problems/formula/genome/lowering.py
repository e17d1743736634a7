"""Put a genome on the tape, and fit it."""

import math

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.formula.evaluation.workspace import SIGNED, Level, Workspace, value_lane
from skerry_agents.problems.formula.genome import genes as genes
from skerry_agents.problems.formula.genome.genes import (
    COLUMN,
    GROUP,
    LOOSE,
    PINNED,
    TERM,
    Genome,
    is_odd,
    is_whole,
)
from skerry_agents.regression import tape as codes
from skerry_agents.regression.optimisers import optimise
from skerry_agents.regression.tape import NO_SLOT, ONE, ZERO, Tape, append
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

LARGEST_PRODUCT = 12  # a higher power is not worked out by multiplying
# By kind of gene. The tangent is this sine over a cosine, so that its poles are seen like any others.
OPERATIONS = (
    0,
    0,
    0,
    codes.EXP,
    codes.LOG,
    codes.SIN,
    codes.COS,
    codes.SIN,
    codes.TANH,
    codes.ABS,
    codes.ASIN,
    codes.ATAN,
)


@subroutine
def _apply(tape: Tape, operation: int, left: int, right: int) -> int:
    if operation == codes.MULTIPLY and (left == ONE or right == ONE):
        return left if right == ONE else right
    return append(tape, operation, left, right, NO_SLOT, 0.0)


@subroutine
def _multiply_in(tape: Tape, level: Level, base: int, exponent: float) -> None:
    """Multiply a product by a whole or half power. It divides by the base itself, whose sign shows a pole."""
    if exponent < 0.0:
        base = _apply(tape, codes.DIVIDE, ONE, base)
    halves = int(2.0 * abs(exponent))
    power = _apply(tape, codes.SQRT, base, ZERO) if halves % 2 else ONE
    for _ in range(halves // 2):
        power = _apply(tape, codes.MULTIPLY, power, base)
    if tape.steps[power].depends & codes.ON_PARAMETERS:
        level.varying = _apply(tape, codes.MULTIPLY, level.varying, power)
    else:
        level.fixed = _apply(tape, codes.MULTIPLY, level.fixed, power)


@subroutine
def signed_part(workspace: Workspace, genome: Genome, index: int) -> float:
    """The whole power that gives a loose factor its sign, while the fit changes its magnitude alone."""
    gene = genome.genes[index]
    if gene.kind == TERM or gene.state != LOOSE:
        return 0.0
    if gene.kind == COLUMN and workspace.columns[gene.column].domain != SIGNED:
        return 0.0
    return 1.0 if is_odd(gene.value) else 0.0


@subroutine
def _lower_factor(workspace: Workspace, genome: Genome, index: int, slot: int) -> None:
    tape, gene = workspace.tape, genome.genes[index]
    level, inside = workspace.levels[gene.depth], workspace.levels[gene.depth + 1]
    plain = gene.state == PINNED and is_whole(2.0 * gene.value) and abs(gene.value) <= LARGEST_PRODUCT
    whole = gene.value if plain else signed_part(workspace, genome, index)
    tabled = gene.kind == COLUMN and (gene.state == LOOSE or workspace.columns[gene.column].domain != SIGNED)
    base = argument = inside.total
    inside.total = ZERO
    if gene.kind == COLUMN and (whole or not tabled):
        base = _apply(tape, codes.LOAD, value_lane(gene.column), ZERO)
    elif gene.kind > GROUP:
        base = _apply(tape, OPERATIONS[gene.kind], argument, ZERO)
        if gene.kind == genes.TAN:
            base = _apply(tape, codes.DIVIDE, base, _apply(tape, codes.COS, argument, ZERO))
    if whole:
        _multiply_in(tape, level, base, whole)
    if not plain:
        if tabled:
            logarithm = _apply(tape, codes.LOAD, value_lane(gene.column) + 1, ZERO)
        else:
            logarithm = _apply(tape, codes.LOG_ABS if gene.state == LOOSE else codes.LOG, base, ZERO)
        level.logarithm = append(tape, codes.ADD_SCALED, level.logarithm, logarithm, slot, gene.value)


@subroutine
def lower(workspace: Workspace, genome: Genome) -> bool:
    """Write the tape, from the last gene to the first, and say whether it fits the tape."""
    tape = workspace.tape
    linear = deepest = 0
    for index in range(genome.length):
        linear += genome.genes[index].depth == 0 and genome.genes[index].state != PINNED
        deepest = max(deepest, genome.genes[index].depth)
    for depth in range(deepest + 2):
        level = workspace.levels[depth]
        level.total, level.fixed, level.varying, level.logarithm = ZERO, ONE, ONE, ZERO
    codes.begin(tape, linear)

    for index in range(genome.length - 1, -1, -1):
        gene, slot = genome.genes[index], NO_SLOT
        if gene.state != PINNED:
            if tape.count >= codes.MAX_PARAMETERS:
                return False
            if gene.depth:
                tape.count += 1
            else:
                linear -= 1
            slot = tape.count - 1 if gene.depth else linear
            tape.parameters[slot] = gene.value - signed_part(workspace, genome, index)
        workspace.places[index].slot = slot
        if gene.kind != TERM:
            _lower_factor(workspace, genome, index, slot)
            continue
        level, factors = workspace.levels[gene.depth], workspace.levels[gene.depth + 1]
        product = _apply(tape, codes.MULTIPLY, factors.fixed, factors.varying)
        if factors.logarithm != ZERO:
            product = _apply(tape, codes.MULTIPLY, product, _apply(tape, codes.EXP, factors.logarithm, ZERO))
        factors.fixed, factors.varying, factors.logarithm = ONE, ONE, ZERO
        level.total = append(tape, codes.ADD_SCALED, level.total, product, slot, gene.value)
        workspace.places[index].register = level.total
    return tape.length < codes.MAX_STEPS


@subroutine
def read_back(workspace: Workspace, genome: Genome) -> None:
    """Copy the tape's parameters into the genome that is on its tape."""
    for index in range(genome.length):
        slot = workspace.places[index].slot
        if slot != NO_SLOT:
            genome.genes[index].value = workspace.tape.parameters[slot] + signed_part(
                workspace, genome, index
            )


@subroutine
def fit(
    workspace: Workspace, genome: Genome, data: Floats, iterations: int, gain: float, stop: Flag
) -> float:
    """Fit the parameters, which stay in the tape until `read_back`, and return the loss."""
    return optimise(workspace.tape, data, iterations, gain, stop) if lower(workspace, genome) else math.inf
