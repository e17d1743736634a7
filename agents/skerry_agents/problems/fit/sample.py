"""Rows in the order of the first input, and importance samples that stand for them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skerry_shared.data.category import Rows
from skerry_shared.record import Floats

ZOOM = 8  # between the scales at which features are sought
MOST_STRIKING = 400.0  # times the usual squared relief, so that one feature leaves rows for the next
FEWEST_IN_WINDOW = 32
NEIGHBOURS = 3  # on each side
SPIKE = 4.0  # times the usual distance from them
FEWEST_GROUPS = 12
EVENNESS = 0.6  # the share of a sample that is spread evenly


@dataclass(frozen=True)
class Sample:
    inputs: dict[str, Floats]
    target: Floats
    weights: Floats  # of the squared errors; they add up to 1
    rows: Rows  # of the table
    starts: Rows = field(default_factory=lambda: np.zeros(1, np.intp))  # the first row of each group

    @cached_property
    def counts(self) -> Rows:
        return np.diff(self.starts, append=len(self))

    @cached_property
    def groups(self) -> Rows:
        """That of each row."""
        return np.repeat(np.arange(len(self.starts)), self.counts)

    def group(self, number: int) -> Self:
        return self.taken(self.starts[number] + np.arange(self.counts[number]))

    def excerpt(self, count: int) -> Self:
        """About `count` rows, favouring none: of the first few groups, if there are many."""
        if len(self) <= count:
            return self
        kept = max(int(self.starts.searchsorted(count)), min(len(self.starts), FEWEST_GROUPS))
        rng, last = np.random.default_rng(0), self.counts[:kept].sum()
        chosen = rng.random(last) * np.minimum(last, kept * self.counts[self.groups[:last]]) < count
        chosen[self.starts[:kept]] = True
        rows = np.flatnonzero(chosen)
        return replace(self.taken(rows), starts=rows.searchsorted(self.starts[:kept]))

    def reweighted(self, weights: Floats) -> Self:
        return replace(self, weights=weights / weights.sum())

    def means(self, values: Floats) -> Floats:
        """The weighted mean in each group."""
        return np.add.reduceat(self.weights * values, self.starts) / np.add.reduceat(
            self.weights, self.starts
        )

    def __len__(self) -> int:
        return len(self.target)

    def window(self, place: float, width: float) -> Self:
        """The share `width` of the rows. Windows at one `place`, from 0 to 1, lie within each other."""
        rows = min(max(int(width * len(self)), FEWEST_IN_WINDOW), len(self))
        return self.taken(int(place * (len(self) - rows)) + np.arange(rows))

    def despiked(self) -> Self:
        """The same rows, with little weight on those that lie far from their neighbours."""
        neighbours = sliding_window_view(np.pad(self.target, NEIGHBOURS, "reflect"), 2 * NEIGHBOURS + 1)
        spikes = np.abs(self.target - np.median(neighbours, axis=1))
        usual = SPIKE * np.quantile(spikes, 0.7) + 1e-3 * spikes.max()
        return self.taken(np.arange(len(self)), 1 / (1 + (spikes / usual) ** 4)) if usual else self

    def in_order(self, groups: Rows | None = None) -> Self:
        """Sorted by the number of each row's group, if there are any, and then by the first input.

        Ties are shuffled, or replicates that were filed by size would look like a pattern.
        """
        first = next(iter(self.inputs.values()))
        if groups is None and (first[1:] > first[:-1]).all():
            return self
        rows = np.random.default_rng(0).permutation(len(self))
        rows = rows[first[rows].argsort()]
        if groups is None:
            return self.taken(rows)
        counts = np.bincount(groups)
        return replace(
            self.taken(rows[groups[rows].argsort(kind="stable")]), starts=np.cumsum(counts) - counts
        )

    def taken(self, rows: Rows, counts: Floats | float = 1.0) -> Self:
        """Some of its rows, as one group. Each stands for `counts` of them."""
        weights = self.weights[rows] * counts
        inputs = {name: column[rows] for name, column in self.inputs.items()}
        return type(self)(inputs, self.target[rows], weights / weights.sum(), self.rows[rows])

    def thinned(self, count: int, rng: np.random.Generator, evenly: bool = False) -> Self:
        """About `count` rows, whose weighted loss estimates that of all.

        They crowd where the target has features, so that no narrow peak or step is missed. Their spacing is
        irregular, so that no frequency has an alias. They include the ends of each input, where a model is
        likeliest to be undefined.
        """
        if len(self) <= count:
            return self
        chances = np.full(len(self), count / len(self)) if evenly else np.minimum(count * self._interest, 1)
        ends = [end for column in self.inputs.values() for end in (column.argmin(), column.argmax())]
        rows = np.union1d(np.flatnonzero(rng.random(len(self)) < chances), ends)
        return self.taken(rows, 1.0 if evenly else 1 / chances[rows])

    @cached_property
    def _interest(self) -> Floats:
        """How far each row stands out from its surroundings, at whichever scale it does so most."""
        striking = np.zeros(len(self))
        fine, width = self.target / (np.abs(self.target).max() or 1), ZOOM
        while width < len(self):
            coarse = smoothed(fine, width)
            relief = np.square(fine - coarse)
            usual = np.median(relief[:: 1 + len(self) // 1000]) + 1e-3 * relief.mean() + 1e-100
            striking += np.minimum(relief / usual, MOST_STRIKING) ** 2 / width  # wide ones need few rows
            fine, width = coarse, width * ZOOM
        striking = self.weights * (striking + 1)
        even = self.weights + 1 / len(self)
        return np.asarray(EVENNESS * even / even.sum() + (1 - EVENNESS) * striking / striking.sum())


def smoothed(values: Floats, width: int) -> Floats:
    """Means over a moving window of about `width` rows, with any slope carried on past the ends."""
    half = width // 2
    totals = np.cumsum(np.pad(values, (half + 1, half), "reflect", reflect_type="odd"))
    return (totals[-len(values) :] - totals[: len(values)]) / (2 * half + 1)
