"""Whole searches, on budgets of generations."""

import numpy as np
import pytest

from skerry.client import run
from skerry_shared.errors import InputError
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.rewriting.constants import plainest
from skerry_shared.expression.tree import Apply
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.regression.fields import Optimizer
from tests.formula.searching import is_law, search, table, values


def test_the_planets_give_keplers_third_law():
    result = run(
        FormulaJob(data="examples/planets.csv", target="period_years", generations=50, seed=0), workers=1
    )
    assert (result.status, result.formula) == ("solved", "distance_au**1.5")


@pytest.mark.parametrize(
    ("law", "ranges"),
    [
        ("a*b/(4*pi*c**2)", {"a": (1, 5), "b": (1, 5), "c": (1, 5), "unused": (1, 5)}),
        ("0.023*a**0.8*b**0.4", {"a": (1e4, 1e5), "b": (0.7, 12)}),
        ("a**(1/3)", {"a": (1, 50)}),
        ("a**3 - 2*a*b + 5", {"a": (-3, 3), "b": (-3, 3), "unused": (-1, 1)}),
        ("7.43*b*a/(1.86 + a)", {"a": (0.1, 12), "b": (1, 3)}),
        ("b*sqrt(-a)", {"a": (-5, -1), "b": (1, 2)}),
        ("2*abs(a - 1)", {"a": (-5, 5)}),
        ("3*log(a)", {"a": (1, 50)}),
        ("a**b", {"a": (1, 3), "b": (1, 3)}),
        ("2*sin(23*a + 1)", {"a": (0, 2)}),
        ("3*sin(7.3*a)", {"a": (0, 10)}),
        ("a*exp(-b/c)", {"a": (1, 5), "b": (1, 5), "c": (1, 5)}),
    ],
)
def test_an_exact_law_comes_out_with_tidy_constants(law, ranges):
    result = search(table(law, **ranges), generations=60)
    assert result.status == "solved"
    assert is_law(result, law), result.formula


@pytest.mark.parametrize("unit", [1e-30, 1e-8, 1e30, 1e100, 1e200])
@pytest.mark.parametrize("target_unit", [1e-30, 1e200])
def test_the_answer_does_not_depend_on_units(unit, target_unit):
    data = table("a**2/b + 3*a", a=(1, 5), b=(1, 5))
    scaled = {"a": data["a"] * unit, "b": data["b"] / unit, "y": data["y"] * target_unit}
    result = search(scaled)
    assert result.status == "solved"
    np.testing.assert_allclose(values(result.formula, scaled), scaled["y"], rtol=1e-9)
    assert result.error < 1e-9 * target_unit


def test_a_cycle_is_found_in_time_stamps():
    seconds = 1.7e9 + 600.0 * np.arange(200)
    result = search({"t": seconds, "y": 3 + np.sin(2 * np.pi * seconds / 86400)})
    assert result.error < 1e-8
    assert result.size <= 12


def test_a_step_is_not_lost_because_its_slope_is_idle():
    a = np.random.default_rng(0).normal(size=300)
    assert search({"a": a, "y": (a > 0) * 1.0}, start="0.5 + 0.5*tanh(5000*a)", loss="squared").error < 1e-6


def test_eight_planets_that_miss_their_digits_are_not_overfitted():
    distance = [57.9, 108.2, 149.6, 228.0, 778.5, 1432.0, 2867.0, 4515.0]
    result = search({"d": distance, "y": [88.0, 224.7, 365.2, 687.0, 4331, 10747, 30589, 59800]})
    assert result.size == 5
    assert evaluate(parse(result.formula), {"d": 5906.4}, 1)[0] == pytest.approx(90560, rel=0.01)  # Pluto


