"""Forecast combination: each series leans towards the local methods that did best at its earlier origins."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from skerry_shared.record import Floats
from skerry_shared.series.local.batches import lengths_of, mean_known
from skerry_shared.series.local.methods import METHODS, local_forecasts
from skerry_shared.series.local.seasonal_adjustment import Adjustment

ORIGINS = 6
SHARPNESS = 0.5
TRAINING_SHARE = 0.6  # of a series, that lies before its first origin
WEIGHTS = np.array([4, 2, 2, 2, 0.3]) / 10.3  # of the METHODS, where there is no evidence for others
MOST_EVIDENCE = 2.0


def classical_blend(batch: Floats, seasons: Sequence[int], horizon: int, sharpness: float) -> Floats:
    """(series, leads). It fits no weights, so it suits a series that is too short to pay for a choice.

    But where a changing slope fits clearly better, the methods that ignore one lose weight, by `sharpness`.
    """
    from skerry_shared.series.local.exponential_smoothing import trend_evidence  # loads Numba

    adjustment = Adjustment.of(batch, seasons, horizon)
    forecasts = local_forecasts(batch, adjustment, seasons, horizon)
    if not sharpness:
        return np.asarray(np.tensordot(WEIGHTS, forecasts, 1))
    evidence = np.clip(trend_evidence(adjustment.adjusted), 0, MOST_EVIDENCE)
    ignores = (forecasts == forecasts[METHODS.index("theta")]).all(axis=2)  # it stands in for others
    ignores[METHODS.index("seasonal naive")] = True
    weights = WEIGHTS[:, None] * np.exp(-sharpness * ignores * evidence)
    return np.asarray(np.einsum("ms,msl->sl", weights / weights.sum(axis=0), forecasts))


class TrackRecord(NamedTuple):
    losses: Floats  # (methods, series): the log of each one's error over the best, summed over the origins
    errors: Floats  # the mean absolute error of the fixed blend; NaN for a series that is too short

    @classmethod
    def of(cls, batch: Floats, seasons: Sequence[int], horizon: int) -> Self:
        lengths = lengths_of(batch)
        losses, blended = np.zeros((len(METHODS), len(batch))), np.full((len(batch), ORIGINS), np.nan)
        for origin, back in enumerate(horizon * np.arange(1, ORIGINS + 1)):
            chosen = np.flatnonzero(lengths - back >= np.maximum(TRAINING_SHARE * lengths, 3))
            if not len(chosen):
                break
            before, after = batch[chosen, :-back], batch[chosen, -back:][:, :horizon]
            misses = (
                local_forecasts(before, Adjustment.of(before, seasons, horizon), seasons, horizon) - after
            )
            blended[chosen, origin] = mean_known(np.abs(np.tensordot(WEIGHTS, misses, 1)))
            errors = mean_known(np.abs(misses), axis=2)
            errors += 0.05 * errors.mean(axis=0) + 1e-300  # one lucky origin must not decide
            losses[:, chosen] += np.nan_to_num(np.log(errors / errors.min(axis=0)))
        return cls(losses, mean_known(blended))

    def leaning(self, weights: Floats = WEIGHTS) -> Floats:
        """(methods, series): the methods' `weights` as exponential weights shift them, with the same sum."""
        shifted = weights[:, None] * np.exp(-SHARPNESS * (self.losses - self.losses.min(axis=0))) + 1e-300
        return np.asarray(weights.sum() * shifted / shifted.sum(axis=0))
