"""Algebraic simplification of a genome: drop what a 0 or a 1 has made redundant, and merge what repeats.

A rule may change the formula's value where a part of it is constant or negative, so a fit always follows.
"""

import math

from skerry_agents.problems.formula.genome.complexity import COLUMN_PRICE, exponent_price
from skerry_agents.problems.formula.genome.genes import (
    COLUMN,
    COS,
    EXP,
    FITTED,
    GROUP,
    LOG,
    MAX_GENES,
    PINNED,
    RELAXED,
    SIN,
    TERM,
    Genome,
    cut,
    end_of,
    insert,
    is_constant,
    is_odd,
    is_phase,
    is_whole,
    owner_of,
    release,
)
from skerry_agents.problems.formula.genome.hashing import Hashes, hash_subtrees
from skerry_agents.problems.formula.genome.search_space import POSITIVE, SearchSpace
from skerry_shared.expression.rewriting.phases import QUARTER_TURN, quarter_turn
from skerry_shared.jit.decorators import subroutine

MAX_PASSES = 4 * MAX_GENES

_quarter_turn = subroutine(quarter_turn)


@subroutine
def _scale_owner(genome: Genome, factor: int, base: float) -> None:
    """Move a number out of a factor, into the coefficient of its term."""
    exponent = genome.genes[factor].value
    sign = -1.0 if base < 0.0 and is_odd(exponent) else 1.0
    genome.genes[owner_of(genome, factor)].value *= sign * math.pow(abs(base), exponent)


@subroutine
def _drop_trivial(genome: Genome, index: int) -> bool:
    """0*x, x**0, and a function of nothing but constants."""
    gene, end = genome.genes[index], end_of(genome, index)
    trivial = gene.kind > COLUMN
    for inner in range(index + 1, end):
        trivial &= genome.genes[inner].kind == TERM
    if not (trivial or gene.value == 0.0) or end - index == genome.length:
        return False
    cut(genome, index, end)
    return True


@subroutine
def _open_brackets(genome: Genome, index: int) -> bool:
    """Brackets round one term, or round a sum that is only multiplied by a number."""
    gene = genome.genes[index]
    if gene.kind != GROUP:
        return False
    end, owner = end_of(genome, index), owner_of(genome, index)
    if end_of(genome, index + 1) == end:
        _scale_owner(genome, index, genome.genes[index + 1].value)
        for inner in range(index + 2, end):
            if genome.genes[inner].depth == gene.depth + 2:
                genome.genes[inner].state = max(genome.genes[inner].state, gene.state)
        release(genome, index, gene.value)
        return True
    if gene.value == 1.0 and gene.state == PINNED and owner == index - 1 and end_of(genome, owner) == end:
        release(genome, owner, genome.genes[owner].value)
        return True
    return False


@subroutine
def _fold_exponential(genome: Genome, index: int) -> bool:
    """exp(a)**b is exp(a*b), and exp(a + b) with a constant b is a multiple of exp(a)."""
    gene = genome.genes[index]
    if gene.kind != EXP:
        return False
    exponent, gene.value, gene.state = gene.value, 1.0, PINNED
    constant = -1
    for term in range(index + 1, end_of(genome, index)):
        if genome.genes[term].depth == gene.depth + 1:
            genome.genes[term].value *= exponent
            constant = term if is_constant(genome, term) else constant
    if constant >= 0:
        _scale_owner(genome, index, math.exp(genome.genes[constant].value))
        genome.genes[constant].value = 0.0
    return constant >= 0 or exponent != 1.0


@subroutine
def _fold_logarithm(space: SearchSpace, genome: Genome, index: int) -> bool:
    """log(c*x**p) is a multiple of log(k*x)."""
    if genome.genes[index].kind != LOG or end_of(genome, index) != index + 3:
        return False
    term, column = genome.genes[index + 1], genome.genes[index + 2]
    if column.kind != COLUMN or column.value == 1.0 or space.columns[column.column].domain != POSITIVE:
        return False
    _scale_owner(genome, index, column.value)
    term.value = math.pow(term.value, 1.0 / column.value)
    column.value, column.state = 1.0, PINNED
    return True


@subroutine
def _reduce_phase(space: SearchSpace, genome: Genome, index: int) -> bool:
    """Take whole quarter turns out of a phase, by changing sine to cosine and the sign."""
    gene = genome.genes[index]
    if gene.kind != TERM or not QUARTER_TURN * 0.51 < abs(gene.value) < 1e9 or not is_phase(genome, index):
        return False
    owner = owner_of(genome, index)
    stride = 1 if space.functions[SIN].allowed and space.functions[COS].allowed else 2
    quarters = stride * math.floor(gene.value / (stride * QUARTER_TURN) + 0.5)
    if not quarters:
        return False
    gene.value -= quarters * QUARTER_TURN
    if abs(gene.value) < 1e-12:
        gene.value = 0.0
    is_cosine, sign = _quarter_turn(genome.genes[owner].kind == COS, quarters)
    genome.genes[owner].kind = COS if is_cosine else SIN
    _scale_owner(genome, owner, float(sign))
    return True


