import json

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import odeint
from scipy.signal import lfilter

from benchmarks.diagnose import not_chaotic
from skerry.cli.main import run
from skerry.diagnose.autoregression import dickey_fuller_test
from skerry.diagnose.diagnosis import diagnose
from skerry.diagnose.lyapunov import divergence
from skerry.diagnose.noise import abbe_test, jarque_bera_test, ljung_box_test, pearson_test, runs_test
from skerry.diagnose.surrogates import surrogates
from skerry.diagnose.trend import polynomial_trend, spline_trend
from skerry_shared.errors import InputError

TIMES = np.arange(3000.0)
NOISE = np.random.default_rng(0).normal(size=3000)


def orbit(step, state):
    values = []
    for _ in range(3100):
        state = step(*state)
        values.append(state[0])
    return np.array(values[100:])


def lorenz():
    def rates(state, _):
        x, y, z = state
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    return odeint(rates, [1, 1, 1], 0.05 * np.arange(10_500))[500:, 0]


@pytest.mark.parametrize(
    ("series", "exponent", "within"),
    [
        (lambda: orbit(lambda x: [4 * x * (1 - x)], [0.3]), np.log(2), 0.03),
        (lambda: orbit(lambda x, y: [1 - 1.4 * x * x + y, 0.3 * x], [0.1, 0.1]), 0.419, 0.1),
        (lorenz, 0.906 * 0.05, 0.2),
    ],
    ids=["logistic", "Henon", "Lorenz"],
)
def test_known_lyapunov_exponents(series, exponent, within):
    values = series()
    values[[500, 1700]] = np.nan
    found = divergence(values)
    assert found.regime == "chaotic"
    assert found.exponent == pytest.approx(exponent, rel=within)


@pytest.mark.parametrize("series", [np.sin(TIMES / 7), np.sin(TIMES / 7) + np.sin(TIMES / 3.1), TIMES % 4])
def test_waves_have_an_exponent_of_zero(series):
    found = divergence(series)
    assert found.regime == "regular"
    assert abs(found.exponent) < 1e-3


@pytest.mark.parametrize("memory", [[1], [1, -0.95], [1, -1], [1, -1.9, 0.95]])
def test_noise_of_any_colour_is_not_called_chaos(memory):
    assert divergence(lfilter([1], memory, NOISE)).regime == "random"


def test_statistics_worked_by_hand():
    values = np.array([1.0, 3, 2, 5, 7, 4])  # up, down, up, up, down
    assert runs_test(values).statistic == 4
    assert runs_test(values).p_value == pytest.approx(2 * stats.norm.sf((4 - 11 / 3) / np.sqrt(67 / 90)))
    assert abbe_test(values).statistic == pytest.approx((4 + 1 + 9 + 4 + 9) / (2 * (104 - 22**2 / 6)))


def test_pearson_agrees_with_scipy():
    values = NOISE[:100]
    edges = stats.norm.ppf(np.linspace(0, 1, 14), values.mean(), values.std(ddof=1))
    assert pearson_test(values) == pytest.approx(
        tuple(stats.chisquare(np.histogram(values, edges)[0], ddof=2))
    )


@pytest.mark.parametrize(
    ("test", "digits"),
    [
        (runs_test, 0),
        *((test, 9) for test in (runs_test, abbe_test, pearson_test, ljung_box_test, jarque_bera_test)),
    ],
)
def test_false_alarms_come_one_time_in_twenty(test, digits):
    samples = np.random.default_rng(1).normal(size=(1500, 200)).round(digits)
    assert 0.03 < np.mean([test(sample).p_value < 0.05 for sample in samples]) < 0.075


def test_trends_are_recovered():
    cubic = 5 * (TIMES / 1500 - 1) ** 3
    found = polynomial_trend(TIMES, cubic + NOISE)
    assert found.order == 3
    assert np.abs(found.values - cubic).max() < 0.2
    assert polynomial_trend(TIMES, NOISE).order == 0
    bumps = 3 * np.sin(TIMES / 70)
    assert np.std(spline_trend(TIMES, bumps + NOISE).values - bumps) < 0.2


@pytest.mark.parametrize(("scale", "level"), [(1, 0), (1, 1e9), (1e200, 0), (1e-200, 0)])
def test_a_seasonal_series_at_any_scale(scale, level):
    series = level + scale * (TIMES / 500 + np.sin(2 * np.pi * TIMES / 24) + 0.3 * NOISE)
    series[100:400] = np.nan
    found = diagnose({"y": series}, "Y")
    assert (found.gaps, found.polynomial_trend.order, found.periods.found[0].length) == (300, 1, 24)
    assert found.summary == "A rising trend and a cycle of 24 rows."
    assert found.level.drift == pytest.approx(scale / 500, rel=0.02)
    assert not any([found.abbe.rejected, found.runs.rejected, found.jarque_bera.rejected])


