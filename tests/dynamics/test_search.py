"""Finding equations."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.signal import lfilter

from skerry import DynamicsRegressor
from skerry_agents.problems.dynamics.search.rates import Rate
from skerry_agents.problems.dynamics.search.smoothing import smoothed
from skerry_agents.problems.dynamics.search.subsets import best_subsets
from skerry_shared.expression.evaluation import values_of
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.tree import Number
from tests.dynamics.cases import TIMES, found_in, noisy, predators, rate_at, result_of, solved


def test_clean_rows_give_the_equations_with_plain_constants():
    x, y = predators().T
    result = result_of({"t": TIMES, "x": x, "y": y})
    found = result.found()
    assert found.equations == {"x": "1.2*x - 0.6*x*y", "y": "0.3*x*y - 0.8*y"}
    assert found.initial == pytest.approx({"x": 3, "y": 1})
    assert found.error < 1e-6
    assert found.holds
    assert [one.equations for one in found.front if one.score == 0] == [found.equations]


def test_an_integrators_error_adds_no_terms():
    def flow(_, state):
        x, y = state
        return [1.2 * x - 0.6 * x * y, 0.3 * x * y - 0.8 * y]

    times = np.linspace(0, 15, 400)
    x, y = solve_ivp(flow, (0, 15), [3, 1], "LSODA", times, rtol=1e-5).y
    rates = [Rate.of(parse(rate)) for rate in found_in({"t": times, "x": x, "y": y}).equations.values()]
    assert [rate.key for rate in rates] == [("x", "x*y"), ("x*y", "y")]


def test_a_tiny_term_that_is_really_there_stays():
    x, y = solved(lambda _, x, y: [y, -x - 5e-4 * y], [1, 0], TIMES).T
    assert rate_at(found_in({"t": TIMES, "x": x, "y": y}), "y", x=0, y=1) == pytest.approx(-5e-4, rel=0.01)


def test_noisy_trajectories_with_gaps_and_uneven_times_share_one_system():
    rng, parts = np.random.default_rng(0), []
    for label, start in enumerate([(3, 1), (1, 1), (5, 3)]):
        times = np.append(0, np.sort(rng.uniform(0, 12, 45)))
        rows = noisy(predators(start, times), 0.05, label)
        rows[rng.random(rows.shape) < 0.1] = np.nan
        parts.append(np.column_stack([np.full(len(times), label), times, rows]))
    found = found_in(
        dict(zip(["run", "t", "x", "y"], rng.permutation(np.vstack(parts)).T, strict=True)), group="run"
    )
    assert rate_at(found, "x", x=10, y=5) == pytest.approx(-18, rel=0.03)
    assert rate_at(found, "y", x=10, y=5) == pytest.approx(11, rel=0.03)
    assert found.groups["2"].initial == pytest.approx({"x": 5, "y": 3}, abs=0.15)


def test_an_input_drives_the_system_and_its_later_rows_are_forecast():
    times = np.linspace(0, 20, 101)
    x = solved(lambda t, x: [2 * np.sin(t) - 0.5 * x], [1], times)[:, 0]
    found = found_in(
        {"t": times, "u": np.sin(times), "x": np.where(times < 16.1, noisy(x, 0.02), np.nan)}, inputs="u"
    )
    assert rate_at(found, "x", x=8, u=5) == pytest.approx(6, rel=0.03)
    assert found.forecast["x"] == pytest.approx(x[81:], abs=0.03)


def test_the_islands_supply_a_rate_that_is_no_polynomial():
    x = solved(lambda _, x: [-3 * x / (2 + x)], [20])[:, 0]
    found = found_in({"t": TIMES, "x": x}, generations=10)
    assert rate_at(found, "x", x=200) == pytest.approx(-3 * 200 / 202, rel=1e-3)


@pytest.mark.parametrize(("columns", "sums"), [(1, 1), (2, 1), (2, 0), (2, 2)])
def test_chance_supports_no_system(columns, sums):
    rows = np.random.default_rng(columns + sums).standard_normal((columns, 120))
    for _ in range(sums):
        rows = rows.cumsum(axis=1)
    found = found_in({"t": np.arange(120), **dict(zip("xy", rows, strict=False))}, generations=1)
    assert not found.supported
    assert not found.holds


def test_a_line_is_a_system_and_a_wild_value_hides_none():
    assert found_in({"t": TIMES, "x": noisy(2 * TIMES, 0.1)}, sparse_only=True).supported
    wild = noisy(5 * np.exp(-0.4 * TIMES), 0.03) + 50 * (np.arange(60) == 30)
    found = found_in({"t": TIMES, "x": wild}, sparse_only=True)
    assert rate_at(found, "x", x=5) == pytest.approx(-2, rel=0.02)
    assert found.remarks == ["Lone wild values left out: 1."]


def test_a_rough_cycle_keeps_its_period():
    rng, times = np.random.default_rng(3), np.arange(90.0)
    drift = lfilter([1], [1, -0.7], rng.standard_normal((2, 90)))
    x, y = 3 + np.array([np.sin(0.6 * times), -np.cos(0.6 * times)]) + 0.4 * drift
    assert found_in({"t": times, "x": x, "y": y}, sparse_only=True).period == pytest.approx(10.5, rel=0.15)


def test_noisy_chaos_gives_its_equations_and_a_forecast():
    times = 0.04 * np.arange(420)
    path = solved(lambda _, x, y, z: [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z], [-6, -9, 20], times)
    found = found_in(
        {"t": times[:400], **dict(zip("xyz", noisy(path[:400], 0.3).T, strict=True))}, sparse_only=True
    )
    assert rate_at(found, "y", x=30, y=-40, z=5) == pytest.approx(30 * 23 + 40, rel=0.02)
    assert found.forecast["x"][:20] == pytest.approx(path[400:, 0], abs=1.5)


def test_spare_terms_go_even_if_they_only_cancel_across_rates():
    times = np.linspace(0, 10, 150)
    x, y = solved(lambda _, x, y: [x * (3 - x - 2 * y), y * (2 - x - y)], [5, 4], times).T
    found = found_in({"t": times, "x": x, "y": y}, sparse_only=True)
    assert next(one.size for one in found.front if one.score == 0) == 6


def test_the_estimator_takes_an_array_and_integrates_from_another_state():
    model = DynamicsRegressor(generations=1, workers=1, random_state=0).fit(predators(), TIMES)
    expected = predators((1, 2))
    np.testing.assert_allclose(model.predict(TIMES, initial={"x0": 1, "x1": 2}), expected, rtol=1e-5)
    later = predators(times=TIMES[1] * np.arange(65))[60:]
    np.testing.assert_allclose(model.predict(horizon=5), later, rtol=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        "2 - 3*x*y^2",
        "2*x*(3 - y) + x/(2*y + 3)^2",
        "x^1.3/(4 + y^2.2) - sin(2*x + 1)",
        "exp(-x)*log(3*y)/(x - 0.1)^2",
        "2^x - sqrt(5*x + y)",
    ],
)
def test_a_rate_with_free_constants_is_the_formula_that_it_came_from(text):
    rate, point = Rate.of(parse(text)), {"x": 0.7, "y": 1.9}
    again = rate.with_values(iter(rate.values)).formula(map(Number, rate.values))
    assert values_of(again, point) == pytest.approx(values_of(parse(text), point))


def test_sparse_regression_finds_the_columns_that_matter():
    columns = np.random.default_rng(0).standard_normal((80, 15)) * np.geomspace(1e-3, 1e3, 15)
    best = best_subsets(np.column_stack([columns, columns[:, [1, 9]] @ [500, -0.2]]), np.full(15, 3.0), 2)[0]
    assert best.columns == (1, 9)
    assert best.coefficients == pytest.approx([500, -0.2])


def test_a_spline_passes_through_clean_rows_and_between_noisy_ones():
    clean, rough = (smoothed(TIMES, noisy(np.sin(TIMES), size), np.ones(60)) for size in (0, 0.1))
    assert (clean.noisy, rough.noisy) == (False, True)
    np.testing.assert_allclose(clean.curve(TIMES, 1), np.cos(TIMES), atol=1e-3)
    assert np.std(rough.curve(TIMES) - np.sin(TIMES)) < 0.06
