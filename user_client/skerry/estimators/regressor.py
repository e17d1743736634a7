"""What the two estimators whose answer is a formula have in common."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from skerry.estimators.base import SearchEstimator
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.export_latex import to_latex
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.tree import Expression
from skerry_shared.record import Floats


class Examples(NamedTuple):
    inputs: Floats  # rows by columns
    target: Floats
    weights: Floats | None


class ExpressionRegressor(RegressorMixin, SearchEstimator):  # type: ignore[misc]
    formula_: str
    error_: float

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = self.generations is None or self.workers != 1
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "formula_")

    def predict(self, X: ArrayLike, index: int | None = None) -> Floats:
        """The formula's value for each row: NaN where it is undefined."""
        formula = self._expression(index)
        inputs = validate_data(self, X, dtype=np.float64, reset=False)
        return evaluate(formula, dict(zip(self._names, inputs.T, strict=True)), len(inputs))

    def sympy(self, index: int | None = None) -> Any:
        """The formula as a SymPy expression, with a symbol for each column."""
        from skerry_shared.expression.export_sympy import to_sympy

        return to_sympy(self._expression(index))

    def latex(self, index: int | None = None, *, digits: int | None = None) -> str:
        """The formula in LaTeX, with its numbers in full or to so many digits."""
        return to_latex(self._expression(index), digits)

    def _expression(self, index: int | None) -> Expression:
        """The formula, or another from the front. A fit has only the one."""
        check_is_fitted(self)
        if index is None:
            return parse(self.formula_)
        front = getattr(self, "front_", [{"formula": self.formula_}])
        if not -len(front) <= index < len(front):
            raise InputError(f"there is no formula {index}; give an index from 0 to {len(front) - 1}")
        return parse(front[index]["formula"])

    def _examples(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Examples:
        """Check the data, and name its columns. Any earlier fit is forgotten."""
        self.__dict__.pop("formula_", None)
        inputs, target = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        self._names = list(getattr(self, "feature_names_in_", (f"x{k}" for k in range(inputs.shape[1]))))
        if len(set(self._names)) < len(self._names):
            raise InputError("two columns of X have the same name; rename one")
        if sample_weight is None:
            return Examples(inputs, target.astype(np.float64), None)
        weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
        check_consistent_length(target, weights)
        if weights.ndim != 1 or weights.min() < 0 or not weights.any():
            raise InputError("sample_weight needs one weight for each row: none negative, and not all zero")
        return Examples(inputs, target.astype(np.float64), weights)

    def _data(self, examples: Examples, y: ArrayLike, taken: Collection[str] = ()) -> dict[str, Any]:
        """The fields of a job that give its data. The target keeps its own name, if that is free."""
        columns = dict(zip(self._names, examples.inputs.T, strict=True))

        def added(name: str, values: Floats) -> str:
            while name in columns or name in taken:
                name += "_"
            columns[name] = values
            return name

        label = getattr(y, "name", None)
        target = added(label if label and isinstance(label, str) else "y", examples.target)
        weights = None if examples.weights is None else added("sample_weight", examples.weights)
        return {"data": Table(columns, source="X"), "target": target, "weights": weights}
