"""Formulas as people would write them, with the digits that they need."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import SHORT, to_text
from skerry_shared.expression.rewriting.constants import plainest
from skerry_shared.expression.rewriting.phases import quarter_turn, wrapped
from skerry_shared.expression.rewriting.rounding import digits_needed
from skerry_shared.expression.rewriting.simplification import simplify
from skerry_shared.expression.rewriting.textbook import textbook
from skerry_shared.expression.tree import Name, Number
from tests.expression.test_forms import seeded, trees

ROWS = 16
_rng = np.random.default_rng(0)
COLUMNS = {name: _rng.uniform(1, 2, ROWS) for name in "abfmvx"} | {
    "c": _rng.uniform(3, 9, ROWS),
    "n": -_rng.uniform(3, 9, ROWS),
    "s": _rng.uniform(-2, 2, ROWS),
}


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("-c*f/(v - c)", "f/(1 - v/c)"),
        ("m*c/sqrt(c^2 - v^2)", "m/sqrt(1 - v**2/c**2)"),
        ("m*n/sqrt(n^2 - v^2)", "m*n/sqrt(n**2 - v**2)"),
        ("c*f/(c - unseen)", "c*f/(c - unseen)"),
        ("f*(c + v)/c", "f*(1 + v/c)"),
        ("a*b/(a + b)", "a*b/(a + b)"),
        ("3*c/(0.7 + c)", "3*c/(0.7 + c)"),
        ("-f/(a - b)", "f/(b - a)"),
        ("0.5*m*a^2 + 0.5*m*b^2 + 0.5*m*v^2", "m*(a**2 + b**2 + v**2)/2"),
        ("f*m*a - f*m*b", "f*m*(a - b)"),
        ("-2*a - 2*b", "-2*(a + b)"),
        ("f*(m*a + m*b)/m", "f*(a + b)"),
        ("m*x + m", "m*(1 + x)"),
        ("3.9*x^2*(1/x - 1)", "3.9*x*(1 - x)"),
        ("f/(a*(1 + b/a))", "f/(a + b)"),
        ("a*(1 - b/a)^2/f", "(a - b)**2/(a*f)"),
        ("3*x^2 + 2*x", "3*x**2 + 2*x"),
        ("1.5*exp(2*x) + a + 1.5*exp(-2*x)", "3*cosh(2*x) + a"),
        ("a*exp(-x/b) - a*exp(x/b)", "-2*a*sinh(x/b)"),
        ("m/(exp(a - b) + 1/exp(a - b))", "m/(2*cosh(a - b))"),
        ("(exp(x) - exp(-x))/(exp(x) + exp(-x))", "tanh(x)"),
        ("exp(x) + 1.01*exp(-x)", "exp(x) + 1.01*exp(-x)"),
        ("a*sin(x)/cos(x)", "a*tan(x)"),
        ("2*pi*sqrt(a)/sqrt(b)", "2*pi*sqrt(a/b)"),
    ],
)
def test_the_textbooks_form(text, plain):
    assert to_text(textbook(simplify(parse(text)), COLUMNS)) == plain


def test_only_allowed_functions_are_named():
    assert to_text(textbook(parse("exp(x) + exp(-x)"), allowed={"add", "exp"})) == "exp(x) + exp(-x)"


@seeded
@given(
    trees(
        st.sampled_from([*map(Name, "cnsv"), *map(Number, (1, -1, 2, 0.5))]),
        ("add", "add", "sub", "sub", "mul", "mul", "div", "div", "pow", "neg", "sqrt", "exp", "sin", "cos"),
    )
)
def test_the_textbooks_form_is_the_same_function_and_no_longer(tree):
    plain = textbook(tree, COLUMNS)
    defined = np.all([np.abs(evaluate(node, COLUMNS, ROWS)) < 1e6 for node in tree.walk()], axis=0)
    found, expected = (evaluate(formula, COLUMNS, ROWS)[defined] for formula in (plain, tree))
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6)
    assert plain.size <= tree.size


def test_a_polynomial_in_years_gets_the_digits_that_it_needs():
    years = np.arange(1990.0, 2021)
    a, b, c, d = np.polyfit(years, 0.0123456789 * (years - 2003.3) ** 3 + np.sin(years), 3).tolist()
    cubic = parse(f"{a}*year^3 + {b}*year^2 + {c}*year + {d}")
    digits = digits_needed(cubic, {"year": years}, error=0.7)
    printed, exact = (evaluate(tree, {"year": years}, 31) for tree in (parse(to_text(cubic, digits)), cubic))
    assert np.abs(printed - exact).max() < 0.04
    assert 9 <= digits <= 12


@pytest.mark.parametrize("text", ["1.23456789*x^1.23456789", "1.23456789", "log(-x)", "sin(pi*x)/3"])
def test_an_ordinary_formula_gets_six_digits(text):
    assert digits_needed(parse(text), COLUMNS) == SHORT


@pytest.mark.parametrize(
    ("value", "deviation", "plain"),
    [
        (0.99999, 1e-5, 1),
        (-0.6668, 1e-3, -2 / 3),
        (0.0795775, 1e-7, 1 / (4 * math.pi)),
        (33.510322, 1e-6, 32 * math.pi / 3),
        (9.810001, 1e-6, 9.81),
        (0.99999, 1e-7, 0.99999),
        (1.4, 0.3, 1.4),
    ],
)
def test_a_constant_is_snapped_only_within_its_error(value, deviation, plain):
    assert plainest(value, deviation)[0] == pytest.approx(plain, rel=1e-15)


@pytest.mark.parametrize("quarters", range(-5, 6))
def test_phases(quarters):
    angle = 0.3 + quarters * math.pi / 2
    for is_cos, wave in enumerate((math.sin, math.cos)):
        turned, sign = quarter_turn(bool(is_cos), quarters)
        assert sign * (math.cos if turned else math.sin)(0.3) == pytest.approx(wave(angle))
        assert wave(wrapped(angle, 7)) == pytest.approx(wave(angle))
    assert abs(wrapped(angle, 7) - 7) <= math.pi
