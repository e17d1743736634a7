"""Random draws for the kernels, from the generator that each call of a batch seeds."""

import math
import random

from skerry_agents.problems.formula.genome.genes import Genome
from skerry_agents.problems.formula.genome.search_space import DECK, SearchSpace, Unknown
from skerry_shared.jit.decorators import subroutine


@subroutine
def below(count: int) -> int:
    return int(random.random() * count)


@subroutine
def chance(probability: float) -> bool:
    return random.random() < probability


@subroutine
def either_sign(value: float) -> float:
    return value if chance(0.5) else -value


@subroutine
def log_uniform(low: float, high: float) -> float:
    return low * math.exp(random.random() * math.log(high / low))


@subroutine
def any_kind(space: SearchSpace) -> int:
    """Brackets, or a function."""
    return int(space.deck[below(DECK)])


@subroutine
def any_column(unknown: Unknown) -> int:
    return int(unknown.columns[below(unknown.count)])


@subroutine
def later_column(unknown: Unknown, column: int, places: int) -> int:
    """The one so many places after a column, in a ring."""
    return int(unknown.columns[(unknown.positions[column] + places) % unknown.count])


@subroutine
def any_gene(genome: Genome, lowest_kind: int, highest_kind: int) -> int:
    """A gene of one of these kinds, or -1 if there is none."""
    chosen, seen = -1, 0
    for index in range(genome.length):
        if lowest_kind <= genome.genes[index].kind <= highest_kind:
            seen += 1
            chosen = index if below(seen) == 0 else chosen
    return chosen
