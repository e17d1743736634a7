"""Trees to SymPy, node by node. No text is evaluated, so a column may have any name."""

import math
import operator
from collections.abc import Callable

import sympy

from skerry_shared.expression.operators import OPERATORS
from skerry_shared.expression.tree import Apply, Expression, Name, Number

_ARITHMETIC: dict[str, Callable[..., sympy.Expr]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "pow": operator.pow,
    "neg": operator.neg,
    "abs": operator.abs,
}
_BUILDERS = {name: _ARITHMETIC.get(name) or getattr(sympy, name) for name in OPERATORS}
_LARGEST_EXACT = 10_000  # SymPy works powers of whole numbers out in full
_DIGITS = 17  # enough to print any float without loss


def to_sympy(expression: Expression) -> sympy.Expr:
    if isinstance(expression, Number):
        return _number(expression.value)
    if isinstance(expression, Name):
        return sympy.Symbol(expression.name)
    assert isinstance(expression, Apply)
    return _BUILDERS[expression.operator](*[to_sympy(operand) for operand in expression.operands])


def _number(value: float) -> sympy.Expr:
    if abs(value) == math.pi:
        return sympy.pi if value > 0 else -sympy.pi
    if value.is_integer() and abs(value) <= _LARGEST_EXACT:
        return sympy.Integer(int(value))
    return sympy.Float(repr(value), _DIGITS)
