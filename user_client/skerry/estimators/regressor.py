"""What the estimators whose answer is a formula have in common."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

from skerry.estimators.base import SearchEstimator
from skerry.tables import as_table
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.expression.export.to_latex import to_latex
from skerry_shared.expression.grammar import parse
from skerry_shared.record import Floats
from skerry_shared.regression.findings import ExpressionFindings


class ExpressionEstimator(SearchEstimator):
    """X may be a frame with columns of words and dates. A masked value is a missing one."""

    formula_: str
    error_: float

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()
        tags.non_deterministic = self.generations is None or self.time_limit is not None
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "formula_")

    def sympy(self, index: int | None = None) -> Any:
        """The formula as a SymPy expression, with a symbol for each column."""
        from skerry_shared.expression.export.to_sympy import to_sympy

        return to_sympy(parse(self._formula(index)))

    def latex(self, index: int | None = None, *, digits: int | None = None) -> str:
        """The formula in LaTeX, with its numbers in full or to so many digits."""
        return to_latex(parse(self._formula(index)), digits)

    def python(self, index: int | None = None) -> str:
        """The source of a module whose function `predict` takes the columns."""
        return self._findings(index).python()

    def spreadsheet(self, cells: Mapping[str, str] | None = None, index: int | None = None) -> str:
        """A formula on the given cell for each column, or else on A2, B2 and so on."""
        return self._findings(index).spreadsheet(cells)

    def _findings(self, index: int | None) -> ExpressionFindings:
        formula = self._formula(index)
        return self.result_.found(ExpressionFindings).model_copy(update={"formula": formula})

    def _formula(self, index: int | None) -> str:
        """The formula, or another from the front. A fit has only the one."""
        check_is_fitted(self)
        front = getattr(self, "front_", [{"formula": self.formula_}])
        if index is not None and not -len(front) <= index < len(front):
            raise InputError(f"there is no formula {index}; give an index from 0 to {len(front) - 1}")
        return self.formula_ if index is None else str(front[index]["formula"])

    def _job_data(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        taken: Collection[str] = (),
        **roles: Any,
    ) -> dict[str, Any]:
        """The fields of a job that give its data. Any earlier fit is forgotten.

        Each of `roles`, such as `sigma` and `group`, is None, the name of a column of X, or a column itself.
        New columns get names that are not `taken`; the target keeps its own, if that is free.
        """
        self.__dict__.pop("formula_", None)
        columns = self._columns(X, reset=True)
        rows = np.zeros((len(next(iter(columns.values()))), 1))
        target = _remasked(check_X_y(rows, _unmasked(y), y_numeric=True, estimator=self)[1], y)

        def added(name: str, values: Any) -> str:
            check_consistent_length(rows, values)
            while name in columns or name in taken:
                name += "_"
            columns[name] = values
            return name

        label = getattr(y, "name", None)
        fields = {
            "target": added(label if label and isinstance(label, str) else "y", target),
            "weights": None,
        }
        if sample_weight is not None:
            weights = check_array(_unmasked(sample_weight), ensure_2d=False, input_name="sample_weight")
            if weights.ndim != 1 or weights.min() < 0 or not weights.any():
                raise InputError(
                    "sample_weight needs one weight for each row: none negative, and not all zero"
                )
            fields["weights"] = added("sample_weight", _remasked(weights, sample_weight))
        for role, given in roles.items():
            fields[role] = given if given is None or isinstance(given, str) else added(role, given)
        return {
            "data": columns,
            **fields,
            **{name: getattr(self, name, None) for name in ("missing", "date_format")},
        }

    def _table(self, X: ArrayLike, group: ArrayLike | None = None) -> Table:
        """Rows to predict. `group` has their labels, if those are not in X."""
        check_is_fitted(self)
        columns, name = self._columns(X, reset=False), self.result_.found(ExpressionFindings).group
        if group is not None and name is not None:
            columns[name] = group
        elif name is not None and name not in columns:
            raise InputError("the model has constants for each group; give each row's label as `group`")
        job = self.result_.asked()
        if (
            name is None
            and not job.missing
            and all(np.asarray(own).dtype.kind == "f" for own in columns.values())
        ):
            return Table({name: np.asarray(own, np.float64) for name, own in columns.items()}, "X")
        return as_table(
            columns, job.model_copy(update={"missing": job.missing or ["none"]})
        )  # it asks nothing

    def _columns(self, X: Any, reset: bool) -> dict[str, Any]:
        if hasattr(X, "columns") and any(np.asarray(X[name]).dtype.kind not in "biuf" for name in X.columns):
            validate_data(self, X, reset=reset, skip_check_array=True)
            columns = [X[name] for name in X.columns]
        else:
            columns = list(_remasked(validate_data(self, _unmasked(X), dtype=np.float64, reset=reset), X).T)
        names = list(getattr(self, "feature_names_in_", self._array_names(len(columns))))
        if len(set(names)) < len(names):
            raise InputError("two columns of X have the same name; rename one")
        return dict(zip(names, columns, strict=True))

    def _array_names(self, count: int) -> list[str]:
        return [f"x{number}" for number in range(count)]


def _unmasked(values: Any) -> Any:
    """For scikit-learn's checks, which would read what lies under a mask."""
    return values.filled(1) if np.ma.isMaskedArray(values) else values


def _remasked(checked: Any, values: Any) -> Floats:
    numbers = np.asarray(checked, np.float64)
    if not np.ma.isMaskedArray(values):
        return numbers
    return np.where(np.ma.getmaskarray(values).reshape(numbers.shape), np.nan, numbers)
