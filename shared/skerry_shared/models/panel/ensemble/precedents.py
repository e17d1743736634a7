"""The method of analogs across series: what followed the nearest windows of the whole table."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from skerry_shared.models.panel.ensemble.embedding import FEATURES, Embedding, window_width
from skerry_shared.models.panel.ensemble.windows import Windows
from skerry_shared.record import Floats, Record

SHORTEST_WINDOW = 5
FEWEST, MOST = 10, 400  # precedents
LIGHTEST, HEAVIEST = 0.1, 10.0
CELLS = 2_000_000  # of distances at one time

Weight = Annotated[float, Field(ge=LIGHTEST, le=HEAVIEST)]


class Genes(Record):
    """How many precedents a forecast has, and how much each aspect of a window counts in finding them."""

    precedents: int = Field(default=120, ge=FEWEST, le=MOST)
    latest: Weight = 1.0
    levels: Weight = 1.0
    slopes: Weight = 1.0
    persistence: Weight = 1.5
    unrest: Weight = 1.5
    variation: Weight = 1.5
    age: Weight = 1.5

    def metric(self) -> NDArray[np.float32]:
        return np.repeat([getattr(self, name) for name in FEATURES], [*FEATURES.values()]).astype(np.float32)


class Aftereffects(NamedTuple):
    """What the precedents of each series say, by lead, measured from its level in its steps."""

    centre: Floats
    below: Floats  # their mean distance under the centre, counting those above as 0
    above: Floats
    counts: Floats  # of those that reach so far
    sources: NDArray[np.intp]  # (series, precedents): the series that each is from, or -1


@dataclass(frozen=True)
class Library:
    points: NDArray[np.float32]
    aftereffects: NDArray[np.float32]
    series: NDArray[np.intp]
    times: NDArray[np.intp]  # of each window's last row, on the table's calendar

    @classmethod
    def of(cls, adjusted: Floats, series: NDArray[np.intp], times: NDArray[np.intp], horizon: int) -> Self:
        """From a batch of seasonally adjusted `series`, which end at `times`."""
        windows = Windows.of(adjusted, SHORTEST_WINDOW, window_width(horizon), horizon)
        points, level, scale = Embedding.of(windows.values, horizon)
        moving = np.flatnonzero((np.abs(windows.values - level) > scale / 100).any(axis=1))
        aftereffects = np.clip((windows.aftereffects - level)[moving] / scale[moving], -1e6, 1e6)
        return cls(
            points[moving].astype(np.float32),
            aftereffects.astype(np.float32),
            series[windows.series[moving]],
            (times[windows.series] - windows.back)[moving],
        )

    @classmethod
    def empty(cls, horizon: int) -> Self:
        nobody = np.empty(0, np.intp)
        return cls(np.empty((0, 0), np.float32), np.empty((0, horizon), np.float32), nobody, nobody)

    def aftereffects_of(self, points: Floats, times: NDArray[np.intp] | None, genes: Genes) -> Aftereffects:
        """Given the `times` of the origins, nothing that happened later is used."""
        from skerry_shared.series.nearest_neighbours import nearest  # it loads Numba

        horizon, metric = self.aftereffects.shape[1], genes.metric()
        count = min(genes.precedents, len(self.points) // 4 + FEWEST, len(self.points))
        if not count or not len(points):
            centre, below, above, counts = np.zeros((4, len(points), horizon))
            return Aftereffects(centre, below, above, counts, np.zeros((len(points), count), np.intp))
        library, queries = self.points * metric, points * metric
        library = np.vstack([library.T, np.vecdot(library, library), np.ones_like(library[:, 0])])
        queries = np.column_stack([-2 * queries, np.ones(len(queries)), np.vecdot(queries, queries)])
        size, pieces = max(CELLS // max(len(self.points), count * horizon), 1), []
        for start in range(0, len(points), size):
            distances = queries[start : start + size].astype(np.float32) @ library  # squared
            origins = None if times is None else times[start : start + size, None]
            if origins is not None and origins.min() <= self.times.max():
                distances[self.times >= origins] = np.inf
            found, _ = nearest(distances, np.full(len(distances), len(self.points)), count)
            followed, sources = self.aftereffects[found], self.series[found]
            if origins is not None:
                followed[(origins - self.times[found])[:, :, None] <= np.arange(horizon)] = np.nan
            pieces.append((*_summary(followed), np.where(np.isnan(followed[:, :, 0]), -1, sources)))
        return Aftereffects(*map(np.concatenate, zip(*pieces, strict=True)))


def _summary(followed: NDArray[np.float32]) -> tuple[Floats, Floats, Floats, Floats]:
    """The centre is a smoothed median: the middle half, weighted by a triangle."""
    ordered = np.sort(np.ascontiguousarray(followed.mT), axis=2)
    known = ~np.isnan(ordered)
    counts = known.sum(axis=2, keepdims=True, dtype=np.float32)
    ordered[~known] = 0
    ranks = (np.arange(ordered.shape[2], dtype=np.float32) + 0.5) / np.maximum(counts, 1)
    weights = np.maximum(0.26 - np.abs(ranks - 0.5), 0)
    centre = np.vecdot(weights, ordered) / weights.sum(axis=2)
    # The outer tenths are left out, since one wild precedent would set the width.
    deviations = (ordered - centre[:, :, None]) * (np.abs(ranks - 0.5) < 0.4)
    below, above = (np.maximum(side, 0).sum(axis=2) for side in (-deviations, deviations))
    count = counts[:, :, 0].astype(float)
    return centre.astype(float), below / np.maximum(count, 1), above / np.maximum(count, 1), count
