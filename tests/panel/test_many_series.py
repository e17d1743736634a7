import csv
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import skerry
from skerry.cli.main import run
from skerry.client import run as run_job
from skerry.preparing import arranged, prepare, read
from skerry.report.long_table import LongTable
from skerry_agents.problems.contract import SearchOutcome
from skerry_agents.problems.panel import problem
from skerry_agents.worker import agent
from skerry_shared.evolution.population import Population
from skerry_shared.models.panel.job import BatchJob

QUICK = {"generations": 1, "seed": 0}
WAVE = np.array([0.8, 1.1, 1.3, 0.8])


def quarters(count=8, rows=40, ahead=4, noise=0.02, seed=0):
    """A long frame of growing, seasonal series, and what follows it."""
    rng, steps = np.random.default_rng(seed), np.arange(rows + ahead)
    values = rng.uniform(10, 1000, (count, 1)) * 1.005**steps * WAVE[steps % 4]
    values *= 1 + noise * rng.normal(size=values.shape)
    dates = pd.date_range("2000-01-01", periods=rows, freq="QS")
    frame = {"unique_id": np.repeat(np.arange(count) + 1, rows), "ds": np.tile(dates, count)}
    return pd.DataFrame(frame | {"y": values[:, :rows].ravel()}), values[:, rows:]


def forecast(frame, workers=1, **options):
    options = {"id": "unique_id", "column": "y", "horizon": 4} | QUICK | options
    return run_job(skerry.ForecastJob(data=frame, **options), workers=workers)


def stacked(result, key="forecast"):
    return np.array([getattr(series, key) for series in result.series.values()])


def test_each_series_gets_its_own_forecast_and_names_its_sources():
    frame, truth = quarters()
    result = forecast(frame.sample(frac=1, random_state=0).sort_values("unique_id"), level="50,99")
    assert (result.status, result.seasons, list(result.series)) == ("finished", [4], list("12345678"))
    assert stacked(result) == pytest.approx(truth, rel=0.08)
    for label, series in result["series"].items():
        assert series["precedents"].keys() <= set("12345678") - {label}
        assert series["precedents"]
        narrow, wide = series["bands"]["50"], series["bands"]["99"]
        edges = [
            wide["lower"],
            series["lower"],
            narrow["lower"],
            series["forecast"],
            narrow["upper"],
            series["upper"],
        ]
        assert (np.diff([*edges, wide["upper"]], axis=0) > 0).all()


@pytest.mark.parametrize("count", [1, 3])
def test_a_season_of_one_row_is_none(count):
    frame, _ = quarters(count)
    result = forecast(frame, season=1, id="unique_id" if count > 1 else None)
    assert result.seasons == []


def test_the_band_holds_what_it_claims_and_widens():
    rng = np.random.default_rng(1)
    walks = rng.standard_t(5, (400, 36)).cumsum(axis=1) * rng.uniform(1, 9, (400, 1))
    result = forecast({"unique_id": np.repeat(np.arange(400), 30), "y": walks[:, :30].ravel()}, horizon=6)
    lower, upper = stacked(result, "lower"), stacked(result, "upper")
    assert result.seasons == []
    assert 0.86 < np.mean((lower < walks[:, 30:]) & (walks[:, 30:] < upper)) < 0.94
    assert np.median((upper - lower)[:, -1] / (upper - lower)[:, 0]) == pytest.approx(6**0.5, rel=0.2)


def test_series_that_end_at_other_dates_draw_on_nothing_later():
    walks = 100 + np.random.default_rng(4).normal(size=(30, 40)).cumsum(axis=1)
    years = np.tile(np.arange(1970, 2010), 30)
    frame = pd.DataFrame({"unique_id": np.repeat(np.arange(1, 31), 40), "ds": years, "y": walks.ravel()})
    frame = frame[(frame.unique_id > 1) | (frame.ds < 1994)]
    job = prepare(skerry.ForecastJob(data=frame, id="unique_id", horizon=4, **QUICK)).job
    tuned = forecast(frame)
    changed = frame.assign(y=frame.y.where(frame.ds < 1994, frame.y + 30))

    first, second = (
        LongTable.after(tuned, arranged(job, read(job, data))[1]).series["1"] for data in (frame, changed)
    )
    assert first.last == "1993"
    assert first.forecast == pytest.approx(second.forecast, rel=1e-9)


