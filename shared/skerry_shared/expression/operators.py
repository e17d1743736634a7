"""The one table of operators. None is protected: outside its domain each gives NaN or infinity."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from skerry_shared.errors import InputError, suggestion
from skerry_shared.record import Floats


class Binding(IntEnum):
    """How tightly a piece of a formula holds together, in Python's order."""

    SUM = 1
    PRODUCT = 2
    SIGN = 3
    POWER = 4
    ATOM = 5


class Operator(NamedTuple):
    name: str
    arity: int
    function: Callable[..., Floats]
    symbol: str = ""  # without one, it is written as a call
    binding: Binding = Binding.ATOM


def _cotangent(angle: Floats) -> Floats:
    return 1 / np.tan(angle)


OPERATORS = {
    operator.name: operator
    for operator in (
        Operator("add", 2, np.add, "+", Binding.SUM),
        Operator("sub", 2, np.subtract, "-", Binding.SUM),
        Operator("mul", 2, np.multiply, "*", Binding.PRODUCT),
        Operator("div", 2, np.divide, "/", Binding.PRODUCT),
        Operator("pow", 2, np.power, "**", Binding.POWER),
        Operator("neg", 1, np.negative, "-", Binding.SIGN),
        Operator("sqrt", 1, np.sqrt),
        Operator("abs", 1, np.abs),
        Operator("exp", 1, np.exp),
        Operator("log", 1, np.log),
        Operator("sin", 1, np.sin),
        Operator("cos", 1, np.cos),
        Operator("tan", 1, np.tan),
        Operator("cot", 1, _cotangent),
        Operator("tanh", 1, np.tanh),
        Operator("asin", 1, np.arcsin),
        Operator("acos", 1, np.arccos),
        Operator("atan", 1, np.arctan),
    )
}

WAVES = ("sin", "cos", "tan", "cot")

SPELLINGS = {
    **{operator.symbol: name for name, operator in OPERATORS.items() if operator.arity == 2},
    **{name: name for name in OPERATORS},
    "^": "pow",
    "ctan": "cot",
    "ln": "log",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
}


def operator_named(spelling: str) -> Operator:
    """The operator that a user means by a name or a sign, in any letter case."""
    name = SPELLINGS.get(spelling.strip().lower())
    if name is None:
        raise InputError(f"there is no operator {spelling[:50]!r}; {suggestion(spelling[:50], OPERATORS)}")
    return OPERATORS[name]
