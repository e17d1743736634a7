"""What is called held out is held out, and what is called solved is solved."""

import json

import numpy as np
import pandas as pd
import pytest

from skerry import FormulaRegressor
from skerry.cli.main import run as command
from skerry.client import run
from skerry_agents.problems.formula.data.common_view import CommonView
from skerry_agents.problems.formula.problem import FormulaProblem
from skerry_shared.data.table import Table
from skerry_shared.expression.grammar import parse
from skerry_shared.models.fit.job import FitJob
from skerry_shared.models.formula.job import FormulaJob
from tests.formula.searching import is_law, names, search, table, values

NOISY = table("a*b + sin(a)", a=(1, 5), b=(1, 5), noise=0.1)


def view_of(data, job=None, **options):
    job = (job or FormulaJob(target="y", **options)).prepared(Table(data))
    return CommonView(job, job.data)


def held_out(view):
    return set(view.dataset.target[view.held_out])


def test_neither_the_search_nor_the_pick_sees_the_held_out_rows(monkeypatch):
    honest = search(NOISY, generations=4)

    def spoiling(problem, job, rows):
        original(problem, job, rows)
        common = problem._common
        common.dataset.target[common.held_out] += 3 * np.sin(7 * common.dataset.table["b"][common.held_out])

    original = FormulaProblem.__init__
    monkeypatch.setattr(FormulaProblem, "__init__", spoiling)
    spoilt = search(NOISY, generations=4)
    assert [one.text for one in spoilt.improvements] == [one.text for one in honest.improvements]
    assert (spoilt.size, names(spoilt)) == (honest.size, names(honest))
    assert spoilt.held_out_error > 10 * honest.held_out_error


def test_the_held_out_error_is_that_of_the_printed_form():
    data = table("2*a", a=(1, 5), noise=0.05)
    result, view = search(data, generations=3), view_of(data)
    assert result.formula == "2*a"
    assert result.held_out_error == pytest.approx(view.dataset.error(parse("2*a"), view.held_out))


def test_the_split_follows_no_seed_and_no_order_of_the_rows():
    backwards = {name: column[::-1] for name, column in NOISY.items()}
    assert held_out(view_of(NOISY, seed=1)) == held_out(view_of(backwards, seed=2))


def test_a_resumed_search_holds_out_only_rows_that_the_first_never_saw():
    first = search(NOISY, generations=1)
    fewer = {name: column[:150] for name, column in NOISY.items()}
    for data in (NOISY, fewer):
        again = held_out(view_of(data, first.continued()))
        assert len(again) > 20
        assert again <= held_out(view_of(NOISY))
    small = search({name: column[:60] for name, column in NOISY.items()}, generations=1)
    assert not held_out(view_of(NOISY, small.continued()))


def test_an_earlier_formula_that_fits_better_stands_and_claims_no_held_out_error():
    data = table("a", 120, 0.3, a=(1, 5))
    powers = np.polynomial.Polynomial.fit(data["a"], data["y"], 6).convert().coef
    overfitted = " + ".join(f"{value}*a^{power}" for power, value in enumerate(powers))
    earlier = search(data, generations=2).findings.model_copy(update={"formula": overfitted})
    result = run(FormulaJob(data=data, target="y", generations=1, seed=1).continuing(earlier), workers=1)
    np.testing.assert_allclose(values(result.formula, data), values(overfitted, data))
    assert result.held_out_error == np.inf
    assert "earlier formula stands" in " ".join(result.remarks)


def test_a_repeated_row_falls_on_one_side():
    view = view_of({name: np.tile(column, 3) for name, column in NOISY.items()})
    assert len(view.held_out) == 40
    assert not held_out(view) & set(view.dataset.target[view.training])


def test_answers_that_repeat_by_chance_are_separate_observations():
    rng = np.random.default_rng(0)
    dose = rng.integers(0, 4, 1000) * 1.0
    view = view_of({"dose": dose, "y": (rng.random(1000) < 0.2 + 0.15 * dose) * 1.0})
    assert (len(view.held_out), len(view.training)) == (200, 800)
    assert view.dataset.target[view.held_out].mean() == pytest.approx(0.425, abs=0.1)