def test_a_series_that_is_empty_short_or_broken_fails_alone_and_odd_ones_are_named():
    frame, truth = quarters()
    frame.loc[frame.unique_id == 2, "y"] = np.nan
    frame.loc[frame.unique_id == 3, "y"] = 7.5
    frame.loc[(frame.unique_id == 7) & (frame.ds == "2008-04-01"), "y"] = 1e6
    frame = frame[(frame.unique_id != 4) | (frame.ds > "2009-05")]
    frame = frame[(frame.unique_id != 6) | (frame.ds > "2009-02")]
    result = forecast(pd.concat([frame, frame[frame.unique_id == 5].tail(1).assign(y=1.0)]))
    assert sorted(result.failures) == ["2", "4", "5"]
    assert (result.series["3"].forecast, result.series["3"].remarks) == ([7.5] * 4, ["It never changed."])
    assert result.series["6"].lower < result.series["6"].forecast < result.series["6"].upper
    assert result.series["7"].forecast == pytest.approx(truth[6], rel=0.08)
    assert "1e+06" in result.series["7"].remarks[0]


def test_a_series_whose_last_rows_are_empty_keeps_its_trend_and_gets_a_wider_band():
    values = 100 + 2 * np.arange(64) + np.random.default_rng(0).normal(size=64)
    stale = np.where(np.arange(60) < 52, values[:60], np.nan)
    forgotten = np.append(np.arange(500.0), np.full(450, np.nan))
    labels = np.repeat(["whole", "stale", "forgotten"], [60, 60, 950])
    steps = np.concatenate([np.arange(60), np.arange(60), np.arange(950)])
    result = forecast(
        {"unique_id": labels, "ds": steps, "y": np.concatenate([values[:60], stale, forgotten])}
    )
    assert result.failures == {"forgotten": "it ends in over 300 empty rows"}
    found = result.series["stale"]
    line = 100 + 2 * np.arange(60, 64)  # 18 to 24 above its last value
    assert (found.forecast > (line + 202) / 2).all()  # the Theta method goes on at half the slope
    assert (found.lower < line).all()
    assert (line < found.upper).all()
    assert found.last == "59"
    whole, stale = stacked(result, "upper") - stacked(result, "lower")
    assert stale[0] > 1.5 * whole[0]


def test_the_band_holds_after_empty_rows():
    walks = 100 + np.random.default_rng(0).normal(0.3, 1, (120, 54)).cumsum(axis=1)
    given = walks[:, :50].copy()
    given[::2, -6:] = np.nan
    result = forecast({"unique_id": np.repeat(np.arange(120), 50), "y": given.ravel()})
    held = (stacked(result, "lower") < walks[:, 50:]) & (walks[:, 50:] < stacked(result, "upper"))
    assert 0.85 < held[::2].mean() < 0.99


def test_rare_demand_adds_up_and_stays_above_zero():
    rng = np.random.default_rng(2)
    demand = (rng.random((100, 60)) < 0.2) * rng.poisson(5, (100, 60))
    result = forecast({"unique_id": np.repeat(np.arange(100), 60), "y": demand.ravel()})
    assert stacked(result).mean() == pytest.approx(1, rel=0.1)
    assert stacked(result, "lower").min() == 0


def test_known_inputs_set_the_horizon_and_move_the_forecast():
    rng = np.random.default_rng(3)
    price, offer = rng.uniform(1, 3, (3, 65)), rng.random((3, 65)) < 0.2
    sales = 100 - 20 * price + 30 * offer + rng.normal(size=price.shape)
    columns = {"price": price.ravel(), "offer": np.where(offer, "yes please", "nothing").ravel()}
    given = np.where(np.arange(65) < 60, sales, np.nan).ravel()
    result = forecast(
        {"unique_id": np.repeat([*"abc"], 65), "y": given, **columns}, horizon=None, known="price,offer"
    )
    assert stacked(result) == pytest.approx(sales[:, 60:], abs=5)
    assert result.accuracy.naive_mase == pytest.approx(1, abs=0.3)  # the last value knows no prices


