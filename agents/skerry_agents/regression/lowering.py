"""Lowering: from expression trees to steps for the tape, with common subexpressions worked out once."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from skerry_agents.regression.recipes import MAX_RECIPE_STEPS, Recipe, Steps
from skerry_agents.regression.tape import (
    ADD_SCALED,
    FIRST_INPUT,
    INSTRUCTIONS,
    LOAD,
    MAX_STEPS,
    NO_SLOT,
    NUMBER,
    ONE,
    SCALED_SUMS,
    ZERO,
    Step,
)
from skerry_shared.errors import InputError
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.operators import OPERANDS, OPERATORS
from skerry_shared.expression.tree import Apply, Expression, Name, Number
from skerry_shared.record import Floats

FIRST_REGISTER = ONE + 1
LARGEST_UNROLLED_POWER = 8


def lowered(
    formula: Expression, inputs: Sequence[str], parameters: Sequence[str] = (), units: Floats | None = None
) -> Steps:
    """The steps of a formula, whose `inputs` are those of the data in order.

    If the parameters count in `units`, the first steps are those numbers, so that they can be changed later.
    """
    return lowered_together([formula], inputs, parameters, units)[0]


def lowered_together(
    formulas: Iterable[Expression],
    inputs: Sequence[str],
    parameters: Sequence[str] = (),
    units: Floats | None = None,
) -> tuple[Steps, list[int]]:
    """The steps of several formulas, one after another, and the register that holds the value of each."""
    steps: list[tuple[int, int, int, int, float, int]] = []

    def emit(operation: int, left: int, right: int = ZERO, slot: int = NO_SLOT, factor: float = 1.0) -> int:
        if FIRST_REGISTER + len(steps) + 1 >= MAX_STEPS:
            raise InputError(f"the formula takes over {MAX_STEPS} steps to work out; shorten it")
        steps.append((operation, left, right, slot, factor, 0))
        return FIRST_REGISTER + len(steps) - 1

    @cache
    def register(node: Expression) -> int:
        match node:
            case Number(value):
                return emit(NUMBER, ZERO, factor=value)
            case Name(name) if name in inputs:
                return emit(LOAD, FIRST_INPUT + inputs.index(name))
            case Name(name):
                slot = parameters.index(name)
                return emit(ADD_SCALED, ZERO, ONE if units is None else FIRST_REGISTER + slot, slot)
            case Apply("pow", (base, Number(power))) if _unrolls(power):
                return register(_unrolled(base, int(power)))
        assert isinstance(node, Apply)
        if OPERATORS[node.operator].recipe:
            return register(by_recipe(node))
        operands = [register(operand) for operand in node.operands]
        if node.operator in SCALED_SUMS:
            left, right = [ZERO, *operands][-2:]
            return emit(ADD_SCALED, left, right, factor=SCALED_SUMS[node.operator])
        return emit(INSTRUCTIONS[node.operator], *operands)

    for unit in () if units is None else units:
        emit(NUMBER, ZERO, factor=unit)
    registers = [register(formula) for formula in formulas]
    return np.array(steps, Step.dtype), registers


def by_recipe(node: Apply) -> Expression:
    """An operator that has a recipe, such as sinh, written out in others."""
    operands = dict(zip(OPERANDS, node.operands, strict=False))
    return parse(OPERATORS[node.operator].recipe).substituted(operands)


def set_recipe(recipe: Recipe, body: Expression, arguments: Sequence[str]) -> None:
    """Make `recipe` that of a function of these arguments, for `splice`."""
    steps = lowered(body, arguments)
    if len(steps) > MAX_RECIPE_STEPS:
        raise InputError(f"a function takes over {MAX_RECIPE_STEPS} steps to work out; shorten it")
    recipe.length = len(steps)
    np.asarray(recipe.steps)[: len(steps)] = steps


def _unrolls(power: float) -> bool:
    return power.is_integer() and 1 <= abs(power) <= LARGEST_UNROLLED_POWER


def _unrolled(base: Expression, power: int) -> Expression:
    if power < 0:
        return 1 / base**-power
    return base if power == 1 else base ** (power // 2) * base ** (power - power // 2)
