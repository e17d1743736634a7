"""Symbolic differentiation, by the chain rule on the derivatives in the table of operators."""

import math
from collections.abc import Mapping

from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.operators import OPERANDS, OPERATORS
from skerry_shared.expression.tree import ONE, ZERO, Apply, Expression, Name, Number, apply


def derivative(expression: Expression, name: str) -> Expression:
    """The partial derivative by a name. That of a step is 0, and at a kink it lies between the two slopes."""
    if not isinstance(expression, Apply):
        return ONE if expression == Name(name) else ZERO
    operands = dict(zip(OPERANDS, expression.operands, strict=False))
    total: Expression = ZERO
    for operand, outer in zip(expression.operands, OPERATORS[expression.operator].derivatives, strict=True):
        if (inner := derivative(operand, name)) != ZERO:
            total = _folded("add", total, _folded("mul", _filled(parse(outer), operands), inner))
    return total


def _filled(rule: Expression, operands: Mapping[str, Expression]) -> Expression:
    if isinstance(rule, Apply):
        return _folded(rule.operator, *[_filled(operand, operands) for operand in rule.operands])
    return operands[rule.name] if isinstance(rule, Name) else rule


def _folded(operator: str, *operands: Expression) -> Expression:
    """Drop the zeros and ones that the chain rule leaves. Nothing is reordered, so nothing new overflows."""
    node = apply(operator, *operands)
    if all(isinstance(operand, Number) for operand in operands):
        value = evaluate(node, {}, 1)[0]
        return Number(value) if math.isfinite(value) else node
    match node:
        case Apply("mul") if ZERO in operands:
            return ZERO
        case Apply("add", (Number(0), other) | (other, Number(0))):
            return other
        case Apply("mul", (Number(1), other)) | Apply("mul" | "pow", (other, Number(1))):
            return other
        case Apply("mul", (Number(-1), other) | (other, Number(-1))):
            return -other
        case Apply("mul", (Apply("div", (Number(1), divisor)), other)):
            return other / divisor
        case Apply("pow", (_, Number(0))):
            return ONE
    return node
