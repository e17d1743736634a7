"""Whole jobs: what they find, and what they make of bad input."""

import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.signal import lfilter

from skerry.cli import main
from skerry.client import run
from skerry.views import forecast as view
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.models.forecast.job import ForecastJob
from skerry_shared.protocol.results import Result

LORENZ = np.loadtxt("examples/convection.csv", delimiter=",", skiprows=1)


def forecast(data, horizon, generations=2, **options):
    data = data if isinstance(data, dict) else {"y": data}
    job = ForecastJob(data=data, column="y", horizon=horizon, generations=generations, seed=1, **options)
    result = run(job, workers=1)
    result.found()
    assert list(view.blocks(result))
    assert list(view.charts(result))
    return result


def noise(rows, seed=0):
    return np.random.default_rng(seed).normal(size=rows)


def wave(rows, period=12):
    return np.sin(2 * np.pi * np.arange(rows) / period)


@pytest.fixture(scope="module")
def chaos():
    return forecast(LORENZ[:1500, 0], 60)


def test_chaos_is_followed_and_its_precedents_resemble_the_present(chaos):
    assert np.abs(chaos.forecast - LORENZ[1500:1560, 0]).max() < 0.05
    assert sum(analog.weight for analog in chaos.analogs) == pytest.approx(1)
    closest = chaos.analogs[0]
    past = LORENZ[closest.start : closest.start + closest.window, 0] * (-1 if closest.mirrored else 1)
    assert np.abs(past - LORENZ[1500 - closest.window : 1500, 0]).mean() < 1


def test_a_saved_result_forecasts_further_and_from_new_rows(chaos):
    found = Result.from_json(chaos.to_json()).found()
    further = found.predictions(horizon=120)
    assert np.array_equal(further["forecast"][:60], chaos.forecast)
    widths = further["upper"] - further["lower"]
    assert widths[-1] > 2 * widths[59] > 0
    later = found.predictions(Table({"Y": LORENZ[:1800, 0]}), 30)
    assert np.abs(later["forecast"] - LORENZ[1800:1830, 0]).max() < 0.05
    with pytest.raises(InputError, match=r"needs \d+ rows"):
        found.predictions(Table({"y": LORENZ[:5, 0]}))


def test_a_saved_result_answers_without_compiling(chaos):
    code = (
        "import sys; from skerry_shared.protocol.results import Result;"
        "found = Result.from_json(sys.stdin.read()).found();"
        "print(len(found.predictions()['lower']), 'numba' in sys.modules)"
    )
    answer = subprocess.run(
        [sys.executable, "-c", code], input=chaos.to_json(), text=True, capture_output=True
    )
    assert answer.stdout.split() == ["60", "False"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: saved["model"]["blend"][0]["committee"][0].update(window=5000),
        lambda saved: saved["model"]["blend"][0]["committee"][0].update(memory=3),
        lambda saved: saved["model"]["blend"][0]["committee"].append({"rule": "smoothing"}),
        lambda saved: saved["model"].update(columns=[]),
        lambda saved: saved["model"]["band"].update(widths=[]),
        lambda saved: saved["analogs"][0].update(start=10**9),
        lambda saved: saved["lower"].pop(),
    ],
)
def test_a_damaged_result_is_refused(chaos, damage):
    damage(saved := chaos.to_dict())
    with pytest.raises(InputError, match="damaged"):
        Result.from_json(json.dumps(saved))


def test_a_growing_seasonal_series_beats_the_last_season():
    times = np.arange(168)
    values = np.exp(0.01 * times + 0.2 * wave(168) + 0.01 * noise(168))
    result = forecast(values[:-12], 12, generations=4)
    assert np.abs(result.forecast - values[-12:]).mean() < 0.3 * np.abs(values[-24:-12] - values[-12:]).mean()


def test_auto_names_the_channel_that_leads_and_uses_its_lead():
    driver = lfilter([1], [1, -0.7], noise(1025))
    data = {f"n{seed}": noise(1000, seed).cumsum() for seed in range(1, 12)}
    data |= {"y": driver[:1000] + 0.05 * noise(1000, 99), "upstream": driver[25:]}
    result = forecast(data, 20, channels="auto")
    assert result.channels == ["upstream"]
    assert "upstream (leads by 25 rows)" in " ".join(result.remarks)
    assert np.abs(result.forecast - driver[1000:1020]).max() < 0.1


@pytest.mark.parametrize(("seed", "rows", "horizon"), [(0, 1000, 20), (1, 2000, 1), (2, 300, 10)])
def test_on_white_noise_nothing_beats_the_mean_and_the_band_is_the_noise(seed, rows, horizon):
    values = 5 + 2 * noise(rows, seed)
    result = forecast(values, horizon, generations=4)
    assert "Nothing beat the mean" in result.remarks[0]
    assert np.allclose(result.forecast, values.mean())
    assert np.allclose(np.subtract(result.upper, result.lower), 2 * 2 * 1.645, rtol=0.2)


def test_the_band_of_a_random_walk_grows_and_holds():
    result = forecast(noise(4000).cumsum(), 9, backtest=150)
    widths = np.subtract(result.upper, result.lower)
    assert 2 < widths[-1] / widths[0] < 4
    assert 0.85 <= result.backtest.coverage <= 0.95


