"""What the search needs to know of a series: its means, its rounding and its noise."""

from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skerry_shared.data.table import Table
from skerry_shared.record import Floats

HELD_OUT_SHARE = 0.1
LEAST_HELD_OUT = 4
STUDIED = 2048  # points from which rounding and noise are judged
PROBES = 24
PROBE_LENGTHS = (24, 48)
LEAST_FREEDOM = 30  # degrees of it, for a variance between realisations to be trusted
FULL_DIGITS = 13  # more digits than these are not rounded
LAGS = 24


class Series:
    """The realisations, reduced to a count, a mean and a sum of squares about it at each point."""

    def __init__(self, table: Table) -> None:
        values = np.array(list(table.columns.values()))
        known = np.isfinite(values)
        self.counts: Floats = known.sum(axis=0, dtype=float)
        self.known = self.counts > 0
        values[~known] = 0
        self.means: Floats = values.sum(axis=0) / np.maximum(self.counts, 1)  # 0 where there is no value
        self.scatter: Floats = np.square((values - self.means) * known).sum(axis=0)
        self.realisations, self.points = values.shape
        values[~known] = np.nan
        self.values: Floats = values

        rows = np.flatnonzero(self.known)
        self.training = int(rows[-max(int(HELD_OUT_SHARE * len(rows)), LEAST_HELD_OUT)])
        self.deviation = float(values[known].std())
        self.resolution = max(1e-9 * self.deviation, 1e-13 * float(np.abs(self.means).max()), 1e-140)

    @cached_property
    def observed(self) -> Floats:
        """The means, with NaN where there is no value."""
        return np.where(self.known, self.means, np.nan)

    @cached_property
    def rounding(self) -> Floats:
        """At each point, the unit of the last digit that the file can have held."""
        sample = self.values[:, np.flatnonzero(self.known)[:STUDIED]].ravel()[: 4 * STUDIED]
        sample = sample[np.isfinite(sample) & (np.abs(sample) > self.resolution)]
        decade, decades = _decade(sample), _decade(np.maximum(np.abs(self.means), self.resolution))
        digits = next((d for d in range(1, FULL_DIGITS) if _are_whole(sample * 10.0**d / decade)), 16)
        places = next((p for p in range(FULL_DIGITS) if _are_whole(sample * 10.0**p)), np.inf)
        with np.errstate(over="ignore"):
            single = np.array_equal(sample, sample.astype(np.float32))
        return np.maximum(
            decades * 10.0**-digits, np.maximum(10.0**-places, single * 2.0**-23 * np.abs(self.means))
        )

    @cached_property
    def sharp(self) -> bool:
        """Whether the means are exact but for their rounding."""
        return self.moves_are_discrete or self.noise.max() <= self.resolution**2

    @cached_property
    def blur(self) -> Floats:
        """The variance that rounding can add to each mean. Whole steps of one last digit are not rounding."""
        visible = self.rounding if self.moves_are_discrete or not self.sharp else np.zeros(self.points)
        blur: Floats = np.square(visible) / 6 + self.resolution**2
        return blur

    @cached_property
    def noise(self) -> Floats:
        """The variance of each mean, as far as it can be told without a model."""
        freedom = np.maximum(self.counts - 1, 0)
        if freedom.sum() >= LEAST_FREEDOM:
            own = self.scatter / np.maximum(freedom, 1)
            pooled = float(self.scatter.sum() / freedom.sum())
            noise: Floats = np.maximum(own, pooled) / np.maximum(self.counts, 1)
            return noise
        studied = self.observed[self._studied]
        lengths = [min(length, max(len(studied) // 4, 4)) for length in PROBE_LENGTHS]
        return np.full(self.points, min(_echo_variance(studied, length) for length in lengths))

    @property
    def _studied(self) -> slice:
        start = int(self.known.argmax())
        return slice(start, min(self.training, start + STUDIED // 2))

    @cached_property
    def moves_are_discrete(self) -> bool:
        """Whether the moves come in a few sizes, which rounding blurs but does not run together."""
        slack = 2.01 * self.rounding[self._studied].max() + 10 * self.resolution
        moves = moves_of(self.observed[self._studied])
        sizes = np.split(moves, np.flatnonzero(np.diff(moves) > slack) + 1)
        tight = all(size[-1] - size[0] <= slack for size in sizes)
        return tight and 1 < len(sizes) <= 2 + len(moves) // 4

    @cached_property
    def linear_errors(self) -> Floats:
        """The errors of the best linear prediction of each mean from those before it; NaN without a mean.

        A random walk, a sine or a trend is told by this rival, which an L-system must beat.
        """
        rows = np.flatnonzero(self.known)
        lags = min(LAGS, len(rows) // 16)
        values = self.means[rows] - self.means[rows].mean()
        padded = np.concatenate([np.full(lags, values[0]), values])
        fitted = min(int(np.searchsorted(rows, self.training)), 2 * STUDIED)
        pasts = np.column_stack([sliding_window_view(padded, lags)[:fitted], np.ones(fitted)])
        *weights, constant = np.linalg.lstsq(pasts[lags:], values[lags:fitted])[0]
        errors = np.full(self.points, np.nan)
        errors[rows] = values - np.correlate(padded[:-1], weights) - constant
        return errors


def moves_of(values: Floats) -> Floats:
    """The sizes of the moves between known values, with 0 among them, in order."""
    return np.sort(np.append(np.abs(np.diff(values[~np.isnan(values)])), 0.0))


def root_mean_square(errors: Floats) -> float:
    """Of those that are not NaN."""
    errors = errors[~np.isnan(errors)]
    return float(np.sqrt(errors @ errors / max(len(errors), 1)))


def _decade(values: Floats) -> Floats:
    """The least power of ten above each magnitude."""
    decades: Floats = 10.0 ** (np.floor(np.log10(np.abs(values))) + 1)
    return decades


def _are_whole(values: Floats) -> bool:
    return bool(np.all(np.abs(values - np.rint(values)) <= 2e-15 * np.abs(values)))


def _echo_variance(values: Floats, length: int) -> float:
    """The noise, from how closely stretches of the series recur elsewhere in it.

    Each stretch picks its echo by its even points and is compared with it on the odd ones, so that
    picking the closest does not flatter it.
    """
    stretches = sliding_window_view(values, length)
    variances = []
    for start in np.unique(np.linspace(0, len(stretches) - 1, PROBES).astype(int)):
        gaps = stretches - stretches[start]
        gaps[start] = np.nan
        echo = gaps[[_variances(gaps[:, ::2]).argmin()]]
        variances.append(0.0 if _variances(gaps).min() == 0 else _variances(echo[:, 1::2])[0] / 2)
    usable = [variance for variance in variances if variance < np.inf]
    return 1.3 * float(np.quantile(usable, 0.33)) if usable else 0.0


def _variances(rows: Floats) -> Floats:
    """The variance of each row, or infinity where most of it is missing."""
    known = ~np.isnan(rows)
    counts = known.sum(axis=1)
    filled = np.where(known, rows, 0)
    centred = (filled - (filled.sum(axis=1) / np.maximum(counts, 1))[:, None]) * known
    squares = np.einsum("ij,ij->i", centred, centred)
    return np.where(counts >= max(2, rows.shape[1] // 3), squares / np.maximum(counts - 1, 1), np.inf)
