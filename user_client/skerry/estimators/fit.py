"""Curve fitting as a scikit-learn regressor."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from skerry.estimators.regressor import ExpressionEstimator
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.tree import Expression, Name
from skerry_shared.models.fit.findings import FitFindings
from skerry_shared.models.fit.job import FitJob
from skerry_shared.models.fit.shapes import Expansion
from skerry_shared.record import Floats
from skerry_shared.regression.fields import Optimizer

_ATTRIBUTES = (
    *("formula", "parameters", "standard_errors", "intervals", "derived", "undetermined", "equivalents"),
    *("groups", "loss", "error", "rss", "r_squared", "aic", "chi_squared"),
)


class ModelFitter(RegressorMixin, ExpressionEstimator):  # type: ignore[misc]
    """Fit the parameters of `model`, such as "b1*(1-exp(-b2*x))", with no need for starting values.

    A frame's columns keep their names. An array's are x0, x1, ..., and its only column is also x. All other
    names are fitted. Without a model, the fit is linear in every column. The estimator's parameters are those
    of `FitJob` and `SearchEstimator`.

    Attributes:
        formula_: The model with its fitted numbers.
        parameters_: Their values, by name.
        standard_errors_: Their standard errors, by name.
        intervals_: The 95% confidence interval of each parameter and derived quantity.
        covariance_: A matrix, in the order of `parameters_`.
        derived_: The values of the quantities in `derive`.
        undetermined_: The parameters that the data cannot fix.
        equivalents_: Other sets of parameters that give the same curve.
        groups_: Each group's own fit, by label.
        loss_: The kind of error that was used.
        error_: The root mean square error. See also `rss_`, `r_squared_`, `aic_` and `chi_squared_`.
    """

    def __init__(
        self,
        model: str | None = None,
        *,
        guess: Mapping[str, float] | None = None,
        bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
        optimizer: Optimizer = "levenberg-marquardt",
        loss: str | None = None,
        sigma: str | None = None,
        group: str | None = None,
        shared: str | Sequence[str] | None = None,
        derive: str | Sequence[str] | Mapping[str, str] | None = None,
        define: str | Sequence[str] | None = None,
        keep_rows: bool = True,
        missing: str | Sequence[str | float] | None = None,
        date_format: str | None = None,
        time_limit: float | None = None,
        generations: int | None = None,
        tolerance: float | None = None,
        workers: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        url: str | None = None,
    ) -> None:
        self.model = model
        self.guess = guess
        self.bounds = bounds
        self.optimizer = optimizer
        self.loss = loss
        self.sigma = sigma
        self.group = group
        self.shared = shared
        self.derive = derive
        self.define = define
        self.keep_rows = keep_rows
        self.missing = missing
        self.date_format = date_format
        self.time_limit = time_limit
        self.generations = generations
        self.tolerance = tolerance
        self.workers = workers
        self.random_state = random_state
        self.url = url

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = self.model is not None  # the user's model may not suit other data
        return tags

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        sigma: str | ArrayLike | None = None,
        group: str | ArrayLike | None = None,
    ) -> Self:
        """`sigma` and `group` name a column of X, or hold a value for each row."""
        roles = {
            "sigma": self.sigma if sigma is None else sigma,
            "group": self.group if group is None else group,
        }
        data = self._job_data(X, y, sample_weight, taken=self._model_names(), **roles)
        inputs = [
            name
            for name in list(data["data"])[: self.n_features_in_]
            if name not in (data["sigma"], data["group"])
        ]
        job = FitJob(
            model=self._linear_model(inputs) if self.model is None else self.model,
            guess=dict(self.guess or {}),
            bounds=dict(self.bounds or {}),
            shared=self.shared or [],
            **{name: getattr(self, name) for name in ("optimizer", "loss", "derive", "define", "keep_rows")},
            **data,
            **self._budget(),
        )
        self._search(job)
        found = self.result_.found(FitFindings)
        for name, value in found.model_dump(include=set(_ATTRIBUTES)).items():
            setattr(self, f"{name}_", value)
        self.covariance_ = np.array(found.covariance)
        return self

    def predict(self, X: ArrayLike, index: int | None = None, *, group: ArrayLike | None = None) -> Floats:
        """The model's value for each row: NaN where it is undefined, or for a label that was not fitted."""
        self._formula(index)
        return self.result_.found(FitFindings).curve(self._table(X, group))

    def predict_bands(
        self, X: ArrayLike, *, sigma: ArrayLike | None = None, group: ArrayLike | None = None
    ) -> dict[str, Floats]:
        """`prediction`; `lower` and `upper`, 90% for a new row; `curve_lower` and `curve_upper`, 95%."""
        table, found = self._table(X, group), self.result_.found(FitFindings)
        if sigma is not None and found.sigma is not None:
            table = table.with_columns({found.sigma: np.full(table.rows, sigma, np.float64)})
        return found.predictions(table)

    def _model_names(self) -> tuple[str, ...]:
        if self.model is None:
            return ()
        define = FitJob(target="", model=self.model, define=self.define).define
        return parse(self.model, define, Expansion().functions).names()

    def _array_names(self, count: int) -> list[str]:
        return ["x"] if count == 1 and "x" in self._model_names() else super()._array_names(count)

    def _columns(self, X: Any, reset: bool) -> dict[str, Any]:
        """A flat X is the one input that the model names: by the name of a series, or else as x."""
        names = self._model_names()
        if hasattr(X, "to_frame") and X.name in names:
            X = X.to_frame()
        elif "x" in names and np.ndim(X) == 1:
            X = np.asanyarray(X)[:, None]
        return super()._columns(X, reset)

    def _linear_model(self, inputs: list[str]) -> str:
        prefix = "b"
        while any(name.casefold().startswith(prefix) for name in inputs):
            prefix += "_"
        model: Expression = Name(f"{prefix}0")
        for number, name in enumerate(inputs, 1):
            model += Name(f"{prefix}{number}") * Name(name)
        return to_text(model)
