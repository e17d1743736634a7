"""The compiled kernels against plain NumPy on the formula's tree."""

import math

import numpy as np
import pytest

from skerry_agents.problems.formula.data.common_view import CommonView
from skerry_agents.problems.formula.evaluation.batches import AT_RANDOM, POLE_COST
from skerry_agents.problems.formula.evaluation.evaluator import FitSettings, genomes_of
from skerry_agents.problems.formula.genome.decoding import printable
from skerry_agents.problems.formula.genome.encoding import encode, terms_of, well_formed
from skerry_agents.regression import functions
from skerry_agents.regression.tape import METHODS
from skerry_shared.data.table import Table
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse, parse_list
from skerry_shared.jit.decorators import compiler
from skerry_shared.models.formula.job import FormulaJob

ROWS = 300  # more than one block
AS_IT_IS = FitSettings(iterations=50, gain=1e-9, price=0.0, cross_validated=True)
SIMPLIFIED = FitSettings(iterations=50, gain=1e-9, price=0.0, prune_threshold=0.02)


def view_of(law, noise=0.0, rows=ROWS, **options):
    rng = np.random.default_rng(0)
    columns = {"a": rng.uniform(1, 3, rows), "b": rng.uniform(10, 50, rows), "s": rng.uniform(-2, 2, rows)}
    columns["y"] = evaluate(parse(law), columns, rows) + noise * rng.standard_normal(rows)
    job = FormulaJob(target="y", seed=0, **options).prepared(Table(columns))
    return CommonView(job, job.data)


def developed(view, formulas, plan):
    genomes = encode(terms_of(formula, view.dataset) for formula in parse_list(formulas))
    return view.evaluator().fit(genomes, view.dataset.lanes(np.arange(view.dataset.rows)), plan)


def error_of(view, genome):
    return view.dataset.error(printable(genome, view.dataset, {}, view.job)) / view.dataset.deviation


@compiler(cache=False)
def elementary(x):
    return (
        functions.exp(x),
        functions.log(x),
        functions.sine(x, 0.0),
        functions.sine(x, 0.5),
        functions.tanh(x),
    )


def test_the_elementary_functions_match_the_library():
    rng = np.random.default_rng(0)
    x = np.append(
        10 ** rng.uniform(-12, 6, 3000) * rng.choice([-1, 1], 3000), [0, 1, np.inf, -np.inf, np.nan]
    )
    exp, log, sin, cos, tanh = np.transpose([elementary(value) for value in x])
    with np.errstate(all="ignore"):
        usual = ~(np.abs(np.abs(x) - 725) < 25)  # it overflows a little early, and has no subnormals
        np.testing.assert_allclose(exp[usual], np.exp(x[usual]), rtol=2e-15)
        np.testing.assert_allclose(log, np.log(x), rtol=2e-15)
        np.testing.assert_allclose(sin, np.sin(x), rtol=2e-15, atol=1e-15)
        np.testing.assert_allclose(cos, np.cos(x), rtol=2e-15, atol=1e-15)
        np.testing.assert_allclose(tanh, np.tanh(x), rtol=1e-13)


@pytest.mark.parametrize(
    ("law", "guess"),
    [
        ("2*a**1.3/b + 0.1", "a**1.1/b + 1"),
        ("exp(-0.7*a)*sin(2*s + 0.4)", "exp(-a)*sin(1.8*s + 0.1)"),
        ("sqrt(1 + 3*a**2)*cos(0.1*b)", "sqrt(1 + a**2)*cos(0.11*b)"),
        ("log(2 + s**2)/(a + 0.02*b)", "log(3 + s**2)/(a + 0.01*b)"),
        ("tan(0.4*a) + ctan(0.03*b)", "tan(0.3*a) + ctan(0.02*b)"),
        ("tanh(1.5*s) + abs(a - 1.7)", "tanh(s) + abs(a - 2)"),
        ("asin(0.4*s) + acos(0.3*a) + atan(0.1*b)", "asin(0.3*s) + acos(0.25*a) + atan(0.13*b)"),
        ("pow(a, 0.6*s)", "pow(a, s)"),
    ],
)
def test_every_operator_is_fitted_to_full_precision(law, guess):
    view = view_of(law)
    assert error_of(view, genomes_of(developed(view, guess, AS_IT_IS).population)[0]) < 1e-11


