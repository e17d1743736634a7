"""Trees to text that the grammar reads back."""

import keyword
import math

from skerry_shared.expression.grammar import CONSTANTS
from skerry_shared.expression.operators import OPERATORS, Binding
from skerry_shared.expression.tree import Apply, Expression, Name, Number

SHORT = 6  # significant digits for display


def to_text(expression: Expression, digits: int | None = None) -> str:
    """Text that parses to the very same tree or, given `digits`, to one with rounded numbers."""
    if isinstance(expression, Number):
        return number_text(expression.value, digits)
    if isinstance(expression, Name):
        return quoted(expression.name)
    assert isinstance(expression, Apply)
    operator = OPERATORS[expression.operator]
    texts = [to_text(operand, digits) for operand in expression.operands]
    return infix(expression, texts) if operator.symbol else f"{operator.name}({', '.join(texts)})"


def infix(node: Apply, texts: list[str]) -> str:
    """An operator that has a symbol, on the texts of its operands."""
    operator = OPERATORS[node.operator]
    texts = [f"({text})" if needs_brackets(node, place) else text for place, text in enumerate(texts)]
    if operator.arity == 1:
        return operator.symbol + texts[0]
    return (f" {operator.symbol} " if operator.binding == Binding.SUM else operator.symbol).join(texts)


def number_text(value: float, digits: int | None = None) -> str:
    if abs(value) == math.pi:
        return "pi" if value > 0 else "-pi"
    text = repr(value).removesuffix(".0") if digits is None else f"{value:.{digits}g}"
    mantissa, _, exponent = text.partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


def quoted(name: str) -> str:
    """`name` as a formula must write it."""
    plain = name.isidentifier() and "·" not in name  # Unicode counts that sign as a letter
    if plain and name not in CONSTANTS and not keyword.iskeyword(name):
        return name
    return '"' + name.replace('"', '""') + '"'


def binding(expression: Expression) -> Binding:
    if isinstance(expression, Apply):
        return OPERATORS[expression.operator].binding
    return Binding.SIGN if isinstance(expression, Number) and expression.value < 0 else Binding.ATOM


def needs_brackets(parent: Apply, place: int) -> bool:
    """Whether the operand at `place` needs them, to keep the order of operations or two signs apart."""
    outer, inner = binding(parent), binding(parent.operands[place])
    if place == 0 and outer in (Binding.SUM, Binding.PRODUCT):
        return inner < outer
    return inner <= outer or inner == Binding.SIGN
