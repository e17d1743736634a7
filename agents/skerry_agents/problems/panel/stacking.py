"""Stacking: the members' weights, moved from the usual ones only as far as the evidence is clear."""

from collections.abc import Callable

import numpy as np

from skerry_shared.record import Floats

# The series of one table share their shocks, so a small gain over one stretch of time seldom lasts.
CHANCE_GAIN = 0.06
CLEAR_GAIN = 0.3  # more, at which the fitted weights are taken whole
PULL = 0.01  # towards the usual weights, by relative entropy
LEAST_PRIOR = 0.01
ROUNDS = 200


def stacked_weights(
    errors: Floats, usual: Floats, shares: Callable[[Floats], Floats], independent: float
) -> Floats:
    """From the scaled (members, forecasts, leads) `errors`, which are worth so many `independent` forecasts.

    The gain is judged with the `shares` that each forecast makes of the weights. Without them, stacking would
    get the credit for what the series' track records do anyway, and stake all on the best of one stretch.
    """
    errors = np.where(np.isfinite(errors).all(axis=0), errors, 0.0)
    if not errors.any():
        return usual
    fitted = _fitted(errors.reshape(len(errors), -1), np.maximum(usual, LEAST_PRIOR))
    after, before = (np.abs(np.einsum("ms,msl->sl", shares(one), errors)).sum() for one in (fitted, usual))
    gain = 1 - after / (before + 1e-300)
    trust = np.clip((gain - CHANCE_GAIN - 1 / (independent + 1)) / CLEAR_GAIN, 0, 1)
    return np.asarray(usual + trust * (fitted - usual))


def _fitted(errors: Floats, prior: Floats) -> Floats:
    """By exponentiated gradient descent on the log of the absolute error."""
    weights = prior
    for _ in range(ROUNDS):
        blended = weights @ errors
        slopes = errors @ np.sign(blended) / (np.abs(blended).sum() + 1e-300)
        weights = weights * np.exp(-0.5 * np.clip(slopes + PULL * np.log(weights / prior), -2, 2))
        weights = np.maximum(weights / weights.sum(), 1e-12)
    return weights