def test_no_formula_divides_by_a_column_that_holds_a_zero():
    data = table("5*a/(0.7 + a)", a=(0, 4), noise=0.02)
    data["a"][7], data["y"][7] = 0.0, 0.0
    result = search(data, generations=6)
    for member in result.front:
        assert np.isfinite(values(member.formula, data)).all()
    assert np.isfinite(evaluate(parse(result.formula), {"a": 0.0}, 1)[0])
    assert result.error < 0.025


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("law", "columns"), [("2*a + 1", ("a",)), ("a*b", ("a", "b")), ("3", ())])
def test_a_small_noisy_table_is_not_overfitted(law, columns, seed):
    result = search(table(law, 30, 0.4, seed, a=(1, 5), b=(1, 5), c=(1, 5)), generations=5)
    fresh = table(law, 500, 0.0, 99, a=(1, 5), b=(1, 5), c=(1, 5))
    assert np.std(values(result.formula, fresh) - fresh["y"]) < 0.25, result.formula
    assert set(columns) <= set(parse(result.formula).names())


@pytest.mark.parametrize("seed", range(3))
def test_a_few_coarse_values_among_many_columns_are_not_fitted(seed):
    rng = np.random.default_rng(seed)
    data = {f"x{column}": rng.random(9) for column in range(30)} | {"y": rng.integers(0, 3, 9) * 1.0}
    assert search(data, generations=6).size <= 5


def test_a_law_beyond_the_size_limit_does_not_solve_the_job():
    result = search(table("2*a", a=(1, 5)), generations=2, max_size=1)
    assert (result.status, result.size) == ("finished", 1)


def test_many_weak_effects_give_linear_regression():
    ranges = {f"x{column}": (-1, 1) for column in range(12)}
    result = search(table(" + ".join(ranges), 150, 3.0, **ranges), generations=3)
    assert set(parse(result.formula).names()) == set(ranges)
    assert "linear regression" in " ".join(result.remarks)


def test_the_front_holds_the_pick_and_errors_that_can_be_checked():
    data = table("a*b + sin(a)", a=(1, 5), b=(1, 5), noise=0.1)
    result = search(data, generations=6)
    sizes, errors = np.transpose([(member.size, member.error) for member in result.front])
    assert (np.diff(sizes) > 0).all()
    assert (np.diff(errors) < 0).all()
    assert result.formula in [member.formula for member in result.front]
    for member in result.front:
        assert member.size == parse(member.formula).size
        assert member.error == pytest.approx(
            np.sqrt(np.mean((values(member.formula, data) - data["y"]) ** 2))
        )
    assert (result.status, result.held_out_rows) == ("finished", 40)
    assert result.held_out_error == pytest.approx(0.1, rel=0.3)


@pytest.mark.parametrize("written", ["%.4g", "%.3f", "float32"])
def test_the_default_tolerance_allows_for_the_digits_in_the_file(written):
    def saved(column):
        return (
            column.astype(written).astype(float)
            if written == "float32"
            else np.char.mod(written, column).astype(float)
        )

    data = table("a**2/b", a=(1, 5), b=(1, 5))
    result = search({name: saved(column) for name, column in data.items()}, generations=30)
    assert result.status == "solved"
    assert is_law(result, "a**2/b"), result.formula


def test_whole_numbers_are_not_taken_for_rounded_ones():
    rng = np.random.default_rng(0)
    a, b, flag = rng.integers(1, 60, 200), rng.integers(1, 60, 200), rng.random(200) < 0.1
    assert is_law(search({"a": a, "b": b, "flag": flag * 1.0, "y": a * b + flag}), "a*b + flag")


def test_a_tolerance_ends_the_search_with_a_formula_that_meets_it():
    data = table("exp(a)*b", a=(0, 2), b=(1, 2), noise=0.02)
    result = search(data, tolerance=0.05)
    assert result.status == "solved"
    assert result.error <= 0.05 * data["y"].std()


def test_rows_of_little_weight_count_for_little():
    data = table("2*a*b", a=(1, 5), b=(1, 5))
    data["y"][:80] += np.linspace(5, 20, 80)
    data["w"] = np.where(np.arange(200) < 80, 1e-14, 1.0)
    result = search(data, generations=3, weights="w")
    np.testing.assert_allclose(values(result.formula, data)[80:], data["y"][80:], rtol=1e-6)


