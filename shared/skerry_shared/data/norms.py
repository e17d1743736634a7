"""The root mean square, safe from overflow and underflow."""

import math

import numpy as np

from skerry_shared.record import Floats


def root_mean_square(values: Floats, weights: Floats | None = None, *, skip_nan: bool = False) -> float:
    """Infinity if any value is not finite, and 0 if there is none. The weights are of the squares."""
    if skip_nan:
        known = ~np.isnan(values)
        values, weights = values[known], None if weights is None else weights[known]
    largest = float(np.abs(values).max(initial=0))
    if not 0 < largest < math.inf:
        return 0.0 if largest == 0 else math.inf
    squares = np.square(values / largest)
    return largest * math.sqrt(
        squares.mean() if weights is None else np.vdot(weights, squares) / weights.sum()
    )


def deviation(values: Floats, weights: Floats | None = None) -> float:
    """The root mean square about the mean."""
    return root_mean_square(values - np.average(values, weights=weights), weights)
