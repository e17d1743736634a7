import numpy as np
import pytest

from skerry_agents.problems.panel.stacking import stacked_weights
from skerry_shared.models.panel.ensemble.members import PRIOR_WEIGHTS
from skerry_shared.models.panel.ensemble.network import Network, activations, gradients
from skerry_shared.models.panel.ensemble.precedents import Genes, Library
from skerry_shared.models.panel.model import PanelModel
from skerry_shared.models.panel.seasons import shared_seasons
from skerry_shared.series.local.methods import adjusted_autoregression, local_forecasts
from skerry_shared.series.local.seasonal_adjustment import Adjustment


def test_the_precedents_are_the_nearest_windows_that_lie_before_the_origin():
    rng, genes = np.random.default_rng(0), Genes(precedents=10, slopes=3)
    library = Library.of(rng.normal(size=(50, 30)).cumsum(axis=1), np.arange(50), np.full(50, 29), 3)
    points, times = rng.normal(size=(5, library.points.shape[1])), np.array([8, 12, 20, 29, 29])
    found = library.aftereffects_of(points, times, genes)
    for point, time, sources, counts in zip(points, times, found.sources, found.counts, strict=True):
        distances = np.linalg.norm((library.points - point) * genes.metric(), axis=1)
        nearest = [window for window in np.argsort(distances) if library.times[window] < time][:10]
        assert sorted(sources) == sorted(library.series[nearest])
        assert counts.tolist() == [sum(library.times[nearest] + lead <= time) for lead in (1, 2, 3)]


def test_backpropagation_agrees_with_finite_differences():
    rng = np.random.default_rng(1)
    layers = [rng.normal(0, 0.5, shape) for shape in ((4, 5), (6, 5), (6, 2))]
    features, targets, weights = rng.normal(size=(20, 3)), rng.normal(size=(20, 2)), rng.random((20, 2))

    def loss():
        sizes = np.abs(activations(layers, features)[-1] - targets)
        return (weights * np.where(sizes < 0.2, 2.5 * sizes**2, sizes - 0.1)).sum()

    before = loss()
    for layer, slopes in zip(layers, gradients(layers, features, targets, weights), strict=True):
        for place in np.ndindex(layer.shape):
            layer[place] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(slopes[place], abs=1e-3)
            layer[place] -= 1e-7


def test_the_network_learns_what_no_short_series_shows_alone():
    rng = np.random.default_rng(2)
    waves = 20 + rng.uniform(1, 5, (300, 1)) * np.sin(0.9 * np.arange(15) + rng.uniform(0, 7, (300, 1)))
    forecasts = Network.trained(waves[:, :12], [], 3, 600, seed=0).forecasts(waves[:, :12])
    assert np.abs(forecasts - waves[:, 12:]).mean() < 0.25 * np.abs(waves[:, 11:12] - waves[:, 12:]).mean()


@pytest.mark.parametrize("seasons", [[], [4], [12], [7], [24, 168]])
def test_the_shared_seasons_are_found(seasons):
    rng, times = np.random.default_rng(3), np.arange(6 * max(seasons, default=8))
    batch = rng.normal(size=(40, len(times))).cumsum(axis=1)
    for season in seasons:
        batch += rng.normal(0, 0.7, (40, season))[:, times % season]
    assert shared_seasons(batch) == seasons


def test_the_weights_move_for_a_clear_gain_alone():
    rng = np.random.default_rng(4)
    errors = rng.normal(size=(200, 10)) + 0.3 * rng.normal(size=(len(PRIOR_WEIGHTS), 200, 10))

    def as_they_are(weights):
        return np.repeat(weights[:, None], 200, axis=1)

    def leaning_to_the_best(weights):
        return as_they_are(0.02 * weights + 0.98 * np.eye(len(weights))[4])

    assert stacked_weights(errors, PRIOR_WEIGHTS, as_they_are, 200) == pytest.approx(PRIOR_WEIGHTS)
    errors[4] = 0.1 * rng.normal(size=(200, 10))
    assert stacked_weights(errors, PRIOR_WEIGHTS, as_they_are, 200)[4] > 0.9
    assert stacked_weights(errors, PRIOR_WEIGHTS, leaning_to_the_best, 200) == pytest.approx(PRIOR_WEIGHTS)


def test_a_new_daily_shape_is_followed_before_the_weekly_indices_have_it():
    rng, hours = np.random.default_rng(5), np.arange(748)
    old, new = rng.normal(0, 2, (2, 20, 24))[:, :, hours % 24]
    series = np.where(hours < 600, old, new) + 2 * (hours % 168 < 48) + rng.normal(0, 0.2, (20, 748))
    adjustment = Adjustment.of(series[:, :700], [24, 168], 48)
    smoothed = local_forecasts(series[:, :700], adjustment, [24, 168], 48)[0]
    regressed = adjusted_autoregression(adjustment, [24, 168], 48)
    assert np.abs(regressed - series[:, 700:]).mean() < 0.6 * np.abs(smoothed - series[:, 700:]).mean()


def test_a_model_of_eight_members_gives_the_ninth_no_weight():
    assert PanelModel(weights=[0.125] * 8).weights == [0.125] * 8 + [0]
