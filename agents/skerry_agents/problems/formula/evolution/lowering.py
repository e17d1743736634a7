"""Put a genome on the tape, and fit it."""

import math

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.formula.evolution import genome as genes
from skerry_agents.problems.formula.evolution.genome import (
    COLUMN,
    GROUP,
    LOOSE,
    PINNED,
    TERM,
    Genome,
    is_odd,
    is_whole,
)
from skerry_agents.problems.formula.evolution.shop import SIGNED, Level, Shop, value_lane
from skerry_agents.regression import tape
from skerry_agents.regression.optimisers import optimise
from skerry_agents.regression.tape import NO_SLOT, ONE, ZERO, Machine, append
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

LARGEST_PRODUCT = 12  # a higher power is not worked out by multiplying
# By kind of gene. The tangent is this sine over a cosine, so that its poles are seen like any others.
OPERATIONS = (
    0,
    0,
    0,
    tape.EXP,
    tape.LOG,
    tape.SIN,
    tape.COS,
    tape.SIN,
    tape.TANH,
    tape.ABS,
    tape.ASIN,
    tape.ATAN,
)


@subroutine
def _apply(machine: Machine, operation: int, left: int, right: int) -> int:
    if operation == tape.MULTIPLY and (left == ONE or right == ONE):
        return left if right == ONE else right
    return append(machine, operation, left, right, NO_SLOT, 0.0)


@subroutine
def _multiply_in(machine: Machine, level: Level, base: int, exponent: float) -> None:
    """Multiply a product by a whole or half power. It divides by the base itself, whose sign shows a pole."""
    if exponent < 0.0:
        base = _apply(machine, tape.DIVIDE, ONE, base)
    halves = int(2.0 * abs(exponent))
    power = _apply(machine, tape.SQRT, base, ZERO) if halves % 2 else ONE
    for _ in range(halves // 2):
        power = _apply(machine, tape.MULTIPLY, power, base)
    if machine.steps[power].depends & tape.ON_PARAMETERS:
        level.varying = _apply(machine, tape.MULTIPLY, level.varying, power)
    else:
        level.fixed = _apply(machine, tape.MULTIPLY, level.fixed, power)


@subroutine
def signed_part(shop: Shop, genome: Genome, index: int) -> float:
    """The whole power that gives a loose factor its sign, while the fit changes its magnitude alone."""
    gene = genome.genes[index]
    if gene.kind == TERM or gene.state != LOOSE:
        return 0.0
    if gene.kind == COLUMN and shop.columns[gene.column].domain != SIGNED:
        return 0.0
    return 1.0 if is_odd(gene.value) else 0.0


@subroutine
def _lower_factor(shop: Shop, genome: Genome, index: int, slot: int) -> None:
    machine, gene = shop.machine, genome.genes[index]
    level, inside = shop.levels[gene.depth], shop.levels[gene.depth + 1]
    plain = gene.state == PINNED and is_whole(2.0 * gene.value) and abs(gene.value) <= LARGEST_PRODUCT
    whole = gene.value if plain else signed_part(shop, genome, index)
    tabled = gene.kind == COLUMN and (gene.state == LOOSE or shop.columns[gene.column].domain != SIGNED)
    base = argument = inside.total
    inside.total = ZERO
    if gene.kind == COLUMN and (whole or not tabled):
        base = _apply(machine, tape.LOAD, value_lane(gene.column), ZERO)
    elif gene.kind > GROUP:
        base = _apply(machine, OPERATIONS[gene.kind], argument, ZERO)
        if gene.kind == genes.TAN:
            base = _apply(machine, tape.DIVIDE, base, _apply(machine, tape.COS, argument, ZERO))
    if whole:
        _multiply_in(machine, level, base, whole)
    if not plain:
        if tabled:
            logarithm = _apply(machine, tape.LOAD, value_lane(gene.column) + 1, ZERO)
        else:
            logarithm = _apply(machine, tape.LOG_ABS if gene.state == LOOSE else tape.LOG, base, ZERO)
        level.logarithm = append(machine, tape.ADD_SCALED, level.logarithm, logarithm, slot, gene.value)


@subroutine
def lower(shop: Shop, genome: Genome) -> bool:
    """Write the tape, from the last gene to the first, and say whether it fits the machine."""
    machine = shop.machine
    linear = deepest = 0
    for index in range(genome.length):
        linear += genome.genes[index].depth == 0 and genome.genes[index].state != PINNED
        deepest = max(deepest, genome.genes[index].depth)
    for depth in range(deepest + 2):
        level = shop.levels[depth]
        level.total, level.fixed, level.varying, level.logarithm = ZERO, ONE, ONE, ZERO
    tape.begin(machine, linear)

    for index in range(genome.length - 1, -1, -1):
        gene, slot = genome.genes[index], NO_SLOT
        if gene.state != PINNED:
            if machine.count >= tape.MAX_PARAMETERS:
                return False
            if gene.depth:
                machine.count += 1
            else:
                linear -= 1
            slot = machine.count - 1 if gene.depth else linear
            machine.parameters[slot] = gene.value - signed_part(shop, genome, index)
        shop.places[index].slot = slot
        if gene.kind != TERM:
            _lower_factor(shop, genome, index, slot)
            continue
        level, factors = shop.levels[gene.depth], shop.levels[gene.depth + 1]
        product = _apply(machine, tape.MULTIPLY, factors.fixed, factors.varying)
        if factors.logarithm != ZERO:
            product = _apply(
                machine, tape.MULTIPLY, product, _apply(machine, tape.EXP, factors.logarithm, ZERO)
            )
        factors.fixed, factors.varying, factors.logarithm = ONE, ONE, ZERO
        level.total = append(machine, tape.ADD_SCALED, level.total, product, slot, gene.value)
        shop.places[index].register = level.total
    return machine.length < tape.MAX_STEPS


@subroutine
def read_back(shop: Shop, genome: Genome) -> None:
    """Copy the machine's parameters into the genome that is on its tape."""
    for index in range(genome.length):
        slot = shop.places[index].slot
        if slot != NO_SLOT:
            genome.genes[index].value = shop.machine.parameters[slot] + signed_part(shop, genome, index)


@subroutine
def fit(shop: Shop, genome: Genome, data: Floats, iterations: int, gain: float, stop: Flag) -> float:
    """Fit the parameters, which stay in the machine until `read_back`, and return the loss."""
    return optimise(shop.machine, data, iterations, gain, stop) if lower(shop, genome) else math.inf
