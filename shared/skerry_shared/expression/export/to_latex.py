"""Trees to LaTeX. Names stay text, whatever they hold."""

import re

from skerry_shared.expression.operators import OPERATORS
from skerry_shared.expression.printing import needs_brackets, number_text
from skerry_shared.expression.tree import Apply, Expression, Name, Number

_ESCAPES = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        **dict.fromkeys(map(chr, range(32)), " "),
    }
)
_STARTS_WITH_DIGIT = re.compile(r"(\{|\\frac)*\d")


def to_latex(expression: Expression, digits: int | None = None) -> str:
    """LaTeX for maths mode, with numbers in full or to so many `digits`."""
    if isinstance(expression, Number):
        return _number(expression.value, digits)
    if isinstance(expression, Name):
        return _name(expression.name)
    assert isinstance(expression, Apply)
    texts = [to_latex(operand, digits) for operand in expression.operands]
    operator = OPERATORS[expression.operator]
    if not operator.latex:
        return "\\" + operator.name + _bracketed(", ".join(texts))
    if not operator.symbol:
        return operator.latex.format(*texts)
    texts = [
        _bracketed(text) if _needs_brackets(expression, place, text) else text
        for place, text in enumerate(texts)
    ]
    if expression.operator == "mul" and _STARTS_WITH_DIGIT.match(texts[1]):
        return r" \cdot ".join(texts)
    return operator.latex.format(*texts)


def _needs_brackets(parent: Apply, place: int, text: str) -> bool:
    if parent.operator == "div" or (parent.operator, place) == ("pow", 1):
        return False  # the layout groups them
    if parent.operator == "pow":
        return isinstance(parent.operands[0], Apply) or needs_brackets(parent, 0) or r"\cdot" in text
    return needs_brackets(parent, place)


def _bracketed(text: str) -> str:
    return rf"\left({text}\right)"


def _number(value: float, digits: int | None) -> str:
    mantissa, _, exponent = number_text(value, digits).replace("pi", r"\pi").partition("e")
    return rf"{mantissa} \cdot 10^{{{exponent}}}" if exponent else mantissa


def _name(name: str) -> str:
    if symbol := re.fullmatch(r"([A-Za-z])([0-9]*)", name):
        letter, index = symbol.groups()
        return f"{letter}_{{{index}}}" if index else letter
    return rf"\text{{{name.translate(_ESCAPES)}}}"
