"""Trees to the source of a plain Python function, which needs only NumPy. Names stay text."""

import keyword
import re
from collections.abc import Collection, Mapping

from skerry_shared.expression.export.sources import ByLabel, DaysSince, Sources, columns_of
from skerry_shared.expression.operators import OPERATORS
from skerry_shared.expression.printing import infix, number_text
from skerry_shared.expression.tree import Apply, Expression, Name, Number

_RESERVED = {"np", "scipy", "float", "predict", "by_label", "days_since", *keyword.kwlist}
_HELPERS = {
    ByLabel: """def by_label(labels, numbers):
    return np.vectorize(lambda label: numbers[str(label)], [float])(labels)""",
    DaysSince: """def days_since(dates, origin):
    return (np.asarray(dates, "datetime64[us]") - np.datetime64(origin)) / np.timedelta64(1, "D")""",
}


def to_python(formula: Expression, sources: Sources | None = None) -> str:
    """A module with the function `predict`, which takes one value or an array for each column."""
    used = {name: sources[name] for name in formula.names() if name in sources} if sources else {}
    columns = columns_of(formula, used)
    words = _identifiers(dict.fromkeys([*columns, *formula.names()]))
    lines = [f"def predict({', '.join(words[column] for column in columns)}):"]
    lines += [
        f"    # {words[column]} is the column {column!r}" for column in columns if words[column] != column
    ]
    # Labels first, since a column may serve as labels and as numbers.
    for name in sorted(formula.names(), key=lambda name: not isinstance(used.get(name), ByLabel)):
        match used.get(name):
            case ByLabel(column, numbers):
                value = f"by_label({words[column]}, {dict(numbers)!r})"
            case DaysSince(column, origin):
                value = f'days_since({words[column]}, "{origin.isoformat()}")'
            case None:
                value = f"np.asarray({words[name]}, float)"
        lines.append(f"    {words[name]} = {value}")
    lines.append(f"    return {(body := _expression(formula, words))}")
    imports = "import numpy as np" + "\nimport scipy.special" * ("scipy." in body)
    helpers = [text for kind, text in _HELPERS.items() if kind in map(type, used.values())]
    return "\n\n\n".join([imports, *helpers, "\n".join(lines)]) + "\n"


def _identifiers(names: Collection[str]) -> dict[str, str]:
    """A distinct Python name for each: its own, if that will do."""
    chosen: dict[str, str] = {}
    for name in names:
        word = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
        word = word if word.isidentifier() else f"x{word}"
        while word in _RESERVED or word in chosen.values() or (word != name and word in names):
            word += "_"
        chosen[name] = word
    return chosen


def _expression(formula: Expression, names: Mapping[str, str]) -> str:
    if isinstance(formula, Number):
        return {"pi": "np.pi", "-pi": "-np.pi"}.get(text := number_text(formula.value), text)
    if isinstance(formula, Name):
        return names[formula.name]
    assert isinstance(formula, Apply)
    operator = OPERATORS[formula.operator]
    texts = [_expression(operand, names) for operand in formula.operands]
    if formula.operator == "pow" and not formula.names():
        return f"np.float_power({', '.join(texts)})"  # Python's own gives complex or endless numbers
    if operator.symbol:
        return infix(formula, texts)
    if operator.python:
        return operator.python.format(*texts)
    return f"np.{operator.function.__name__}({', '.join(texts)})"