def test_there_are_no_more_batches_than_one_report_can_plan(monkeypatch):
    frame, _ = quarters()
    whole = forecast(frame)
    monkeypatch.setattr(problem, "BATCH_SECONDS", 1e-9)
    for module in (problem, agent):
        monkeypatch.setattr(module, "MAX_REPORT_BYTES", 30_000)
    assert stacked(forecast(frame)) == pytest.approx(stacked(whole), rel=1e-6)


def test_batches_on_two_workers_give_the_same_forecasts(monkeypatch):
    frame, _ = quarters()
    whole = forecast(frame)
    monkeypatch.setattr(problem, "BATCH_SECONDS", 5e-4)
    assert stacked(forecast(frame, workers=2)) == pytest.approx(stacked(whole), rel=1e-6)


@pytest.mark.parametrize("library", [pd.DataFrame, lambda frame: pl.DataFrame(frame.to_dict("list"))])
def test_the_estimator_takes_and_gives_a_long_frame(library):
    frame, truth = quarters(ahead=6)
    model = skerry.PrecedentForecaster(4, generations=1, random_state=0, workers=1)
    found = model.fit(library(frame)).predict()
    assert type(found) is type(library(frame))
    assert list(found.columns) == ["unique_id", "ds", "y"]
    assert list(found["unique_id"])[3:5] == [1, 2]
    assert list(found["ds"])[:2] == [pd.Timestamp("2010-01-01"), pd.Timestamp("2010-04-01")]
    assert model.predict(6)["y"].to_numpy() == pytest.approx(truth.ravel(), rel=0.1)
    lower, upper = model.predict_interval(0.8)
    assert (lower["y"] < found["y"]).all()
    assert (found["y"] < upper["y"]).all()
    model.update(
        library(frame.groupby("unique_id").tail(1).assign(ds=pd.Timestamp("2010-01-01"), y=truth[:, 0])),
        adapt=False,
    )
    assert model.predict(1)["y"].to_numpy() == pytest.approx(truth[:, 1], rel=0.1)


def test_the_command_saves_a_long_table_and_predicts_from_new_rows(tmp_path, capsys):
    frame, _ = quarters(count=30)
    frame.assign(unique_id="=shop" + frame.unique_id.astype(str)).to_csv(
        data := tmp_path / "sales.csv", index=False
    )
    options = [
        "--id",
        "unique_id",
        "--horizon",
        "2",
        "--generations",
        "1",
        "--workers",
        "1",
        "--out",
        str(tmp_path),
    ]
    assert run(["forecast", str(data), *options]) == 0
    assert "forecasts of 30 series" in capsys.readouterr().out
    header, *rows = csv.reader((tmp_path / "predictions.csv").read_text().splitlines())
    assert header == ["unique_id", "ds", "forecast", "lower", "upper"]
    assert (len(rows), rows[1][:2]) == (60, ["'=shop1", "2010-04-01"])
    assert (tmp_path / "report.html").read_text().count("90% band") < 10
    assert run(["predict", str(tmp_path), str(data), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["forecast"] == pytest.approx([float(row[2]) for row in rows])
    assert run(["predict", str(tmp_path), "--horizon", "3"]) == 2
    assert run(["resume", str(tmp_path), str(data), "--generations", "1", "--workers", "1"]) == 0


@pytest.mark.parametrize(
    ("batches", "seconds", "hurried"), [(2, 1e-4, 4), (2, 5.0, 0), (2, None, 0), (1, 1e-4, 0)]
)
def test_one_of_several_batches_hurries_if_its_time_is_too_short(batches, seconds, hurried):
    job = prepare(skerry.ForecastJob(data=quarters()[0], id="unique_id", horizon=4, **QUICK)).job
    part = BatchJob(**job.options_of_parts(), batches=batches).model_copy(update={"time_limit": seconds})
    outcome = SearchOutcome(Population.empty(), {}, np.random.default_rng(0), np.zeros(1, np.uint8))
    found = problem.PanelProblem(job, job.data).part_problem(part).conclude(outcome)
    assert (len(found.series), found.hurried) == (8 // batches, hurried)
