"""What people really bring: short series, calendars, counts, rare demand, spikes and inputs known ahead."""

import json

import numpy as np
import pandas as pd
import pytest

from skerry import PrecedentForecaster
from skerry.cli import main
from skerry.client import run
from skerry.views import forecast as view
from skerry.views.blocks import Remark
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.models.forecast.job import ForecastJob
from skerry_shared.protocol.results import Result


def forecast(data, horizon=None, **options):
    data = {"y": np.asarray(data, float)} if isinstance(data, np.ndarray | list) else data
    result = run(ForecastJob(data=data, horizon=horizon, generations=1, seed=1, **options), workers=1)
    result = Result.from_json(result.to_json())
    assert list(view.charts(result))
    assert np.isfinite([result.lower, result.forecast, result.upper]).all()
    assert (np.diff([result.lower, result.forecast, result.upper], axis=0) >= 0).all()
    return result


def said(result):
    return " ".join(block.text for block in view.blocks(result) if isinstance(block, Remark))


def dated(values, step, **others):
    return pd.DataFrame(
        {"date": pd.date_range("2001-01-01", periods=len(values), freq=step), "y": values, **others}
    )


def noise(rows, seed=0):
    return np.random.default_rng(seed).normal(size=rows)


@pytest.mark.parametrize("rows", [3, 4, 5, 8, 11, 12, 13, 20])
def test_any_length_gets_a_forecast_and_a_band_that_widens(rows):
    values = 100 + 2 * np.arange(rows) + noise(rows)
    result = forecast(values, 30)
    assert result.status == "finished"
    assert abs(result.forecast[0] - (100 + 2 * rows)) < 5
    assert values.min() < min(result.forecast) <= max(result.forecast) < 250
    widths = np.subtract(result.upper, result.lower)
    assert widths[-1] > widths[0] > 0


def test_three_values_on_a_line_go_on_with_doubt():
    result = forecast([10, 20, 30], 2)
    assert result.forecast == pytest.approx([40, 50])
    assert result.upper[0] > 45


def test_the_stamps_or_the_user_give_the_season():
    pattern = np.resize([8.0, -3.0, -9.0, 4.0], 16)
    values = 100 + pattern[:12] + 0.5 * noise(12)
    for result in (forecast(dated(values, "QS"), 4), forecast(values, 4, season="4")):
        assert result.seasons == [4]
        assert result.forecast == pytest.approx(100 + pattern[12:], abs=2)
    assert "not been through twice are not used: 12" in said(forecast(values, 4, season=[4, 12]))


def test_counts_stop_at_zero_and_say_so_unless_overruled():
    values = np.round(330 - 5 * np.arange(60) + 3 * noise(60))
    result = forecast(values, 14)
    assert min(result.lower) == result.forecast[-1] == 0 < result.upper[-1]
    assert "clipped at the floor of 0" in said(result)
    assert result.found().predictions(horizon=40)["lower"].min() == 0
    assert forecast(values, 14, floor="none").forecast[-1] < -10
    assert min(forecast(values, 14, floor=20).lower) == 20


def test_an_autumn_crosses_zero():
    assert forecast(20 - 0.2 * np.arange(92) + 0.4 * noise(92), 30).forecast[-1] < -1


def test_forecasts_of_rare_demand_add_up_to_its_total():
    rng = np.random.default_rng(0)
    values = rng.poisson(6, 400) * (rng.random(400) < 0.15)
    result = forecast(values, 20)
    assert sum(result.forecast) == pytest.approx(20 * 0.9, rel=0.25)
    assert max(result.lower) == 0
    assert min(result.upper) > 3


def test_the_band_follows_the_season_of_a_count():
    rates = np.resize([0, 0, 0, 0, 0.3, 1, 2, 4, 6, 3, 1, 0.1], 360)
    result = forecast(dated(np.random.default_rng(0).poisson(rates), "MS"), 12)
    assert result.upper[1] < 0.6
    assert result.upper[8] - result.lower[8] > 6


@pytest.mark.parametrize("row", [100, 238, 239])
def test_a_spike_is_named_and_spoils_nothing(row):
    clean = 1000 + 600 * np.sin(2 * np.pi * np.arange(248) / 24)
    values = clean[:240] + 10 * noise(240)
    values[row] = 350_000
    result = forecast(frame := dated(values, "h"), 8)
    assert result.forecast == pytest.approx(clean[240:], abs=25)
    assert np.subtract(result.upper, result.lower).max() < 100
    assert f"350000 at {frame['date'][row]}" in said(result)
    assert not forecast(frame, 8, keep_spikes=True).spikes


def test_closing_zeros_count_and_the_band_covers_both_cases():
    clean = np.exp(5 + 0.005 * np.arange(304) + 0.4 * np.sin(2 * np.pi * np.arange(304) / 12))
    result = forecast(np.r_[clean[:296] * (1 + 0.01 * noise(296)), np.zeros(4)], 4)
    assert result.gaps == max(result.lower) == 0
    assert (result.upper > 0.9 * clean[300:]).all()
    assert "broke with its past at data row 297" in said(result)


