"""Periods, correlations and leads."""

import numpy as np
import pytest
from scipy.signal import lfilter

from skerry_agents.problems.forecast.tuning.series_features import candidate_periods, with_leads_and_mirror
from skerry_shared.models.forecast.preprocessing.channel_screening import lead_over, likeliest
from skerry_shared.models.forecast.preprocessing.cross_correlation import sliding_correlation
from skerry_shared.series.periods import main_periods


def noise(seed, rows, memory=0.0):
    return lfilter([1], [1, -memory], np.random.default_rng(seed).normal(size=rows))


def test_periods_are_found_through_trend_noise_and_gaps():
    times = np.arange(3000)
    values = 1e9 + 0.01 * times + 3 * np.sin(2 * np.pi * times / 24) + np.sin(2 * np.pi * times / 61.3)
    values += noise(0, 3000)
    values[100:160] = np.nan
    assert [period.length for period in main_periods(values)] == [24, pytest.approx(61.3, abs=0.1)]


@pytest.mark.parametrize("memory", [0.0, 0.9, 1.0])
def test_noise_of_any_colour_has_no_period(memory):
    assert sum(bool(main_periods(noise(seed, 500, memory))) for seed in range(50)) <= 1


def test_a_few_uneven_cycles_give_a_whole_period():
    day = np.maximum(np.sin(2 * np.pi * np.arange(48) / 48), 0)
    assert 48 in [
        period.length for period in candidate_periods(np.outer([1, 0.6, 1.3, 0.8], day).ravel(), 70)
    ]


def test_sliding_correlation_is_pearsons_over_the_known_rows():
    first, second = noise(0, 60), noise(1, 60)
    first[5], second[40:] = np.nan, 1e9
    found = sliding_correlation(first, second, 10, shift=10)
    known = np.arange(10) != 5
    assert found[0] == pytest.approx(np.corrcoef(first[:10][known], second[:10][known])[0, 1])
    assert found[2] == pytest.approx(np.corrcoef(first[20:30], second[20:30])[0, 1])
    assert np.isnan(found[4:]).all()


def test_a_leader_is_told_from_channels_that_only_wander():
    driver = noise(0, 2030, 1.0)
    target = driver[:2000] + noise(1, 2000)
    channels = {f"walk{seed}": noise(seed, 2000, 1.0) for seed in range(2, 30)}
    assert all(lead_over(target, channel).rows == 0 for channel in channels.values())
    assert lead_over(target, driver[30:]).rows == 30
    assert likeliest(target, channels | {"leader": driver[30:]}, 1) == ["leader"]


def test_the_mirror_of_lorenzs_attractor_keeps_z():
    x, y, z = np.loadtxt("examples/convection.csv", delimiter=",", skiprows=1, unpack=True)
    history, is_symmetric = with_leads_and_mirror({"x": x, "y": y, "z": z})
    assert [channel.flips for channel in history.channels] == [True, True, False]
    assert is_symmetric
    assert not with_leads_and_mirror({"z": z})[1]


def test_a_calendar_admits_other_cycles_but_no_chance_fraction():
    def found(values, calendar):
        return sorted(period.length for period in candidate_periods(values, len(values) / 2.6, calendar))

    assert found(np.sin(2 * np.pi * np.arange(40) / 3.6) + noise(0, 40), [4]) == [4]
    hours = np.arange(1000)
    tide = np.sin(2 * np.pi * hours / 12.42) + 0.2 * noise(0, 1000)
    assert found(tide, [24, 168]) == pytest.approx([12.42, 24, 168], abs=0.02)
    assert found(np.sin(2 * np.pi * hours[:300] / 30) + 0.2 * noise(0, 300), [7, 365.25]) == [7, 30]


def test_no_period_is_sought_beyond_the_rows_given():
    wave = np.sin(2 * np.pi * np.arange(100) / 10) + 0.1 * np.random.default_rng(0).normal(size=100)
    assert candidate_periods(wave, 500)[0].length == 10
