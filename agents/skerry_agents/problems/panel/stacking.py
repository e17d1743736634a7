"""Stacking: the members' weights, moved from the usual ones only as far as the evidence is clear."""

import numpy as np

from skerry_shared.models.panel.ensemble.members import PRIOR_WEIGHTS
from skerry_shared.record import Floats

# The series of one table share their shocks, so a small gain over one stretch of time seldom lasts.
CHANCE_GAIN = 0.06
CLEAR_GAIN = 0.08  # more, at which the fitted weights are taken whole
PULL = 0.01  # towards the usual weights, by relative entropy
ROUNDS = 200


def stacked_weights(errors: Floats, independent: float) -> Floats:
    """From the scaled `errors` of each member, a row each, of forecasts worth so many `independent` ones."""
    if not errors.any():
        return PRIOR_WEIGHTS
    weights = PRIOR_WEIGHTS
    for _ in range(ROUNDS):  # exponentiated gradient descent on the log of the absolute error
        blended = weights @ errors
        slopes = errors @ np.sign(blended) / (np.abs(blended).sum() + 1e-300)
        weights = weights * np.exp(-0.5 * np.clip(slopes + PULL * np.log(weights / PRIOR_WEIGHTS), -2, 2))
        weights = np.maximum(weights / weights.sum(), 1e-12)
    gain = 1 - np.abs(weights @ errors).sum() / (np.abs(PRIOR_WEIGHTS @ errors).sum() + 1e-300)
    trust = np.clip((gain - CHANCE_GAIN - 1 / (independent + 1)) / CLEAR_GAIN, 0, 1)
    return np.asarray(PRIOR_WEIGHTS + trust * (weights - PRIOR_WEIGHTS))
