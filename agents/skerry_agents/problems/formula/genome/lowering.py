"""Lower a genome to the tape, with its outermost coefficients first, for variable projection."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.formula.genome.genes import (
    COLUMN,
    GROUP,
    MAX_ARGUMENTS,
    MAX_GENES,
    PINNED,
    RELAXED,
    TERM,
    Gene,
    Genome,
    is_odd,
    is_whole,
)
from skerry_agents.problems.formula.genome.search_space import (
    MAX_TEMPLATE_INPUTS,
    NO_INSTRUCTION,
    SIGNED,
    SearchSpace,
    value_row,
)
from skerry_agents.regression import tape as codes
from skerry_agents.regression.recipes import splice
from skerry_agents.regression.tape import NO_SLOT, ONE, ZERO, Tape, append
from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Int, Real, Struct

LARGEST_PRODUCT = 12  # a higher power is not worked out by multiplying


class Place(Struct):
    """Where a gene is on the tape."""

    register: Int  # of a term: the sum of it and its later siblings
    slot: Int  # the parameter that is its value
    sign_power: Real  # a whole power that gives a relaxed factor its sign, while the parameter sets its size
    initial: Real  # its value before any fit


class Level(Struct):
    """The registers, at one depth, of the sums or the product that are being built."""

    sums: Annotated[NDArray[np.int64], np.int64, (MAX_ARGUMENTS,)]
    fixed: Int  # the factors that no parameter affects, apart so that they are computed once
    varying: Int
    logarithm: Int


class Program(Struct):
    """A genome on the tape."""

    tape: Annotated[Tape, Tape.dtype]
    places: Annotated[Sequence[Place], Place.dtype, (MAX_GENES,)]
    levels: Annotated[Sequence[Level], Level.dtype, (MAX_GENES + 2,)]
    template_inputs: Annotated[NDArray[np.int64], np.int64, (MAX_TEMPLATE_INPUTS,)]  # registers
    copies: Annotated[NDArray[np.int64], np.int64, (codes.MAX_STEPS,)]  # of registers, in a further call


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
def _sign_power(space: SearchSpace, gene: Gene) -> float:
    if gene.kind == TERM or gene.state != RELAXED:
        return 0.0
    if gene.kind == COLUMN and space.columns[gene.column].domain != SIGNED:
        return 0.0
    return 1.0 if is_odd(gene.value) else 0.0


@subroutine
def _clear_sums(level: Level) -> None:
    for argument in range(MAX_ARGUMENTS):
        level.sums[argument] = ZERO


@subroutine
def _lower_factor(program: Program, space: SearchSpace, gene: Gene, place: Place) -> None:
    tape, level, inside = program.tape, program.levels[gene.depth], program.levels[gene.depth + 1]
    plain = gene.state == PINNED and is_whole(2.0 * gene.value) and abs(gene.value) <= LARGEST_PRODUCT
    whole = gene.value if plain else place.sign_power
    has_log = gene.kind == COLUMN and (gene.state == RELAXED or space.columns[gene.column].domain != SIGNED)
    base, function = inside.sums[0], space.functions[gene.kind]
    if gene.kind == COLUMN and (whole or not has_log):
        base = _apply(tape, codes.LOAD, value_row(gene.column), ZERO)
    elif gene.kind > GROUP and function.instruction == NO_INSTRUCTION:
        base = splice(tape, space.recipes[function.recipe], inside.sums)
    elif gene.kind > GROUP:
        base = _apply(tape, function.instruction, base, inside.sums[1] if function.arity > 1 else ZERO)
    _clear_sums(inside)
    if whole:
        _multiply_in(tape, level, base, whole)
    if not plain:
        if has_log:
            logarithm = _apply(tape, codes.LOAD, value_row(gene.column) + 1, ZERO)
        else:
            logarithm = _apply(tape, codes.LOG_ABS if gene.state == RELAXED else codes.LOG, base, ZERO)
        level.logarithm = append(tape, codes.ADD_SCALED, level.logarithm, logarithm, place.slot, gene.value)


@subroutine
def _lower_term(program: Program, gene: Gene, place: Place) -> None:
    tape, sums, factors = program.tape, program.levels[gene.depth].sums, program.levels[gene.depth + 1]
    product = _apply(tape, codes.MULTIPLY, factors.fixed, factors.varying)
    if factors.logarithm != ZERO:
        product = _apply(tape, codes.MULTIPLY, product, _apply(tape, codes.EXP, factors.logarithm, ZERO))
    factors.fixed, factors.varying, factors.logarithm = ONE, ONE, ZERO
    place.register = append(tape, codes.ADD_SCALED, sums[gene.argument], product, place.slot, gene.value)
    sums[gene.argument] = place.register


@subroutine
def _is_linear(space: SearchSpace, gene: Gene) -> bool:
    return gene.depth == 0 and gene.state != PINNED and space.unknowns[gene.argument].linear


@subroutine
def lower_sum(program: Program, space: SearchSpace, genome: Genome) -> bool:
    """Write the tape, from the last gene to the first, and say whether there was room."""
    tape = program.tape
    linear = deepest = 0
    for index in range(genome.length):
        linear += _is_linear(space, genome.genes[index])
        deepest = max(deepest, genome.genes[index].depth)
    for depth in range(deepest + 2):
        level = program.levels[depth]
        level.fixed, level.varying, level.logarithm = ONE, ONE, ZERO
        _clear_sums(level)
    codes.begin(tape, linear)

    for index in range(genome.length - 1, -1, -1):
        gene, place = genome.genes[index], program.places[index]
        place.slot, place.sign_power, place.initial = NO_SLOT, _sign_power(space, gene), gene.value
        if gene.state != PINNED:
            if tape.count >= codes.MAX_PARAMETERS:
                return False
            if _is_linear(space, gene):
                linear -= 1
                place.slot = linear
            else:
                place.slot = tape.count
                tape.count += 1
            tape.parameters[place.slot] = gene.value - place.sign_power
        if gene.kind == TERM:
            _lower_term(program, gene, place)
        else:
            _lower_factor(program, space, gene, place)
    return tape.length < codes.MAX_STEPS
