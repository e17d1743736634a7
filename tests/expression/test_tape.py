"""Every operator's value and derivative, on the tape and as a tree, against NumPy and central differences."""

import numpy as np
import pytest
from scipy.special import wofz

from skerry_agents.regression import functions
from skerry_agents.regression.autodiff import backward, forward
from skerry_agents.regression.lowering import lowered, set_recipe
from skerry_agents.regression.recipes import Recipe, load, splice
from skerry_agents.regression.tape import Tape, data_of
from skerry_shared.expression.differentiation import derivative
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.operators import EVEN, OPERATORS
from skerry_shared.expression.printing import to_text
from skerry_shared.jit.decorators import lean_kernel

X = np.linspace(-1.21, 1.3, 200)
POINT = {"a": 0.6, "b": 0.25}
MODELS = [
    *(
        f"b*{name}({', '.join(['a*x', 'b - a*x/2'][: operator.arity])})"
        for name, operator in OPERATORS.items()
    ),
    *(f"(a - x)^{power} + b*(a - x)" for power in (-3, -1, 1, 2, 7, 9)),
    "sin(a*x)*sin(a*x) + exp(sin(a*x))/b",
]


@lean_kernel
def _run(tape, steps, recipe, arguments, data):
    load(tape, steps, 2, 0)
    if recipe.length:
        splice(tape, recipe, arguments)
    backward(tape, data, 0, forward(tape, data, 0), 2)


def on_the_tape(model, x=X, recipe=None, arguments=(0,)):
    tape, steps = Tape.blank(), lowered(parse(model), ["x"], "ab")
    tape.parameters[:2] = POINT["a"], POINT["b"]
    data = data_of(np.zeros(len(x)), np.ones(len(x)), [x])
    _run(tape, steps, Recipe.blank() if recipe is None else recipe, np.array(arguments), data)
    return tape.values[tape.length - 1, : len(x)], tape.jacobian[:2, : len(x)]


def values(tree, **changes):
    return evaluate(tree, {"x": X, **POINT, **changes}, len(X))


@pytest.mark.parametrize("model", MODELS)
def test_values_and_derivatives(model):
    tree, (output, jacobian) = parse(model), on_the_tape(model)
    np.testing.assert_allclose(output, values(tree), rtol=1e-12, atol=1e-15)
    defined = np.abs(output) < 30  # differences fail near a pole
    assert defined.sum() > 90
    for name, slopes in zip("ab", jacobian, strict=True):
        above, below = (values(tree, **{name: POINT[name] + step}) for step in (1e-7, -1e-7))
        expected = ((above - below) / 2e-7)[defined]
        np.testing.assert_allclose(slopes[defined], expected, rtol=1e-6, atol=1e-7)
        np.testing.assert_allclose(values(derivative(tree, name))[defined], expected, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("operator", OPERATORS.values(), ids=OPERATORS)
def test_parities_and_periods_are_true(operator):
    u = np.linspace(0.1, 0.9, 9)
    if operator.parity is not None:
        sign = 1 if operator.parity == EVEN else -1
        np.testing.assert_allclose(operator.function(-u), sign * operator.function(u))
    if operator.period:
        np.testing.assert_allclose(operator.function(u + operator.period), operator.function(u))
    assert all(set(parse(text).names()) <= {"u", "v"} for text in operator.derivatives)


def test_a_power_of_zero_does_not_spoil_the_other_slopes():
    _, jacobian = on_the_tape("x^a + 3*a + b", np.array([0.0, 1.0]))
    np.testing.assert_allclose(jacobian, [[3, 3], [1, 1]])


def test_a_recipe_is_its_function_written_out():
    recipe, last = Recipe.blank(), 1 + len(lowered(parse("a*x + b"), ["x"], "ab"))
    set_recipe(recipe, parse("max(u, 0.1)*tan(u) - v/2"), "uv")
    spliced = on_the_tape("a*x + b", recipe=recipe, arguments=(last, 1))
    for found, expected in zip(spliced, on_the_tape("max(a*x + b, 0.1)*tan(a*x + b) - 1/2"), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-12)


@lean_kernel
def _elementary(x, out):
    for row in range(len(x)):
        out[0, row], out[1, row], out[2, row] = (
            functions.exp(x[row]),
            functions.log(x[row]),
            functions.tanh(x[row]),
        )
        out[3, row], out[4, row] = functions.sine(x[row], 0.0), functions.sine(x[row], 0.5)


def test_the_vectorised_functions_have_the_digits_of_numpys():
    sizes = np.concatenate([np.geomspace(1e-300, 700, 4000), np.linspace(0, 700, 4000), [1e3, 1e6, np.inf]])
    x = np.concatenate([sizes, -sizes, [np.nan]])
    out = np.empty((5, len(x)))
    _elementary(x, out)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(out[:3], [np.exp(x), np.log(x), np.tanh(x)], rtol=5e-14)
        np.testing.assert_allclose(out[3:], [np.sin(x), np.cos(x)], rtol=1e-14, atol=1e-15)


def test_the_faddeeva_function_is_scipys():
    sizes = np.array([0, *np.geomspace(1e-8, 1e8, 97)])
    x, y = np.meshgrid([*sizes, *-sizes], sizes)
    found = OPERATORS["faddeeva"].function(x, -y) + 1j * OPERATORS["faddeeva_imag"].function(x, y)
    np.testing.assert_allclose(found, wofz(x + 1j * y), rtol=1e-13)


@pytest.mark.parametrize(
    ("text", "slope"), [("a*x^2 + b", "a*(2*x)"), ("log(x)", "1/x"), ("a - x", "-1"), ("a", "0")]
)
def test_derivatives_keep_no_zeros_and_ones(text, slope):
    assert to_text(derivative(parse(text), "x")) == slope
