"""Every distance and rule of the two papers, beside its formula."""

import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.signal import lfilter

from skerry_shared.models.forecast.analogs.covariance_distances import RIDGE
from skerry_shared.models.forecast.analogs.matching import ShapeMatcher, window_matcher
from skerry_shared.models.forecast.forecaster import forecasts
from skerry_shared.models.forecast.genome.genes import DISTANCES, Genome
from skerry_shared.models.forecast.history import Channel, History

WINDOW = 20
SERIES = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(400, 3)), axis=0) @ np.triu(np.ones(3))


def covariance(window):
    return np.cov(window.T, bias=True) + RIDGE * np.eye(3)


def roots(one, other):
    return eigh(covariance(one), covariance(other), eigvals_only=True)


def standard(window):
    return (window - window.mean(axis=0)) / window.std(axis=0)


def slopes(window):
    return np.polyfit(np.arange(len(window)), window, 1)[0]


def divergence(one, other):
    apart, precision = one.mean(axis=0) - other.mean(axis=0), np.linalg.inv(covariance(other))
    found = roots(one, other)
    return (found.sum() - 3 + apart @ precision @ apart - np.log(found).sum()) / 2


PRECISION = np.linalg.inv(covariance(SERIES))
FORMULAS = {
    "rms": lambda c, s: np.sqrt(np.mean((c - s) ** 2)) * np.sqrt(c.size),
    "absolute": lambda c, s: np.mean(np.abs(c - s)),
    "standardised": lambda c, s: np.linalg.norm(standard(c) - standard(s)) / np.sqrt(len(c)),
    "slope": lambda c, s: np.linalg.norm(slopes(c) - slopes(s)),
    "euclidean": lambda c, s: np.linalg.norm((c - s).mean(axis=0)),
    "mahalanobis": lambda c, s: np.sqrt((c - s).mean(axis=0) @ PRECISION @ (c - s).mean(axis=0)),
    "frobenius": lambda c, s: np.sqrt(np.trace((c - s).T @ (c - s))),
    "whitened": lambda c, s: np.sqrt(np.trace((c - s) @ PRECISION @ (c - s).T)),
    "hotelling": lambda c, s: np.sum(roots(c, s) + 1 / roots(c, s) - 2),
    "pillai": lambda c, s: np.sum(np.abs(roots(c, s) / (1 + roots(c, s)) - 0.5)),
    "roy": lambda c, s: np.max(np.abs(np.log(roots(c, s)))),
    "wilks": lambda c, s: np.sum(np.log((1 + roots(c, s)) / (2 * np.sqrt(roots(c, s))))),
    "kullback-leibler": lambda c, s: divergence(c, s) + divergence(s, c),
    "joint": lambda c, s: np.sqrt(
        np.mean(np.log(roots(c, s)) ** 2) + np.mean((standard(c) - standard(s)) ** 2)
    ),
}


def test_no_distance_lacks_a_formula():
    assert set(FORMULAS) == set(DISTANCES) - {"components"}


@pytest.mark.parametrize(
    ("distance", "centre"), [*((name, False) for name in FORMULAS), ("rms", True), ("absolute", True)]
)
def test_a_distance_is_its_formula(distance, centre):
    def form(window):
        return window - centre * window.mean(axis=0)

    starts, query = np.arange(0, 360, 3), SERIES[-WINDOW:]
    wanted = [FORMULAS[distance](form(query), form(SERIES[start : start + WINDOW])) for start in starts]
    matcher = window_matcher(
        SERIES, starts, Genome(distance=distance, window=WINDOW, centre=centre), len(SERIES)
    )
    assert np.allclose(matcher.distances(matcher.scores(query[None], len(starts))), wanted, rtol=2e-3)
    (found,), _ = matcher.nearest(query[None], np.array([100]), 5)
    assert set(found) == set(np.argsort(wanted[:100])[:5])


@pytest.mark.parametrize(("rows", "window"), [(30, 2), (300, 290), (5_000, 7), (40_000, 200)])
def test_a_scan_is_exact_on_a_high_level_with_a_flat_stretch(rows, window):
    rng = np.random.default_rng(rows)
    series = 1e9 + rng.normal(size=(rows, 1)).cumsum(axis=0)
    series[rows // 2 : rows // 2 + rows // 10] = series[rows // 2]
    query = rng.normal(size=(window, 1)).cumsum(axis=0)
    windows = np.lib.stride_tricks.sliding_window_view(series[:, 0] - 1e9, window)
    flat = np.ptp(windows, axis=1) == 0
    wanted = np.full(len(windows), 2.0)
    wanted[~flat] -= 2 * standard(windows[~flat].T).T @ standard(query)[:, 0] / window
    matcher = ShapeMatcher(
        series, np.arange(len(windows)), Genome(distance="standardised", window=window), rows
    )
    assert np.allclose(matcher.scores(query[None], len(windows)), wanted, atol=2e-3)
    _, (scores,) = matcher.nearest(query[None], np.array([len(windows)]), 10)
    assert np.allclose(scores, np.sort(wanted)[:10], atol=1e-6)


@pytest.mark.parametrize(
    "genes",
    [
        {"rule": "best"},
        {"rule": "mean", "analogs": 3, "shift": 4},
        {"rule": "weighted", "analogs": 5, "sharpness": 3.0, "smoothing": 0.3},
        {"rule": "mean", "analogs": 3, "anchor": "mean"},
        {"rule": "mean", "analogs": 3, "anchor": "last", "mirror": True},
    ],
)
def test_the_first_papers_method_is_its_formulas(genes):
    genome = Genome(distance="rms", centre=True, window=WINDOW, step=6, **{"analogs": 1, **genes})
    values, rate = SERIES[:, 0], genome.smoothing
    smooth, _ = lfilter([rate], [1, rate - 1], values, zi=(1 - rate) * values[:1])
    level = {"none": lambda _: 0, "mean": np.mean, "last": lambda window: window[-1]}[genome.anchor]
    distances, aftereffects = [], []
    for start in range(0, len(values) - WINDOW - 6 + 1, genome.shift):
        for sign in (1, -1)[: 1 + genome.mirror]:
            end = start + WINDOW
            distances.append(np.std(sign * smooth[start:end] - smooth[-WINDOW:]))
            moved = level(values[-WINDOW:]) - level(sign * values[start:end])
            aftereffects.append(sign * values[end : end + 6] + moved)
    best = np.argsort(distances)[: genome.analogs]
    weights = np.exp(-genome.sharpness * np.take(distances, best) / distances[best[-1]])
    history = History.of([Channel(name="y")], [values])
    wanted = np.average(np.array(aftereffects)[best], axis=0, weights=weights)
    assert np.allclose(forecasts(history, (genome,), np.array([400]), 6)[0], wanted, atol=1e-5)


def test_a_standardised_analog_is_rescaled_to_the_present():
    shape = np.random.default_rng(1).normal(size=26)
    values = np.concatenate([SERIES[:100, 0], shape, SERIES[100:200, 0], 3 + 2 * shape[:WINDOW]])
    genome = Genome(rule="best", distance="standardised", anchor="mean", window=WINDOW, step=6)
    found = forecasts(History.of([Channel(name="y")], [values]), (genome,), np.array([len(values)]), 6)
    assert np.allclose(found[0], 3 + 2 * shape[WINDOW:])
