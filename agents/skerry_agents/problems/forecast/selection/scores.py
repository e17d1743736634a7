"""The scores that users are shown, and the backtest."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skerry_shared.models.forecast.findings import Backtest, Score, Trial
from skerry_shared.models.forecast.forecaster import forecasts
from skerry_shared.models.forecast.genome.description import described
from skerry_shared.models.forecast.genome.genes import Genome
from skerry_shared.models.forecast.history import History
from skerry_shared.models.forecast.model import Model, blended
from skerry_shared.record import Floats
from skerry_shared.series.intervals import USUAL_LEVEL
from skerry_shared.series.rolling_origins import outcomes

MOST_KEPT = 100_000  # forecast values in a backtest's result


def scores(
    history: History, origins: NDArray[np.intp], paths: Floats, baselines: Sequence[Genome]
) -> list[Score]:
    """Of `paths`, and then of the mean, the last value and the best of the last seasons."""
    actual = outcomes(history.target, origins, paths.shape[1])
    best: dict[str, Score] = {}
    for baseline in baselines:
        rival = _score(described(baseline), forecasts(history, (baseline,), origins, paths.shape[1]), actual)
        best[baseline.rule] = min(best.get(baseline.rule, rival), rival, key=lambda score: score.mae)
    return [_score("skerry", paths, actual), *best.values()]


def _score(method: str, paths: Floats, outcomes: Floats) -> Score:
    errors = (paths - outcomes)[np.isfinite(outcomes)]
    return Score(
        method=method, mae=np.abs(errors).mean(), rmse=_rms(errors), trend_hits=trend_hits(paths, outcomes)
    )


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.square(errors).mean()))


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


def backtested(
    model: Model, origins: NDArray[np.intp], horizon: int, baselines: Sequence[Genome]
) -> Backtest:
    history = model.history
    paths = blended(history, model.blend, origins, horizon)
    actual = outcomes(history.target, origins, horizon)
    errors = np.abs(paths - actual)
    known = np.isfinite(errors)
    lower, upper = model.band.edges(history.target, origins, paths, USUAL_LEVEL)
    inside = (lower <= actual) & (actual <= upper)
    table = scores(history, origins, paths, baselines)
    trials = [
        Trial(
            origin=model.first_row + origin,
            rmse=_rms(row[judged]) if judged.any() else None,
            forecast=path[: MOST_KEPT // len(origins)].tolist(),
        )
        for origin, path, row, judged in zip(origins.tolist(), paths, errors, known, strict=True)
    ]
    own = table[0]
    return Backtest(
        rmse=own.rmse, trend_hits=own.trend_hits, coverage=inside[known].mean(), scores=table, trials=trials
    )
