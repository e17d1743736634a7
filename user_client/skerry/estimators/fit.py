"""Curve fitting as a scikit-learn regressor."""

from collections.abc import Mapping
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from skerry.estimators.regressor import ExpressionRegressor
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.tree import Expression, Name
from skerry_shared.models.fit.findings import FitFindings
from skerry_shared.models.fit.job import FitJob
from skerry_shared.record import Floats
from skerry_shared.regression.fields import Loss, Optimizer


class ModelFitter(ExpressionRegressor):
    """Fit the parameters of `model`, such as "b1*(1-exp(-b2*x))", with no need for starting values.

    A frame's columns keep their names. An array's are x0, x1, ..., and its only column is also x. All other
    names are parameters, for which `guess` may give a value and `bounds` a (lower, upper) pair, with None
    for an open end. Without a model, the fit is linear in every column.

    After `fit` it has `parameters_`, `standard_errors_`, `undetermined_`, `formula_`, `error_` and `rss_`.
    """

    def __init__(
        self,
        model: str | None = None,
        *,
        guess: Mapping[str, float] | None = None,
        bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
        optimizer: Optimizer = "levenberg-marquardt",
        loss: Loss = "squared",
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

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        examples = self._examples(self._as_columns(X), y, sample_weight)
        if self._names == ["x0"] and "x" in self._model_names():
            self._names = ["x"]
        model = self._linear_model() if self.model is None else self.model
        job = FitJob(
            model=model,
            guess=dict(self.guess or {}),
            bounds=dict(self.bounds or {}),
            optimizer=self.optimizer,
            loss=self.loss,
            **self._data(examples, y, taken=parse(model).names()),
            **self._budget(),
        )
        found = cast(FitFindings, self._search(job))
        self.formula_, self.error_, self.rss_ = found.formula, found.error, found.rss
        self.parameters_, self.standard_errors_ = dict(found.parameters), dict(found.standard_errors)
        self.undetermined_ = list(found.undetermined)
        return self

    def predict(self, X: ArrayLike, index: int | None = None) -> Floats:
        return super().predict(self._as_columns(X), index)

    def _model_names(self) -> tuple[str, ...]:
        return () if self.model is None else parse(self.model).names()

    def _as_columns(self, X: Any) -> Any:
        """A flat X is the one input that the model names: by the name of a series, or else as x."""
        names = self._model_names()
        if hasattr(X, "to_frame") and X.name in names:
            return X.to_frame()
        return np.asarray(X)[:, None] if "x" in names and np.ndim(X) == 1 else X

    def _linear_model(self) -> str:
        prefix = "b"
        while any(name.casefold().startswith(prefix) for name in self._names):
            prefix += "_"
        model: Expression = Name(f"{prefix}0")
        for number, name in enumerate(self._names, 1):
            model += Name(f"{prefix}{number}") * Name(name)
        return to_text(model)