def test_the_three_doors_give_the_same_model(tmp_path, capsys):
    frame = pd.DataFrame(table("2.3*a^1.4*b", 120, a=(1, 50), b=(1, 5)))
    frame["y"] *= np.random.default_rng(1).lognormal(0, 0.1, 120)
    frame = pd.concat([frame, frame[:7]]).round(4)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    budget = ["--generations", "3", "--seed", "0", "--workers", "1", "--json"]
    assert command(["formula", str(tmp_path / "rows.csv"), "--target", "y", *budget]) == 0
    printed = json.loads(capsys.readouterr().out)
    estimator = FormulaRegressor(generations=3, random_state=0, workers=1).fit(frame[["a", "b"]], frame["y"])
    assert printed["formula"] == estimator.formula_ == search(frame[::-1], generations=3).formula
    assert printed["loss"] == "relative"


def test_the_pick_has_the_lowest_score_on_the_front():
    result = search(NOISY, generations=6)
    assert len(result.front) > 2
    assert min(result.front, key=lambda member: member.score).formula == result.formula


def test_a_term_that_only_the_small_rows_show_is_found():
    rng = np.random.default_rng(0)
    a, b = 10 ** rng.uniform(-6, 6, 300), rng.uniform(1, 5, 300)
    result = search({"a": a, "b": b, "y": a**2 + 1e-4 * b}, generations=60)
    assert result.status == "solved"
    assert is_law(result, "a**2 + 0.0001*b"), result.formula


def test_one_row_beyond_its_digits_denies_a_solution():
    data = table("2*a/b", 3000, a=(1, 5), b=(1, 5))
    data["y"] = data["y"].round(6)
    assert search(data, generations=12).status == "solved"
    data["y"][17] += 1e-5
    result = search(data, generations=12)
    assert (result.status, result.formula) == ("finished", "2*a/b")


def subjects():
    """Each has a weight, and an effect of its own that nothing explains."""
    rng = np.random.default_rng(0)
    subject, age = np.repeat(np.arange(1.0, 31), 8), rng.uniform(1, 5, 240)
    weight, effect = (np.repeat(rng.uniform(50, 90, 30).round(1), 8) for _ in range(2))
    return {"subject": subject, "weight": weight, "age": age, "y": 9 * age + effect + rng.normal(size=240)}


def test_numbered_groups_are_held_out_whole_and_stay_so_when_resumed():
    first = search(subjects(), generations=1)
    assert (first.held_out_by, first.held_out_rows) == ("subject", 48)
    views = [view_of(subjects()), view_of(subjects(), first.continued())]
    held, again = ({*view.dataset.table["subject"][view.held_out]} for view in views)
    assert held == again
    assert not held & {*views[0].dataset.table["subject"][views[0].training]}


@pytest.mark.parametrize("sizes", [(280, 10, 10), (10, 280, 10), (10, 10, 280), (100, 100, 100)])
def test_groups_too_large_to_spare_are_split_by_rows(sizes):
    x = np.random.default_rng(0).uniform(1, 5, 300)
    data = {"site": np.repeat([1.0, 2.0, 3.0], sizes), "x": x, "y": x**2}
    view = view_of(data, FormulaJob(target="y", labels=["site"]))
    assert (view.held_out_by, len(view.held_out)) == (None, 60)


def test_a_resumed_search_counts_days_from_the_same_origin():
    frame = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=40), "y": 3 * np.arange(40.0) + 7})
    jobs = FormulaJob(target="y", generations=2), FitJob(target="y", model="a*date + b", generations=2)
    for job in jobs:
        first = run(job.model_copy(update={"data": frame, "seed": 0}), workers=1)
        again = run(first.continued(data=frame[10:], generations=1, seed=0), workers=1)
        assert again.origins == {"date": "2024-01-01"}
        assert values(again.formula, {"date": np.zeros(1), "y": [0]}) == pytest.approx([7])


def test_a_curve_that_only_ties_with_linear_regression_gives_way_to_it():
    from sklearn.datasets import load_iris

    rows = load_iris().data[np.random.default_rng(1).permutation(150)[38:]]
    result = search(dict(zip("abcy", rows.T, strict=True)), generations=1, start="0.44*c^2/a")
    design = np.column_stack([rows[:, :3], np.ones(len(rows))])
    linear = np.std(rows[:, 3] - design @ np.linalg.lstsq(design, rows[:, 3])[0])
    assert (result.loss, result.error) == ("squared", pytest.approx(linear))
