import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.discover import series_of
from skerry.client import run
from skerry.preparing import prepare
from skerry.views import brief
from skerry_agents.problems.contract import SearchOutcome
from skerry_agents.problems.discover.problem import DiscoverProblem
from skerry_agents.problems.discover.ranking import ranked
from skerry_agents.problems.discover.scoring import Score, Scorer
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.models.discover.forecasters import Baseline, LagFormula
from skerry_shared.models.discover.job import DiscoverJob
from skerry_shared.protocol.results import Result


def discover(data, horizon=10, generations=4, **options):
    return run(DiscoverJob(data=data, horizon=horizon, generations=generations, seed=1, **options), workers=1)


def problem_of(series, horizon=10, **options):
    job = prepare(DiscoverJob(data=series, horizon=horizon, **options)).job
    return DiscoverProblem(job, job.data)


def without_parts(series, horizon=10):
    return problem_of(series, horizon).conclude(SearchOutcome(None, {}, None, np.zeros(1, np.uint8)))


@pytest.mark.parametrize(
    ("truth", "variant"), [("formula of time", 0), ("formula of lags", 1), ("precedents", 0), ("L-system", 0)]
)
def test_the_true_kind_wins_and_forecasts_from_the_end(truth, variant):
    series, future = np.split(series_of(truth, variant), [-10])
    result = Result.from_json(discover(series).to_json())
    assert result.ranking[0].family == truth
    assert len(result.ranking) == 10
    assert np.sqrt(np.mean((result.forecast - future) ** 2)) < 0.15 * series.std()
    assert_allclose(result.predictions()["forecast"], result.forecast)


@pytest.mark.parametrize(("variant", "baseline"), [(0, "mean"), (3, "last value")])
def test_a_baseline_wins_on_noise(variant, baseline):
    assert discover(series_of("baseline", variant), generations=2).ranking[0].family == baseline


def test_no_search_sees_a_held_out_row():
    series = series_of("formula of time", 0)
    changed = np.append(series[:750], -series[750:])
    first, second = problem_of(series), problem_of(changed)
    parts = first.plan(0, {}).parts
    assert len(parts) == 5
    for one, other in zip(parts, second.plan(0, {}).parts, strict=True):
        assert (one.job, first.part_table(one).pack()) == (other.job, second.part_table(other).pack())


def test_searches_that_did_not_run_get_no_verdict():
    series = series_of("formula of lags", 1)
    result = discover(series, generations=1)
    assert not result.unfinished
    assert "No verdict" not in next(iter(brief(result))).text
    found = without_parts(series)
    assert found.unfinished == ["formula of time", "formula of lags", "precedents", "L-system"]
    assert {entry.remark for entry in found.ranking if entry.kind != "baseline"} == {
        "not searched",
        "no steady rise or fall",
    }
    assert "No verdict" in next(iter(brief(result.model_copy(update={"findings": found})))).text


def test_a_resumed_job_starts_each_search_from_its_findings_unless_they_saw_held_out_rows():
    series = series_of("formula of lags", 1)
    first = Result.from_json(discover(series, generations=2).to_json())

    def starts(data):
        parts = problem_of(data, restart=first.restart).plan(0, {}).parts
        return {part.name: part.job.start for part in parts}

    assert starts(series)["formula of lags"].startswith(first.forecaster.formula)
    assert all(starts(series).values())
    assert not starts(series[:900])["precedents"]
    second = run(first.continued(data=series, generations=1, seed=2), workers=1)
    assert second.ranking[0].family == "formula of lags"
    assert second.ranking[0].error <= 1.05 * first.ranking[0].error + 1e-9


@pytest.mark.parametrize("row", [28, 85])
def test_a_step_is_named_and_the_forecast_keeps_the_new_level(row):
    series = np.where(np.arange(100) < row, 30.0, 20.0) + 3 * np.random.default_rng(1).normal(size=100)
    result = Result.from_json(discover(series, generations=2).to_json())
    assert result.ranking[0].family == "step"
    assert [step.row for step in result.steps] == [pytest.approx(row, abs=1)]
    assert result.forecast == pytest.approx([series[row:].mean()] * 10, abs=0.5)


def test_a_formula_of_time_uses_the_users_own_time_and_skips_gaps():
    times = np.delete(0.5 * np.arange(2, 82), [7, 70])
    result = discover({"s": times, "y": 3 * times**2}, horizon=2, generations=2, time="s")
    assert result.ranking[0].model.replace("**", "^") == "3*t^2"
    assert_allclose(result.forecast, 3 * np.array([41, 41.5]) ** 2)
    with pytest.raises(InputError, match="counts rows from the start"):
        result.predictions(Table({"y": 3 * times[10:] ** 2}))


