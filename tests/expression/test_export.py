"""Exported code gives the values of the tree, and a column's name never becomes code."""

import ast
import math
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skerry_shared.errors import InputError
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.export.sources import ByLabel, DaysSince
from skerry_shared.expression.export.to_python import to_python
from skerry_shared.expression.export.to_spreadsheet import to_spreadsheet
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.operators import OPERATORS
from skerry_shared.expression.tree import Name
from tests.expression.test_forms import seeded

POINT = {"x": 0.7, "y": -0.4}
SPREADSHEET = {
    **{name.upper(): getattr(math, name) for name in dir(math) if name not in ("log", "pi")},
    "LN": math.log,
    "PI": lambda: math.pi,
    "POWER": math.pow,
    "ABS": abs,
    "MIN": min,
    "MAX": max,
    "SIGN": np.sign,
    "IF": lambda condition, yes, no: yes if condition else no,
}


def function_in(source):
    exec(source, scope := {})
    return scope["predict"]


@pytest.mark.parametrize("operator", OPERATORS.values(), ids=OPERATORS)
def test_every_operator_is_exported(operator):
    call = f"{operator.name}({', '.join(['x/3 + 1e-5', '-y^2 - 0.1'][: operator.arity])})"
    tree = parse(f"x - y - -pi/{call}^2 - 1/{call} + 2^-2")
    expected = pytest.approx(evaluate(tree, POINT, 1)[0], rel=1e-13)
    assert function_in(to_python(tree))(**POINT) == expected
    if operator.spreadsheet is None:
        with pytest.raises(InputError, match="as Python"):
            to_spreadsheet(tree)
    else:
        assert eval(to_spreadsheet(tree)[1:], {**SPREADSHEET, "A2": POINT["x"], "B2": POINT["y"]}) == expected


def test_the_exports_read_well():
    tree = parse('-x^2 + 2.5e-7*log("mass (kg)")')
    assert to_spreadsheet(tree, {"x": "$c$1", "mass (kg)": "B7"}) == "=-POWER($C$1,2) + 2.5E-7*LN(B7)"
    assert to_python(tree).splitlines()[3:] == [
        "def predict(x, mass_kg):",
        "    # mass_kg is the column 'mass (kg)'",
        "    x = np.asarray(x, float)",
        "    mass_kg = np.asarray(mass_kg, float)",
        "    return -x**2 + 2.5e-7*np.log(mass_kg)",
    ]


def test_labels_and_dates_are_taken_as_they_stand_in_the_table():
    sources = {"k": ByLabel("site", {"1": 2.0, 'a"\n=b': -3.0}), "day": DaysSince("day", date(2020, 2, 28))}
    predict = function_in(to_python(parse("k*day"), sources))
    assert predict(1, "2020-03-01T12:00") == 5
    assert predict(site=["1", 'a"\n=b'], day=date(2020, 2, 29)).tolist() == [2, -3]
    assert to_spreadsheet(parse("k*day"), None, sources) == (
        '=SWITCH(A2&"","1",2,"a"""&UNICHAR(10)&"=b",-3)*(B2 - DATE(2020,2,28))'
    )


HOSTILE = [
    "np",
    "float",
    "lambda",
    "None",
    "a b",
    "a_b",
    "1",
    "",
    "x\nimport os",
    "x\rexit()",
    "ﬁ",
    "fi",
    "\0",
]


@seeded
@given(st.lists(st.sampled_from(HOSTILE) | st.text(), min_size=1, max_size=5, unique=True))
def test_any_names_stay_text(names):
    tree = sum(10**place * Name(name) for place, name in enumerate(names))
    source = to_python(tree)
    assert len(ast.parse(source).body) == 2
    assert function_in(source)(*range(1, len(names) + 1)) == int("54321"[-len(names) :])
    assert set(to_spreadsheet(tree)) <= set("=ABCDE012*+ ")


@pytest.mark.parametrize(
    ("text", "cells", "complaint"),
    [
        ("x", {"x": "cmd|' /C calc'!A0"}, "not a cell"),
        ("speed", {"sped": "A1"}, "did you mean 'speed'"),
        ("sin(" * 70 + "x" + ")" * 70, None, "too long"),
    ],
)
def test_what_a_spreadsheet_cannot_take_is_refused(text, cells, complaint):
    with pytest.raises(InputError, match=complaint):
        to_spreadsheet(parse(text), cells)
