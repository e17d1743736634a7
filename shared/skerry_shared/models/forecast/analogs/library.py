"""The method of analogs: past windows, their aftereffects, and the next rows that those give a path."""

import math
from typing import NamedTuple

import numpy as np

from skerry_shared.models.forecast.analogs.augmentation import copies_of
from skerry_shared.models.forecast.analogs.delay_embedding import projected, projection, runs
from skerry_shared.models.forecast.analogs.matching import Matcher, PointMatcher, window_matcher, window_means
from skerry_shared.models.forecast.genome.genes import Genome
from skerry_shared.models.forecast.preprocessing.transforms import Transformed
from skerry_shared.models.forecast.rules.ordinary_kriging import Kriging, krige
from skerry_shared.models.forecast.rules.polynomial_regression import Polynomial
from skerry_shared.record import Floats
from skerry_shared.series.exponential_filter import smoothed
from skerry_shared.series.nearest_neighbours import Rows, Singles, weighted_runs

FORGOTTEN = 16  # times 1 / smoothing: rows after which the filter's start no longer shows
MOST_RESCALING = 4.0  # of a standardised analog's aftereffect


class Match(NamedTuple):
    """For each path: the analogs as rows of the library, their distances and their weights."""

    rows: Rows
    distances: Floats
    weights: Floats


