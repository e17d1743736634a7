"""How the size of forecast errors varies with the level (Box and Cox), season, volatility and lead."""

from typing import Self

import numpy as np
from pydantic import Field, FiniteFloat

from skerry_shared.record import Floats, Record
from skerry_shared.series.baselines import baseline_forecasts
from skerry_shared.series.rolling_origins import Origins, outcomes, rows_ahead

STEADYING = 0.3  # the weight of the whole past's volatility beside that of the recent rows
CALMEST = 0.25  # of the latest volatility: the least that any origin is taken to have
POWERS = (1.0, 0.5, 0.0)
SEASONALITIES = (0.0, 0.5, 1.0)
SEASON_PRICE, LOG_PRICE = 2.0, 4.0  # in log-likelihood; a logarithm that is wrong lets the band explode
PHASES = 24  # a longer season's scatter is smoothed to about so many parts
QUIETEST = 0.05  # of the mean scatter: the least that any phase is taken to have
USUAL_GROWTH, GROWTH_PRIOR = 0.6, 2.0  # a little over a random walk's, and its worth in independent errors
LARGEST_LOG = 700.0


class ErrorScale(Record):
    """Errors of the transformed series, over `factors`, are alike at every origin and in every season."""

    power: float = Field(default=1.0, ge=0, le=1)  # 0 is the logarithm
    floor: FiniteFloat = 0.0
    offset: float = Field(default=1.0, gt=0, allow_inf_nan=False)  # keeps a value on the floor finite
    season: int = Field(default=1, ge=1)
    seasonality: float = Field(default=0.0, ge=0, le=1)  # the power of each phase's scatter
    growth: float = Field(default=0.0, ge=0, le=1)  # the power of the lead, where few errors tell
    least_volatility: float = Field(default=0.0, ge=0, allow_inf_nan=False)  # a flat start is no yardstick

    @classmethod
    def of(
        cls, series: Floats, origins: Origins, forecasts: Floats, floor: float | None, season: int
    ) -> Self:
        """The likeliest, if the errors are Laplace's. Only a series with a floor is transformed."""
        heights = series[series > floor] - floor if floor is not None else np.empty(0)
        offset = heights.min() * (0.5 if (series == floor).any() else 0.05) if len(heights) else 1.0
        span, candidates = forecasts.shape[1], []
        for power in POWERS if len(heights) else POWERS[:1]:
            scale = cls(power=power, floor=floor or 0.0, offset=offset, season=season)
            least = CALMEST * float(_volatility(scale.transformed(series), np.array([len(series)]), span)[0])
            for seasonality in SEASONALITIES if season > 1 else SEASONALITIES[:1]:
                candidates.append(
                    scale.model_copy(update={"seasonality": seasonality, "least_volatility": least})
                )
        errors = np.abs(outcomes(series, origins, span) - forecasts)
        known = np.isfinite(errors)
        tested = min(origins[-1] - origins[0] + span, known.sum())

        def fitted(scale: Self) -> tuple[float, Floats]:
            """Its negative log-likelihood, and its mean scaled error at each lead."""
            slopes = (np.maximum(scale.levels(series, origins, forecasts) - scale.floor, 0) + offset) ** (
                1 - scale.power
            )
            expected = scale.factors(series, origins, span, span) * slopes
            sizes = np.nansum(errors / expected, axis=0) / np.maximum(known.sum(axis=0), 1)
            misfit = np.log(np.maximum(expected * sizes, 1e-300))[known].mean()
            return tested * misfit + SEASON_PRICE * scale.seasonality + LOG_PRICE * (scale.power == 0), sizes

        best = min(candidates, key=lambda scale: fitted(scale)[0])
        return best.model_copy(update={"growth": _growth(fitted(best)[1], tested / np.sqrt(span))})

    def transformed(self, values: Floats) -> Floats:
        if self.power == 1:
            return values
        heights = np.maximum(values - self.floor, 0) + self.offset
        return np.asarray(heights**self.power / self.power if self.power else np.log(heights))

    def levels(self, series: Floats, origins: Origins, forecasts: Floats) -> Floats:
        """Those that errors go with. A forecast of a fall is no surer for ending low: it may not come."""
        if self.power == 1:
            return forecasts
        lately = [
            baseline_forecasts("seasonal naive", series, origins - back, forecasts.shape[1], self.season)
            for back in (0, self.season)
        ]
        return np.maximum(forecasts, (forecasts + np.minimum(*lately)) / 2)

    def change(self, levels: Floats, transformed_change: Floats) -> Floats:
        """In the series' own units."""
        if self.power == 1:
            return transformed_change
        start = self.transformed(levels)
        return self._heights(start + transformed_change) - self._heights(start)

    def _heights(self, transformed: Floats) -> Floats:
        if self.power:
            return np.asarray(np.maximum(transformed * self.power, 0) ** (1 / self.power))
        return np.exp(np.minimum(transformed, LARGEST_LOG))

    def factors(self, series: Floats, origins: Origins, horizon: int, span: int) -> Floats:
        """For (origins, horizon), from the rows before each origin. Recent rows are at least two `span`s."""
        values = self.transformed(series[: origins[-1]])
        volatility = np.maximum(_volatility(values, origins, span), self.least_volatility)
        factors = np.repeat(np.where(volatility > 0, volatility, 1.0)[:, None], horizon, axis=1)
        if self.seasonality:
            scatter = _scatter_by_phase(values[: origins[0]], self.season)
            factors *= scatter[rows_ahead(origins, horizon) % self.season] ** self.seasonality
        return factors


def _volatility(values: Floats, origins: Origins, span: int) -> Floats:
    """How far the series moved from row to row before each origin."""
    moves = np.abs(np.diff(values, prepend=np.nan))
    travelled, counted = np.nancumsum(moves), np.isfinite(moves).cumsum()
    last = origins - 1
    since = np.maximum(last - np.maximum(2 * span, origins // 6), 0)
    recent = (travelled[last] - travelled[since]) / np.maximum(counted[last] - counted[since], 1)
    return np.asarray(recent + STEADYING * travelled[last] / np.maximum(counted[last], 1))


def _scatter_by_phase(values: Floats, season: int) -> Floats:
    """The mean size of the change from one season to the next at each phase, over that at all phases."""
    changes = values[season:] - values[:-season]
    rows = np.flatnonzero(np.isfinite(changes))
    if len(rows) < season or not (sizes := np.abs(changes[rows] - np.median(changes[rows]))).any():
        return np.ones(season)
    reach = season // PHASES
    totals, counts = (
        np.convolve(
            np.pad(np.bincount(rows % season, cells, season), reach, "wrap"), np.ones(2 * reach + 1), "valid"
        )
        for cells in (sizes / sizes.mean(), None)
    )
    return np.asarray(np.maximum((totals + 1) / (counts + 1), QUIETEST))


def _growth(sizes: Floats, tested: float) -> float:
    """The slope of the errors' sizes against the lead, in logarithms, shrunk towards the usual."""
    leads = np.flatnonzero(sizes > 0) + 1
    if len(leads) < 2:
        return USUAL_GROWTH
    slope = np.polyfit(np.log(leads), np.log(sizes[leads - 1]), 1, w=leads**-0.5)[0]
    return float(np.clip((tested * slope + GROWTH_PRIOR * USUAL_GROWTH) / (tested + GROWTH_PRIOR), 0, 1))
