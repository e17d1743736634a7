"""Nearest-neighbour search for the analogs of the current windows, by each of the distances."""

from abc import ABC, abstractmethod

import numpy as np

from skerry_shared.models.forecast.analogs.covariance_distances import Covariances, moments
from skerry_shared.models.forecast.analogs.delay_embedding import projected, runs
from skerry_shared.models.forecast.analogs.distance_profile import DistanceProfile
from skerry_shared.models.forecast.genome.genes import COVARIANCE_DISTANCES, SHAPE_DISTANCES, Genome
from skerry_shared.record import Floats
from skerry_shared.series.nearest_neighbours import (
    Rows,
    Singles,
    absolute_distances,
    nearest,
)

RUNNERS_UP = 6  # beyond the analogs asked for, that a scan checks again in double precision


class Matcher(ABC):
    """Compares queries with the library's windows. A query may see only those before its limit."""

    squared = False

    @abstractmethod
    def scores(self, queries: Floats, count: int) -> Singles:
        """The distances, or their squares, to the first `count` windows."""

    def nearest(self, queries: Floats, limits: Rows, analogs: int) -> tuple[Rows, Singles]:
        """The analogs of each query, in no order, with their scores. The limits rise."""
        return nearest(self.scores(queries, limits[-1]), limits, analogs)

    def distances(self, scores: Singles) -> Floats:
        distances = np.maximum(scores, 0.0, dtype=np.float64)
        return np.sqrt(distances) if self.squared else distances


class PointMatcher(Matcher):
    """The Euclidean distance between points, as one matrix product."""

    squared = True

    def __init__(self, points: Floats, centre: Floats) -> None:
        self._centre = centre
        self._table = np.ones((points.shape[1] + 2, len(points)), np.float32)
        offsets = np.subtract(points.T, centre[:, None], out=self._table[:-2], casting="same_kind")
        self._table[-2] = np.einsum("ij,ij->j", offsets, offsets)
        offsets *= -2

    def scores(self, queries: Floats, count: int) -> Singles:
        probes = np.ones((len(queries), len(self._table)), np.float32)
        probes[:, :-2] = offsets = queries - self._centre
        probes[:, -1] = np.vecdot(offsets, offsets)
        return probes @ self._table[:, :count]


class StatisticMatcher(PointMatcher):
    """Compares the windows' slopes, or their means."""

    def __init__(self, series: Floats, starts: Rows, genome: Genome, trained: int) -> None:
        ramp = np.arange(genome.window) - (genome.window - 1) / 2
        weights = (
            ramp / (ramp @ ramp or 1.0) if genome.distance == "slope" else np.full(len(ramp), 1 / len(ramp))
        )
        mixing = _whitening(series[:trained]) if genome.distance == "mahalanobis" else np.eye(series.shape[1])
        self._matrix = np.kron(weights[:, None], mixing)
        super().__init__(projected(series, starts, self._matrix), np.zeros(series.shape[1]))

    def scores(self, queries: Floats, count: int) -> Singles:
        return super().scores(queries.reshape(len(queries), -1) @ self._matrix, count)


class ShapeMatcher(Matcher):
    """Compares windows row by row."""

    squared = True

    def __init__(self, series: Floats, starts: Rows, genome: Genome, trained: int) -> None:
        self._mixing = (
            _whitening(series[:trained]) if genome.distance == "whitened" else np.eye(series.shape[1])
        )
        series = series @ self._mixing
        self._profile = DistanceProfile(
            series, genome.window, genome.centre, genome.distance == "standardised"
        )
        self._windows, self._starts = runs(series, genome.window), starts
        self._consecutive = np.array_equal(starts, np.arange(len(starts)))

    def scores(self, queries: Floats, count: int) -> Singles:
        return np.array([self._scanned(window, count).copy() for window in self._normalised(queries)])

    def _normalised(self, queries: Floats) -> Floats:
        return self._profile.normalised(queries @ self._mixing)

    def _scanned(self, window: Floats, count: int) -> Singles:
        return self._profile.distances(window)[slice(count) if self._consecutive else self._starts[:count]]

    def nearest(self, queries: Floats, limits: Rows, analogs: int) -> tuple[Rows, Singles]:
        """The analogs of each query, the closest first."""
        found, scores = (
            np.empty((len(queries), analogs), np.intp),
            np.empty((len(queries), analogs), np.float32),
        )
        for place, (window, limit) in enumerate(zip(self._normalised(queries), limits, strict=True)):
            rough = self._scanned(window, limit)[None]
            (near,), _ = nearest(rough, np.array([limit]), min(analogs + RUNNERS_UP, limit))
            others = self._windows[self._starts[near]].reshape(len(near), *window.shape)
            exact = self._profile.exact(window, others)
            order = np.lexsort((-near, exact))[:analogs]
            found[place], scores[place] = near[order], exact[order]
        return found, scores


class AbsoluteMatcher(Matcher):
    def __init__(self, series: Floats, starts: Rows, genome: Genome) -> None:
        self._series, self._starts, self._centre = series, starts, genome.centre
        self._levels = window_means(series, starts, genome.window) * genome.centre

    def scores(self, queries: Floats, count: int) -> Singles:
        queries = queries - queries.mean(axis=1, keepdims=True) * self._centre
        return absolute_distances(self._series, self._starts[:count], self._levels, queries)


class CovarianceMatcher(Matcher):
    """The joint distance adds to its covariance term the mean square difference of standardised windows."""

    def __init__(self, series: Floats, starts: Rows, genome: Genome, trained: int) -> None:
        self._covariances = Covariances(series, starts, genome.window, genome.distance)
        self.squared = genome.distance == "joint"
        if self.squared:
            shape = genome.model_copy(update={"distance": "standardised"})
            self._shapes = ShapeMatcher(series, starts, shape, trained)

    def scores(self, queries: Floats, count: int) -> Singles:
        scores = np.array([self._covariances.distances(window, count) for window in queries], np.float32)
        return scores + self._shapes.scores(queries, count) / queries.shape[2] if self.squared else scores


def window_matcher(series: Floats, starts: Rows, genome: Genome, trained: int) -> Matcher:
    """For any distance but `components`. Its queries are windows of (rows, channels)."""
    if genome.distance == "absolute":
        return AbsoluteMatcher(series, starts, genome)
    if genome.distance in SHAPE_DISTANCES:
        return ShapeMatcher(series, starts, genome, trained)
    if genome.distance in COVARIANCE_DISTANCES:
        return CovarianceMatcher(series, starts, genome, trained)
    return StatisticMatcher(series, starts, genome, trained)


def window_means(series: Floats, starts: Rows, window: int) -> Floats:
    return projected(series, starts, np.tile(np.eye(series.shape[1]) / window, (window, 1)))


def _whitening(series: Floats) -> Floats:
    _, (covariance,) = moments(series[None])
    return np.asarray(np.linalg.inv(np.linalg.cholesky(covariance)).T)
