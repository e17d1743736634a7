"""The complexity of a genome, for parsimony pressure, and the constraints on its size and operators."""

import math

from skerry_agents.problems.formula.genome.genes import (
    COLUMN,
    GROUP,
    MAX_DEPTH,
    MAX_EXPONENT,
    MAX_GENES,
    PINNED,
    TERM,
    Genome,
    is_constant,
    is_whole,
    owner_of,
)
from skerry_agents.problems.formula.genome.search_space import (
    ADDITION,
    DIVISION,
    MULTIPLICATION,
    POWER,
    ROOT,
    NestingRule,
    SearchSpace,
)
from skerry_shared.jit.decorators import subroutine

TERM_PRICE, COLUMN_PRICE, GROUP_PRICE = 2, 1, -1  # a group's first coefficient is free
FITTED_EXPONENT_PRICE = 3


@subroutine
def exponent_price(exponent: float) -> int:
    magnitude = abs(exponent)
    if magnitude == 1.0 or magnitude == 2.0:
        return 0
    if is_whole(2.0 * magnitude) and magnitude <= 4.0:
        return 1 if is_whole(magnitude) or magnitude < 2.0 else 2
    return 2 if is_whole(magnitude) else FITTED_EXPONENT_PRICE


@subroutine
def _follows_a_sibling(genome: Genome, index: int) -> bool:
    return index > 0 and genome.genes[index - 1].depth >= genome.genes[index].depth


@subroutine
def _arithmetic(genome: Genome, index: int) -> int:
    """The operators that join a gene to its siblings and raise it to its power, as bits."""
    gene, joined = genome.genes[index], _follows_a_sibling(genome, index)
    if gene.kind == TERM:
        return joined << ADDITION
    bits = 1 << DIVISION if gene.value < 0.0 else joined << MULTIPLICATION
    if gene.state != PINNED or not is_whole(2.0 * gene.value):
        return bits | 1 << POWER
    return bits | (not is_whole(gene.value)) << ROOT | (abs(gene.value) > 1.0) << POWER


@subroutine
def complexity(space: SearchSpace, genome: Genome) -> int:
    """Roughly the length of the genome's description: a constant counts for more than a column."""
    total = 0
    for index in range(genome.length):
        gene, arithmetic = genome.genes[index], _arithmetic(genome, index)
        total += space.prices[gene.kind] + (gene.kind > GROUP and gene.value != 1.0)
        if gene.kind != TERM:
            total += exponent_price(gene.value) if gene.state == PINNED else FITTED_EXPONENT_PRICE
        for operator in range(ADDITION, POWER + 1):
            total += space.prices[operator] * (arithmetic >> operator & 1)
    return total


@subroutine
def nodes(genome: Genome, with_coefficients: bool) -> int:
    """The size of the printed formula, with its coefficients or as if they were all 1."""
    total = 0
    for index in range(genome.length):
        gene = genome.genes[index]
        total += _follows_a_sibling(genome, index)
        if gene.kind != TERM:
            magnitude = abs(gene.value)
            total += (gene.kind != GROUP) + (0 if magnitude == 1.0 else 1 if magnitude == 0.5 else 2)
        elif is_constant(genome, index):
            total += 1
        elif with_coefficients and not (index and genome.genes[index - 1].kind == GROUP):
            total += 2
    return total


@subroutine
def _keeps_to(rule: NestingRule, genome: Genome, factor: int) -> bool:
    """Whether a rule holds on the way out from one factor, whose own power lies outside its function."""
    within = 0
    while factor >= 0:
        for bits in (1 << int(genome.genes[factor].kind), _arithmetic(genome, factor)):
            if bits & rule.outer and within > rule.most:
                return False
            within += bits & rule.inner != 0
        factor = owner_of(genome, owner_of(genome, factor))
    return True


@subroutine
def admissible(space: SearchSpace, genome: Genome) -> bool:
    """Whether it keeps to the constraints, or could if its coefficients came out as 1."""
    if not 0 < genome.length < MAX_GENES:
        return False
    unknown = present = 0
    for index in range(genome.length):
        gene, joined = genome.genes[index], _follows_a_sibling(genome, index)
        if gene.depth > MAX_DEPTH or not abs(gene.value) < (math.inf if gene.kind == TERM else MAX_EXPONENT):
            return False
        if gene.kind == TERM:
            allowed = space.adds or not joined or gene.argument > 0
            unknown = unknown if gene.depth else gene.argument
            present |= 1 << unknown
        else:
            plain = gene.state == PINNED and is_whole(gene.value * (2.0 if space.roots else 1.0))
            product = joined or (gene.value > 1.0 and not space.powers)
            allowed = space.functions[gene.kind].allowed and (plain or space.powers)
            allowed &= space.divides if gene.value < 0.0 else space.multiplies or not product
            allowed &= gene.kind != COLUMN or space.unknowns[unknown].positions[gene.column] >= 0
            for rule in range(space.nesting_rules):
                allowed &= _keeps_to(space.nesting[rule], genome, index)
        if not allowed:
            return False
    return present == (1 << space.unknown_count) - 1 and nodes(genome, False) <= space.max_nodes