@pytest.mark.parametrize(
    ("family", "expected"),
    [("mean", [3, 3, 3]), ("last value", [6, 6, 6]), ("drift", [1 + 25 / 3, 11, 1 + 35 / 3])],
)
def test_baselines_worked_by_hand(family, expected):
    series = np.array([1, 2, np.nan, 6, np.nan, 100, 100])
    assert_allclose(Baseline(family=family).ahead(series, np.array([5]), 3), [expected])


def test_the_seasonal_baseline_repeats_the_last_season():
    forecasts = Baseline(family="seasonal naive", season=3).ahead(np.arange(9.0), np.array([4, 9]), 4)
    assert_array_equal(forecasts, [[1, 2, 3, 1], [6, 7, 8, 6]])


def test_a_formula_of_lags_feeds_on_itself_and_bridges_a_gap():
    series = np.array([1, 1, 2, 3, 5, np.nan, -1, -1])
    forecasts = LagFormula(formula="lag1 + lag2").ahead(series, np.array([4, 6]), 3)
    assert_array_equal(forecasts, [[5, 8, 13], [13, 21, 34]])


def test_the_error_is_the_geometric_mean_over_groups_of_leads():
    trial = Scorer(np.zeros(20), np.arange(5), 5, unit=1.0)
    score = trial.score(np.tile([1.0, 2, -2, 32, 32], (5, 1)))
    assert (trial.leads, score.by_lead.tolist(), score.error) == ([1, 2.5, 4.5], [1, 2, 32], pytest.approx(4))
    assert trial.score(np.full((5, 5), np.inf)) is None


def test_bands_hold_and_chance_rarely_beats_the_true_baseline():
    rng = np.random.default_rng(0)
    walks = [rng.normal(size=410).cumsum() for _ in range(100)]
    found = [without_parts(walk[:400]) for walk in walks]
    inside = [
        (one.lower < walk[400:]) & (walk[400:] < one.upper) for one, walk in zip(found, walks, strict=True)
    ]
    assert 0.85 < np.mean(inside) < 0.95
    assert np.mean([one.ranking[0].family == "last value" for one in found]) > 0.9


def test_a_horizon_longer_than_the_series_widens_the_band():
    found = without_parts(np.random.default_rng(0).normal(size=200).cumsum(), horizon=500)
    widths = np.subtract(found.upper, found.lower)
    assert widths[-1] > 2 * widths[20]


def test_the_shortest_series_and_one_shorter():
    assert discover(2.0 ** np.arange(24), horizon=1, generations=2).forecast == pytest.approx([2**24])
    with pytest.raises(InputError, match="has 23 numbers; give at least 24"):
        discover(np.arange(23))


def winner_among(by_lead):
    """The winner, given each family's errors at two leads, which vary a little from origin to origin."""
    rng = np.random.default_rng(0)
    scores = {
        family: Score(np.square(errors * rng.uniform(0.9, 1.1, (64, 2))), np.ones((64, 2)))
        for family, errors in {"mean": [1, 1], "last value": [1.4, 1.4], **by_lead}.items()
    }
    return ranked(dict.fromkeys(scores, Baseline(family="mean")), scores, 1e-12)[0].family


@pytest.mark.parametrize(
    ("by_lead", "winner"),
    [
        ({"precedents": [0.99, 0.99]}, "mean"),
        ({"formula of time": [1, 1], "formula of lags": [0.7, 1]}, "formula of lags"),
        ({"formula of time": [1e-9, 1e-9], "drift": [1e-9, 1e-9]}, "formula of time"),
        ({"formula of lags": [0.03, 0.3], "precedents": [0.02, 0.2]}, "formula of lags"),
        ({"formula of lags": [0.03, 0.3], "precedents": [0.01, 0.1]}, "precedents"),
        ({"formula of lags": [0.6, 0.9], "precedents": [0.5, 0.7]}, "precedents"),
    ],
)
def test_the_simplest_family_that_holds_its_own_wins(by_lead, winner):
    assert winner_among(by_lead) == winner


def test_errors_are_reported_as_measured_at_any_scale():
    assert without_parts(np.full(100, 101325.0)).ranking[0].error == 0
    walk = np.random.default_rng(0).normal(size=200).cumsum()
    plain, tiny = without_parts(walk).ranking[0], without_parts(1e-200 * walk).ranking[0]
    assert (tiny.family, tiny.error * 1e200) == (plain.family, pytest.approx(plain.error))