def test_a_path_that_is_held_near_the_range_says_so():
    genes = {"rule": "regression", "window": 2, "step": 1, "log": False, "periods": "none", "ridge": 1e-9}
    assert "clipped" in said(forecast(1.2 ** np.arange(60.0), 12, genes=genes))


def test_further_bands_nest_and_are_predicted_again():
    result = forecast(values := noise(200).cumsum(), 5, level="50,99")
    edges = [result.bands["99"].lower, result.lower, result.bands["50"].lower, result.bands["50"].upper]
    assert (np.diff([*edges, result.upper, result.bands["99"].upper], axis=0) > 0).all()
    assert result.found().predictions(Table({"y": values}))["upper_99"] == pytest.approx(
        result.bands["99"].upper
    )


@pytest.fixture(scope="module")
def demand():
    heat, open_ = 20 + 6 * noise(300, 1), noise(300, 2) > -0.5
    truth = 200 + 0.3 * (heat - 18) ** 2 + 30 * open_
    values = np.r_[truth[:290] + noise(290), np.full(10, np.nan)]
    return dated(values, "D", heat=heat, open=np.where(open_, "yes", "no"), same=1.0), truth


def test_known_inputs_are_used_or_the_result_says_why_not(demand):
    frame, truth = demand
    result = forecast(frame, known="heat,open,same")
    assert np.abs(result.forecast - truth[290:]).mean() < 3
    assert (result.rows, result.known) == (290, ["heat", "open"])
    assert "do not vary in the history: same" in said(result)
    useless = forecast(frame.assign(heat=np.arange(300) % 11), column="y", known="heat")
    assert "did not lower the error in cross-validation: heat" in said(useless)


def test_known_inputs_date_the_forecast_from_the_targets_end(demand, tmp_path, capsys):
    demand[0].to_csv(data := tmp_path / "demand.csv", index=False)
    (saved := tmp_path / "result.json").write_text(forecast(data, 4, column="y", known="heat,open").to_json())
    for arguments in ([], [str(data)]):
        assert main.run(["predict", str(saved), *arguments, "--json"]) == 0
        columns = json.loads(capsys.readouterr().out)
        assert columns["date"][0] == "2001-10-18"
        assert np.abs(columns["forecast"] - demand[1][290:294]).mean() < 3


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda frame: frame, {"horizon": 11}, "ask for a horizon of 10"),
        (lambda frame: frame[:290], {}, "add rows that have them"),
        (lambda frame: frame.assign(heat=frame["heat"][:295]), {}, "no value 6 rows after"),
        (lambda frame: frame, {"known": "y"}, "take it out of --known"),
        (lambda frame: frame, {"known": []}, "needs a horizon"),
        (lambda frame: frame, {"level": "100"}, "level"),
        (lambda frame: frame, {"season": "1.5"}, "season"),
        (lambda frame: frame, {"floor": "low"}, "floor"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(demand, change, options, message):
    with pytest.raises(InputError, match=message):
        forecast(change(demand[0]), column="y", **{"known": "heat"} | options)


def test_charts_have_dates(demand):
    result = forecast(demand[0], column="y", known="heat", backtest=3)
    for chart in view.charts(result):
        assert all(np.asarray(trace.x).dtype.kind == "M" for trace in chart.traces) == (
            chart.x_label == "date"
        )
    assert next(view.charts(result)).traces[-1].x[0] == np.datetime64("2001-10-18")


def test_stamps_a_second_apart_leave_the_period_to_the_data():
    clean = np.sin(2 * np.pi * np.arange(305) / 40)
    assert forecast(dated(clean[:300] + 0.02 * noise(300), "s"), 5).forecast == pytest.approx(
        clean[300:], abs=0.05
    )


def test_the_three_doors_agree(capsys):
    path, known = "examples/kiosk.csv", "temperature,offer"
    assert (
        main.run(f"forecast {path} --known {known} --generations 1 --seed 1 --workers 1 --json".split()) == 0
    )
    estimator = PrecedentForecaster(known=known, generations=1, random_state=1, workers=1)
    estimated = estimator.fit(pd.read_csv(path)).predict().tolist()
    assert (
        json.loads(capsys.readouterr().out)["forecast"] == forecast(path, known=known).forecast == estimated
    )


def test_a_short_series_whose_slope_grows_keeps_most_of_it():
    values = np.arange(18.0) ** 2 + 50 + noise(18)
    result = forecast(values, 1)
    assert result.forecast[0] - values[-1] > 0.7 * (values[-1] - values[-2])


def test_the_band_of_counts_has_whole_edges():
    result = forecast(np.random.default_rng(0).poisson(3, 90), 4)
    assert result.lower == np.round(result.lower).tolist()
    assert result.upper == np.round(result.upper).tolist()
    assert 0 <= result.lower[0] <= 1
    assert 5 <= result.upper[0] <= 8