def test_a_backtest_scores_its_own_forecasts_beside_the_naive_ones():
    values = wave(300) + 0.1 * noise(300)
    backtest = forecast(values, 6, backtest=5).backtest
    paths = np.array([trial.forecast for trial in backtest.trials])
    outcomes = values[-30:].reshape(5, 6)
    assert backtest.rmse == pytest.approx(np.sqrt(np.mean((paths - outcomes) ** 2)))
    slopes = [np.polyfit(np.arange(6), rows.T, 1)[0] for rows in (paths, outcomes)]
    assert backtest.trend_hits == np.mean(slopes[0] * slopes[1] > 0)
    last = next(score for score in backtest.scores if score.method == "the last value")
    assert last.rmse == pytest.approx(np.sqrt(np.mean((values[-31:-1:6, None] - outcomes) ** 2)))
    assert last.trend_hits == 0


@pytest.mark.parametrize("level", [0.0, 0.1, -1e9])
def test_a_constant_is_solved(level):
    result = forecast(np.full(60, level), 5)
    assert result.status == "solved"
    assert result.forecast == result.lower == result.upper == [level] * 5


@pytest.mark.parametrize(("level", "scale"), [(1e9, 1.0), (0.0, 1e-120), (0.0, 1e120)])
def test_the_level_and_the_units_do_not_matter(level, scale):
    result = forecast(level + scale * wave(310, 17.3)[:300], 10)
    assert np.abs((np.array(result.forecast) - level) / scale - wave(310, 17.3)[300:]).max() < 1e-3


def test_a_flat_stretch_does_no_harm():
    values = wave(612) + 0.02 * noise(612)
    values[100:200] = 0.3
    assert np.abs(forecast(values[:600], 12).forecast - wave(612)[600:]).max() < 0.1


def test_gaps_keep_their_places_and_are_counted():
    values = wave(400)
    values[[0, 1, 50, 51, 52, 200, 333, 397, 398, 399]] = np.nan
    values[120] = np.inf
    result = forecast(values, 12)
    assert result.gaps == 11
    assert np.abs(result.forecast - wave(412)[400:]).max() < 1e-3


def test_too_short_a_history_is_told_how_many_rows_will_do():
    with pytest.raises(InputError, match=r"has 2 values.*needs at least 3 rows"):
        forecast(noise(2), 20)
    with pytest.raises(InputError, match="needs at least 27 rows"):
        forecast(noise(26), 20, backtest=5)
    assert len(forecast(noise(27), 20, backtest=5).backtest.trials) == 5


def test_a_long_history_is_tuned_on_its_end_and_matched_in_full():
    values = noise(30_000)
    values[-20:] = values[500:520]
    result = forecast(
        values, 5, genes={"rule": "best", "distance": "rms", "window": 20, "step": 5}, generations=1
    )
    assert result.analogs[0].start == 500


@pytest.mark.parametrize("distance", ["standardised", "mahalanobis", "kullback-leibler"])
def test_fixed_genes_are_kept(distance):
    data = {"y": LORENZ[:300, 0], "z": LORENZ[:300, 2]}
    genes = {"distance": distance, "rule": "mean", "analogs": "1..6", "window": "10|20", "step": 10}
    result = forecast(data, 10, generations=1, channels=["z"], genes=genes)
    ((genome,),) = (member.committee for member in result.model.blend)
    assert (genome.distance, genome.rule, genome.step, genome.channels) == (distance, "mean", 10, ("z",))
    assert genome.window in (10, 20)
    assert 1 <= len(result.analogs) == genome.analogs <= 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--gene windw=3", "did you mean 'window'"),
        ("--gene window", "NAME=VALUE"),
        ("--gene window=0", "must be at least 1"),
        ("--gene distance=wilkes", "'wilks'"),
        ("--gene window=9..3", "not a range"),
        ("--gene window=5000", "needs at least 10010 rows"),
        ("--gene distance=rms --gene echo-life=3", "no rule uses all"),
        ("--gene rule=seasonal-naive --gene periods=none", "no forecaster with these genes"),
        ("--horizon 500 --gene distance=roy --gene step=1 --gene shift=1 --seconds 1", "more seconds"),
        ("--with q", "no column 'q'"),
        ("--horizon 0", "horizon"),
    ],
)
def test_a_bad_option_gets_one_line(options, message, capsys):
    assert main.run(f"forecast examples/convection.csv --column x --horizon 5 {options}".split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_auto_keeps_the_coordinates_of_a_law_and_no_noise():
    data = dict(zip("yuv", LORENZ[:1200].T, strict=True)) | {
        f"n{seed}": noise(1200, seed) for seed in range(4)
    }
    assert forecast(data, 20, generations=1, channels="auto").channels == ["u", "v"]


def test_auto_says_so_when_no_channel_helps():
    data = {name: lfilter([1], [1, -1.8, 0.9], noise(800, seed)) for seed, name in enumerate("yabc")}
    assert "No other channel helps." in forecast(data, 10, channels="auto").remarks
