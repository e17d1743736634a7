import contextlib
import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skerry_shared.errors import InputError
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.export.to_latex import to_latex
from skerry_shared.expression.grammar import MAX_DEPTH, MAX_LENGTH, parse, parse_list
from skerry_shared.expression.operators import operator_named
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.rewriting.simplification import canonical, simplify
from skerry_shared.expression.tree import PI, Name


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2*3 - 4/8", 6.5),
        ("8/4/2 - 1 - 1", -1),
        ("2^3**2", 512),
        ("-x^2", -9),
        ("2^-1 + +x", 3.5),
        ("27.5 * x + -2 * x", 76.5),
        ("pow(x, 2) * 3.3e-006", 9 * 3.3e-6),
        ("ctan(x)*tan(x)", 1),
        ("SIN(pi/2) + cos(π)", 0),
        ("ln(exp(.5)) + log10(1e3) + log2(8.)", 6.5),
        ("cosh(x)^2 - sinh(x)^2 + tanh(0)", 1),
        ("asin(1) + acos(0) + 4*atan(1)", 2 * math.pi),
        ("sqrt(abs(1 − 2×5))÷x", 1),
    ],
)
def test_a_formula_means_what_it_does_in_mathematics(text, value):
    assert evaluate(parse(text), {"x": np.array([3])}, 1)[0] == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "value"), [("log(-1)", np.nan), ("1/0", np.inf), ("sqrt(-1)", np.nan), ("(-8)^(1/3)", np.nan)]
)
def test_no_operator_is_protected(text, value):
    np.testing.assert_equal(evaluate(parse(text), {}, 2), [value, value])


def test_a_list_may_have_spare_semicolons():
    assert parse_list('a; "b;c" ;;') == (Name("a"), Name("b;c"))


@pytest.mark.parametrize("name", ["sin", "E", "lambda", "None", "температура", "温度", "तापमान", "_1"])
def test_a_word_needs_no_quotes(name):
    assert parse(f"sin({name})*{name}").names() == (name,)


def test_quotes_of_any_sort_make_a_name():
    formula = parse('''"pi"*pi + 'mass (kg)' + `yield %` + "6"" pipe"''')
    assert formula.names() == ("pi", "mass (kg)", "yield %", '6" pipe')
    assert PI in formula.walk()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a*x +", "lacks a number or a name at character 6"),
        ("a*(x + 1", "lacks a '\\)' at character 9"),
        ("a*x)", "too many at character 4"),
        ("2x", "lacks an operator at character 2.*write \\*"),
        ("air speed", "character 5.*in quotes"),
        ("y = a*x", "character 3.*right-hand side"),
        ("1,5*x", "decimals with a point"),
        ("exp(1,5)", "wrong number of arguments"),
        ("sqr(x)", "did you mean 'sqrt'"),
        ("a*x²", "character 3.*x\\^2"),
        ("exp[x]", "round brackets"),
        ('"mass\n', "close the quote"),
        ("1e999", "too large"),
        ("sin()", "nothing before"),
        ("a; b", "2 formulas"),
        ("__import__('os')", "unknown function"),
        pytest.param("x" * (MAX_LENGTH + 1), "characters long", id="long"),
        pytest.param("-" * 5000 + "x", "nests", id="deep"),
    ],
)
def test_a_mistake_gets_one_line_with_its_place_and_cure(text, message):
    with pytest.raises(InputError, match=message) as caught:
        parse(text)
    assert "\n" not in str(caught.value)


def test_the_deepest_formula_can_be_used_in_every_way():
    deepest = parse("(" * 5000 + "sin(" * (MAX_DEPTH - 1) + "x" + ")" * (MAX_DEPTH + 4999))
    assert parse(to_text(deepest)) == canonical(deepest) == simplify(deepest)
    assert to_latex(deepest).count("sin") == MAX_DEPTH - 1
    assert evaluate(deepest, {"x": 0.0}, 1) == 0


def test_a_function_that_repeats_its_argument_cannot_blow_a_formula_up():
    with pytest.raises(InputError, match="nodes"):
        parse("g(" * 40 + "x" + ")" * 40, "g(u)=u*u")


PIECES = [*"+-*/^(),;\"'. e1x²−\n", "**", "sin", "pow", "pi", "1e308", "cosh("]


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_either_read_or_refused(text):
    formulas = ()
    with contextlib.suppress(InputError):
        formulas = parse_list(text)
    assert all(parse(to_text(formula)) == formula for formula in formulas)


def test_operators_go_by_several_spellings():
    assert [operator_named(text).name for text in ("-", "^", " CTAN")] == ["sub", "pow", "cot"]
    with pytest.raises(InputError, match="did you mean 'sqrt'"):
        operator_named("sqr")


def test_printing_loads_no_parser():
    script = "import sys, skerry_shared.expression.printing; sys.exit('lark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
