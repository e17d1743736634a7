"""Classical seasonal decomposition: recent cycles count most, and each harmonic is shrunk by its noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skerry_shared.record import Floats
from skerry_shared.series.local.batches import interpolated, lengths_of, mean_known, zero_filled

MEMORY = 0.75  # the weight of a cycle beside that of the next
SHRINKAGE = 1.1
RECENT_MEMORY, RECENT_SHRINKAGE = 0.4, 0.3
CLEAR_NATS = 3.0  # of Laplace likelihood
MOST_INDEPENDENT_ROWS = 60  # that a remainder is taken to be worth, since its rows are correlated
SMALLEST_SHARE = 0.01  # of its mean, below which a series is too near zero for seasons to multiply it


@dataclass(frozen=True)
class Adjustment:
    adjusted: Floats  # the batch without its seasons, and without gaps
    seasonal: Floats  # for the rows of the batch and then for the leads: factors, or else terms
    multiplicative: NDArray[np.bool_]  # (series, 1)

    @classmethod
    def of(cls, batch: Floats, seasons: Sequence[int], horizon: int) -> Self:
        """Seasons multiply a positive series, unless its remainder is clearly likelier when they add."""
        least = np.fmin.reduce(batch, axis=1)
        multiplicative = ((least > 0) & (least > SMALLEST_SHARE * mean_known(batch)))[:, None]
        logs = np.log(batch, out=batch.copy(), where=multiplicative)
        seasonal, remainder = _decomposed(logs, seasons, horizon, MEMORY, SHRINKAGE)
        if len(places := np.flatnonzero(multiplicative[:, 0] & (remainder > 0))):
            terms, added = _decomposed(batch[places], seasons, horizon, MEMORY, SHRINKAGE)
            multiplied = remainder[places] * np.exp(mean_known(logs[places]))  # in the units of the series
            rows = np.minimum(np.isfinite(batch[places]).sum(axis=1), MOST_INDEPENDENT_ROWS)
            adds = added < multiplied * np.exp(-CLEAR_NATS / rows)
            seasonal[places[adds]], multiplicative[places[adds]] = terms[adds], False
        return cls._without(batch, seasonal, multiplicative)

    def recent(self, batch: Floats, seasons: Sequence[int], horizon: int) -> Self:
        """The same batch by seasons of the same sort, which follow its last cycles more closely."""
        logs = np.log(batch, out=batch.copy(), where=self.multiplicative)
        seasonal, _ = _decomposed(logs, seasons, horizon, RECENT_MEMORY, RECENT_SHRINKAGE)
        return self._without(batch, seasonal, self.multiplicative)

    @classmethod
    def _without(cls, batch: Floats, seasonal: Floats, multiplicative: NDArray[np.bool_]) -> Self:
        np.exp(seasonal, out=seasonal, where=multiplicative)
        past = seasonal[:, : batch.shape[1]]
        adjusted = np.divide(batch, past, out=batch - past, where=multiplicative)
        return cls(interpolated(adjusted), seasonal, multiplicative)

    @property
    def filled(self) -> Floats:
        """The batch, with its gaps filled along its seasons."""
        return self._joined(self.adjusted, self.seasonal[:, : self.adjusted.shape[1]])

    @property
    def future_factors(self) -> Floats:
        """How much the seasons magnify a change at each lead."""
        return np.where(self.multiplicative, self.seasonal[:, self.adjusted.shape[1] :], 1.0)

    def restored(self, forecasts: Floats) -> Floats:
        """Forecasts of the adjusted series, with their seasons put back."""
        return self._joined(forecasts, self.seasonal[:, self.adjusted.shape[1] :])

    def _joined(self, adjusted: Floats, seasonal: Floats) -> Floats:
        return np.where(self.multiplicative, adjusted * seasonal, adjusted + seasonal)


def _decomposed(
    batch: Floats, seasons: Sequence[int], horizon: int, memory: float, shrinkage: float
) -> tuple[Floats, Floats]:
    """The seasonal terms of the rows and the leads, and the mean size of each remainder (0 if no season)."""
    rows = batch.shape[1]
    seasonal, remainder = np.zeros((len(batch), rows + horizon)), np.zeros(len(batch))
    for season in sorted(season for season in seasons if rows > season + 1):
        rest = batch - seasonal[:, :rows]
        detrended = rest - _trend(interpolated(rest), season)
        cycled = lengths_of(batch) >= 2 * season
        indices = _indices(detrended, season, memory, shrinkage) * cycled[:, None]
        terms = indices[:, (np.arange(rows + horizon) - rows) % season]
        seasonal += terms
        remainder = np.where(cycled, mean_known(np.abs(detrended - terms[:, :rows])), remainder)
    return seasonal, remainder


def _indices(detrended: Floats, season: int, memory: float, shrinkage: float) -> Floats:
    """One cycle, which starts just after the batch."""
    padded = np.pad(detrended, ((0, 0), (-detrended.shape[1] % season, 0)), constant_values=np.nan)
    cycles = padded.reshape(len(detrended), -1, season)
    weights = memory ** np.arange(cycles.shape[1])[::-1, None] * ~np.isnan(cycles)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    cycles = zero_filled(cycles)
    means = (weights * cycles).sum(axis=1)

    # The variance of each harmonic's estimate, from how that harmonic differs between the cycles.
    concentration = np.square(weights).sum(axis=1).mean(axis=1, keepdims=True)
    scatter = np.fft.rfft((cycles - means[:, None]) * np.sqrt(weights))[:, :, 1:]
    noise = np.square(np.abs(scatter)).sum(axis=1) * concentration / np.maximum(1 - concentration, 1e-9)
    harmonics = np.fft.rfft(means)[:, 1:]
    power = np.square(np.abs(harmonics))
    # Few cycles give a poor ratio, so each harmonic leans on the others.
    noise = 0.7 * noise + 0.3 * noise.mean(axis=1, keepdims=True)
    ratios = power / (noise + 1e-12 * power + 1e-300)
    ratios = (ratios + ratios.mean(axis=1, keepdims=True)) / 2
    gains = 1 - shrinkage / np.maximum(ratios, shrinkage)
    return np.fft.irfft(np.pad(gains * harmonics, ((0, 0), (1, 0))), season)


def _trend(batch: Floats, season: int) -> Floats:
    """The centred moving average, continued to both ends along its slope over a cycle."""
    rows, half = batch.shape[1], season // 2
    sums = np.pad(zero_filled(batch).cumsum(axis=1), ((0, 0), (1, 0)))
    means = (sums[:, season:] - sums[:, :-season]) / season + 0 * batch[:, : rows - season + 1]
    if season % 2 == 0:
        means = (means[:, 1:] + means[:, :-1]) / 2
    last = means.shape[1] - 1
    first = np.minimum(np.isnan(means).sum(axis=1, keepdims=True), last)
    span = np.minimum(season, last - first)

    def at(places: NDArray[np.intp]) -> Floats:
        return np.take_along_axis(means, places, axis=1)

    wanted = np.arange(rows) - half
    nearest = np.clip(wanted, first, last)
    rises = np.where(wanted < first, at(first + span) - at(first), means[:, -1:] - at(last - span))
    return np.asarray(at(nearest) + (wanted - nearest) * rises / np.maximum(span, 1))
