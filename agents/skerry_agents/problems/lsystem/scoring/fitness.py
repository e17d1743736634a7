"""Maximum likelihood for a model's numbers, and the two fitnesses. All take one path, or many as rows."""

from typing import NamedTuple

import numpy as np

from skerry_agents.problems.lsystem.series import Series
from skerry_shared.models.lsystem.expansion import Path
from skerry_shared.record import Floats

SCORING_ROUNDS = 6
LEAST_SPREAD = 0.05  # of the overall one, while the spreads are being fitted
MOST_GENERATED = 50  # series for equation 4, as in the paper


class Numbers(NamedTuple):
    """Each has a last axis of length 1, so that it spreads along a path."""

    level: Floats
    step: Floats
    spread: Floats
    spread_step: Floats

    def means(self, path: Path) -> Floats:
        return self.level + self.step * path.ups

    def spreads(self, path: Path) -> Floats:
        return np.maximum(self.spread + self.spread_step * path.wides, 0)


def likeliest_numbers(series: Series, path: Path) -> Numbers:
    """Least squares; and where the spread changes, Fisher's scoring from there."""
    counts, means = series.counts[: path.points], series.means[: path.points]
    level, step = _line(path.ups, means, counts)
    variances = variances_about(series, level + step * path.ups)
    overall = np.sqrt(_average(variances, counts))
    spread, spread_step = overall, np.zeros_like(overall)
    for _ in range(SCORING_ROUNDS if path.wides.any() else 0):
        spreads = np.maximum(spread + spread_step * path.wides, LEAST_SPREAD * overall)
        weights = counts * np.square(overall / spreads)
        level, step = _line(path.ups, means, weights)
        variances = variances_about(series, level + step * path.ups)
        spread, spread_step = _line(path.wides, (spreads + variances / spreads) / 2, weights)
    return Numbers(level, step, spread, spread_step)


def variances_about(series: Series, means: Floats) -> Floats:
    """At each point, the mean square distance of its values from `means`, plus the resolution's."""
    first = slice(means.shape[-1])
    within = series.scatter[first] / np.maximum(series.counts[first], 1) + series.resolution**2
    return np.square(series.means[first] - means) + within


def likelihood_cost(series: Series, path: Path, numbers: Numbers) -> Floats:
    """The negative Gaussian log-likelihood of a value, less constants: for one spread, its logarithm."""
    spreads = np.maximum(numbers.spreads(path), series.resolution)
    surprises = np.log(spreads) + (variances_about(series, numbers.means(path)) / np.square(spreads) - 1) / 2
    return _average(surprises, series.counts[: path.points])[..., 0]


def equation4_cost(series: Series, path: Path, numbers: Numbers, draws: Floats) -> Floats:
    """The log of the root mean square distance from each generated series to its nearest realisation.

    `draws` has a row of standard normal numbers for each series to generate.
    """
    given, draws = series.values[:, : path.points], draws[:, : path.points]
    known = ~np.isnan(given)
    gaps = np.where(known, given - numbers.means(path)[..., None, :], 0)
    noises = numbers.spreads(path)[..., None, :] * draws
    squares = np.square(noises) @ known.T - 2 * noises @ gaps.mT + np.square(gaps).sum(axis=-1)[..., None, :]
    used = known.any(axis=1)
    nearest = (squares[..., used] / known[used].sum(axis=1)).min(axis=-1, initial=np.inf)
    cost: Floats = np.log(np.maximum(nearest.mean(axis=-1), series.resolution**2)) / 2
    return cost


def _average(values: Floats, weights: Floats) -> Floats:
    average: Floats = (np.vecdot(values, weights) / np.maximum(weights.sum(axis=-1), 1e-300))[..., None]
    return average


def _line(x: Floats, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The intercept and slope of least weighted squares. A constant `x` has a slope of 0."""
    x_mean, y_mean = _average(x, weights), _average(y, weights)
    centred = x - x_mean
    variance = _average(np.square(centred), weights)
    slope = _average(centred * (y - y_mean), weights) / np.where(variance > 1e-12, variance, np.inf)
    return y_mean - slope * x_mean, slope
