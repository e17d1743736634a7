"""The sufficient statistics of a series, with estimates of its rounding and its noise that need no model."""

import copy
import math
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from skerry_shared.data.precision import Digits
from skerry_shared.models.lsystem.turtle import FULL_TURN, wrapped
from skerry_shared.record import Floats

HELD_OUT_SHARE = 0.1
LEAST_HELD_OUT = 4
STUDIED = 1024  # points from which the noise is judged
PROBES = 24
PROBE_LENGTHS = (24, 48)
LEAST_FREEDOM = 30  # degrees of it, for a variance between realisations to be trusted
LAGS = 24
LEAST_JUMPS = 3  # by about a full turn, that show headings to wrap
SECTORS = 120  # of a full turn: two turns in one sector are taken for the same


class Series:
    """The realisations, reduced to a count, a mean and a sum of squares about it at each point."""

    def __init__(self, values: Floats, period: float = 0.0, rounding: float | None = None) -> None:
        """`values` has a row for each realisation. With a `period`, they are angles that may wrap around."""
        known = np.isfinite(values)
        values = np.where(known, values, np.nan)
        guide = np.fmax.reduce(values)
        self.rounding: Floats = (  # at each point, the unit of the last digit that the file can have held
            Digits.of(values).steps(np.nan_to_num(guide))
            if rounding is None
            else np.full(len(guide), rounding)
        )
        if period:
            guide[known.any(axis=0)] = np.unwrap(guide[known.any(axis=0)], period=period)
            values = guide + wrapped(values - guide, period)
        self.values: Floats = values
        self.period = period
        self.realisations, self.points = values.shape
        self.counts: Floats = known.sum(axis=0, dtype=float)
        self.known = self.counts > 0
        self.means: Floats = np.nansum(values, axis=0) / np.maximum(self.counts, 1)  # 0 where there is none
        self.scatter: Floats = np.nansum(np.square(values - self.means), axis=0)

        rows = np.flatnonzero(self.known)
        self.training = int(rows[-max(int(HELD_OUT_SHARE * len(rows)), LEAST_HELD_OUT)])
        self.deviation = float(values[known].std())
        typical = float(np.quantile(np.abs(self.means[rows]), 0.95))  # a wild value must not set the scale
        self.resolution = max(1e-9 * min(self.deviation, 10 * typical or math.inf), 1e-12 * typical, 1e-140)

    @property
    def observed(self) -> Floats:
        """The means, with NaN where there is no value."""
        return np.where(self.known, self.means, np.nan)

    def without(self, rows: NDArray[np.intp]) -> Self:
        """The same series and estimates, with these points missing."""
        rest = self._copy()
        rest.counts, rest.means, rest.scatter = self.counts.copy(), self.means.copy(), self.scatter.copy()
        rest.counts[rows] = rest.means[rows] = rest.scatter[rows] = 0
        rest.known = rest.counts > 0
        return rest

    def unwrapped_along(self, ups: Floats) -> Self:
        """The same angles, each moved by the whole periods that make them most nearly linear in `ups`."""
        rows = np.flatnonzero(self.known)
        signs, turns = np.diff(ups[rows]), np.diff(self.means[rows])
        sizes, counts = np.unique(np.abs(signs[signs != 0]), return_counts=True)
        if not self.period or not len(sizes):
            return self
        usual = sizes[counts.argmax()]
        turn = np.quantile((turns * np.sign(signs))[np.abs(signs) == usual], 0.5, method="lower")
        laps = np.arange(min(usual, SECTORS))
        steps = wrapped((turn + self.period * laps) / usual, self.period)
        errors = np.abs(wrapped(turns[:STUDIED] - steps[:, None] * signs[:STUDIED], self.period))
        line = steps[(errors.mean(axis=1) + 1e-3 * np.abs(steps)).argmin()] * signs
        misses = wrapped(turns - line, self.period)
        # Half a turn to a stray and half a turn back must cancel, and not add up to a lap.
        misses[1:] -= self.period * np.trunc(1.25 * (misses[1:] + misses[:-1]) / self.period)
        moved = self._copy()
        moved.means = self.means.copy()
        moved.means[rows] = self.means[rows[0]] + np.cumsum(np.append(0, line + misses))
        return moved

    def _copy(self) -> Self:
        """A copy that keeps the estimates of rounding and noise, and works out its own linear errors."""
        twin = copy.copy(self)
        twin.noise_free, twin.rounding_variance = self.noise_free, self.rounding_variance
        vars(twin).pop("linear_errors", None)
        return twin

    @cached_property
    def noise_free(self) -> bool:
        """Whether the means are exact but for their rounding."""
        return self.moves_are_discrete or self.noise.max() <= self.resolution**2

    @cached_property
    def rounding_variance(self) -> Floats:
        """The most that rounding can add to each mean. Whole steps of one last digit are not rounding."""
        visible = self.rounding if self.moves_are_discrete or not self.noise_free else np.zeros(self.points)
        variance: Floats = np.square(visible) / 6 + self.resolution**2
        return variance

    @property
    def replicated(self) -> bool:
        """Whether the realisations show the noise."""
        return bool(np.maximum(self.counts - 1, 0).sum() >= LEAST_FREEDOM)

    @cached_property
    def noise(self) -> Floats:
        """The variance of each mean."""
        freedom = np.maximum(self.counts - 1, 0)
        if self.replicated:
            own = self.scatter / np.maximum(freedom, 1)
            pooled = float(self.scatter.sum() / freedom.sum())
            noise: Floats = np.maximum(own, pooled) / np.maximum(self.counts, 1)
            return noise
        studied = self.observed[self._studied]
        lengths = [min(length, max(len(studied) // 4, 4)) for length in PROBE_LENGTHS]
        return np.full(self.points, min(_nearest_neighbour_variance(studied, length) for length in lengths))

    @property
    def _studied(self) -> slice:
        start = int(self.known.argmax())
        return slice(start, min(self.training, start + STUDIED))

    @cached_property
    def moves_are_discrete(self) -> bool:
        """Whether the moves come in a few sizes, which rounding spreads but does not run together."""
        slack = 2.01 * float(np.quantile(self.rounding[self._studied], 0.98)) + 10 * self.resolution
        sizes = size_clusters(self.observed[self._studied], slack, self.period)
        moves = sum(map(len, sizes))
        if not 1 < len(sizes) <= 2 + moves // 4:
            return False
        return bool(sum(np.sum(np.abs(size - np.median(size)) > slack / 2) for size in sizes) <= moves / 100)

    @cached_property
    def linear_errors(self) -> Floats:
        """The errors of the best linear prediction of each mean from those before it; NaN without a mean.

        A random walk, a sine or a trend is told by this rival, which an L-system must beat.
        """
        rows = np.flatnonzero(self.known)
        lags = max(min(LAGS, len(rows) // 16), 1)
        values = self.means[rows] - self.means[rows].mean()
        padded = np.concatenate([np.full(lags, values[0]), values])
        fitted = min(int(np.searchsorted(rows, self.training)), 4 * STUDIED)
        pasts = np.column_stack([sliding_window_view(padded, lags)[:fitted], np.ones(fitted)])
        *weights, constant = np.linalg.lstsq(pasts[lags:], values[lags:fitted])[0]
        errors = np.full(self.points, np.nan)
        errors[rows] = values - np.correlate(padded[:-1], weights) - constant
        return errors


def move_sizes(values: Floats, period: float) -> Floats:
    """The sizes of the moves between known values, with 0 among them, in order."""
    return np.sort(np.append(np.abs(wrapped(np.diff(values[~np.isnan(values)]), period)), 0.0))


def size_clusters(values: Floats, slack: float, period: float) -> list[Floats]:
    """The sizes of the moves, split wherever two are more than `slack` apart."""
    sizes = move_sizes(values, period)
    return np.split(sizes, np.flatnonzero(np.diff(sizes) > slack) + 1)


def period_of(values: Floats) -> float:
    """A full turn in degrees or radians, if the values are headings that wrap around; or else 0.

    They must keep within one turn, and move in a few ways, with each long jump a usual move less a full turn.
    """
    values = values[np.isfinite(values)][: 4 * STUDIED]
    moves = np.diff(values)
    for period in (FULL_TURN, math.tau):
        sector = period / SECTORS
        low = -period / 2 if values.min(initial=0) < -sector else 0
        jumps = np.abs(moves) > period / 2 + sector
        if (
            np.mean(np.abs(values - low - period / 2) > period / 2 + sector) > 0.02
            or jumps.sum() < LEAST_JUMPS
        ):
            continue
        sectors = np.round(moves / sector).astype(np.int64) % SECTORS
        usual = np.bincount(sectors[~jumps], minlength=SECTORS) > max(0.002 * len(moves), 1)
        near = usual | np.roll(usual, 1) | np.roll(usual, -1)
        near[[-2, -1, 0, 1, 2]] = False  # a spike of about a full turn is no wrap
        if usual.mean() <= 1 / 4 and near[sectors[jumps]].mean() >= 0.7:
            return period
    return 0.0


def _nearest_neighbour_variance(values: Floats, length: int) -> float:
    """The noise, from how closely stretches of the series recur elsewhere in it.

    Each stretch picks its neighbour by its even points and is compared with it on the odd ones, so that
    picking the closest does not flatter it.
    """
    stretches = sliding_window_view(values, length)
    variances = []
    for start in np.unique(np.linspace(0, len(stretches) - 1, PROBES).astype(int)):
        gaps = stretches - stretches[start]
        gaps[start] = np.nan
        nearest = gaps[[_variances(gaps[:, ::2]).argmin()]]
        variances.append(0.0 if _variances(gaps).min() == 0 else _variances(nearest[:, 1::2])[0] / 2)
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
