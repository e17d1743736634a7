"""No row from an origin on reaches the forecast from that origin."""

import numpy as np
import pytest

from skerry.client import run
from skerry_shared.models.forecast.forecaster import forecasts
from skerry_shared.models.forecast.genome.genes import DISTANCES, Genome
from skerry_shared.models.forecast.history import Channel, History
from skerry_shared.models.forecast.job import ForecastJob


def columns(rows=360, others=1):
    rng = np.random.default_rng(0)
    driver = rng.normal(size=rows + 5).cumsum()
    target = 50 + 3 * np.sin(2 * np.pi * np.arange(rows) / 12) + driver[:rows] + 0.1 * rng.normal(size=rows)
    return {"y": target, "lead": driver[5:]} | {f"n{n}": rng.normal(size=rows) for n in range(others - 1)}


def spoiled(data, row):
    rng = np.random.default_rng(1)
    return {name: np.concatenate([v[:row], -1e9 * rng.random(len(v) - row)]) for name, v in data.items()}


GENOMES = [
    *(
        Genome(rule="weighted", distance=distance, analogs=4, step=4, channels=("lead",))
        for distance in DISTANCES
    ),
    Genome(
        log=True, periods=(12,), phase=1, mirror=True, smoothing=0.5, anchor="mean", degree=2, samplings=3
    ),
    Genome(rule="linear", channels=("lead",), align=True, centre=True, whiten=0.5),
    Genome(rule="regression", channels=("lead",), align=True, memory=100),
    Genome(rule="smoothing", periods=(12, 30.5), log=True, trend_life=100, echo_life=3),
    Genome(rule="seasonal-naive", periods=(12,)),
    Genome(rule="naive"),
    Genome(rule="drift"),
    Genome(rule="classical", periods=(12,)),
    Genome(rule="average"),
]


@pytest.mark.parametrize("genome", GENOMES, ids=lambda genome: f"{genome.rule}-{genome.distance}")
@pytest.mark.parametrize("gap", [None, "y", "lead"])
def test_a_forecast_is_blind_to_later_rows(genome, gap):
    data, origins = columns(), np.array([200, 250, 300])
    if gap:
        data[gap][[30, 31, 247, 248, 249]] = np.nan
    channels = [Channel(name="y"), Channel(name="lead", lead=5)]
    before, after = (
        forecasts(History.of(channels, list(one.values())), (genome,), origins, 8)
        for one in (data, spoiled(data, 250))
    )
    assert np.isfinite(before).all()
    assert np.array_equal(before[:2], after[:2])
    assert not np.array_equal(before[2], after[2])


@pytest.mark.parametrize("changed", [0, 2])
def test_changing_later_rows_changes_no_earlier_forecast_of_a_backtest(changed):
    def tested(data):
        job = ForecastJob(
            data=data, column="y", horizon=8, channels="auto", backtest=4, generations=2, seed=1
        )
        return run(job, workers=1)

    data = columns(others=10)
    before = tested(data)
    after = tested(spoiled(data, before.backtest.trials[changed].origin))
    assert [trial.origin for trial in before.backtest.trials] == [328, 336, 344, 352]
    for place, (one, other) in enumerate(zip(before.backtest.trials, after.backtest.trials, strict=True)):
        assert (one.forecast == other.forecast) == (place <= changed)


def test_a_backtest_learns_the_effect_of_known_inputs_before_its_first_origin():
    def tested(data):
        data = {"y": np.r_[data["y"][:-8], np.full(8, np.nan)], "x": inputs}
        return run(ForecastJob(data=data, known="x", backtest=2, generations=1, seed=1), workers=1).backtest

    inputs = np.random.default_rng(5).normal(size=360)
    data = {"y": columns()["y"] + 4 * inputs}
    before = tested(data)
    assert before.rmse < 4
    assert tested(spoiled(data, before.trials[0].origin)).trials[0].forecast == before.trials[0].forecast


def test_a_backtest_ignores_an_earlier_result_which_has_seen_its_rows():
    job = ForecastJob(data=columns(), column="y", horizon=8, backtest=3, generations=2, seed=1)
    first = run(job, workers=1)
    assert run(job.continuing(first.found()), workers=1).backtest == first.backtest


def test_a_backtest_leaves_the_forecast_as_it_is():
    values = columns()["y"] + 30 * (np.arange(360) >= 330)
    plain, tested = (
        run(ForecastJob(data={"y": values}, horizon=4, backtest=count, generations=2, seed=1), workers=1)
        for count in (0, 12)
    )
    assert (tested.forecast, tested.lower, tested.upper) == (plain.forecast, plain.lower, plain.upper)