def test_white_noise_passes_every_test_and_heavy_tails_do_not():
    found = diagnose({"y": NOISE}, "y")
    assert not any([found.periods.found, found.runs.rejected, found.abbe.rejected, found.pearson.rejected])
    assert found.summary == "White noise about a constant level."
    found = diagnose({"y": NOISE**3}, "y")
    assert found.summary == "White noise about a constant level, with heavy tails."
    assert found.pearson.rejected


def test_a_slight_trend_shows_under_a_strong_season():
    t = TIMES[:144]
    found = diagnose({"y": 0.02 * t + 2.5 * np.sin(2 * np.pi * t / 12) + 0.25 * NOISE[:144]}, "y")
    assert found.polynomial_trend.order == 1
    assert found.polynomial_trend.share == pytest.approx(0.2, abs=0.03)


def test_a_random_walk_is_not_called_level():
    assert diagnose({"y": NOISE.cumsum()}, "y").polynomial_trend.share > 0.3


def test_a_line_leaves_nothing_to_test():
    found = diagnose({"y": TIMES[:20]}, "y")
    assert (found.polynomial_trend.order, found.abbe.p_value, found.lyapunov.regime) == (1, None, "unknown")


@pytest.mark.parametrize(("series", "message"), [(NOISE[:19], "at least 20"), (np.ones(50), "is constant")])
def test_refusals(series, message):
    with pytest.raises(InputError, match=message):
        diagnose({"y": series}, "y")


