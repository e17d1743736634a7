"""A likelihood-ratio test for a column of standard deviations that was given as weights."""

import math
from collections.abc import Callable

import numpy as np

from skerry_shared.data.norms import root_mean_square
from skerry_shared.errors import InputError
from skerry_shared.record import Floats

PLAINLY, PER_ROW = 8.0, 0.1  # nats by which the other reading must win, in all and for each row


def check_weights(
    name: str, weights: Floats, residuals: Floats, refit: Callable[[Floats], Floats] | None = None
) -> None:
    """Ask about weights that are largest where the errors are. They must all be positive.

    `refit` gives the residuals of a fit with other weights. Without it, a fit that the worst rows have
    dragged far may hide the mistake.
    """

    def cost(others: Floats) -> float:
        misses = residuals if refit is None or others is weights else refit(others)
        size = root_mean_square(misses * np.sqrt(others)) or 1e-300
        return len(misses) * math.log(size) - float(np.log(others).sum()) / 2

    if weights.min() == weights.max():
        return
    inverse = np.maximum(weights.min() / weights, 1e-100)
    as_errors = min(cost(inverse), cost(inverse**2))  # variances, or standard deviations
    if as_errors < min(cost(weights), cost(np.ones(len(weights)))) - max(PLAINLY, PER_ROW * len(weights)):
        raise InputError(
            f"the errors grow with the weights in {name!r}, so the worst rows would count most; use "
            f"--sigma {name} if they are standard deviations, or add --loss squared to keep them as weights"
        )
