"""Symbolic regression and classification as scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from skerry.estimators.regressor import ExpressionEstimator
from skerry_shared.errors import InputError
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.tree import Apply, Expression
from skerry_shared.models.formula.findings import FormulaFindings
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.record import Floats
from skerry_shared.regression.fields import Optimizer

Texts = str | Sequence[str] | None


class _FormulaSearch(ExpressionEstimator):
    def __init__(
        self,
        *,
        start: Texts = None,
        operators: Texts = None,
        max_size: int | None = None,
        optimizer: Optimizer = "levenberg-marquardt",
        loss: str = "auto",
        labels: Sequence[str] | None = None,
        define: Texts | Mapping[str, str] = None,
        units: Texts | Mapping[str, str] = None,
        template: str | None = None,
        nesting: Texts | Mapping[str, int] = None,
        prices: Texts | Mapping[str, int] = None,
        keep_rows: bool = True,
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
        self.labels = labels
        self.define = define
        self.units = units
        self.template = template
        self.nesting = nesting
        self.prices = prices
        self.keep_rows = keep_rows
        self.time_limit = time_limit
        self.generations = generations
        self.tolerance = tolerance
        self.workers = workers
        self.random_state = random_state
        self.url = url

    def _find(self, **fields: Any) -> FormulaFindings:
        options = {
            name: value for name, value in self.get_params().items() if name in FormulaJob.model_fields
        }
        self._search(FormulaJob(**options | self._budget() | fields))
        found = self.result_.found(FormulaFindings)
        self.formula_, self.error_, self.size_, self.loss_ = (
            found.formula,
            found.error,
            found.size,
            found.loss,
        )
        self.front_ = [member.model_dump() for member in found.front]
        self.groups_ = {label: own.model_dump() for label, own in found.groups.items()}
        return found

    def _values(self, X: ArrayLike, index: int | None, group: ArrayLike | None) -> Floats:
        table, found = self._table(X, group), self.result_.found(FormulaFindings)
        if not found.targets:
            return found.model_copy(update={"formula": self._formula(index)}).predictions(table)["prediction"]
        if index is not None:
            raise InputError("each target has a front of its own, in `targets_`; leave out the index")
        return np.column_stack(list(found.predictions(table).values()))


class FormulaRegressor(RegressorMixin, _FormulaSearch):  # type: ignore[misc]
    """Find a short formula for y. A frame's columns keep their names, and an array's are x0, x1, ...

    The parameters are those of `FormulaJob` and `SearchEstimator`. `predict`, `sympy` and `latex` take an
    `index` into `front_`, and otherwise use `formula_`.

    Attributes:
        formula_: The formula that skerry prefers, as text.
        error_: Its root mean square error.
        size_: The numbers, names, operators and functions in it.
        loss_: The kind of error that was used.
        front_: The Pareto front: the best formula of each size, as dictionaries.
        targets_: With several columns in y, all that for each. The other attributes are then the first's.
    """

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        sigma: ArrayLike | None = None,
        group: ArrayLike | None = None,
    ) -> Self:
        """`sigma` and `group` are each a column, or the name of one in X."""
        several = y is not None and np.asarray(y).ndim == 2
        columns = check_array(y, input_name="y", ensure_all_finite=True).T if several else [y]
        fields = self._job_data(X, columns[0], sample_weight, sigma=sigma, group=group)
        if several:
            del fields["data"][fields["target"]]
            fields["target"] = _target_names(y, len(columns), fields["data"])
            fields["data"] |= dict(zip(fields["target"], columns, strict=True))
        found = self._find(**fields)
        shown = {"formula", "error", "size", "loss", "front"}
        self.targets_ = {name: one.model_dump(include=shown) for name, one in found.targets.items()}
        self._columns_out = len(columns) * several
        return self

    def predict(self, X: ArrayLike, index: int | None = None, *, group: ArrayLike | None = None) -> Floats:
        """The formula's value for each row, in a column for each target: NaN where it is undefined."""
        values = self._values(X, index, group)
        return values.reshape(-1, self._columns_out) if self._columns_out else values


class FormulaClassifier(ClassifierMixin, _FormulaSearch):  # type: ignore[misc]
    """Find a short formula for the probability of the second of two classes: symbolic logistic regression.

    It takes the parameters of `FormulaRegressor` and has its attributes, with `classes_`. `formula_` is the
    logistic function of the log-odds that were found, so it lies between 0 and 1.
    """

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        group: ArrayLike | None = None,
    ) -> Self:
        if self.loss not in ("auto", "binomial"):
            raise InputError("a classifier's loss is binomial; for another, use FormulaRegressor")
        labels = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) > 2:
            raise InputError(
                "Only binary classification is supported; for more, wrap this in OneVsRestClassifier"
            )
        fields = self._job_data(X, codes, sample_weight, group=group)
        weights = fields["data"].get(fields["weights"], np.ones(len(codes)))
        if len(np.unique(codes[weights > 0])) < 2:
            raise InputError("y has only one class; give rows of both")
        self._find(**fields, classes=tuple(map(str, self.classes_)))
        return self

    def predict_proba(
        self, X: ArrayLike, index: int | None = None, *, group: ArrayLike | None = None
    ) -> Floats:
        """A column for each class. Where the log-odds are not finite, smaller formulas stand in."""
        table, found = self._table(X, group), self.result_.found(FormulaFindings)
        table, chances = found.table_to_predict(table, None), np.full(table.rows, np.nan)
        size = parse(first := self._formula(index)).size
        for text in (first, *(member.formula for member in reversed(found.front) if member.size < size)):
            if np.isnan(chances).any():
                member, formula = found.model_copy(update={"formula": text}), parse(text)
                odds = next((one.operands[0] for one in formula.walk() if _is_exponential(one)), formula)
                usable = np.isnan(chances) & np.isfinite(member.values_of(odds, table))
                chances[usable] = member.values_of(formula, table)[usable]
        return np.column_stack([1 - chances, chances])

    def predict(
        self, X: ArrayLike, index: int | None = None, *, group: ArrayLike | None = None
    ) -> NDArray[Any]:
        """The likelier class."""
        second = self.predict_proba(X, index, group=group)[:, 1] > 0.5
        return np.asarray(self.classes_[second.astype(int)])


def _is_exponential(node: Expression) -> bool:
    return isinstance(node, Apply) and node.operator == "exp"


def _target_names(y: Any, count: int, taken: Mapping[str, object]) -> list[str]:
    """A frame's own, if they are free."""
    names = [name for name in getattr(y, "columns", ()) if isinstance(name, str) and name not in taken]
    if len(set(names)) == count:
        return names
    prefix = "y"
    while any(name.startswith(prefix) for name in taken):
        prefix += "_"
    return [f"{prefix}{number}" for number in range(count)]
