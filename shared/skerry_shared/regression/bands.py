"""Confidence bands for a fitted curve, and prediction bands for a new row."""

import numpy as np

from skerry_shared.record import Floats
from skerry_shared.regression.estimates import LEVEL
from skerry_shared.regression.objective import Objective, Values

NEW_ROW_LEVEL = 0.9


def bands(
    objective: Objective, curve: Floats, errors: Floats, weights: Values, freedom: Values
) -> dict[str, Floats]:
    """Given the standard `errors` of the curve, each row's weight, and its noise's degrees of freedom."""
    weights, freedom = np.broadcast_arrays(weights, freedom, curve)[:2]
    ends = {name: np.full(len(curve), np.nan) for name in ("lower", "upper", "curve_lower", "curve_upper")}
    for own in np.unique(freedom).tolist():
        rows = (freedom == own) & np.isfinite(curve)
        value, error = curve[rows], errors[rows]
        for name, side in (("lower", -1), ("upper", 1)):
            ends[name][rows] = objective.quantile(
                0.5 + side * NEW_ROW_LEVEL / 2, value, weights[rows], error, own
            )
            ends[f"curve_{name}"][rows] = objective.shifted(
                value, error * objective.deviate(0.5 + side * LEVEL / 2, own)
            )
    return ends
