"""Trees to the source of a plain Python function, which needs only NumPy. Names stay text."""

import keyword
import re
from collections.abc import Iterable, Mapping

from skerry_shared.expression.operators import OPERATORS
from skerry_shared.expression.printing import infix, number_text
from skerry_shared.expression.tree import Apply, Expression, Name, Number

_RESERVED = {"np", "scipy", "float", "predict", "__debug__", *keyword.kwlist}


def to_python(formula: Expression) -> str:
    """A module with the function `predict`, which takes a number or an array for each name in the formula."""
    arguments = identifiers(formula.names())
    body = python_expression(formula, arguments)
    lines = ["import numpy as np", *["import scipy.special"] * ("scipy." in body), "", ""]
    lines.append(f"def predict({', '.join(arguments.values())}):")
    for name, argument in arguments.items():
        remark = "" if name == argument else f"  # the column {name!r}"
        lines.append(f"    {argument} = np.asarray({argument}, float){remark}")
    return "\n".join([*lines, f"    return {body}", ""])


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """A distinct Python name for each: its own, if that will do."""
    chosen: dict[str, str] = {}
    names = list(names)
    for name in names:
        word = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
        word = word if word.isidentifier() else f"x{word}"
        while word in _RESERVED or word in chosen.values() or (word != name and word in names):
            word += "_"
        chosen[name] = word
    return chosen


def python_expression(formula: Expression, names: Mapping[str, str]) -> str:
    if isinstance(formula, Number):
        return {"pi": "np.pi", "-pi": "-np.pi"}.get(text := number_text(formula.value), text)
    if isinstance(formula, Name):
        return names[formula.name]
    assert isinstance(formula, Apply)
    operator = OPERATORS[formula.operator]
    texts = [python_expression(operand, names) for operand in formula.operands]
    if formula.operator == "pow" and not formula.names():
        return f"np.float_power({', '.join(texts)})"  # Python's own gives complex or endless numbers
    if operator.symbol:
        return infix(formula, texts)
    if operator.python:
        return operator.python.format(*texts)
    return f"np.{operator.function.__name__}({', '.join(texts)})"
