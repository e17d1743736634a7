"""Choose the kind of error by maximum likelihood, among those that a formula's residuals do not belie."""

import math
from collections.abc import Sequence

import numpy as np

from skerry_shared.record import Floats
from skerry_shared.regression.objective import Objective
from skerry_shared.regression.objectives import NegativeBinomial, Poisson

CHOICE_NATS = 2.0  # for any kind but the plainest
PARAMETER_NATS = 1.5
WIDE_COUNT_NATS = 4.0  # more, since whole numbers that scatter widely were more often measured than counted
SHAPE_STEP = 5.0
POISSON_DISPERSION = 1.35  # times the standard deviation that true counts have
BULK = 4.0  # scales, within which a row is no outlier
MOST_SKEW = 0.3  # of that bulk
MOST_OUTLIERS = 0.3
MOST_TIES = 0.25


def with_shapes(objectives: Sequence[Objective], target: Floats) -> list[Objective]:
    """Each at a few fixed shapes, if it has one, so that the search need fit none."""
    menu = []
    for objective in objectives:
        limits = objective.shapes(target)
        shapes = (objective.shape, SHAPE_STEP * objective.shape, limits[0]) if limits else (objective.shape,)
        menu += [objective.model_copy(update={"shape": shape}) for shape in shapes]
    return menu


def price(objective: Objective, plainest: Objective) -> float:
    """In nats."""
    if objective.name == plainest.name:
        return 0.0
    doubt = WIDE_COUNT_NATS * (isinstance(objective, NegativeBinomial) and not isinstance(plainest, Poisson))
    return CHOICE_NATS + PARAMETER_NATS * (objective.parameters - plainest.parameters) + doubt


def description_length(objective: Objective, y: Floats, f: Floats, w: Floats, asked: bool) -> float:
    """Nats for each row, at the likeliest scale. A kind that nobody `asked` for must also be credible."""
    with np.errstate(all="ignore"):
        scaled = objective.rescaled(y, f, w)
        cost = float(scaled.costs(y, f, w).mean())
        return cost if cost < math.inf and (asked or _is_credible(scaled, y, f, w)) else math.inf


def _is_credible(objective: Objective, y: Floats, f: Floats, w: Floats) -> bool:
    if isinstance(objective, Poisson):
        return objective.scale < POISSON_DISPERSION
    return _has_outliers(objective.residuals(y, f, w), y) if objective.resistant else True


def _has_outliers(residuals: Floats, y: Floats) -> bool:
    """Heavy tails also come of a skewed target, or of one that is mostly zero, where no row is a mistake."""
    bulk = residuals[np.abs(residuals) < BULK]
    if len(bulk) < (1 - MOST_OUTLIERS) * len(y) or np.unique(y, return_counts=True)[
        1
    ].max() > MOST_TIES * len(y):
        return False
    centred = bulk - bulk.mean()
    skew = np.mean(centred**3) / np.mean(centred**2) ** 1.5
    return bool(abs(skew) < MOST_SKEW + math.sqrt(24 / len(bulk)))
