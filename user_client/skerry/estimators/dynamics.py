"""Differential equations in the manner of scikit-learn."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skerry.estimators.base import SearchEstimator
from skerry.preparing import arranged, read
from skerry.tables import as_table
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.models.dynamics.findings import DynamicsFindings
from skerry_shared.models.dynamics.job import DynamicsJob
from skerry_shared.record import Floats

_OPTIONS = (
    *("model", "time", "columns", "inputs", "group", "horizon", "initial", "initial_time", "guess", "bounds"),
    *("shared", "derive", "loss", "sigma", "weights", "define", "keep_rows"),
)
Names = str | Sequence[str] | None


class DynamicsRegressor(SearchEstimator):
    """Find the differential equations behind some series, or fit those of `model`.

    The parameters are those of `DynamicsJob` and `SearchEstimator`.

    Attributes:
        equations_: Each state's rate of change, as text.
        initial_: Each state's value at the start.
        parameters_: The values of the names in `model`.
        intervals_: Their 95% confidence intervals.
        error_: The root mean square error of the trajectory.
        forecast_: Each state's values after the last row.
    """

    def __init__(
        self,
        model: str | Sequence[str] | Mapping[str, str] | None = None,
        *,
        time: str | None = None,
        columns: Names = None,
        inputs: Names = None,
        group: str | None = None,
        horizon: int | None = None,
        initial: str | Mapping[str, float | str] | None = None,
        initial_time: float | None = None,
        guess: Mapping[str, float] | None = None,
        bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
        shared: Names = None,
        derive: str | Mapping[str, str] | None = None,
        loss: str | None = None,
        sigma: str | None = None,
        weights: str | None = None,
        define: str | None = None,
        keep_rows: bool = True,
        separator: str | None = None,
        decimal: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
        encoding: str | None = None,
        date_format: str | None = None,
        missing: Names = None,
        time_limit: float | None = None,
        generations: int | None = None,
        tolerance: float | None = None,
        workers: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        url: str | None = None,
    ) -> None:
        self.model, self.time, self.columns, self.inputs, self.group = model, time, columns, inputs, group
        self.horizon, self.initial, self.initial_time = horizon, initial, initial_time
        self.guess, self.bounds, self.shared, self.derive = guess, bounds, shared, derive
        self.loss, self.sigma, self.weights, self.define, self.keep_rows = (
            loss,
            sigma,
            weights,
            define,
            keep_rows,
        )
        self.separator, self.decimal, self.header_row, self.sheet = separator, decimal, header_row, sheet
        self.encoding, self.date_format, self.missing = encoding, date_format, missing
        self.time_limit, self.generations, self.tolerance = time_limit, generations, tolerance
        self.workers, self.random_state, self.url = workers, random_state, url

    def fit(self, X: Any, t: Any = None) -> Self:
        """`X` is a file, frame, dict or array. If it lacks the times, `t` gives them, or their step."""
        options = {name: getattr(self, name) for name in _OPTIONS} | self._reading() | self._budget()
        options = {name: value for name, value in options.items() if value is not None}
        if t is not None:
            options["time"] = self.time or "t"
            X = _with_times(as_table(X), options["time"], t)
        self._search(DynamicsJob(data=X, **options))
        found = self.result_.found(DynamicsFindings)
        self.equations_, self.initial_, self.error_ = found.equations, found.initial, found.error
        self.parameters_, self.intervals_, self.forecast_ = found.parameters, found.intervals, found.forecast
        return self

    def predict(
        self, X: Any = None, *, horizon: int | None = None, initial: Mapping[str, float] | None = None
    ) -> Floats:
        """A column for each state. `X` is as for `skerry predict`, or just the times."""
        return self.predict_interval(X, horizon=horizon, initial=initial)[0]

    def predict_interval(
        self, X: Any = None, *, horizon: int | None = None, initial: Mapping[str, float] | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """The prediction, and the lower and upper ends of its 90% band."""
        check_is_fitted(self)
        found, job = self.result_.found(DynamicsFindings), self.result_.asked()
        if isinstance(X, list | tuple | np.ndarray) and np.ndim(X) == 1:
            X = {found.time: X}
        columns = found.predictions(None if X is None else arranged(job, read(job, X))[1], horizon, initial)
        middle, lower, upper = (
            np.column_stack([columns[state + end] for state in found.equations])
            for end in ("", "_lower", "_upper")
        )
        return middle, lower, upper


def _with_times(table: Table, name: str, t: Any) -> Table:
    times = np.asarray(t, float) * (np.arange(table.rows) if np.ndim(t) == 0 else 1)
    if times.shape != (table.rows,):
        raise InputError(f"t has {times.size} times for {table.rows} rows; give one for each, or their step")
    return table.with_columns({name: times})
