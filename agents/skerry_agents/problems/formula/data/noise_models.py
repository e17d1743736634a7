"""Choose the kind of error by maximum likelihood, among those that a formula's residuals do not belie."""

import math
from collections.abc import Sequence

import numpy as np

from skerry_shared.record import Floats
from skerry_shared.regression.objective import Objective

CHOICE_NATS = 2.0  # for any kind but the plainest
PARAMETER_NATS = 1.5
SHAPE_STEP = 5.0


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
    return (
        CHOICE_NATS
        + PARAMETER_NATS * (objective.parameters - plainest.parameters)
        + objective.doubt(plainest)
    )


def description_length(objective: Objective, y: Floats, f: Floats, w: Floats, asked: bool) -> float:
    """Nats for each row, at the likeliest scale. A kind that nobody `asked` for must also be credible."""
    with np.errstate(all="ignore"):
        scaled = objective.rescaled(y, f, w)
        cost = float(scaled.costs(y, f, w).mean())
        return cost if cost < math.inf and (asked or scaled.is_credible(y, f, w)) else math.inf
