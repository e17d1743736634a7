"""Split conformal bands: the quantiles of many series' errors, each over its own expected spread."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, FiniteFloat

from skerry_shared.models.panel.ensemble.members import Blend
from skerry_shared.record import Floats, Record

LOG_ODDS = np.linspace(-7, 7, 57)  # of the probabilities at which the quantiles are kept
PRIOR_SCALE = 1.98  # of the logistic distribution that stands in for errors that were not seen
PRIOR_FORECASTS = 12  # what it is worth
MOST_TRUST = 0.5  # series share their shocks, so one stretch of time is calmer or wilder than the next
WILDEST = 10.0


class Calibration(Record):
    growth: float = Field(default=0.0, ge=-1, le=1)  # the power of the lead that the spreads lack
    quantiles: Annotated[list[FiniteFloat], Field(min_length=len(LOG_ODDS), max_length=len(LOG_ODDS))] = (
        PRIOR_SCALE * LOG_ODDS
    ).tolist()

    @classmethod
    def of(cls, blend: Blend, outcomes: Floats, independent: float) -> Self:
        """From forecasts that are worth so many `independent` ones."""
        errors = outcomes - blend.forecasts
        scores = errors / np.where(errors < 0, blend.below, blend.above)
        known = np.isfinite(scores)
        if not known.any():
            return cls()
        trust = MOST_TRUST * independent / (independent + PRIOR_FORECASTS)
        leads = np.flatnonzero(known.any(axis=0))
        sizes = np.nanmean(np.minimum(np.abs(scores[:, leads]), WILDEST), axis=0)
        slope = np.polyfit(np.log(leads + 1), np.log(sizes + 0.1), 1)[0] if len(leads) > 1 else 0.0
        growth = float(np.clip(trust * slope, -1, 1))
        levelled = (scores / _growth(growth, scores.shape[1]))[known]
        measured = np.clip(np.quantile(levelled, 1 / (1 + np.exp(-LOG_ODDS))), -1e6, 1e6)
        return cls(
            growth=growth, quantiles=(trust * measured + (1 - trust) * PRIOR_SCALE * LOG_ODDS).tolist()
        )

    def edges(self, blend: Blend, level: float) -> tuple[Floats, Floats]:
        odds = np.log((1 + level) / (1 - level))
        low, high = np.interp([-odds, odds], LOG_ODDS, self.quantiles)
        growth = _growth(self.growth, blend.forecasts.shape[1])
        lower = blend.forecasts + min(low, 0) * growth * blend.below
        return lower, blend.forecasts + max(high, 0) * growth * blend.above


def _growth(power: float, horizon: int) -> Floats:
    factors = np.arange(1.0, horizon + 1) ** power
    return np.asarray(factors / factors.mean())