def test_the_robust_loss_sees_through_outliers():
    data = table("3*a**2 + b", a=(1, 5), b=(1, 5))
    data["y"][::7] += np.random.default_rng(1).normal(0, 500, 29)
    assert is_law(search(data, loss="robust"), "3*a**2 + b")


@pytest.mark.parametrize(
    "operators", ["+,-,*", "+ - * / cos", "add,mul,sqrt,exp", "*,/,^", "+,*,/,ctan,acos"]
)
def test_only_the_operators_asked_for_are_used(operators):
    result = search(table("a**2*sin(b)/3 + sqrt(a)", a=(1, 5), b=(1, 3)), generations=4, operators=operators)
    allowed = result.asked().allowed | ({"sub"} if "add" in result.asked().allowed else set())
    for member in result.front:
        assert {node.operator for node in parse(member.formula).walk() if isinstance(node, Apply)} <= allowed
    assert result.size > 1


@pytest.mark.parametrize("limit", [1, 3, 5, 9])
def test_no_formula_is_over_the_size_limit(limit):
    result = search(table("a*b + sin(a)", a=(1, 5), b=(1, 5)), generations=4, max_size=limit)
    assert max(member.size for member in result.front) <= limit
    assert limit < 5 or set(parse(result.formula).names()) == {"a", "b"}


def test_a_law_that_just_meets_the_size_limit_is_found():
    assert is_law(search(table("a*b + c", a=(1, 5), b=(1, 5), c=(1, 5)), max_size=5), "a*b + c")


@pytest.mark.parametrize("seed", range(3))
def test_noise_that_grows_with_the_target_is_not_fitted(seed):
    rng = np.random.default_rng(seed)
    a = 10 ** rng.uniform(0, 3, 60)
    result = search({"a": a, "y": 2.5 * a**1.7 * rng.lognormal(0, 0.05, 60)}, generations=6)
    np.testing.assert_allclose(evaluate(parse(result.formula), {"a": a}, 60), 2.5 * a**1.7, rtol=0.04)
    assert result.size == 5


TABLE_1 = (
    "5*x1*x1 + 3; 2*x1 + 3*x2 + 4; 2*pow(x2, 2) + 2; 15*pow(x1, 2) + 13;"
    "2*x1*x1 + 3*x2*x2 + 2*x1*x2 + 3*x1 + 3*x2 + 3; 11*pow(x1, 3) + 3; pow(x1, x2)*5"
)


@pytest.mark.parametrize("optimizer", Optimizer.__args__)
def test_the_papers_table_1(optimizer):
    """As in the paper, formulas 1, 4, 5 and 6 reach the law, and the others cannot."""
    result = search(table("5*x1*x1 + 3", 60, x1=(0.5, 6), x2=(0.5, 6)), start=TABLE_1, optimizer=optimizer)
    assert [start.error < 1e-12 for start in result.starts] == [True] + [False] * 6
    assert [start.fitted_error < 0.001 for start in result.starts] == [
        True,
        False,
        False,
        True,
        True,
        True,
        False,
    ]
    assert all(start.fitted_error < start.error for start in result.starts[1:])
    assert is_law(result, "5*x1**2 + 3")


def test_a_start_leads_to_a_law_that_is_hard_to_find():
    law = "exp(-0.3*a)*sin(2*a*b + 1)/(1 + 0.5*cos(3*b))"
    start = "exp(-0.25*A)*sin(2.02*a*b + 0.9)/(1 + 0.4*cos(3*b))"
    assert search(table(law, a=(1, 3), b=(1, 3)), generations=1, start=start).error < 1e-9


def test_a_start_that_is_undefined_on_the_data_is_only_scored():
    result = search(table("2*a", a=(-1, 1)), start="log(a); 1/0")
    assert [start.error for start in result.starts] == [np.inf, np.inf]
    assert result.formula == "2*a"


