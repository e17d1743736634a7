"""The pieces of the search, each against a naive reference."""

import numpy as np
import pytest

from skerry_agents.problems.contract import SearchOutcome
from skerry_agents.problems.fit.conclusion.findings import HURRIED
from skerry_agents.problems.fit.conclusion.jacobian import Scoring
from skerry_agents.problems.fit.local_fit import NEVER, ROUGH, LocalFitter
from skerry_agents.problems.fit.model.lowered import Model
from skerry_agents.problems.fit.model.structure import Structure
from skerry_agents.problems.fit.problem import FitProblem
from skerry_agents.problems.fit.search.initial_values import initial_values
from skerry_agents.problems.fit.search.periodogram import strongest_frequencies
from skerry_shared.data.table import Table
from skerry_shared.expression.operators import OPERATORS
from skerry_shared.models.fit.job import FitJob
from skerry_shared.regression.objectives import Normal


def model_for(text, x, y):
    return Model(FitJob(target="y", model=text, seed=0), Table({"x": x, "y": y}))


@pytest.mark.parametrize(
    ("model", "linear", "nonlinear"),
    [
        ("a*exp(-((x-m)/s)^2) + c", "ac", "ms"),
        ("a*s^2/(s^2 + (x-m)^2)", "a", "ms"),
        ("b + (t-b)/(1+k*x)", "bt", "k"),
        ("a*b*x", "a", "b"),
        ("a/(1+exp(b-k*x))", "a", "kb"),
        ("x/a", "", "a"),
    ],
)
def test_linear_parameters_are_found_and_inner_ones_are_drawn_first(model, linear, nonlinear):
    structure = Structure(FitJob(target="y", model=model), ["x"])
    assert ("".join(structure.linear), "".join(structure.nonlinear)) == (linear, nonlinear)


@pytest.mark.parametrize(
    "model",
    [f"{name}({', '.join(['a*x', 'b + a'][: operator.arity])}) * b" for name, operator in OPERATORS.items()]
    + [f"(a - x)^{power} + b*(a - x)" for power in (-3, -1, 1, 2, 7, 9)],
)
def test_the_jacobian_has_the_slopes_of_the_tree(model):
    x = np.linspace(0.8, 1.3, 50_000)  # enough for several blocks of the factorisation
    lowered, genes = model_for(model, x, np.sin(x)), np.array([0.4, 0.7])
    scoring = Scoring(lowered, lowered.data, Normal())
    (cost,), (factor,) = scoring(genes[None], np.zeros(1, int))

    def misses(step):
        return lowered.residuals(scoring.genes((genes + step)[None]), lowered.data)

    columns = np.array([*((misses(-step) - misses(step)) / 2e-6 for step in 1e-6 * np.eye(2)), misses(0)])
    np.testing.assert_allclose(factor.T @ factor, columns @ columns.T, rtol=1e-5, atol=1e-6)
    assert cost == pytest.approx(misses(0) @ misses(0))


@pytest.mark.parametrize("unit", [1e-20, 1, 1e20])
def test_draws_land_on_a_narrow_peak_in_any_units(unit):
    x = np.linspace(5000, 6000, 2000)
    model = model_for("a*exp(-((x-m)/s)^2)", x * unit, np.exp(-(((x - 5432) / 2) ** 2)))
    _, place, width = initial_values(model, model.data, 500, np.random.default_rng(0)).T / unit
    assert np.mean((abs(place - 5432) < 4) & (abs(np.log(abs(width) / 2)) < 1.5)) > 0.03


def test_the_spectrum_of_uneven_rows_has_the_peak_of_the_plain_sum():
    places = np.random.default_rng(0).uniform(100, 110, 60)
    signal = np.sin(47 * places)
    grid = np.arange(1, 400, 0.02)
    plain = np.abs(np.exp(1j * np.outer(grid, places)) @ (signal - signal.mean())) ** 2 / (60 * signal.var())
    frequencies, power = strongest_frequencies(places, signal)
    assert frequencies[power.argmax()] == pytest.approx(grid[plain.argmax()], abs=0.1)
    assert power.max() == pytest.approx(plain.max(), rel=0.05)


def test_a_thin_sample_keeps_a_needle_on_a_slope_and_is_unbiased():
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 50_000)
    whole = model_for("a*x", x, 100 * x + (abs(x - 0.7) < 1e-4) + rng.normal(0, 0.02, len(x))).data
    samples = [whole.thinned(300, rng) for _ in range(30)]
    assert all((abs(sample.inputs["x"] - 0.7) < 1e-4).any() and len(sample) < 400 for sample in samples)
    assert np.mean([sample.weights @ sample.target for sample in samples]) == pytest.approx(50, abs=1.5)


def test_a_large_fit_that_runs_out_of_time_says_so_and_is_still_sound():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, 40_000)
    table = Table({"x": x, "y": 3 * np.exp(-x) + rng.normal(0, 0.1, len(x))})
    problem = FitProblem(FitJob(target="y", model="a*exp(-k*x)", seed=0), table)
    calm, hurried = (
        problem.conclude(SearchOutcome(problem.initial_solutions(), {}, rng, np.array([stop], np.uint8)))
        for stop in (0, 1)
    )
    assert (calm.remarks, hurried.remarks) == ([], [HURRIED])
    assert hurried.parameters == pytest.approx(calm.parameters, rel=0.01)
    assert hurried.standard_errors == pytest.approx(calm.standard_errors, rel=0.05)


def test_the_kernels_and_numpy_give_a_fit_the_same_error():
    x = np.linspace(0.1, 3, 700)
    model = model_for("a*tan(x/3)^b + c*cot(x/4) - d", x, np.cos(3 * x))
    genes = np.ones((1, 4))
    (cost,) = LocalFitter(model, model.data, Normal(), NEVER).improve(genes, ROUGH)
    assert np.exp(2 * cost) == pytest.approx(np.mean(model.residuals(genes, model.data) ** 2), rel=1e-10)
