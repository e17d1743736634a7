"""Trees to SymPy, node by node. No text is evaluated, so a column may have any name."""

import math

import sympy

from skerry_shared.expression.operators import OPERATORS
from skerry_shared.expression.tree import Apply, Expression, Name, Number

_LARGEST_EXACT = 10_000  # SymPy works powers of whole numbers out in full
_DIGITS = 17  # enough to print any float without loss


def to_sympy(expression: Expression) -> sympy.Expr:
    if isinstance(expression, Number):
        return _number(expression.value)
    if isinstance(expression, Name):
        return sympy.Symbol(expression.name)
    assert isinstance(expression, Apply)
    operator = OPERATORS[expression.operator]
    operands = [to_sympy(operand) for operand in expression.operands]
    return operator.sympy(sympy, *operands) if operator.sympy else getattr(sympy, operator.name)(*operands)


def _number(value: float) -> sympy.Expr:
    if abs(value) == math.pi:
        return sympy.pi if value > 0 else -sympy.pi
    if value.is_integer() and abs(value) <= _LARGEST_EXACT:
        return sympy.Integer(int(value))
    return sympy.Float(repr(value), _DIGITS)
