"""The seasons that many series share, from the pooled autocorrelation of their steps."""

import numpy as np

from skerry_shared.record import Floats
from skerry_shared.series.local.batches import mean_known

LONGEST = 400
LEAST_CORRELATION = 0.08
STANDARD_ERRORS = 3.5
RIVAL = 0.7  # of the best lag's correlation, at which a divisor of it is the season
NESTED = 7  # a lag that goes into the best so often is no harmonic of it, but a season within it


def shared_seasons(batch: Floats) -> list[int]:
    """None, one, or one and a multiple of it."""
    correlations, errors = _pooled_autocorrelation(batch)
    lags = np.arange(2, len(correlations) - 1)
    own = correlations[lags]
    peaks = lags[
        (own >= np.maximum(correlations[lags - 1], correlations[lags + 1]))
        & (own > np.maximum(STANDARD_ERRORS * errors[lags], LEAST_CORRELATION))
        & (own > np.minimum.accumulate(correlations)[lags] + LEAST_CORRELATION)
    ]
    if not len(peaks):
        return []
    best = peaks[np.argmax(correlations[peaks] - errors[peaks])]
    needed = np.where(best >= NESTED * peaks, RIVAL / 2, RIVAL) * correlations[best]
    season = int(peaks[(best % peaks == 0) & (correlations[peaks] >= needed)][0])

    multiples = np.arange(2 * season, len(correlations) - season, season)
    prominence = correlations[multiples] - np.maximum(*correlations[[multiples - season, multiples + season]])
    longer = multiples[prominence > np.maximum(2 * errors[multiples], LEAST_CORRELATION / 2)]
    return [season, *longer[:1].tolist()]


def _pooled_autocorrelation(batch: Floats) -> tuple[Floats, Floats]:
    """By lag from 0, with its standard error."""
    steps = np.diff(batch, axis=1)
    steps -= mean_known(steps)[:, None]
    known = ~np.isnan(steps)
    steps = np.clip(np.nan_to_num(steps / (mean_known(np.abs(steps))[:, None] + 1e-300)), -4, 4)
    spectra = np.fft.rfft([steps, known & steps.any(axis=1, keepdims=True)], 2 * batch.shape[1])
    lags = min(LONGEST, batch.shape[1] // 2 + 1) + 1
    products, pairs = np.fft.irfft(np.square(np.abs(spectra)).sum(axis=1))[:, :lags]
    pairs = np.maximum(pairs, 1)
    return products / pairs / (products[0] / pairs[0] + 1e-300), pairs**-0.5