@subroutine
def _merge_like_siblings(hashes: Hashes, genome: Genome) -> bool:
    """Like terms add their coefficients, and like factors their exponents."""
    hash_subtrees(hashes, genome, True)
    for index in range(genome.length):
        gene, twin = genome.genes[index], end_of(genome, index)
        while twin < genome.length and genome.genes[twin].depth == gene.depth:
            if hashes.of_genes[twin] == hashes.of_genes[index]:
                gene.value += genome.genes[twin].value
                gene.state = max(gene.state, genome.genes[twin].state)
                cut(genome, twin, end_of(genome, twin))
                return True
            twin = end_of(genome, twin)
    return False


@subroutine
def _price_of_shift(space: SearchSpace, genome: Genome, term: int, column: int, shift: float) -> int:
    """How much more complex a term gets when it is multiplied by a power of a column."""
    before = 0.0
    for index in range(term + 1, end_of(genome, term)):
        gene = genome.genes[index]
        if gene.kind == COLUMN and gene.column == column and gene.depth == genome.genes[term].depth + 1:
            before = gene.value if gene.state == PINNED else math.nan
    after = before + shift
    unsafe = space.columns[column].domain != POSITIVE and (after < 0.0 or not is_whole(after))
    if unsafe or not is_whole(2.0 * after) or (after < 0.0 and not space.divides):
        return MAX_GENES
    price = COLUMN_PRICE + exponent_price(after) if after else 0
    return price - (COLUMN_PRICE + exponent_price(before) if before else 0)


@subroutine
def _factor_out(space: SearchSpace, genome: Genome, index: int) -> bool:
    """Take a column out of brackets, if that makes the whole less complex."""
    gene = genome.genes[index]
    if gene.kind != COLUMN or gene.depth < 3 or gene.state != PINNED:
        return False
    group = owner_of(genome, owner_of(genome, index))
    if genome.genes[group].kind != GROUP or genome.genes[group].state != PINNED:
        return False
    column, exponent, depth, end = gene.column, gene.value, gene.depth, end_of(genome, group)
    outside = exponent * genome.genes[group].value
    price = _price_of_shift(space, genome, owner_of(genome, group), column, outside)
    for term in range(group + 1, end):
        if genome.genes[term].depth == depth - 1:
            price += _price_of_shift(space, genome, term, column, -exponent)
    if price >= 0:
        return False
    for term in range(end - 1, group, -1):
        if genome.genes[term].depth == depth - 1:
            insert(genome, term + 1, COLUMN, depth, -exponent, column)
    insert(genome, group, COLUMN, depth - 2, outside, column)
    return True


@subroutine
def _largest_term(genome: Genome, start: int, end: int, argument: int) -> int:
    """Among the siblings from `start` that add to one argument; or -1."""
    largest = -1
    for term in range(start, end):
        gene = genome.genes[term]
        rival = gene.depth == genome.genes[start].depth and gene.argument == argument
        if rival and (largest < 0 or abs(gene.value) > abs(genome.genes[largest].value)):
            largest = term
    return largest


@subroutine
def _pin_scales(space: SearchSpace, genome: Genome) -> None:
    """Free every coefficient but the largest in each pair of brackets: the one outside stands for it."""
    for index in range(genome.length):
        if genome.genes[index].kind == TERM and genome.genes[index].state == PINNED:
            genome.genes[index].state = FITTED
    for group in range(genome.length - 1, -1, -1):
        if genome.genes[group].kind != GROUP:
            continue
        depth, end = genome.genes[group].depth + 1, end_of(genome, group)
        largest = max(_largest_term(genome, group + 1, end, 0), group)
        scale = abs(genome.genes[largest].value)
        for term in range(group + 1, end):
            if genome.genes[term].depth == depth:
                genome.genes[term].value /= scale
                if genome.genes[largest].state == RELAXED and term != largest:
                    genome.genes[term].state = RELAXED
        _scale_owner(genome, group, scale)
        genome.genes[largest].state = PINNED
    for unknown in range(space.unknown_count):
        largest = (
            _largest_term(genome, 0, genome.length, unknown) if space.unknowns[unknown].scale_free else -1
        )
        if largest >= 0:
            genome.genes[largest].state = PINNED


@subroutine
def _fold_stray_arguments(space: SearchSpace, genome: Genome) -> None:
    """A term that was moved from under a function of more arguments adds to the first."""
    for index in range(genome.length):
        gene = genome.genes[index]
        if gene.argument and gene.depth:
            gene.argument *= gene.argument < space.functions[genome.genes[owner_of(genome, index)].kind].arity


@subroutine
def simplify(space: SearchSpace, hashes: Hashes, genome: Genome) -> None:
    _fold_stray_arguments(space, genome)
    for _ in range(MAX_PASSES):
        if genome.length == MAX_GENES:
            return
        changed = False
        for index in range(genome.length - 1, -1, -1):
            if index < genome.length:
                changed |= (
                    _drop_trivial(genome, index)
                    or _open_brackets(genome, index)
                    or _fold_exponential(genome, index)
                    or _fold_logarithm(space, genome, index)
                    or _reduce_phase(space, genome, index)
                )
        changed = changed or _merge_like_siblings(hashes, genome)
        for index in range(genome.length):
            changed = changed or _factor_out(space, genome, index)
        if not changed:
            break
    _pin_scales(space, genome)
