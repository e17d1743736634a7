"""Dimensional analysis of a genome: what its constants must carry for its dimensions to agree.

Every term has a coefficient, so any genome can be made to agree. One whose coefficient needs a unit is
charged for it. One that needs none is rewarded: the units leave little choice of its columns.
"""

from typing import Annotated

import numpy as np

from skerry_agents.problems.formula.genome.complexity import COLUMN_PRICE
from skerry_agents.problems.formula.genome.genes import (
    COLUMN,
    MAX_GENES,
    PINNED,
    TERM,
    Genome,
    end_of,
    is_constant,
    owner_of,
)
from skerry_agents.problems.formula.genome.search_space import KEEPS_UNIT, TAKES_NUMBERS, SearchSpace
from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Struct
from skerry_shared.record import Floats

UNIT_PRICE = 3  # of a constant that carries a unit
SAME = 1e-9


class Dimensions(Struct):
    """Scratch memory."""

    of_terms: Annotated[Floats, np.float64, (MAX_GENES,)]  # of the product of the factors
    of_arguments: Annotated[Floats, np.float64, (MAX_GENES,)]  # for a factor: what its terms must have


@subroutine
def _leading_term(genome: Genome, factor: int, constant_leads: bool) -> int:
    """The term that sets the dimension of a sum: its constant, or else its last; or its first other one."""
    term = leader = factor + 1
    while term < end_of(genome, factor):
        leader = term
        if is_constant(genome, term) == constant_leads:
            break
        term = end_of(genome, term)
    return leader


@subroutine
def _saving(space: SearchSpace, genome: Genome, term: int) -> int:
    """The price of a term's columns that have units, which the other terms' dimension all but dictates."""
    saving = 0
    for index in range(term + 1, end_of(genome, term)):
        gene = genome.genes[index]
        own = gene.kind == COLUMN and gene.depth == genome.genes[term].depth + 1
        if own and gene.state == PINNED and space.dimensions[gene.column]:
            saving += COLUMN_PRICE
    return saving


@subroutine
def _wanted(space: SearchSpace, dimensions: Dimensions, genome: Genome, term: int) -> float:
    owner = owner_of(genome, term)
    if owner >= 0:
        return float(dimensions.of_arguments[owner])
    if not space.template.count:
        return space.target_dimension
    first = 0  # an unknown function may have any dimension, but only one
    while genome.genes[first].argument != genome.genes[term].argument:
        first = end_of(genome, first)
    return float(dimensions.of_terms[first])


@subroutine
def _price(space: SearchSpace, dimensions: Dimensions, genome: Genome, constant_leads: bool) -> int:
    for index in range(genome.length):
        dimensions.of_terms[index] = dimensions.of_arguments[index] = 0.0
    for index in range(genome.length - 1, -1, -1):
        gene = genome.genes[index]
        if gene.kind == TERM:
            continue
        rule = space.functions[gene.kind].unit_rule
        if gene.kind != COLUMN and rule != TAKES_NUMBERS:
            dimensions.of_arguments[index] = dimensions.of_terms[_leading_term(genome, index, constant_leads)]
        base = dimensions.of_arguments[index] if rule == KEEPS_UNIT else 0.0
        base = space.dimensions[gene.column] if gene.kind == COLUMN else base
        dimensions.of_terms[owner_of(genome, index)] += gene.value * base
    price = 0
    for term in range(genome.length):
        if genome.genes[term].kind == TERM:
            agrees = abs(dimensions.of_terms[term] - _wanted(space, dimensions, genome, term)) < SAME
            price += -_saving(space, genome, term) if agrees else UNIT_PRICE
    return price


@subroutine
def price_of_units(space: SearchSpace, dimensions: Dimensions, genome: Genome) -> int:
    """What the units add to a genome's complexity, or take off it."""
    if not space.has_units:
        return 0
    return min(_price(space, dimensions, genome, False), _price(space, dimensions, genome, True))
