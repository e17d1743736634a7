"""Structural hashing of a genome, which ignores the order of terms and factors, and its niche."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.formula.genome.genes import EXP, GROUP, MAX_GENES, PINNED, TERM, Genome
from skerry_agents.problems.formula.genome.search_space import SearchSpace
from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Struct

RECIPROCAL, BRACKETS, WAVE, GROWTH, OTHER_FUNCTION = 1, 2, 4, 8, 16
SORTS = 32
ARGUMENT_NICHES = 4
STEPS_PER_UNIT = 2000.0  # on a log scale: values within one step of each other hash alike


class Hashes(Struct):
    """What `hash_subtrees` writes."""

    of_genes: Annotated[NDArray[np.int64], np.int64, (MAX_GENES,)]  # with what is under each, less its value
    of_siblings: Annotated[NDArray[np.int64], np.int64, (MAX_GENES + 2,)]  # running sums, by depth


@subroutine
def _mixed(seed: int, more: int) -> int:
    """The finaliser of SplitMix64."""
    bits = np.uint64(seed) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(more)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(bits ^ (bits >> np.uint64(31))))


@subroutine
def hash_subtrees(hashes: Hashes, genome: Genome, with_fitted_values: bool) -> int:
    """Fill in the hashes of the genes, and return that of the whole."""
    for depth in range(genome.length + 1):
        hashes.of_siblings[depth] = 0
    for index in range(genome.length - 1, -1, -1):
        gene = genome.genes[index]
        own = _mixed(gene.kind + 1, gene.column + gene.argument)
        hashes.of_genes[index] = _mixed(own, hashes.of_siblings[gene.depth + 1])
        hashes.of_siblings[gene.depth + 1] = 0
        value = 0
        if with_fitted_values or (gene.kind != TERM and gene.state == PINNED):
            steps = int(STEPS_PER_UNIT * math.log(abs(gene.value) + 1e-300) + 1e7 + 0.5)
            value = 2 * steps + (gene.value < 0.0)
        hashes.of_siblings[gene.depth] += _mixed(hashes.of_genes[index], value) >> 8  # room for a sum
    return int(hashes.of_siblings[0])


@subroutine
def key_and_niche(space: SearchSpace, hashes: Hashes, genome: Genome) -> tuple[int, int]:
    """The hash of the structure; and the sorts of factor used, with a few bits of the functions' hashes.

    Each niche gets the time to show what it can do.
    """
    key = hash_subtrees(hashes, genome, False)
    sorts = arguments = 0
    for index in range(genome.length):
        gene = genome.genes[index]
        if gene.kind == GROUP:
            sorts |= RECIPROCAL if gene.value < 0.0 else BRACKETS
        elif gene.kind > GROUP:
            periodic = space.functions[gene.kind].periodic
            sorts |= WAVE if periodic else GROWTH if gene.kind == EXP else OTHER_FUNCTION
            arguments += hashes.of_genes[index] >> 32
    return key, sorts + SORTS * (arguments % ARGUMENT_NICHES)
