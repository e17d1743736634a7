"""Formula search as a scikit-learn regressor."""

from collections.abc import Sequence
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike

from skerry.estimators.regressor import Examples, ExpressionRegressor
from skerry_shared.models.formula.findings import FormulaFindings
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.regression.fields import Loss, Optimizer

_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class FormulaRegressor(ExpressionRegressor):
    """Find a short formula for y. A frame's columns keep their names, and an array's are x0, x1, ...

    `start` gives formulas to begin from; `operators` and `max_size` limit what may be found.

    After `fit` it has `formula_`, its `error_` and `size_`, and `front_`: the best formula of each size, as
    dictionaries. `predict`, `sympy` and `latex` take an `index` into the front, and otherwise use the pick.
    """

    def __init__(
        self,
        *,
        start: str | Sequence[str] | None = None,
        operators: str | Sequence[str] | None = None,
        max_size: int | None = None,
        optimizer: Optimizer = "levenberg-marquardt",
        loss: Loss = "squared",
        time_limit: float | None = None,
        generations: int | None = None,
        tolerance: float | None = None,
        workers: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        url: str | None = None,
    ) -> None:
        self.start = start
        self.operators = operators
        self.max_size = max_size
        self.optimizer = optimizer
        self.loss = loss
        self.time_limit = time_limit
        self.generations = generations
        self.tolerance = tolerance
        self.workers = workers
        self.random_state = random_state
        self.url = url

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        data = self._data(_merged(self._examples(X, y, sample_weight)), y)
        options = {
            name: getattr(self, name) for name in ("start", "operators", "max_size", "optimizer", "loss")
        }
        found = cast(FormulaFindings, self._search(FormulaJob(**data, **options, **self._budget())))
        self.formula_, self.error_, self.size_ = found.formula, found.error, found.size
        self.front_ = [member.model_dump() for member in found.front]
        return self


def _merged(examples: Examples) -> Examples:
    """Repeated rows as one with their total weight, in an order that depends only on their values.

    So a weight of 2 gives the same search as a row given twice, as scikit-learn promises, and no row is
    both fitted and held out. Distinct rows of equal weight stay as they are.
    """
    inputs, target, weights = examples
    weights = np.ones(len(target)) if weights is None else weights
    hashes = np.zeros(len(target), np.uint64)
    for column in (*inputs.T, target):
        hashes = (hashes ^ column.view(np.uint64)) * _SCRAMBLE
        hashes ^= hashes >> np.uint64(32)
    ranked = np.sort(hashes)
    if weights.min() == weights.max() and (ranked[1:] != ranked[:-1]).all():
        return Examples(inputs, target, None)
    _, rows, groups = np.unique(hashes, return_index=True, return_inverse=True)
    totals = np.bincount(groups, weights)
    rows = rows[totals > 0]
    return Examples(inputs[rows], target[rows], totals[totals > 0].astype(np.float64))