@pytest.mark.parametrize("optimizer", METHODS)
def test_each_optimiser_finds_a_rate_and_a_frequency(optimizer):
    view = view_of("3*exp(-0.8*a)*sin(2.2*s) + 1")
    plan = FitSettings(iterations=200, gain=1e-9, price=0.0, optimizer=optimizer)
    assert error_of(view, genomes_of(developed(view, "exp(-a)*sin(2*s) + 2", plan).population)[0]) < 1e-8


@pytest.mark.parametrize("seed", range(3))
def test_any_descendant_is_well_formed_and_has_the_loss_of_its_printed_formula(seed):
    view, rng = view_of("a*sin(s)/(1 + b/20) + exp(s/2)", noise=0.05), np.random.default_rng(seed)
    evaluator, data = view.evaluator(), view.dataset.lanes(np.arange(ROWS))
    genomes = genomes_of(developed(view, "a + s", SIMPLIFIED).population)[np.zeros(40, int)]
    plan = FitSettings(iterations=4, gain=0.01, price=0.0, prune_threshold=0.001, relaxation=AT_RANDOM)
    for _ in range(6):
        children = evaluator.children(genomes, rng.permutation(genomes), data, 1.0, 90, rng)
        born = np.isfinite(evaluator.fit(children, data, plan, seed).population.cost)
        genomes[born] = children[born]
    assert well_formed(genomes, 3).all()
    errors = np.array([error_of(view, genome) for genome in genomes])
    assert np.isclose(errors, np.sqrt(genomes["loss"]), rtol=1e-6).mean() >= 0.95  # a few are chaotic


def test_the_leave_one_out_loss_is_that_of_refitting_without_each_row():
    view = view_of("a + s", noise=0.5, rows=40)
    table = view.dataset.table
    design, y = np.column_stack([table["a"], table["s"], np.ones(40)]), table["y"]
    misses = [
        y[row] - design[row] @ np.linalg.lstsq(np.delete(design, row, 0), np.delete(y, row))[0]
        for row in range(40)
    ]
    assert developed(view, "a + s + 1", AS_IT_IS).left_out[0] == pytest.approx(
        np.mean(np.square(misses)) / y.var()
    )


def test_one_key_serves_every_order_of_terms_and_factors_but_not_of_a_quotient():
    view = view_of("a*log(b) + s", noise=0.1)
    same = "2*log(b)*a + s; log(b)*2*a + s; s + a*2*log(b); s + log(b)*a*2"
    others = "2*log(a)*b + s; a/log(b) + s; log(b)/a + s; a*(log(b) + s)"
    keys = developed(view, f"{same}; {others}", AS_IT_IS).population.traits["key"]
    assert len(set(keys[:4])) == 1
    assert len(set(keys[3:])) == 5


@pytest.mark.parametrize(
    ("bloated", "plain"),
    [
        ("a*b + 0*s", "a*b"),
        ("a*b*s**0", "a*b"),
        ("(a*b)**1 + 0.3*sin(s)", "a*b"),  # the fit takes the coefficient to 0
        ("a*b + 2*b*a", "a*b"),
        ("a*sqrt(b*b)", "a*b"),
        ("2*(a + 3*s) + s", "a + s"),
        ("exp(s + 1)**2", "exp(2*s)"),
        ("sin(s + 1.5)", "cos(s)"),
        ("(a*b + a*s)/(a + a*b)", "(b + s)/(1 + b)"),
    ],
)
def test_what_a_zero_or_a_one_makes_idle_is_dropped(bloated, plain):
    traits = developed(view_of(plain), f"{bloated}; {plain}", SIMPLIFIED).population.traits
    assert traits["key"][0] == traits["key"][1]


@pytest.mark.parametrize("formula", ["log(s)", "sqrt(s - 3)", "exp(b**3)", "asin(b)"])
def test_nan_and_infinity_are_the_worst_score(formula):
    assert developed(view_of("a"), formula, AS_IT_IS).population.cost[0] == math.inf


@pytest.mark.parametrize(
    ("law", "poles"), [("1/s", 1), ("1/(a - 2)**2", 1), ("tan(a)", 1), ("1/a", 0), ("1/(s**2 - s + 1)", 0)]
)
def test_a_pole_within_the_range_of_the_data_is_paid_for(law, poles):
    scored = developed(view_of(law), law, AS_IT_IS)
    smooth = developed(view_of("a"), "a", AS_IT_IS)
    assert round((scored.population.cost[0] - smooth.population.cost[0]) / POLE_COST) == poles
