"""Words, labels, gaps, dates, groups and several targets."""

import numpy as np
import pandas as pd
import pytest

from skerry import FormulaRegressor, InputError, Result
from skerry.client import run
from skerry.tables import as_table
from skerry_agents.problems.formula.selection.aliasing import is_aliased
from skerry_shared.expression.grammar import parse
from tests.formula.searching import is_law, names, search, table, values
from tests.formula.test_validation import view_of


def predicted(result, data):
    return Result.from_json(result.to_json()).findings.predictions(as_table(data))


def test_a_column_of_words_is_an_input():
    data = table("3*a", 60, a=(1, 5)) | {"soil": np.array(["clay", "loam", "sand"] * 20)}
    data["y"] += 5 * (data["soil"] == "sand")
    result = search(data)
    assert is_law(result, "3*a + 5*soil_sand")
    assert "soil_sand is 1 where soil is sand" in result.remarks[0]
    assert predicted(result, {"a": [1, 1], "soil": ["sand", "clay"]})["prediction"] == pytest.approx([8, 3])
    with pytest.raises(InputError, match="'peat'"):
        predicted(result, {"a": [1], "soil": ["peat"]})
    assert is_law(run(result.continued(data=data, generations=1), workers=1), "3*a + 5*soil_sand")


def test_a_target_of_two_words_gives_the_probability_of_the_later():
    data = table("3*a", 200, 2.0, a=(-2, 2))
    result = search(data | {"y": np.where(data["y"] > 0, "yes", "no")}, generations=2)
    assert (result.loss, result.classes) == ("binomial", ("no", "yes"))
    assert predicted(result, {"a": [-50, 50]})["prediction"] == pytest.approx([0, 1], abs=1e-3)


def plants(sizes, noise=0.03):
    plant, day = np.repeat(np.arange(1.0, len(sizes) + 1), 12), np.tile(np.arange(1.0, 25, 2), len(sizes))
    scatter = np.random.default_rng(0).normal(1, noise, len(day))
    return {"plant": plant, "day": day, "y": np.repeat(sizes, 12) * day / (6 + day) * scatter}


SIZES = [31.0, 48, 27, 52, 39, 24]


def test_numbered_labels_are_no_look_up_table():
    result = search(plants(SIZES), generations=10)
    assert {name for member in result.front for name in parse(member.formula).names()} == {"day"}
    assert "--group plant" in " ".join(result.remarks)


def test_numbers_that_order_their_effects_are_inputs_and_the_user_can_say_otherwise():
    assert not view_of(plants(sorted(SIZES))).columns.labels
    assert not view_of(plants(SIZES), labels=[]).columns.labels
    assert names(search(plants(sorted(SIZES)), generations=2, labels=["plant"])) == {"day"}


def test_numbers_whose_groups_have_traits_of_their_own_are_labels():
    data = plants([30.0] * 6) | {"height": np.repeat([1.7, 1.2, 1.9, 1.4, 1.8, 1.1], 12)}
    assert view_of(data).columns.labels == ["plant"]


def test_an_exact_law_may_compute_with_what_looks_like_a_label():
    data = plants(SIZES)
    data["y"] = data["day"] + 9 * np.sin(2 * data["plant"])
    assert view_of(data).columns.labels == ["plant"]
    assert search(data, generations=60).error < 1e-9


@pytest.mark.parametrize(
    ("formula", "aliased"),
    [
        ("x*sin(71/n^2)", True),
        ("x + cos(2.9*n)", True),
        ("(n - 3)^2", False),
        ("sin(40*x) + sin(n*x)", False),
    ],
)
def test_a_function_that_swings_between_few_values_is_aliased(formula, aliased):
    columns = {"n": np.tile(np.arange(1.0, 6), 10), "x": np.linspace(0, 5, 50)}
    assert is_aliased(parse(formula), columns) == aliased


def with_gaps(law):
    data = table(law, a=(1, 5), b=(1, 5), **{f"j{column}": (1, 5) for column in range(6)})
    for column in range(6):
        data[f"j{column}"][np.random.default_rng(column + 1).random(200) < 0.4] = np.nan
    return data


def test_columns_with_gaps_cost_no_rows_unless_the_law_needs_them():
    result = search(with_gaps("a*sqrt(b)"))
    assert (result.formula, result.rows) == ("a*sqrt(b)", 200)
    data = with_gaps("a*j3")
    result = search(data)
    assert (result.formula, result.rows) == ("a*j3", np.isfinite(data["j3"]).sum())


