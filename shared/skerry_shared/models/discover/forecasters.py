"""Each family's model as a forecaster, so that all can be tried from the same origins."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from skerry_shared.data.table import Table
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import SHORT, to_text
from skerry_shared.models.forecast.findings import ForecastFindings
from skerry_shared.models.lsystem.findings import LSystemFindings
from skerry_shared.record import Floats, Record
from skerry_shared.regression.fields import FormulaText
from skerry_shared.series import baselines
from skerry_shared.series.baselines import baseline_forecasts, carried_forward
from skerry_shared.series.change_points import find_steps
from skerry_shared.series.rolling_origins import Origins, rows_ahead

Kind: TypeAlias = Literal["baseline", "formula", "forecast", "lsystem", "dynamics"]

VALUE = "y"  # what the parts call the series, its time and its past
TIME = "t"
LAG = "lag"
MAX_LAG = 10_000
FLOW_ROWS = 32  # the latest, from which the state of a differential equation is estimated
STEP_ROWS = 5_000  # the latest, in which steps are sought


class Forecaster(Record):
    counts_rows: ClassVar[bool] = False  # it forecasts from the number of a row, and not from the values
    family: str

    @abstractmethod
    def ahead(self, series: Floats, origins: Origins, horizon: int) -> Floats:
        """A row of `horizon` forecasts for each origin, from the rows of `series` before it."""

    @abstractmethod
    def text(self) -> str:
        """The model in a line."""


class Baseline(Forecaster):
    family: baselines.Baseline
    season: int = Field(default=1, ge=1)

    def ahead(self, series: Floats, origins: Origins, horizon: int) -> Floats:
        return baseline_forecasts(self.family, series, origins, horizon, self.season)

    def text(self) -> str:
        return {
            "mean": "the mean so far",
            "last value": "the last value",
            "drift": "the last value, plus the mean change",
            "seasonal naive": f"the last {self.season} rows again",
        }[self.family]


class Steps(Forecaster):
    """The mean since the last step. Each origin finds the steps for itself, so later ones are followed."""

    family: Literal["step"] = "step"

    def ahead(self, series: Floats, origins: Origins, horizon: int) -> Floats:
        levels = []
        for origin in origins:
            known = series[:origin][np.isfinite(series[:origin])][-STEP_ROWS:]
            steps = find_steps(known)
            levels.append(steps[-1].after if steps else known.mean())
        return np.repeat(np.array(levels)[:, None], horizon, axis=1)

    def text(self) -> str:
        return "the mean since the last step"


class TimeFormula(Forecaster):
    counts_rows: ClassVar[bool] = True
    family: Literal["formula of time"] = "formula of time"
    formula: FormulaText
    start: FiniteFloat  # t at the first row
    step: FiniteFloat

    @model_validator(mode="after")
    def _is_of_time(self) -> Self:
        if set(parse(self.formula).names()) - {TIME}:
            raise ValueError(f"a formula of time names only {TIME}")
        return self

    def ahead(self, series: Floats, origins: Origins, horizon: int) -> Floats:
        times = self.start + self.step * rows_ahead(origins, horizon).ravel()
        return evaluate(parse(self.formula), {TIME: times}, len(times)).reshape(-1, horizon)

    def text(self) -> str:
        return to_text(parse(self.formula), SHORT)


class LagFormula(Forecaster):
    family: Literal["formula of lags"] = "formula of lags"
    formula: FormulaText

    @model_validator(mode="after")
    def _is_of_lags(self) -> Self:
        if not all(1 <= lag <= MAX_LAG for lag in self._lags().values()):
            raise ValueError(f"a formula of lags names only {LAG}1 to {LAG}{MAX_LAG}")
        return self

    def ahead(self, series: Floats, origins: Origins, horizon: int) -> Floats:
        """The formula feeds on its own output, and fills any recent gap in the same way."""
        formula, lags = parse(self.formula), self._lags()
        memory = max(lags.values(), default=1)
        rows = np.maximum(rows_ahead(origins - 2 * memory, 2 * memory), 0)
        path = np.vstack([carried_forward(series)[rows].T, np.empty((horizon, len(origins)))])
        missing = np.vstack([~np.isfinite(series[rows].T), np.ones((horizon, len(origins)), bool)])
        for step in memory + np.flatnonzero(missing[memory:].any(axis=1)):
            values = evaluate(formula, {name: path[step - lag] for name, lag in lags.items()}, len(origins))
            path[step, missing[step]] = values[missing[step]]
        return path[-horizon:].T

    def text(self) -> str:
        return to_text(parse(self.formula), SHORT)

    def _lags(self) -> dict[str, int]:
        return {name: int(name.removeprefix(LAG)) for name in parse(self.formula).names()}


class Flow(Forecaster):
    """A differential equation in the value alone, with time counted in rows."""

    family: Literal["differential equation"] = "differential equation"
    rate: FormulaText
    gain: float = Field(ge=0, le=1)  # the least share of each miss by which the state moves

    @model_validator(mode="after")
    def _is_of_the_value(self) -> Self:
        if set(parse(self.rate).names()) - {VALUE}:
            raise ValueError(f"a differential equation names only {VALUE}")
        return self

    @np.errstate(all="ignore")
    def ahead(self, series: Floats, origins: Origins, horizon: int) -> Floats:
        """The state is the mean of the last rows, each carried on to the origin by the equation."""
        state, path = carried_forward(series)[np.maximum(origins - FLOW_ROWS, 0)], []
        for count, rows in enumerate(rows_ahead(origins - FLOW_ROWS, FLOW_ROWS).T, 1):
            values = np.where(rows < 0, np.nan, series[np.maximum(rows, 0)])
            pulled = np.where(np.isnan(values), state, state + max(1 / count, self.gain) * (values - state))
            state = np.where(rows < 0, state, self._next(pulled))
        for _ in range(horizon):
            path.append(state)
            state = self._next(state)
        return np.transpose(path)

    def text(self) -> str:
        return f"{VALUE}' = {to_text(parse(self.rate), SHORT)}"

    def _next(self, state: Floats) -> Floats:
        """One step of the classical Runge-Kutta method."""
        rate, slopes = parse(self.rate), [np.zeros(len(state))]
        for share in (0, 0.5, 0.5, 1):
            slopes.append(evaluate(rate, {VALUE: state + share * slopes[-1]}, len(state)))
        return np.asarray(state + np.array([0, 1, 2, 2, 1]) / 6 @ slopes)


class Precedents(Forecaster):
    family: Literal["precedents"] = "precedents"
    findings: ForecastFindings

    def ahead(self, series: Floats, origins: Origins, horizon: int) -> Floats:
        history = self.findings.model.history_in(Table({VALUE: series}))
        blank_start = len(series) - len(history)
        return self.findings.model.paths(history, origins - blank_start, horizon)

    def text(self) -> str:
        return self.findings.model.text()


class Rewriting(Forecaster):
    counts_rows: ClassVar[bool] = True
    family: Literal["L-system"] = "L-system"
    findings: LSystemFindings

    def ahead(self, series: Floats, origins: Origins, horizon: int) -> Floats:
        later = rows_ahead(origins, horizon) - self.findings.points
        return self.findings.predictions(None, int(later.max()) + 1)["forecast"][later]

    def text(self) -> str:
        return self.findings.model.text()


AnyForecaster: TypeAlias = Annotated[
    Baseline | Steps | TimeFormula | LagFormula | Flow | Precedents | Rewriting, Field(discriminator="family")
]
