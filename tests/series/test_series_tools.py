"""Baselines, origins, bands, floors, spikes and the regression on known inputs, on plain arrays."""

import numpy as np
import pytest

from skerry_shared.series.baselines import baseline_forecasts
from skerry_shared.series.floor import natural_floor
from skerry_shared.series.intervals import Band
from skerry_shared.series.known_inputs import input_effect
from skerry_shared.series.rolling_origins import outcomes, rolling_origins
from skerry_shared.series.spikes import spikes

TIMES = np.arange(400)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


@pytest.mark.parametrize(
    ("method", "wanted"),
    [
        ("mean", [4, 4, 4]),
        ("last value", [8, 8, 8]),
        ("drift", [11.5, 13.25, 15]),
        ("seasonal naive", [8, 8, 8]),
    ],
)
def test_a_baseline_reads_the_known_rows_before_its_origin(method, wanted):
    series = np.array([1, 3, np.nan, 4, 8, np.nan, 1e9])
    assert baseline_forecasts(method, series, np.array([6]), 3, 2 if "season" in method else 1).tolist() == [
        wanted
    ]


def test_origins_avoid_gaps_and_those_that_are_taken():
    series = np.where(TIMES % 10, 1.0, np.nan)
    first = rolling_origins(series, 200, 10, 60)
    second = rolling_origins(series, 200, 10, 60, taken=first)
    assert len(first) == 60 >= len(second) > 50
    assert not set(first) & set(second)
    assert np.isfinite(series[np.r_[first - 1, first, second - 1, second]]).all()


def calibrated(series, forecasts, **options):
    """The edges and outcomes at later origins, of a band from earlier ones."""
    early, late = np.arange(1000, 2000, 3), np.arange(2010, 3990, 3)
    band = Band.of(series[:2010], early, forecasts(early), **options)
    return *band.edges(series, late, forecasts(late)), outcomes(series, late, 4), late


def test_a_band_is_lopsided_where_errors_are():
    series = np.random.default_rng(0).exponential(size=4000) - 1
    lower, upper, actual, _ = calibrated(series, lambda origins: np.zeros((len(origins), 4)))
    assert (actual > upper).mean() == pytest.approx(0.05, abs=0.02)
    assert 0 < (actual < lower).mean() < 0.05  # drawn a little towards symmetry, where few values lie
    assert upper.mean() > -1.7 * lower.mean()


@pytest.mark.parametrize("varies", ["level", "scatter"])
def test_a_band_holds_alike_in_every_season(varies):
    factor = np.resize([1.0, 3.0, 10.0, 3.0], 4004)
    level = 100 * factor if varies == "level" else np.full(4004, 500.0)
    series = (level + 5 * factor * noise(4004))[:4000]
    lower, upper, actual, late = calibrated(
        series, lambda origins: outcomes(level, origins, 4), floor=0.0, season=4
    )
    held, phases = (lower <= actual) & (actual <= upper), (late[:, None] + np.arange(4)) % 4
    assert [held[phases == phase].mean() for phase in range(4)] == pytest.approx([0.9] * 4, abs=0.05)


def test_which_series_stop_at_zero():
    falling = 21 - 0.05 * TIMES + 0.3 * noise(400)
    stopping = [
        np.round(10 * falling),
        np.exp(-TIMES / 80 + 0.1 * noise(400)),
        np.maximum(falling - 5, 0),
        falling[::-1],
    ]
    batch = np.array([*stopping, falling, falling - 5])
    batch[:, :50] = np.nan
    assert natural_floor(batch).tolist() == [0, 0, 0, 0, -np.inf, -np.inf]
    assert natural_floor(np.round(falling)[None], "air °C") == -np.inf
    assert natural_floor(falling[None], "stock") == 0


def test_spikes_are_lone_and_rare():
    batch = np.tile(50 + 10 * np.sin(2 * np.pi * TIMES / 12) + noise(400), (6, 1))
    batch[0, [30, 200, 201]] += [80, -60, -60]
    batch[1, :100], batch[1, 150] = np.nan, 1e6
    batch[2, 300:] += 80  # a step
    batch[3, ::37] += 80  # a feature
    batch[4, [20, 385]] += 80  # a holiday
    batch[5, -1] += 40  # perhaps a step
    assert np.argwhere(spikes(batch, [12, 365.25])).tolist() == [[0, 30], [0, 200], [0, 201], [1, 150]]


def test_ordinary_series_have_no_spikes():
    assert not spikes(
        np.vstack([noise(300, 100), noise(300, 100).cumsum(axis=1), 2.0 ** np.arange(100)])
    ).any()


def test_an_input_that_multiplies_is_told_from_one_that_adds():
    offer, level = (noise(410, 1) > 0.5) * 1.0, 100 * np.exp(0.005 * TIMES)
    effect = input_effect(level * 1.5 ** offer[:400, 0] + noise(400, seed=1), offer, [], 10)
    assert effect.restored(np.ones(10), 400 + np.arange(10)) / np.exp(
        effect.values[offer[:, 0] == 0].mean()
    ) == pytest.approx(1.5 ** offer[400:, 0], rel=0.03)
    effect = input_effect(level + 50 * offer[:400, 0] + noise(400, seed=1), offer, [], 10)
    assert effect.lift is None
    assert np.ptp(effect.values - 50 * offer[:, 0]) < 2


def test_series_that_only_wander_explain_next_to_nothing_of_each_other():
    for seed in range(10):
        target, other = noise(2, 410, seed=seed).cumsum(axis=1)
        effect = input_effect(target[:400], other[:, None], [], 10)
        assert effect is None or np.diff(effect.values).std() < 0.25
