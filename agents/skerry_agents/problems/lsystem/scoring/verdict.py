"""Minimum description length against plain baselines: has a model found structure, or only memorised?"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.lsystem.genome import PRICE
from skerry_agents.problems.lsystem.scoring.fit import STRAY_SHARE, Fit
from skerry_agents.problems.lsystem.series import Series
from skerry_shared.data.norms import root_mean_square
from skerry_shared.models.lsystem.findings import Verdict

CONFIRMED = 2  # points for each symbol, where the held-out points bear the model out
UNCONFIRMED = 10  # and where it had to be mended with their help
LUCK = 1.2  # by this factor a true model can lose to the linear predictor on the few held-out points
REPEATS = 8  # of one stretch, for a series to count as periodic
TREND_DEGREE = 5
SAMPLE = 20_000  # points that are enough to see a trend or a period in
WHITE = 4.0  # standard errors of the correlation between neighbouring residuals


def baseline_error(series: Series) -> float:
    return root_mean_square(series.linear_errors[series.training :], skip_nan=True)


def verdict_on(fit: Fit, held_out_error: float) -> Verdict:
    """Judge a fit to the whole series, whose model had that error before it saw the held-out points."""
    series, size = fit.series, fit.rules.size
    points = int(series.known.sum())
    if fit.exact:
        confirmed = held_out_error <= 3 * fit.misfit + 10 * series.resolution
    else:
        rival = min(root_mean_square(series.linear_errors, skip_nan=True), _trend_error(series))
        allowed = LUCK * baseline_error(series)
        shorter = fit.misfit * math.exp(PRICE * size / points) < rival  # as a code for the series
        if (
            not shorter
            or not _beats_on_usual_points(fit)
            or root_mean_square(fit.residuals[series.training :], skip_nan=True) > allowed
        ):
            return "none"
        confirmed = held_out_error <= allowed
    if points < size * (CONFIRMED if confirmed else UNCONFIRMED):
        return "none"
    ups, wides = fit.path.first(SAMPLE)
    if is_periodic(np.diff(ups) + 1j * np.diff(wides)):
        return "periodic" if fit.exact or fit.moves else "none"
    return "exact" if fit.exact else "holds"


def leaves_only_noise(fit: Fit) -> bool:
    """Whether the residuals show no pattern that a better model could take up."""
    spreads = np.maximum(fit.numbers.spreads(fit.path), fit.series.resolution)
    scores = (fit.residuals * np.sqrt(fit.series.counts) / spreads)[fit.series.known]
    margin = WHITE / math.sqrt(len(scores))
    return bool(
        abs(scores[1:] @ scores[:-1]) <= margin * (scores @ scores) <= margin * (1 + 2 * margin) * len(scores)
    )


def _beats_on_usual_points(fit: Fit) -> bool:
    """One wild value spoils the linear predictor twice, and any model once: that must not decide."""
    own, rival = (np.abs(errors[fit.series.known]) for errors in (fit.residuals, fit.series.linear_errors))
    usual = own <= np.quantile(own, 1 - 2 * STRAY_SHARE)
    return root_mean_square(own[usual]) < root_mean_square(np.sort(rival)[: usual.sum()])


def _trend_error(series: Series) -> float:
    """The error of a smooth curve. A staircase of fine steps can pass for one under noise."""
    rows = np.flatnonzero(series.known)
    sample = rows[:: 1 + len(rows) // SAMPLE]
    trend = np.polynomial.Legendre.fit(sample, series.means[sample], min(TREND_DEGREE, len(rows) // 16))
    return root_mean_square(series.means[rows] - trend(rows))


def is_periodic(sequence: NDArray[Any]) -> bool:
    kinds = np.unique(sequence, return_inverse=True)[1].astype(np.uint8).tobytes()
    longest = len(kinds) // REPEATS
    period = kinds.find(kinds[: len(kinds) - longest], 1)
    return period > 0 and kinds[period:] == kinds[:-period]
