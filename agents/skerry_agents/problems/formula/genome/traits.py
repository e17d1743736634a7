"""What can be told of a genome without data: its complexity, niche and hash, and whether it is allowed."""

import math

import numpy as np

from skerry_agents.problems.formula.evaluation.workspace import Workspace
from skerry_agents.problems.formula.genome.genes import (
    COLUMN,
    EXP,
    GROUP,
    MAX_DEPTH,
    MAX_EXPONENT,
    MAX_GENES,
    PINNED,
    SIN,
    TAN,
    TERM,
    Genome,
    is_constant,
    is_whole,
)
from skerry_shared.jit.decorators import subroutine

TERM_PRICE, COLUMN_PRICE, GROUP_PRICE, FUNCTION_PRICE = 2, 1, -1, 2  # a group's first coefficient is free
FITTED_EXPONENT_PRICE = 3
RECIPROCAL, BRACKETS, WAVE, GROWTH, OTHER_FUNCTION = 1, 2, 4, 8, 16
SORTS = 32
ARGUMENT_NICHES = 4
STEPS_PER_UNIT = 2000.0  # on a log scale: values within one step of each other hash alike


@subroutine
def exponent_price(exponent: float) -> int:
    magnitude = abs(exponent)
    if magnitude == 1.0 or magnitude == 2.0:
        return 0
    if is_whole(2.0 * magnitude) and magnitude <= 4.0:
        return 1 if is_whole(magnitude) or magnitude < 2.0 else 2
    return 2 if is_whole(magnitude) else FITTED_EXPONENT_PRICE


@subroutine
def complexity(genome: Genome) -> int:
    """Roughly the length of the genome's description: a constant counts for more than a column."""
    total = 0
    for index in range(genome.length):
        gene = genome.genes[index]
        if gene.kind == TERM:
            total += TERM_PRICE
            continue
        total += exponent_price(gene.value) if gene.state == PINNED else FITTED_EXPONENT_PRICE
        if gene.kind == COLUMN:
            total += COLUMN_PRICE
        else:
            total += GROUP_PRICE if gene.kind == GROUP else FUNCTION_PRICE + (gene.value != 1.0)
    return total


@subroutine
def niche(workspace: Workspace, genome: Genome) -> int:
    """The sorts of factor used, and a few bits of the functions' hashes as `fingerprint` left them.

    Each niche gets the time to show what it can do.
    """
    bits = arguments = 0
    for index in range(genome.length):
        gene = genome.genes[index]
        if gene.kind == GROUP:
            bits |= RECIPROCAL if gene.value < 0.0 else BRACKETS
        elif gene.kind > GROUP:
            bits |= WAVE if SIN <= gene.kind <= TAN else GROWTH if gene.kind == EXP else OTHER_FUNCTION
            arguments += workspace.prints[index] >> 32
    return bits + SORTS * (arguments % ARGUMENT_NICHES)


@subroutine
def _mixed(seed: int, more: int) -> int:
    """The finaliser of SplitMix64."""
    bits = np.uint64(seed) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(more)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(bits ^ (bits >> np.uint64(31))))


@subroutine
def fingerprint(workspace: Workspace, genome: Genome, with_fitted_values: bool) -> int:
    """A hash that ignores the order of terms and factors. `prints` gets each gene's, less its value."""
    for depth in range(genome.length + 1):
        workspace.levels[depth].total = 0
    for index in range(genome.length - 1, -1, -1):
        gene = genome.genes[index]
        inside = workspace.levels[gene.depth + 1]
        workspace.prints[index] = _mixed(_mixed(gene.kind + 1, gene.column), inside.total)
        inside.total = 0
        value = 0
        if with_fitted_values or (gene.kind != TERM and gene.state == PINNED):
            value = 2 * int(STEPS_PER_UNIT * math.log(abs(gene.value) + 1e-300) + 1e7 + 0.5) + (
                gene.value < 0.0
            )
        workspace.levels[gene.depth].total += _mixed(workspace.prints[index], value) >> 8  # room for a sum
    return workspace.levels[0].total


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
        elif with_coefficients and not _leads_brackets(genome, index):
            total += 2
    return total


@subroutine
def _follows_a_sibling(genome: Genome, index: int) -> bool:
    return index > 0 and genome.genes[index - 1].depth >= genome.genes[index].depth


@subroutine
def _leads_brackets(genome: Genome, term: int) -> bool:
    return term > 0 and genome.genes[term - 1].kind == GROUP


@subroutine
def admissible(workspace: Workspace, genome: Genome) -> bool:
    """Whether it keeps to the rules, or could if its coefficients came out as 1."""
    rules = workspace.rules
    if not 0 < genome.length < MAX_GENES:
        return False
    for index in range(genome.length):
        gene, joined = genome.genes[index], _follows_a_sibling(genome, index)
        if gene.depth > MAX_DEPTH or not abs(gene.value) < (math.inf if gene.kind == TERM else MAX_EXPONENT):
            return False
        if gene.kind == TERM:
            allowed = rules.adds or not joined
        else:
            plain = gene.state == PINNED and is_whole(gene.value * (2.0 if rules.roots else 1.0))
            product = joined or (gene.value > 1.0 and not rules.powers)
            allowed = rules.kinds >> gene.kind & 1 == 1 and (plain or rules.powers)
            allowed &= rules.divides if gene.value < 0.0 else rules.multiplies or not product
        if not allowed:
            return False
    return nodes(genome, False) <= rules.max_nodes
