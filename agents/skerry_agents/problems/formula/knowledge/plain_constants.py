"""A prior on the constants of a law whose units are known: a pure number within it is most often 1.

To say that a constant is 1 to within a few percent takes a unit of complexity less than to state it. A few
noisy rows cannot tell a law from a rival of the same size, but only the law has such constants.
"""

import math
from typing import Annotated

import numpy as np

from skerry_agents.problems.formula.genome.genes import COLUMN, GROUP, MAX_GENES, TERM, Genome, owner_of
from skerry_agents.problems.formula.genome.search_space import SearchSpace
from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Struct
from skerry_shared.record import Floats

NEAR_ONE = 0.07  # on a log scale


class Magnitudes(Struct):
    """Scratch memory."""

    of_terms: Annotated[Floats, np.float64, (MAX_GENES,)]  # the logarithm of a coefficient, in coherent units


@subroutine
def plain_constants(space: SearchSpace, magnitudes: Magnitudes, genome: Genome) -> int:
    """How many are about 1: under a function as they stand, and in a sum relative to its first term."""
    for index in range(genome.length):
        magnitudes.of_terms[index] = math.log(abs(genome.genes[index].value) + 1e-300)
    for index in range(genome.length - 1, -1, -1):
        gene = genome.genes[index]
        if gene.kind == COLUMN:
            magnitudes.of_terms[owner_of(genome, index)] -= gene.value * space.columns[gene.column].log_scale
        elif gene.kind == GROUP:
            magnitudes.of_terms[owner_of(genome, index)] += gene.value * magnitudes.of_terms[index + 1]
    count = 0
    for term in range(genome.length):
        if genome.genes[term].kind == TERM:
            owner = owner_of(genome, term)
            if owner >= 0 and genome.genes[owner].kind != GROUP:
                count += abs(magnitudes.of_terms[term]) < NEAR_ONE
            elif term != owner + 1:
                count += abs(magnitudes.of_terms[term] - magnitudes.of_terms[owner + 1]) < NEAR_ONE
    return count
