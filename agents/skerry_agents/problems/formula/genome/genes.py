"""The genome: a formula in sum-of-products normal form, as genes in prefix order, and the edits to one.

    sum    = term + term + ...
    term   = coefficient * factor**exponent * factor**exponent * ...
    factor = a column, a sum in brackets, or a function of a sum

Genes stand in reading order with their depth: terms at even depths, factors at odd ones. Division, squares
and roots are all exponents, so a fit can turn one into another. Columns and target are in scaled units.
Under a function of several arguments, each term says which one it adds to; and in the outermost sum of a job
with a template, which unknown function.
"""

from collections.abc import MutableSequence
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Int, Real, Struct

MAX_GENES = 112  # a genome that reaches this has overflowed
MAX_DEPTH = 11
MAX_EXPONENT = 24.0

MAX_ARGUMENTS = 16

# Every kind after GROUP is a function. These four have rules of their own; function_set.py numbers the rest.
KINDS = 58
TERM, COLUMN, GROUP, EXP, LOG, SIN, COS = range(7)

# The state of a gene's value. A RELAXED exponent is fitted and then rounded. A RELAXED term was just
# changed, so that its exponents are the ones to relax.
PINNED, FITTED, RELAXED = range(3)


class Gene(Struct):
    value: Real  # the coefficient of a term, or the exponent of a factor
    kind: Annotated[int, np.int16]
    depth: Annotated[int, np.int16]
    state: Annotated[int, np.int8]
    argument: Annotated[int, np.int8]  # of a term
    column: Annotated[int, np.int16]


class Genome(Struct):
    length: Int
    loss: Real  # on the view that last scored it, where a constant has 1
    genes: Annotated[MutableSequence[Gene], Gene.dtype, (MAX_GENES,)]


Genomes: TypeAlias = NDArray[Any]  # of Genome.dtype


@subroutine
def is_whole(value: float) -> bool:
    """Several times faster than a remainder."""
    return bool(np.floor(value) == value)


@subroutine
def is_odd(value: float) -> bool:
    return is_whole(0.5 * value - 0.5)


@subroutine
def end_of(genome: Genome, index: int) -> int:
    """The index after the last gene under this one."""
    end = index + 1
    while end < genome.length and genome.genes[end].depth > genome.genes[index].depth:
        end += 1
    return end


@subroutine
def owner_of(genome: Genome, index: int) -> int:
    """The term that holds a factor, or the factor that holds a term: -1 for a term of the outermost sum."""
    owner = index - 1
    while owner >= 0 and genome.genes[owner].depth >= genome.genes[index].depth:
        owner -= 1
    return owner


@subroutine
def outermost_term(genome: Genome, index: int) -> int:
    while genome.genes[index].depth:
        index -= 1
    return index


@subroutine
def is_constant(genome: Genome, term: int) -> bool:
    return end_of(genome, term) == term + 1


@subroutine
def is_phase(genome: Genome, term: int) -> bool:
    """Whether a term is a constant added to the angle of a sine or cosine."""
    owner = owner_of(genome, term)
    return owner >= 0 and SIN <= genome.genes[owner].kind <= COS and is_constant(genome, term)


@subroutine
def insert(genome: Genome, at: int, kind: int, depth: int, value: float, column: int) -> int:
    """Put in a new gene, as a relaxed term or a pinned factor, and return its index."""
    if genome.length == MAX_GENES:
        return MAX_GENES - 1
    for index in range(genome.length, at, -1):
        genome.genes[index] = genome.genes[index - 1]
    genome.length += 1
    gene = genome.genes[at]
    gene.kind, gene.depth, gene.value, gene.column = kind, depth, value, column
    gene.state, gene.argument = RELAXED if kind == TERM else PINNED, 0
    return at


@subroutine
def push(genome: Genome, kind: int, depth: int, value: float) -> int:
    """Append a term or a factor other than a column."""
    return insert(genome, genome.length, kind, depth, value, 0)


@subroutine
def push_column(genome: Genome, depth: int, column: int, exponent: float) -> None:
    insert(genome, genome.length, COLUMN, depth, exponent, column)


@subroutine
def cut(genome: Genome, start: int, end: int) -> None:
    for index in range(end, genome.length):
        genome.genes[index - end + start] = genome.genes[index]
    genome.length -= end - start


@subroutine
def graft(genome: Genome, at: int, depth: int, donor: Genome, start: int, end: int) -> None:
    """Insert genes of another genome, the first of them at `depth`."""
    count = end - start
    if genome.length + count >= MAX_GENES:
        genome.length = MAX_GENES
        return
    for index in range(genome.length - 1, at - 1, -1):
        genome.genes[index + count] = genome.genes[index]
    for offset in range(count):
        genome.genes[at + offset] = donor.genes[start + offset]
        genome.genes[at + offset].depth += depth - donor.genes[start].depth
    genome.length += count


@subroutine
def set_argument(genome: Genome, start: int, end: int, argument: int) -> None:
    """Make the terms that are siblings of `start` add to one argument."""
    for index in range(start, min(end, genome.length)):
        if genome.genes[index].kind == TERM and genome.genes[index].depth == genome.genes[start].depth:
            genome.genes[index].argument = argument


@subroutine
def copy(genome: Genome, source: Genome) -> None:
    genome.length = source.length
    for index in range(source.length):
        genome.genes[index] = source.genes[index]


@subroutine
def enclose(genome: Genome, start: int, end: int, kind: int) -> None:
    """Put sibling genes inside a new factor: terms as its sum, or factors as its one term."""
    depth, argument = genome.genes[start].depth, genome.genes[start].argument
    set_argument(genome, start, end, 0)
    for index in range(start, end):
        genome.genes[index].depth += 2
    of_terms = genome.genes[start].kind == TERM
    insert(genome, start, kind if of_terms else TERM, depth + 1, 1.0, 0)
    insert(genome, start, TERM if of_terms else kind, depth, 1.0, 0)
    genome.genes[start].argument = argument


@subroutine
def release(genome: Genome, index: int, scale: float) -> None:
    """Replace a gene and its only child by that child's children, with their values times `scale`."""
    depth = genome.genes[index].depth
    for inner in range(index + 2, end_of(genome, index)):
        gene = genome.genes[inner]
        gene.depth -= 2
        if gene.depth == depth:
            gene.value *= scale
            gene.argument = genome.genes[index].argument
    cut(genome, index, index + 2)


@subroutine
def keep_only(child: Genome, term: int) -> int:
    """Drop a term's siblings, and return where it is then."""
    owner = owner_of(child, term)
    cut(child, end_of(child, term), end_of(child, owner) if owner >= 0 else child.length)
    cut(child, owner + 1, term)
    return owner + 1