def test_the_command(tmp_path, capsys):
    np.savetxt(path := tmp_path / "y.csv", NOISE[:300], header="y", comments="")
    assert run(["diagnose", str(path), "--column", "y", "--degree", "15", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["polynomial_trend"]["order"] == 15
    assert run(["diagnose", str(path), "--column", "y"]) == 0
    assert found["lyapunov"]["meaning"] in capsys.readouterr().out


def test_a_wave_with_every_second_row_missing_is_not_called_random():
    rows = np.arange(2000)
    assert divergence(np.where(rows % 2, np.nan, np.sin(rows / 5))) is None


def months(count):
    return np.datetime64("1990-01") + np.arange(count)


@pytest.mark.parametrize(
    "name",
    ["threshold AR", "cubed AR(2)", "chirp", "cycle with a wandering phase", "trend and season", "counts"],
)
def test_what_is_nonlinear_or_seasonal_need_not_be_chaos(name):
    series = not_chaotic(1500, np.random.default_rng(5))[name]
    assert diagnose({"y": series}, "y").lyapunov.regime in ("random", "regular")


def test_chaos_shows_under_a_trend():
    series = orbit(lambda x: [4 * x * (1 - x)], [0.3]) + TIMES / 500
    found = diagnose({"y": series}, "y")
    assert (found.lyapunov.regime, found.level.kind) == ("chaotic", "trend")


def test_surrogates_keep_the_spectrum_and_the_histogram():
    series = np.exp(lfilter([0.3], [1, -0.8], NOISE))
    (surrogate,) = surrogates(series, 1)
    assert np.abs(np.fft.rfft(surrogate)) == pytest.approx(np.abs(np.fft.rfft(series)))
    assert np.abs(np.sort(surrogate) - np.sort(series)).mean() < 0.03 * series.std()
    assert abs(np.corrcoef(series, surrogate)[0, 1]) < 0.2


def test_dickey_fuller_agrees_with_a_plain_regression_and_the_tables():
    walks = np.random.default_rng(2).normal(size=(60, 9)).cumsum(axis=1)  # too short for any lags
    line = stats.linregress(walks[0, :-1], np.diff(walks[0]))
    assert dickey_fuller_test(walks[0], 0).statistic == pytest.approx(line.slope / line.stderr)
    for degree, critical in [(0, -2.87), (1, -3.43)]:  # at 5%, for 250 rows
        outcomes = [
            dickey_fuller_test(lfilter([1], [1, -0.96], part), degree) for part in NOISE.reshape(12, -1)
        ]
        clear = [outcome for outcome in outcomes if abs(outcome.statistic - critical) > 0.1]
        assert [one.p_value < 0.05 for one in clear] == [one.statistic < critical for one in clear]
        assert {one.p_value < 0.05 for one in clear} == {True, False}


def test_random_walks_are_known_and_their_changes_tested():
    changes = np.random.default_rng(3).standard_t(3, (20, 300))
    found = [diagnose({"y": 500 + walk}, "y") for walk in changes.cumsum(axis=1)]
    assert sum(one.summary == "A random walk, with heavy tails." for one in found) >= 15
    assert sum(one.abbe.rejected for one in found) <= 5


def test_a_step_is_dated_and_taken_out():
    series = np.where(np.arange(100) < 30, 1100, 850) + 100 * NOISE[:100]
    found = diagnose({"year": 1900 + np.arange(100), "flow": series}, "flow")
    assert found.summary == "One step (from 1930)."
    assert found.level.steps[0].row == 31
    assert found.level.steps[0].after == pytest.approx(series[30:].mean(), rel=0.01)
    assert not found.ljung_box.rejected


def test_the_stamps_suggest_a_season_but_do_not_prove_one():
    season = np.resize([0, 3, -2, 5.0], 20)
    quarters = months(60)[::3]
    found = diagnose({"date": quarters, "y": season + NOISE[:20]}, "y")
    assert [(period.length, period.season) for period in found.periods.found] == [(4, True)]
    assert not diagnose({"date": months(240), "y": NOISE[:240].cumsum()}, "y").periods.found


def test_a_year_of_weeks_and_the_normal_noise_under_it():
    weeks = np.datetime64("1990-01-06") + 7 * np.arange(1000).astype("m8[D]")
    series = TIMES[:1000] / 50 + 3 * np.sin(2 * np.pi * TIMES[:1000] * 7 / 365.25) + 0.3 * NOISE[1000:2000]
    found = diagnose({"date": weeks, "y": series}, "y")
    assert found.summary == "A rising trend and a season of 52.18 rows."
    assert not found.jarque_bera.rejected


def test_swings_that_grow_with_the_level_are_judged_in_logarithms():
    logs = 0.01 * TIMES[:144] + 0.2 * np.sin(2 * np.pi * TIMES[:144] / 12) + 0.03 * NOISE[:144]
    found = diagnose({"date": months(144), "y": np.exp(logs)}, "y")
    assert found.logarithms
    assert found.level.drift == pytest.approx(0.01, rel=0.03)
    assert not diagnose({"date": months(144), "y": logs + 1}, "y").logarithms


def test_a_spike_is_named_and_spoils_no_test():
    series = NOISE[:120] + 90 * (np.arange(120) == 14)
    found = diagnose({"date": months(120), "y": series}, "y")
    assert (found.spikes, found.gaps, found.jarque_bera.rejected) == (["1991-03-01"], 0, False)


@pytest.mark.parametrize(
    "series",
    [TIMES % 2, TIMES % 4, TIMES == 7, TIMES > 99, 1.01**TIMES, TIMES**2, np.sin(TIMES / 7), NOISE > 2],
)
@pytest.mark.parametrize("rows", [20, 400])
@pytest.mark.filterwarnings("error")
def test_degenerate_series_give_sound_json(series, rows):
    if np.ptp(values := series[:rows].astype(float)):
        found = diagnose({"date": months(rows), "y": values}, "y")
        json.dumps(found.model_dump(), allow_nan=False)
        assert found.level.kind != "random walk"
        assert found.lyapunov.regime != "chaotic"


def test_the_reading_options(tmp_path, capsys):
    cells = [f"{value:.2f}".replace(".", ",") for value in NOISE[:40]]
    cells[7] = "-999"
    (path := tmp_path / "y.txt").write_text("a|y\n" + "".join(f"x|{cell}\n" for cell in cells))
    command = ["diagnose", str(path), "--column", "y", "--json", "--separator", "|"]
    assert run(command) == 2
    assert run([*command, "--missing", "-999"]) == 0
    assert json.loads(capsys.readouterr().out)["gaps"] == 1
    assert run([*command, "--decimal", "x"]) == 2
    assert "--decimal" in capsys.readouterr().err


def test_a_lone_column_needs_no_name_and_a_temperature_has_no_logarithm():
    values = np.exp(TIMES[:200] / 80 + 0.1 * NOISE[:200])
    assert diagnose({"sales": values}).logarithms
    assert not diagnose({"temperature": values}).logarithms
    with pytest.raises(InputError, match="name the one to diagnose with --column"):
        diagnose({"sales": values, "costs": values[::-1]})
