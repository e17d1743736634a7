"""The compiled kernels against plain NumPy on the formula's tree."""

import math
from dataclasses import replace

import numpy as np
import pytest

from skerry_agents.problems.formula.evaluation.batches import POLE_COST
from skerry_agents.problems.formula.evaluation.fitting import AT_RANDOM, FitSettings
from skerry_agents.problems.formula.genome.encoding import well_formed
from skerry_agents.problems.formula.genome.genes import TERM
from skerry_agents.problems.formula.knowledge.template_solutions import template_solutions
from skerry_agents.regression import functions
from skerry_agents.regression.solvers.likelihood import lowered_objective
from skerry_agents.regression.tape import METHODS
from skerry_shared.expression.operators import OPERATORS
from skerry_shared.jit.decorators import compiler
from skerry_shared.regression.objectives import Poisson
from tests.formula.kernels import AS_IT_IS, SIMPLIFIED, Case

NUDGE = 1e-13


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
        ("sinh(0.7*s) + 1/cosh(0.05*b)", "sinh(s) + 1/cosh(0.04*b)"),
        ("max(a, 0.08*b) + erf(1.2*s)", "max(a, 0.07*b) + erf(s)"),
    ],
)
def test_every_operator_is_fitted_to_full_precision(law, guess):
    case = Case(law)
    assert case.error(case.fitted(guess)[0]) < 1e-11


@pytest.mark.parametrize("optimizer", METHODS)
def test_each_optimiser_finds_a_rate_and_a_frequency(optimizer):
    case = Case("3*exp(-0.8*a)*sin(2.2*s) + 1")
    settings = FitSettings(iterations=200, gain=1e-9, price=0.0, optimizer=optimizer)
    assert case.error(case.fitted("exp(-a)*sin(2*s) + 2", settings)[0]) < 1e-8


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_size": 200},
        {"operators": list(OPERATORS)},
        {"define": "gauss(u)=exp(-u^2); hill(u,k,n)=u^2/(k^2 + u^2) + n"},
        {"units": "a=m,b=s,s=m,y=m/s"},
        {"template": "k*f(a,s)/(1 + g(b)^2) + exp(h(s/a))"},
        {"template": "a*(g(a,s) - g(b,a))*f(b)"},
    ],
    ids=str,
)
def test_every_descendant_is_well_formed_and_is_its_printed_formula(options):
    case, rng = (
        Case("a*sin(s)/(1 + b/20) + exp(s/2)", noise=0.05, **options),
        np.random.default_rng(len(str(options))),
    )
    evaluator, data, dataset = case.evaluator, case.data, case.dataset
    genomes = template_solutions(dataset, rng) if "template" in options else case.encoded("a + s")
    sound = np.flatnonzero(np.isfinite(evaluator.fit(genomes, data, SIMPLIFIED).population.cost))
    genomes = genomes[rng.choice(sound, 40)]
    settings = FitSettings(iterations=4, gain=0.01, price=0.0, prune_threshold=0.001, relaxation=AT_RANDOM)
    for seed in range(6):
        children = evaluator.children(genomes, rng.permutation(genomes), data, 1.0, 90, rng)
        born = np.isfinite(evaluator.fit(children, data, settings, seed).population.cost)
        genomes[born] = children[born]
    assert well_formed(genomes, len(dataset.axes)).all()
    assert len(set(genomes["length"])) > 8

    # A chaotic genome may differ from its formula by what the rounding of its own constants does to it.
    meant, slack = evaluator.predictions(genomes, data), 1e-8
    for _ in range(4):
        nudged = genomes.copy()
        genes = nudged["genes"]
        genes["value"] *= 1 + NUDGE * rng.standard_normal(genes.shape) * (genes["kind"] == TERM)
        slack = slack + 10 * np.abs(evaluator.predictions(nudged, data) - meant)
    printed = np.array([dataset.values(case.printed(genome), case.rows) for genome in genomes])
    assert (np.abs(printed / dataset.target_scale - meant) <= slack).all()
    misses = (dataset.target - meant * dataset.target_scale) / dataset.deviation
    assert np.mean(misses**2, axis=1) == pytest.approx(genomes["loss"], rel=1e-6)


def test_an_objective_replaces_least_squares_for_one_call():
    case = Case("a")
    y = case.dataset.target[:] = np.random.default_rng(0).poisson(case.dataset.table["a"] ** 3)
    a, poisson = case.dataset.table["a"], Poisson(known=True)
    data = case.dataset.channels(case.rows, *poisson.pilot(y))
    settings = replace(AS_IT_IS, objective=lowered_objective(poisson, y, 1.0, case.dataset.target_scale))
    for given, own, slope in (
        (data, settings, y.sum() / a.sum()),
        (case.dataset.channels(case.rows), AS_IT_IS, y @ a / (a @ a)),
    ):
        case.evaluator.fit(genomes := case.encoded("a"), given, own)
        assert case.dataset.values(case.printed(genomes[0]), case.rows) == pytest.approx(slope * a, rel=1e-4)


def test_the_leave_one_out_loss_is_that_of_refitting_without_each_row():
    case = Case("a + s", noise=0.5, rows=40)
    table = case.dataset.table
    design, y = np.column_stack([table["a"], table["s"], np.ones(40)]), table["y"]
    misses = [
        y[row] - design[row] @ np.linalg.lstsq(np.delete(design, row, 0), np.delete(y, row))[0]
        for row in range(40)
    ]
    assert case.scored("a + s + 1").left_out[0] == pytest.approx(np.mean(np.square(misses)) / y.var())


def test_one_key_serves_every_order_of_terms_and_factors_but_not_of_a_quotient():
    case = Case("a*log(b) + s", noise=0.1)
    same = "2*log(b)*a + s; log(b)*2*a + s; s + a*2*log(b); s + log(b)*a*2"
    others = "2*log(a)*b + s; a/log(b) + s; log(b)/a + s; a*(log(b) + s)"
    keys = case.scored(f"{same}; {others}").population.traits["key"]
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
def test_what_a_zero_or_a_one_makes_redundant_is_dropped(bloated, plain):
    traits = Case(plain).scored(f"{bloated}; {plain}", SIMPLIFIED).population.traits
    assert traits["key"][0] == traits["key"][1]


@pytest.mark.parametrize("formula", ["log(s)", "sqrt(s - 3)", "exp(b**3)", "asin(b)"])
def test_nan_and_infinity_are_the_worst_score(formula):
    assert Case("a").scored(formula).population.cost[0] == math.inf


@pytest.mark.parametrize(
    ("law", "poles"), [("1/s", 1), ("1/(a - 2)**2", 1), ("tan(a)", 1), ("1/a", 0), ("1/(s**2 - s + 1)", 0)]
)
def test_a_pole_within_the_range_of_the_data_is_paid_for_unless_the_fit_is_exact(law, poles):
    noisy = Case(law, noise=1e-2).scored(law)
    unexplained = noisy.population.cost[0] - np.log(noisy.left_out[0]) / 2
    assert round((unexplained - AS_IT_IS.price * noisy.population.traits["size"][0]) / POLE_COST) == poles
    exact, smooth = (Case(one).scored(one).population.cost[0] for one in (law, "a"))
    assert round((exact - smooth) / POLE_COST) == 0
