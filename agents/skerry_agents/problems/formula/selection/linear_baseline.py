"""Linear regression on every column: the model that a formula for a noisy table has to beat."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from skerry_agents.problems.formula.data.common_view import CommonView
from skerry_agents.problems.formula.data.dataset import Rows
from skerry_agents.regression.tape import FIRST_INPUT, GIVEN_WEIGHT, TARGET
from skerry_shared.expression.simplification import fold_signs
from skerry_shared.expression.tree import Expression, Name, Number
from skerry_shared.record import Floats

MOST_COLUMNS = 150
SPARE_ROWS = 4
RANK_TOLERANCE = 1e-10
LEAST_FREEDOM = 1e-3


@dataclass(frozen=True)
class Regression:
    formula: Expression
    left_out: float  # the leave-one-out loss, where a constant has about 1
    residuals: Floats  # of each row when it is left out


def regression(common: CommonView, rows: Rows) -> Regression | None:
    """The least-squares plane through these rows, if the job allows one and they determine it."""
    dataset, job = common.dataset, common.job
    fits = 0 < dataset.inputs <= min(MOST_COLUMNS, len(rows) - SPARE_ROWS)
    if not fits or job.loss != "squared" or not {"add", "sub"} & job.allowed:
        return None
    data = dataset.lanes(rows)
    weights, columns = data[GIVEN_WEIGHT], data[FIRST_INPUT::2][: dataset.inputs]
    with np.errstate(all="ignore"):
        means, spreads = columns.mean(axis=1), columns.std(axis=1)
        spreads[spreads == 0] = 1.0
        design = np.vstack([(columns - means[:, None]) / spreads[:, None], np.ones(len(rows))]) * weights
    if not np.isfinite(design).all():
        return None
    squares, directions = np.linalg.eigh(design @ design.T)
    kept = squares > RANK_TOLERANCE * squares[-1]
    whitening = directions[:, kept] / np.sqrt(squares[kept])
    basis = whitening.T @ design
    along = basis @ (data[TARGET] * weights)
    residuals = data[TARGET] * weights - along @ basis
    freedom = np.maximum(1 - np.einsum("ij,ij->j", basis, basis), LEAST_FREEDOM)

    solution = whitening @ along
    slopes = solution[:-1] / spreads
    axes = dataset.axes[: dataset.inputs]
    with np.errstate(all="ignore"):
        numbers = np.append(slopes / [axis.scale for axis in axes], solution[-1] - slopes @ means)
        numbers[-1] -= numbers[:-1] @ [axis.origin for axis in axes]
        numbers *= dataset.target_scale
    if not all(map(math.isfinite, numbers)):
        return None
    terms = [slope * Name(axis.name) for slope, axis in zip(numbers[:-1].tolist(), axes, strict=True)]
    formula = fold_signs(reduce(Expression.__add__, [*terms, Number(numbers[-1])]))
    misses = residuals / freedom
    return Regression(formula, float(misses @ misses), misses)


def effective_rows(residuals: Floats) -> float:
    """How many rows of normal errors would be as much evidence: fewer, if a few hold most of the error."""
    squares = np.square(residuals / (np.abs(residuals).max() or 1.0))
    fourth = float(squares @ squares)
    return (
        min(len(squares), 3 * float(squares.sum()) ** 2 / fourth) if 0 < fourth < math.inf else len(squares)
    )