@pytest.mark.parametrize(
    ("data", "formula"),
    [
        ({"a": [2.0], "y": [7.5]}, "7.5"),
        ({"a": [1.0, 2.0, 3.0], "y": [0.1, 0.1, 0.1]}, "0.1"),
        ({"a": [1.0, 2.0, 3.0], "y": [0.0, 0.0, 0.0]}, "0"),
        ({"a": [4.0, 4.0, 4.0], "y": [1.0, 2.0, 3.0]}, "2"),
        ({"a": [1.0, 2.0], "y": [3.0, 6.0]}, "3*a"),
        ({"a": [0.0, 1.0, 2.0, 3.0], "zero": [0.0] * 4, "y": [0.0, 1.0, 4.0, 9.0]}, "a**2"),
    ],
)
def test_tiny_and_flat_tables(data, formula):
    assert search(data, generations=3).formula == formula


def test_a_large_table_is_sampled_but_its_error_is_taken_on_every_row():
    data = table("2*a/b", 60_000, a=(1, 5), b=(1, 5))
    data["y"][-1] += 1e-7
    result = search(data)
    assert is_law(result, "2*a/b")
    assert result.error == pytest.approx(1e-7 / np.sqrt(60_000), rel=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["a", "y"]}, "is the target"),
        ({"features": []}, "no column of numbers"),
        ({"features": ["c"]}, "no column 'c'"),
        ({"start": "a + b", "features": ["a"]}, "only the features"),
        ({"start": "a + temp"}, "no column 'temp'"),
        ({"start": "a +* b"}, r"\*"),
        ({"operators": "+,sine"}, "did you mean 'sin'"),
        ({"operators": ""}, "empty"),
        ({"weights": "b"}, "negative"),
        ({"sigma": "b"}, "above 0"),
        ({"group": "a"}, "column that repeats"),
        ({"group": "a", "features": ["a"]}, "is the group"),
        ({"loss": "binomial"}, "between 0 and 1"),
        ({"target": "y,c"}, "no column 'c'"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        search(table("a", a=(1, 2), b=(-1, 1)), **options)


def test_a_mostly_empty_column_costs_no_rows_unless_it_is_asked_for():
    data = table("3*x^2", rows=80, x=(1, 5), rare=(1, 5))
    data["rare"][30:] = np.nan
    result = search(data)
    assert (result.job["features"], result.job["rows"]) == (["x"], 80)
    assert any("Mostly empty" in note and "rare" in note for note in result.notes)
    assert search(data, features=["x", "rare"]).job["rows"] == 30


def test_few_arbitrary_constants_are_taken_for_plain_ones():
    constants = np.random.default_rng(0).uniform(0.2, 20, 500)
    assert np.mean([plainest(value, 1e-5 * value)[1] > 0 for value in constants]) < 0.1


def test_constants_that_trade_off_are_one_where_the_data_allows():
    data = table("b*sin(a)", a=(0.01, 0.3), b=(1, 5))
    data["y"] *= np.random.default_rng(1).normal(1, 1e-5, 200)
    assert search(data, generations=1, start="0.999*b*sin(1.001*a)").formula == "b*sin(a)"


@pytest.mark.parametrize("law", ["a*atan(0.003*b/a)", "a/cosh(0.002*a*b)**2", "b/(1 + 1e-4*a/b)**1.5"])
def test_a_function_that_shows_only_the_start_of_its_series_is_found_at_once(law):
    rng = np.random.default_rng(0)
    data = {"a": 10 ** rng.uniform(-1, 1, 300), "b": 10 ** rng.uniform(-1, 1, 300)}
    data["y"] = values(law, {**data, "y": data["a"]})
    far = {name: np.geomspace(1, 30, 20) ** power for name, power in (("a", 1), ("b", 1.5), ("y", 1))}
    np.testing.assert_allclose(values(search(data, generations=1).formula, far), values(law, far), rtol=1e-6)
