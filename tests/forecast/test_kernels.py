"""Each kernel beside a slow, obvious reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from skerry_shared.models.forecast.genome.genes import Genome
from skerry_shared.models.forecast.rules.holt_winters import decomposed
from skerry_shared.models.forecast.rules.ordinary_kriging import Kriging, krige
from skerry_shared.models.forecast.rules.polynomial_regression import Polynomial
from skerry_shared.series.exponential_filter import means_so_far, smoothed
from skerry_shared.series.nearest_neighbours import nearest, weighted_runs


@given(st.integers(1, 3000), st.integers(1, 200), st.sampled_from([2, 10, 10**6]), st.integers(0, 99))
def test_nearest_finds_the_least_before_each_limit_whatever_the_ties(length, count, levels, seed):
    rng = np.random.default_rng(seed)
    count = min(count, length)
    distances = rng.integers(levels, size=(3, length)).astype(np.float32)
    limits = rng.integers(count, length + 1, size=3)
    places, values = nearest(distances, limits, count)
    for row, limit, found, least in zip(distances, limits, places, values, strict=True):
        assert len(set(found)) == count
        assert found.max() < limit
        assert np.array_equal(row[found], least)
        assert np.array_equal(np.sort(least), np.sort(row[:limit])[:count])


def test_weighted_runs():
    rng = np.random.default_rng(0)
    values, starts, weights = rng.random(50), rng.integers(40, size=(3, 4)), rng.random((3, 4))
    wanted = np.einsum("qa,qas->qs", weights, values[starts[..., None] + np.arange(6)])
    assert np.allclose(weighted_runs(values, starts, weights, 6), wanted)


@pytest.mark.parametrize("queries", [1, 8, 11])
def test_kriging_solves_the_bordered_system(queries):
    rng = np.random.default_rng(queries)
    points, probes = rng.normal(size=(60, 3)), rng.normal(size=(queries, 3))
    near = np.array([rng.permutation(60)[:17] for _ in probes])
    doubt = rng.random(queries) * 1e-3
    earlier = doubt.copy()
    weights, _ = krige(points, rng.random(60), probes, near, Kriging(False, 0.7, 0.5, 1e-3, 2.0, 0.1), doubt)
    for place, (probe, rows) in enumerate(zip(probes, near, strict=True)):
        squares = np.square(points[rows] - probe).sum(axis=1)
        length2 = 0.7**2 * (squares.mean() / 0.04) ** 0.5
        gram = (1 + np.square(points[rows, None] - points[rows]).sum(axis=2) / length2) ** -0.5
        gram += np.diag((1e-3 / length2 + 0.1 * earlier[place]) * (1 + 2 * squares / squares.mean()))
        likeness = (1 + squares / length2) ** -0.5
        bordered = np.block([[gram, np.ones((17, 1))], [np.ones(17), 0]])
        wanted = np.linalg.solve(bordered, np.append(likeness, 1))[:-1]
        assert np.allclose(weights[place], wanted, atol=1e-8)
        assert doubt[place] == pytest.approx(1 - 2 * wanted @ likeness + wanted @ gram @ wanted)


def test_the_linear_rule_is_a_ridge_regression_with_a_free_intercept():
    rng = np.random.default_rng(0)
    points, outcomes, probe = rng.normal(size=(20, 4)), rng.normal(size=20), rng.normal(size=(1, 4))
    rule = Kriging(True, 1.0, 0.0, 0.3, 0.0, 0.0)
    (weights,), _ = krige(points, outcomes, probe, np.arange(20)[None], rule, np.zeros(1))
    centred = points - points.mean(axis=0)
    slopes = np.linalg.solve(centred.T @ centred + 0.3 * np.eye(4), centred.T @ outcomes)
    assert weights @ outcomes == pytest.approx(outcomes.mean() + (probe[0] - points.mean(axis=0)) @ slopes)


def test_identical_analogs_share_the_weight():
    rule = Kriging(False, 1.0, 0.5, 1e-16, 0.0, 0.1)
    weights, _ = krige(np.ones((9, 2)), np.ones(9), np.zeros((1, 2)), np.arange(9)[None], rule, np.zeros(1))
    assert weights.sum() == pytest.approx(1)
    assert np.abs(weights).max() <= 1


def test_a_polynomial_recovers_one():
    def truth(points):
        return np.column_stack([1 + points[:, 0] ** 2 * points[:, 1], points[:, 1] ** 3 - points[:, 0]])

    points, others = np.random.default_rng(0).normal(size=(2, 100, 2))
    assert np.allclose(Polynomial(points, lambda rows: truth(points[rows]), 3, 1e-16)(others), truth(others))


def test_smoothing_starts_at_the_first_row():
    paths = np.random.default_rng(0).normal(size=(2, 30, 3))
    wanted, _ = lfilter([0.3], [1, -0.7], paths, axis=1, zi=0.7 * paths[:, :1])
    assert np.allclose(smoothed(paths, 0.3), wanted)
    columns = paths[0]
    means = [np.average(columns[:end], 0, 0.75 ** np.arange(end)[::-1]) for end in range(1, len(columns) + 1)]
    assert np.allclose(means_so_far(columns, 4), means)
    assert np.allclose(means_so_far(columns[:, 0], 4), np.array(means)[:, 0])


@pytest.mark.parametrize("period", [6, 7])
def test_all_the_harmonics_are_holt_and_winters(period):
    """Once the start is forgotten, with the seasonal corrections spread to sum to zero."""
    values = np.random.default_rng(0).normal(size=1500) + np.resize(np.arange(period), 1500)
    level = slope = 0.0
    season = np.zeros(period)
    for row, value in enumerate(values):
        innovation = value - level - slope - season[row % period]
        level, slope = level + slope + 0.3 * innovation, slope + 0.3 * 0.1 * innovation
        season += 0.5 * 0.7 * innovation * ((np.arange(period) == row % period) - 1 / period)
    genes = {"level_rate": 0.3, "trend_rate": 0.1, "season_rate": 0.5, "trend_life": 1e6, "echo_life": 0.01}
    genome = Genome(rule="smoothing", periods=(period,), **genes)
    parts = decomposed(values, np.ones(1500, bool), genome, np.array([1500]), 10)
    wanted = level + slope * np.arange(1, 11) + season[(1500 + np.arange(10)) % period]
    assert np.allclose(parts.future_rest + parts.future_seasonal, wanted, atol=1e-4)
