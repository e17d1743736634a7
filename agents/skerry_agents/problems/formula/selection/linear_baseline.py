"""A generalised linear model on every column, by IRLS: what a formula for a noisy table has to beat."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_shared.data.category import Rows
from skerry_shared.expression.rewriting.simplification import fold_signs
from skerry_shared.expression.tree import Apply, Expression, Name, Number, apply
from skerry_shared.record import Floats
from skerry_shared.regression.objective import Objective

MOST_COLUMNS = 150
SPARE_ROWS = 4
ROUNDS, SETTLED = 25, 1e-4  # of reweighting, and the move, in standard deviations, that ends it
LONGEST_MOVE = 2.0  # of a logarithm, in a round
NEW_DIRECTION = 1e-10
LEAST_FREEDOM = 1e-3


@dataclass(frozen=True)
class LinearModel:
    formula: Expression
    terms: Sequence[Expression]
    left_out: Floats  # its value at each row, when that row is left out of the fit
    # The least-squares problem of the last round.
    design: Floats
    roots: Floats
    residuals: Floats


def linear_model(
    dataset: Dataset,
    rows: Rows,
    objective: Objective,
    terms: Sequence[Expression] = (),
) -> LinearModel | None:
    """A sum of these terms, by default the columns, or its exponential; None if the rows determine none."""
    log_link = objective.log_link
    terms = terms or [Name(axis.name) for axis in dataset.axes[: dataset.inputs]]
    if not 0 < len(terms) <= min(MOST_COLUMNS, len(rows) - SPARE_ROWS):
        return None
    with np.errstate(all="ignore"):
        columns, means, spreads = standardised(np.array([dataset.values(term, rows) for term in terms]))
        kept = _independent(columns)
        design = np.vstack([np.ones(len(rows)), columns[kept]])
        if (fit := _irls(design, dataset.target[rows], dataset.prior(rows), objective, log_link)) is None:
            return None
        coefficients, left_out, roots, residuals = fit
        slopes = coefficients[1:] / spreads[kept]
        intercept = coefficients[0] - slopes @ means[kept]
    if not np.isfinite([*slopes, intercept]).all():
        return None
    terms = [terms[place] for place in kept]
    plane = fold_signs(reduce(Expression.__add__, [*map(_times, slopes.tolist(), terms), Number(intercept)]))
    return LinearModel(apply("exp", plane) if log_link else plane, terms, left_out, design, roots, residuals)


def standardised(columns: Floats) -> tuple[Floats, Floats, Floats]:
    """With their means and standard deviations. One that is constant or overflows becomes zeros."""
    sizes = np.abs(columns).max(axis=1, keepdims=True)
    scaled = columns / sizes
    means, spreads = scaled.mean(axis=1, keepdims=True), scaled.std(axis=1, keepdims=True)
    return (
        np.nan_to_num((scaled - means) / spreads, posinf=0, neginf=0),
        (means * sizes)[:, 0],
        (spreads * sizes)[:, 0],
    )


def _times(slope: float, term: Expression) -> Expression:
    if isinstance(term, Apply) and term.operator == "mul":
        return slope * term.operands[0] * term.operands[1]
    return slope * term


def _independent(columns: Floats) -> Rows:
    """Those that the earlier ones do not determine, as they do the last of a set of indicators."""
    gram, kept = columns @ columns.T / columns.shape[1], []
    for term in range(len(gram)):
        if gram[term, term] > NEW_DIRECTION:
            kept.append(term)
            gram = gram - np.outer(gram[term], gram[term]) / gram[term, term]
    return np.array(kept, np.intp)


def _irls(
    design: Floats, y: Floats, w: Floats, objective: Objective, log_link: bool
) -> tuple[Floats, Floats, Floats, Floats] | None:
    """The coefficients, the leave-one-out values, and the root weights and residuals of the last round."""
    ridge = np.diag(np.arange(len(design)) > 0) * (len(design) - 1) / objective.slope_prior
    mean = float(np.average(y, weights=w))
    linear = np.full(len(y), 0.0 if ridge.any() else np.log(mean) if log_link else mean)
    for round_ in range(ROUNDS if objective.reweighted else 1):
        f = np.exp(linear) if log_link else linear
        residuals, roots = y - f, np.sqrt(w)
        if objective.reweighted:
            residuals, roots = (objective if objective.known else objective.rescaled(y, f, w)).working(
                y, f, w
            )
        if log_link:
            residuals, roots = residuals / f, roots * f
        unit = 1.0 if ridge.any() else roots.max()
        weighted, target = design * (roots / unit), linear + residuals
        if not np.isfinite(weighted @ target).all():
            return None
        solver = np.linalg.pinv(weighted @ weighted.T + ridge, hermitian=True) @ weighted
        coefficients = solver @ (target * roots / unit)
        move = coefficients @ design - linear
        linear = linear + move / (max(np.abs(move).max() / LONGEST_MOVE, 1) if log_link else 1)
        if round_ and math.sqrt(np.mean((move * roots) ** 2)) < SETTLED:
            break
    leverage, residuals = np.einsum("ij,ij->j", solver, weighted), target - coefficients @ design
    left_out = target - residuals / np.maximum(1 - leverage, LEAST_FREEDOM)
    return coefficients, np.exp(left_out) if log_link else left_out, roots / roots.max(), residuals
