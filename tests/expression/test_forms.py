"""Every form of a formula is the same function."""

import pickle

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.export.to_latex import to_latex
from skerry_shared.expression.export.to_sympy import to_sympy
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.operators import OPERATORS
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.rewriting.simplification import canonical, fold_signs, simplify
from skerry_shared.expression.tree import PI, Name, Number, apply

ROWS = 16
COLUMNS = dict(zip("xy", np.random.default_rng(0).uniform(-2, 2, (2, ROWS)), strict=True))
seeded = settings(max_examples=300, derandomize=True, deadline=None)


def trees(leaves, operators=tuple(OPERATORS)):
    def branches(operands):
        return st.builds(
            lambda name, pair: apply(name, *pair[: OPERATORS[name].arity]),
            st.sampled_from(operators),
            st.tuples(operands, operands),
        )

    return st.recursive(leaves, branches, max_leaves=12)


WILD = trees(st.floats(allow_nan=False, allow_infinity=False).map(Number) | st.text().map(Name) | st.just(PI))
TAME = trees(
    st.sampled_from([Name("x"), Name("y")]) | st.sampled_from([0, 1, -1, 2, 0.5, -1.7, 3]).map(Number),
    ("add", "sub", "mul", "div", "pow", "neg", "sqrt", "abs", "log", "exp", "atan"),
)


def values(expression):
    return evaluate(expression, COLUMNS, ROWS)


@seeded
@given(WILD)
def test_text_and_pickle_give_the_same_tree_back(tree):
    assert parse(to_text(tree)) == tree == pickle.loads(pickle.dumps(tree))


@seeded
@given(TAME)
def test_rewriting_keeps_the_values(tree):
    defined = np.all([np.abs(values(node)) < 1e6 for node in tree.walk()], axis=0)
    for rewritten in (simplify(tree), canonical(tree)):
        np.testing.assert_allclose(values(rewritten)[defined], values(tree)[defined], rtol=1e-6, atol=1e-6)
    np.testing.assert_array_equal(values(fold_signs(tree))[defined], values(tree)[defined])


@seeded
@given(WILD)
def test_any_tree_can_be_simplified(tree):
    assert set(simplify(tree).names()) <= set(tree.names())


@pytest.mark.parametrize("operator", OPERATORS.values(), ids=OPERATORS)
def test_sympy_agrees_from_the_tree_and_from_the_text(operator):
    operands = (Name("x") / 3 + 1e-5, -(Name("y") ** 2) - 0.1)[: operator.arity]
    tree = -PI * apply(operator.name, *operands) ** -2
    point = {"x": 0.7, "y": -1.3}
    by_name = operator.symbol or hasattr(sympy, operator.name) or hasattr(sympy, operator.name.title())
    for exported in [to_sympy(tree), sympy.sympify(to_text(tree))][: 1 + bool(by_name)]:
        assert float(exported.subs(point)) == pytest.approx(evaluate(tree, point, 1)[0], rel=1e-13)


def test_sympy_takes_any_name_as_a_symbol():
    names = {"E", "I", "pi", "lambda", "exit()", "a b"}
    assert {symbol.name for symbol in to_sympy(sum(map(Name, names))).free_symbols} == names


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("x*0 + 0*y + y^0 + x^1*1", "1 + x"),
        ("2*x*3*x/y/y", "6*x**2/y**2"),
        ("x*y + 2*y*x - 1 + 1", "3*x*y"),
        ("-2*x + y", "y - 2*x"),
        ("6.283185307179586*x^0.5*y^-0.5", "2*pi*sqrt(x)/sqrt(y)"),
        ("0.5*x^0.3333333333333333", "x**(1/3)/2"),
        ("x/12.566370614359172", "x/(4*pi)"),
        ("0.3333*x^1.5", "0.3333*x**1.5"),
        ("sqrt(x^2)", "sqrt(x**2)"),
        ("log(exp(x))", "x"),
        ("x + 1/0", "x + 1/0"),
    ],
)
def test_simplification(text, plain):
    assert to_text(simplify(parse(text))) == plain


def test_only_order_is_ignored_by_the_canonical_form():
    same = ["2*log(x1)*x2", "log(x1)*2*x2", "x2*(2*log(x1))", "log(x1)*x2*2"]
    assert len({canonical(parse(text)) for text in same}) == 1
    assert canonical(parse("a - b + c/d*e")) == canonical(parse("e*c/d - (b - a)"))
    different = ["a - b", "b - a", "a/b", "b/a", "a^b", "b^a", "a + b", "a*b"]
    assert len({canonical(parse(text)) for text in different}) == len(different)


def test_the_short_form_rounds():
    assert to_text(parse("1.23456789e-7*x - 1234.5678"), digits=3) == "1.23e-7*x - 1.23e3"


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("(a + b)/sqrt(x1)", r"\frac{a + b}{\sqrt{x_{1}}}"),
        ("2*3^x", r"2 \cdot {3}^{x}"),
        ("(a - b)*asin(pi)", r"\left(a - b\right) \, \arcsin\left(\pi\right)"),
        ("1e-7^(x + 1)", r"{\left(1 \cdot 10^{-7}\right)}^{x + 1}"),
        (r'"5% \input{a_b}"', r"\text{5\% \textbackslash{}input\{a\_b\}}"),
    ],
)
def test_latex(text, latex):
    assert to_latex(parse(text)) == latex
