"""Forward selection by PRESS: the logarithms, squares and products that a linear model plainly lacks."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from skerry_agents.problems.formula.data.dataset import Axis, Dataset
from skerry_agents.problems.formula.selection.linear_baseline import LEAST_FREEDOM, LinearModel, standardised
from skerry_shared.data.category import Rows
from skerry_shared.expression.tree import Expression, Name, apply
from skerry_shared.record import Floats

FEWEST_ROWS = 50
MOST_TERMS = 6
MOST_CROSSED = 16  # columns whose products are offered
MOST_OFFERED = 200
LONG_TAIL = 5.0  # standard deviations
NEW_DIRECTION = 1e-8
TERM_NATS = 1.5  # that a term must gain, beyond the choice of it
CONSISTENT = 1.0  # standard errors of that gain, so that it does not rest on a few rows


def curved_terms(dataset: Dataset, rows: Rows, plane: LinearModel) -> tuple[list[Expression], float]:
    """The terms to add, and the nats that choosing them cost."""
    offered, chosen = list(_offered(dataset, rows))[:MOST_OFFERED], list[Expression]()
    if not offered or len(rows) < FEWEST_ROWS:
        return chosen, 0.0
    price = math.log(len(offered)) + TERM_NATS
    with np.errstate(all="ignore"):
        columns = standardised(np.array([dataset.values(term, rows) for term in offered]))[0] * plane.roots
        basis = np.linalg.qr((plane.design * plane.roots).T)[0].T
        columns -= columns @ basis.T @ basis
        residuals = plane.residuals * plane.roots
        residuals, freedom = residuals / np.abs(residuals).max(), 1 - np.square(basis).sum(axis=0)
        for _ in range(MOST_TERMS):
            squares = np.square(columns).sum(axis=1, keepdims=True)
            units = np.where(
                squares > NEW_DIRECTION * plane.roots @ plane.roots, columns / np.sqrt(squares), 0.0
            )
            left, freedoms = residuals - units * (units @ residuals)[:, None], freedom - units**2
            before = _left_out_squares(residuals, freedom)
            gains = before - _left_out_squares(left, freedoms)
            total = gains.sum(axis=1)
            best = int(np.argmax(total * (total > CONSISTENT * np.linalg.norm(gains, axis=1))))
            consistent = total[best] > CONSISTENT * np.linalg.norm(gains[best])
            if not (consistent and -len(rows) / 2 * np.log1p(-total[best] / before.sum()) > price):
                break
            chosen.append(offered[best])
            residuals, freedom = left[best], freedoms[best]
            columns -= np.outer(columns @ units[best], units[best])
    return chosen, price * len(chosen)


def _left_out_squares(residuals: Floats, freedom: Floats) -> Floats:
    return np.square(residuals / np.maximum(freedom, LEAST_FREEDOM))


def _offered(dataset: Dataset, rows: Rows) -> Iterator[Expression]:
    allowed = dataset.job.allowed
    axes = [axis for axis in dataset.axes[: dataset.inputs] if not axis.origin]
    for axis in (axis for axis in axes if not axis.is_indicator):
        if axis.low > 0 and "log" in allowed:
            yield apply("log", Name(axis.name))
        elif axis.low == 0 and "sqrt" in allowed:
            yield apply("sqrt", Name(axis.name))

    def is_tame(axis: Axis) -> bool:
        """A new row from a long tail would send a square or a product far off."""
        with np.errstate(all="ignore"):
            return bool(np.abs(standardised(dataset.table[axis.name][None, rows])[0]).max() < LONG_TAIL)

    tame = [axis for axis in axes if axis.is_indicator or is_tame(axis)]
    if "pow" in allowed:
        yield from (Name(axis.name) ** 2 for axis in tame if not axis.is_indicator)
    if len(tame) <= MOST_CROSSED and "mul" in allowed:
        yield from (Name(first.name) * Name(second.name) for first, second in combinations(tame, 2))