def test_a_few_gaps_in_an_idle_column_cost_no_rows():
    data = table("2.3*a", 150, 0.2, a=(1, 5), idle=(1, 5))
    data["idle"][:9] = np.nan
    result = search(data, generations=2)
    assert result.rows == 150
    assert result.error == pytest.approx(np.sqrt(np.mean((values(result.formula, data) - data["y"]) ** 2)))


def test_a_date_is_an_input_in_days_from_a_kept_origin():
    dates = pd.date_range("2023-03-01", periods=40)
    result = search(pd.DataFrame({"date": dates, "y": 5 * np.exp(0.1 * np.arange(40))}))
    assert is_law(result, "5*exp(0.1*date)")
    later = pd.DataFrame({"date": pd.to_datetime(["2023-04-20"])})
    assert predicted(result, later)["prediction"] == pytest.approx(5 * np.exp(5))


def test_groups_share_a_form_and_have_their_own_constants():
    data = plants(SIZES, noise=0.005)
    result = search(data, generations=8, group="plant")
    assert list(result.groups) == list("123456")
    assert result.size <= 9
    later = {"plant": [4, 1], "day": [100, 100]}
    assert predicted(result, later)["prediction"] == pytest.approx(np.array([52, 31]) * 100 / 106, rel=0.02)
    own = values(result.groups["4"].formula, {"day": 100.0, "y": [0]})
    assert own == pytest.approx(predicted(result, later)["prediction"][0])
    assert run(result.continued(data=data, generations=1), workers=1).error < 1.05 * result.error


def test_a_group_of_one_row_does_not_hold_the_law_back():
    data = {name: column[:61] for name, column in plants(SIZES, noise=0.005).items()}
    assert search(data, generations=6, group="plant").error < 1.5


def test_several_targets_are_searched_side_by_side():
    data = table("a*b", a=(1, 5), b=(1, 5))
    data["z"] = data["a"] / data["b"]
    data["z"][:5] = np.nan
    result = search(data, target="y, z")
    assert {name: one["formula"] for name, one in result["targets"].items()} == {"y": "a*b", "z": "a/b"}
    assert (result.status, result.targets["y"].rows, result.targets["z"].rows) == ("solved", 200, 195)
    assert predicted(result, {"a": [6], "b": [3]}) == {"y": pytest.approx([18]), "z": pytest.approx([2])}
    assert run(result.continued(data=data, generations=1), workers=1).targets["z"].formula == "a/b"
    assert search({"a": data["a"], "y,z": 2 * data["a"]}, target="y,z").formula == "2*a"


def test_the_regressor_takes_a_two_dimensional_target_words_and_groups():
    X, options = np.random.default_rng(0).uniform(1, 5, (50, 2)), {"workers": 1, "random_state": 0}
    both = np.column_stack([X.prod(axis=1), X.sum(axis=1)])
    np.testing.assert_allclose(FormulaRegressor(generations=9, **options).fit(X, both).predict(X), both)
    frame = pd.DataFrame({"a": X[:, 0], "kind": ["p", "q"] * 25})
    y = frame["a"] * np.tile([2, 3], 25)
    np.testing.assert_allclose(FormulaRegressor(generations=9, **options).fit(frame, y).predict(frame), y)
    grouped = FormulaRegressor(generations=2, **options).fit(frame, y, group="kind")
    assert grouped.formula_ == "c1*a"
    np.testing.assert_allclose(grouped.predict(frame), y)


def test_no_rows_are_kept_on_request():
    data = table("2*a", 30, 0.1, a=(1, 5))
    result = search(data, generations=1, keep_rows=False)
    assert not result.sample
    assert predicted(result, {"a": [2]})["prediction"] == pytest.approx([4], rel=0.02)


@pytest.mark.parametrize("seed", range(2))
def test_idle_columns_stay_out_of_a_noisy_line_and_of_pure_noise(seed):
    ranges = dict.fromkeys("abcdefgh", (1, 5))
    assert names(search(table("2*a + 3*b", 90, 0.5, seed, **ranges), generations=2)) == {"a", "b"}
    assert not names(search(table("3", 90, 0.5, seed, **ranges), generations=2))


def test_a_curve_among_many_small_effects_joins_the_linear_model():
    ranges = {f"x{column}": (-1, 1) for column in range(14)}
    result = search(table(" + ".join(ranges) + " + 3*x0*x1", 400, 1.0, **ranges), generations=1)
    assert names(result) == set(ranges)
    assert result.error < 1.05
