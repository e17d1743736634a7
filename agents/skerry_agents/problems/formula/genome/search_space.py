"""The search space: the columns, the function set, and the user's constraints. Kernels only read it."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.formula.genome.genes import KINDS, MAX_ARGUMENTS
from skerry_agents.regression.recipes import Recipe
from skerry_agents.regression.tape import FIRST_INPUT
from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Bool, Int, Real, Struct
from skerry_shared.limits import MAX_COLUMNS
from skerry_shared.record import Floats

POSITIVE, WITH_ZEROS, SIGNED = range(3)
DECK = 256
MAX_RECIPES = KINDS
MAX_NESTING_RULES = 33  # the user's, and an island's own
MAX_TEMPLATE_INPUTS = 32
MAX_SUBSTITUTIONS = 16
NO_INSTRUCTION = -1

# Arithmetic has no genes of its own. For prices and rules of nesting, it is numbered after the kinds of gene.
ADDITION, MULTIPLICATION, DIVISION, ROOT, POWER = range(KINDS, KINDS + 5)

# What a function does with the unit of its arguments.
TAKES_NUMBERS, KEEPS_UNIT, DROPS_UNIT = range(3)


class Column(Struct):
    domain: Int
    log_scale: Real  # of the unit that it is divided by
    spread: Real  # its standard deviation in that unit


class Function(Struct):
    """What the kernels know of a kind of factor."""

    allowed: Bool
    periodic: Bool
    arity: Int
    reach: Real  # the size of a typical argument
    unit_rule: Int
    instruction: Int  # of the tape, or NO_INSTRUCTION for one that is spliced in from
    recipe: Int


class NestingRule(Struct):
    """Operators of the `inner` set may be nested `most` deep within one of the `outer`. Sets are bits."""

    inner: Int
    outer: Int
    most: Int


class Unknown(Struct):
    """One unknown function of the template. Without a template, the whole formula is the only one."""

    count: Int  # of the columns that it may use
    columns: Annotated[NDArray[np.int16], np.int16, (MAX_COLUMNS,)]
    positions: Annotated[NDArray[np.int16], np.int16, (MAX_COLUMNS,)]  # of each column among those, or -1
    linear: Bool  # whether the formula is linear in it, and in all such at once
    scale_free: Bool  # whether another can make up for any factor in front of it


class Substitution(Struct):
    """In a further call of an unknown function, ratio*actual + shift stands for the `formal` column."""

    formal: Int
    actual: Int
    ratio: Real
    shift: Real


class TemplateInput(Struct):
    """A column of the template, or a call of one of its unknown functions."""

    column: Int  # or -1
    unknown: Int
    count: Int
    substitutions: Annotated[Sequence[Substitution], Substitution.dtype, (MAX_SUBSTITUTIONS,)]


class Template(Struct):
    recipe: Annotated[Recipe, Recipe.dtype]
    inputs: Annotated[Sequence[TemplateInput], TemplateInput.dtype, (MAX_TEMPLATE_INPUTS,)]
    count: Int  # of inputs: 0 if there is no template


class SearchSpace(Struct):
    columns: Annotated[Sequence[Column], Column.dtype, (MAX_COLUMNS,)]
    functions: Annotated[Sequence[Function], Function.dtype, (KINDS,)]
    recipes: Annotated[Sequence[Recipe], Recipe.dtype, (MAX_RECIPES,)]
    deck: Annotated[NDArray[np.int64], np.int64, (DECK,)]  # kinds of factor, each as often as it is drawn
    prices: Annotated[NDArray[np.int64], np.int64, (POWER + 1,)]
    nesting: Annotated[Sequence[NestingRule], NestingRule.dtype, (MAX_NESTING_RULES,)]
    nesting_rules: Int
    unknowns: Annotated[Sequence[Unknown], Unknown.dtype, (MAX_ARGUMENTS,)]
    unknown_count: Int
    template: Annotated[Template, Template.dtype]
    # Dimensions are projected on one line with irrational weights, so that equal numbers mean equal ones.
    dimensions: Annotated[Floats, np.float64, (MAX_COLUMNS,)]
    target_dimension: Real
    has_units: Bool
    coherent: Bool  # whether the scales of the columns are in coherent units, so that 1 is a special number
    max_nodes: Int
    adds: Bool
    multiplies: Bool
    divides: Bool
    roots: Bool
    powers: Bool


@subroutine
def value_row(column: int) -> int:
    """The row of the data matrix that holds a column. The next holds the logarithm of its magnitude."""
    return FIRST_INPUT + 2 * column