class Library:
    """A path from an origin draws only on windows whose aftereffects end before that origin."""

    def __init__(self, history: Transformed, genome: Genome) -> None:
        self.genome = genome
        window, rows = genome.window, len(history.series)
        self.reach = window + (math.ceil(FORGOTTEN / genome.smoothing) if genome.smoothing < 1 else 0)
        copies = copies_of(history, genome)
        starts = _sound_starts(history, genome).repeat(genome.copies)
        copy = np.arange(len(starts)) % genome.copies
        self.starts, self.mirrored = starts - copies.delays[copy], copies.mirrored[copy]
        self._limits = np.searchsorted(starts + window + genome.step, history.origins, side="right")
        self._series = copies.series.reshape(-1, history.series.shape[1])
        self._places = starts + rows * copy  # of the windows among the copies
        self._aftereffects = (self._places + window) * history.series.shape[1]
        self._levels = self._past_levels()
        seen = self._smoothed(copies.series).reshape(self._series.shape)
        if genome.has_components:
            self._matrix = projection(seen, self._places[: self._limits[0]], genome)
            self._points = self._with_phase(projected(seen, self._places, self._matrix), self.starts + window)
        self._polynomial = self._fitted_polynomial()
        if genome.rule != "regression":
            self._matcher = self._built_matcher(seen, history.trained)
            self._prepare_outcomes()
        self._kriging_variance = np.zeros(len(history.origins))

    def match(self, paths: Floats, times: Rows) -> Match:
        """The analogs of the (paths, rows, channels) that end at `times`."""
        windows, points = self._present(paths, times)
        near, scores = self._nearest(windows, points)
        return Match(near, self._matcher.distances(scores), self._weights(points, near, scores)[0])

    def advance(self, paths: Floats, times: Rows) -> tuple[Floats, Floats | None]:
        """The next `step` rows of those paths, and the variance of the first, if the rule knows it."""
        genome = self.genome
        windows, points = self._present(paths, times)
        shape = (len(paths), genome.step, paths.shape[2])
        level = self._present_level(paths)
        if genome.rule == "regression" and self._polynomial:
            return self._polynomial(points).reshape(shape) + level, None
        near, scores = self._nearest(windows, points)
        weights, variance = self._weights(points, near, scores)
        if genome.distance == "standardised" and self._levels is not None:
            weights = weights * self._rescaling(paths, near)
        rows = _weighted(self._series, self._aftereffects[near], weights, shape)
        if self._levels is not None:
            rows += level - _weighted(self._levels, near * shape[2], weights, (shape[0], 1, shape[2]))
        if self._polynomial:  # the analogs supply only what the polynomial misses
            rows += self._polynomial(points).reshape(shape)
            rows -= _weighted(self._fitted, near * self._fitted.shape[1], weights, shape)
        return rows, variance

    def _present(self, paths: Floats, times: Rows) -> tuple[Floats, Floats]:
        """The current windows, as they are and as points."""
        windows = self._smoothed(paths[:, -self.reach :])[:, -self.genome.window :]
        if not self.genome.has_components:
            return windows, windows
        return windows, self._with_phase(windows.reshape(len(paths), -1) @ self._matrix, times)

    def _nearest(self, windows: Floats, points: Floats) -> tuple[Rows, Singles]:
        analogs = 1 if self.genome.rule == "best" else min(self.genome.analogs, self._limits[0])
        queries = points if self.genome.distance == "components" else windows
        return self._matcher.nearest(queries, self._limits, analogs)

    def _weights(self, points: Floats, near: Rows, scores: Singles) -> tuple[Floats, Floats | None]:
        genome = self.genome
        if genome.rule in ("linear", "kernel"):
            return krige(self._points, self._outcomes, points, near, self._kriging, self._kriging_variance)
        weights = np.ones(near.shape)
        if genome.rule == "weighted":
            distances = self._matcher.distances(scores)
            weights = np.exp(-genome.sharpness * distances / (distances.max(axis=1, keepdims=True) + 1e-300))
        return weights / weights.sum(axis=1, keepdims=True), None

    def _smoothed(self, paths: Floats) -> Floats:
        rate = self.genome.smoothing
        return paths if rate == 1 else smoothed(np.ascontiguousarray(paths), rate)

    def _with_phase(self, points: Floats, times: Rows | Floats) -> Floats:
        """Add the place in each season, so that windows in phase are close."""
        if not (self.genome.phase and self.genome.periods):
            return points
        angles = 2 * np.pi * times[:, None] / np.array(self.genome.periods)
        return np.hstack([points, self.genome.phase * np.cos(angles), self.genome.phase * np.sin(angles)])

    def _past_levels(self) -> Floats | None:
        if self.genome.anchor == "mean":
            return window_means(self._series, self._places, self.genome.window)
        return self._series[self._places + self.genome.window - 1] if self.genome.anchor == "last" else None

    def _present_level(self, paths: Floats) -> Floats | float:
        if self.genome.anchor == "mean":
            return np.asarray(paths[:, -self.genome.window :].mean(axis=1, keepdims=True))
        return paths[:, -1:] if self.genome.anchor == "last" else 0.0

    def _rescaling(self, paths: Floats, near: Rows) -> Floats:
        """The spread of the target in the present window, over that in each analog."""
        window = self.genome.window
        theirs = self._series[self._places[near][:, :, None] + np.arange(window), 0].std(axis=2)
        ratio = (paths[:, -window:, :1].std(axis=1) + 1e-12) / (theirs + 1e-12)
        return np.asarray(np.minimum(ratio, MOST_RESCALING))

    def _anchored_aftereffects(self, rows: slice) -> Floats:
        following: Floats = runs(self._series, self.genome.step)[self._places[rows] + self.genome.window]
        return (
            following if self._levels is None else following - np.tile(self._levels[rows], self.genome.step)
        )

    def _fitted_polynomial(self) -> Polynomial | None:
        genome = self.genome
        if genome.rule != "regression" and not (genome.rule == "kernel" and genome.degree):
            return None
        points = self._points[: self._limits[0]]
        return Polynomial(points, self._anchored_aftereffects, max(genome.degree, 1), genome.ridge)

    def _built_matcher(self, seen: Floats, trained: int) -> Matcher:
        if self.genome.distance == "components":
            return PointMatcher(self._points, self._points[: self._limits[0]].mean(axis=0))
        return window_matcher(seen, self._places, self.genome, trained)

    def _prepare_outcomes(self) -> None:
        """What kriging judges its own precision by: the first unexplained row of each aftereffect."""
        genome = self.genome
        self._outcomes = self._series[self._places + genome.window, 0]
        if self._levels is not None:
            self._outcomes -= self._levels[:, 0]
        if self._polynomial:
            self._fitted = self._polynomial(self._points)
            self._outcomes -= self._fitted[:, 0]
        if genome.rule == "linear":
            self._kriging = Kriging(True, 1.0, 0.0, genome.ridge, genome.sharpness, 0.0)
        else:
            self._kriging = Kriging(
                False, genome.length, genome.stretch, genome.ridge, genome.sharpness, genome.caution
            )


def _weighted(values: Floats, starts: Rows, weights: Floats, shape: tuple[int, int, int]) -> Floats:
    return weighted_runs(values.reshape(-1), starts, weights, shape[1] * shape[2]).reshape(shape)


def _sound_starts(history: Transformed, genome: Genome) -> Rows:
    """Where the windows start, less those that with their aftereffects hold more gaps than most."""
    length = genome.window + genome.step
    starts = np.arange(0, len(history.series) - length + 1, genome.shift)
    if history.known.all():
        return starts
    gaps = np.concatenate([[0], (~history.known).sum(axis=1).cumsum()])
    gaps = gaps[starts + length] - gaps[starts]
    return np.asarray(starts[gaps <= np.median(gaps[starts + length <= history.trained])])
