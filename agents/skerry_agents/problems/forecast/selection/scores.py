"""Accuracy measures of forecasts from many origins, beside those of the naive forecasts."""

from collections.abc import Sequence

import numpy as np

from skerry_shared.data.norms import root_mean_square
from skerry_shared.models.forecast.findings import Score
from skerry_shared.record import Floats
from skerry_shared.series.baselines import Baseline, baseline_forecasts
from skerry_shared.series.rolling_origins import Origins, outcomes


def scores(target: Floats, origins: Origins, paths: Floats, periods: Sequence[float]) -> list[Score]:
    """Of `paths`, and then of the mean, the last value and the best of the last seasons."""
    actual = outcomes(target, origins, paths.shape[1])

    def score(name: str, forecasts: Floats) -> Score:
        errors = (forecasts - actual)[np.isfinite(actual)]
        hits = trend_hits(forecasts, actual)
        return Score(method=name, mae=np.abs(errors).mean(), rmse=root_mean_square(errors), trend_hits=hits)

    def naive(name: str, method: Baseline, season: float = 1) -> Score:
        return score(name, baseline_forecasts(method, target, origins, paths.shape[1], round(season)))

    seasonal = [
        naive(f"the last season, period {period:.5g}", "seasonal naive", period) for period in periods
    ]
    plain = [naive("the mean", "mean"), naive("the last value", "last value")]
    return [score("skerry", paths), *plain, *sorted(seasonal, key=lambda one: one.mae)[:1]]


def trend_hits(paths: Floats, outcomes: Floats) -> float | None:
    """The share of forecasts whose fitted line slopes as the outcome's does. A slope of zero misses."""
    known = np.isfinite(outcomes)
    judged = known.sum(axis=1) > 1
    if not judged.any():
        return None
    known, leads = known[judged], np.arange(outcomes.shape[1])
    offsets = known * (leads - (known @ leads / known.sum(axis=1))[:, None])
    first = known.argmax(axis=1)[:, None]
    signs = [
        np.sign(np.nansum(offsets * (rows - np.take_along_axis(rows, first, axis=1)), axis=1))
        for rows in (paths[judged], outcomes[judged])
    ]
    return float((signs[0] * signs[1] > 0).mean())
