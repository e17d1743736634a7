import numpy as np
import pytest

from skerry_shared.series.local.autoregression import autoregression
from skerry_shared.series.local.batches import batch_of, interpolated
from skerry_shared.series.local.exponential_smoothing import smoothed_states
from skerry_shared.series.local.methods import is_intermittent, local_forecasts, mean_demand
from skerry_shared.series.local.seasonal_adjustment import Adjustment

pytestmark = pytest.mark.filterwarnings("error")
nan = np.nan


def forecasts(batch, seasons, horizon):
    return local_forecasts(batch, Adjustment.of(batch, seasons, horizon), seasons, horizon)


def naive_states(values, level_rate, slope_rate, damping, drift):
    slope = np.polyfit(range(len(values[:10])), values[:10], 1)[0]
    if not slope_rate:
        slope = drift * np.polyfit(range(len(values)), values, 1)[0]
    expected, squares = level_rate * values[0] + (1 - level_rate) * values[:3].mean(), 0
    for value in values:
        level = level_rate * value + (1 - level_rate) * expected
        slope = damping * slope + level_rate * slope_rate * (value - expected)
        squares += (value - expected) ** 2
        expected = level + damping * slope
    return level, slope, squares


def test_the_smoothing_kernel_agrees_with_the_textbook_recursion():
    rng = np.random.default_rng(0)
    batch, grid = rng.normal(size=(3, 30)).cumsum(axis=1), rng.uniform(0.1, 1, (4, 6))
    batch[1, :12], batch[2, :26], grid[1, :2] = nan, nan, 0
    expected = [[naive_states(row[~np.isnan(row)], *point) for point in grid.T] for row in batch]
    assert smoothed_states(batch, grid) == pytest.approx(np.moveaxis(expected, 2, 0))


def test_a_batch_is_cut_to_end_together_and_its_gaps_are_bridged():
    batch = batch_of(np.array([1, 2, nan, 4, 5, nan]), np.array([0, 4]), np.array([4, 6]), 3)
    np.testing.assert_array_equal(interpolated(batch), [[2, 3, 4], [nan, 5, 5]])


@pytest.mark.parametrize("seasons", [[], [4], [7], [4, 12]])
def test_a_series_is_forecast_the_same_in_any_batch_and_in_any_units(seasons):
    rng = np.random.default_rng(1)
    batch = 30 + rng.normal(size=(8, 150)).cumsum(axis=1) + 3 * np.sin(np.arange(150) * np.pi / 2)
    for series, length in enumerate([1, 2, 3, 5, 9, 26, 70]):
        batch[series, :-length] = nan
    batch[-1, [20, 21, 149]] = nan
    together = forecasts(batch, seasons, 9)
    for series, values in enumerate(batch):
        alone = forecasts(1e6 * values[None, np.isnan(values).argmin() :], seasons, 9)
        assert alone[:, 0] == pytest.approx(1e6 * together[:, series], rel=1e-5)


def test_seasons_multiply_a_positive_series_and_add_to_a_signed_one():
    times = np.arange(72)
    wave = np.array([1.0, 3, -1, -3])[times % 4]
    whole = np.array([100 * 1.01**times * np.exp(wave / 10), wave + 0.1 * times - 4])
    damped = forecasts(whole[:, :-4], [4], 4)[1]
    assert damped == pytest.approx(whole[:, -4:], rel=0.01, abs=0.05)


def test_seasons_add_to_a_positive_series_whose_swings_do_not_grow_with_it():
    rng, rows = np.random.default_rng(0), np.arange(72)
    trend, wave = 100 + 2 * rows, np.sin(rows * np.pi / 6)
    truth = np.array([trend + 20 * wave, trend * (1 + 0.15 * wave)])
    batch = (truth + rng.normal(size=truth.shape))[:, :60]
    adjustment = Adjustment.of(batch, [12], 12)
    assert adjustment.multiplicative.ravel().tolist() == [False, True]
    assert adjustment.restored(np.array([trend[60:]] * 2)) == pytest.approx(truth[:, 60:], abs=2.5)


def test_the_seasons_of_noise_are_shrunk_to_under_half_their_size():
    noise = np.random.default_rng(2).normal(size=(200, 48))
    plain = noise.reshape(200, 4, 12).mean(axis=1)
    assert Adjustment.of(noise, [12], 12).seasonal.std() < 0.5 * plain.std()


def test_the_autoregression_continues_two_seasons():
    rng, times = np.random.default_rng(3), np.arange(900)
    series = rng.normal(size=24)[times % 24] + rng.normal(size=7)[times // 24 % 7]
    assert autoregression(series[None, :-48], [24, 168], 48)[0] == pytest.approx(series[-48:], abs=1e-3)


def test_rare_demand_is_forecast_at_its_mean():
    rng = np.random.default_rng(4)
    demand = (rng.random((300, 200)) < 0.15) * rng.exponential(10, (300, 200))
    assert is_intermittent(demand).all()
    forecast = mean_demand(Adjustment.of(demand, [7], 14), 14)
    assert forecast.min() >= 0
    assert forecast.mean() == pytest.approx(1.5, rel=0.05)
