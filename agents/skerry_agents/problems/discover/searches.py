"""The families that are searched for: each one's job, its table, and its findings as a forecaster."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from skerry_shared.data.table import Table
from skerry_shared.models.discover.forecasters import (
    LAG,
    MAX_LAG,
    TIME,
    VALUE,
    AnyForecaster,
    Flow,
    LagFormula,
    Precedents,
    Rewriting,
    TimeFormula,
)
from skerry_shared.models.discover.job import DiscoverJob
from skerry_shared.models.dynamics.findings import DynamicsFindings
from skerry_shared.models.dynamics.job import DynamicsJob
from skerry_shared.models.forecast.findings import ForecastFindings
from skerry_shared.models.forecast.job import ForecastJob
from skerry_shared.models.formula.findings import FormulaFindings
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.models.lsystem.findings import LSystemFindings
from skerry_shared.models.lsystem.job import LSystemJob
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.results import Result
from skerry_shared.record import Floats

FORMULA_ROWS = 50_000  # a few constants gain nothing from more
FLOW_ROWS = 2_000  # the latest
STEADY = 0.7  # the least rank correlation with time of a series that only rises or falls
LAGS = (1, 2, 3, 4)


class FamilySearch(ABC):
    def __init__(self, parent: DiscoverJob, series: Floats, periods: Sequence[float]) -> None:
        self.parent = parent
        self.shown = series[: parent.split(series)]  # no search sees a held-out row
        self.periods = periods
        self.tried_horizon = parent.tried_horizon(series)
        self.timeline = parent.timeline and parent.timeline.shifted(len(self.shown) - len(series))
        self.start, self.step = parent.clock(len(series))

    @abstractmethod
    def job(self) -> Job: ...

    @property
    def applies(self) -> bool:
        return True

    def table(self) -> Table:
        return Table({VALUE: self.shown})

    @abstractmethod
    def forecaster(self, result: Result) -> AnyForecaster: ...


class _FormulaSearch(FamilySearch):
    def job(self) -> Job:
        """It starts from the sums of the first term, the first two and so on, whose constants it fits."""
        starts = accumulate(self.terms(), lambda total, term: f"{total} + {term}", initial="1")
        return FormulaJob(
            target=VALUE, start="; ".join(starts), loss="squared", tolerance=self.parent.tolerance
        )

    def table(self) -> Table:
        rows = np.flatnonzero(np.isfinite(self.shown))
        if len(rows) > FORMULA_ROWS:
            rows = np.sort(np.random.default_rng(0).choice(rows, FORMULA_ROWS, replace=False))
        return Table({VALUE: self.shown, **self.inputs()}).take(rows)

    @abstractmethod
    def terms(self) -> list[str]: ...

    @abstractmethod
    def inputs(self) -> dict[str, Floats]: ...


class TimeSearch(_FormulaSearch):
    def terms(self) -> list[str]:
        rates = [2 * math.pi / (period * self.step) for period in self.periods]
        return [*(f"sin({rate}*{TIME}) + cos({rate}*{TIME})" for rate in rates), TIME]

    def inputs(self) -> dict[str, Floats]:
        return {TIME: self.start + self.step * np.arange(len(self.shown))}

    def forecaster(self, result: Result) -> TimeFormula:
        return TimeFormula(formula=result.found(FormulaFindings).formula, start=self.start, step=self.step)


class LagSearch(_FormulaSearch):
    def terms(self) -> list[str]:
        return [f"{LAG}{lag}" for lag in self._lags()]

    def inputs(self) -> dict[str, Floats]:
        return {f"{LAG}{lag}": np.append(np.full(lag, np.nan), self.shown[:-lag]) for lag in self._lags()}

    def forecaster(self, result: Result) -> LagFormula:
        return LagFormula(formula=result.found(FormulaFindings).formula)

    def _lags(self) -> list[int]:
        """The last few rows, and the row one season before."""
        return sorted({*LAGS, *(round(period) for period in self.periods[:1] if period < MAX_LAG)})


class FlowSearch(FamilySearch):
    @property
    def applies(self) -> bool:
        """One state alone cannot turn back."""
        values = self.shown[-FLOW_ROWS:][np.isfinite(self.shown[-FLOW_ROWS:])]
        ranks = np.unique(values, return_inverse=True)[1]
        return bool(ranks.any()) and abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > STEADY

    def job(self) -> Job:
        return DynamicsJob(time=TIME, horizon=1, keep_rows=False, sparse_only=True)

    def table(self) -> Table:
        values = self.shown[-FLOW_ROWS:]
        return Table({TIME: np.arange(len(values), dtype=float), VALUE: values})

    def forecaster(self, result: Result) -> Flow:
        found = result.found(DynamicsFindings)
        return Flow(rate=found.equations[VALUE], gain=found.gain)


class PrecedentSearch(FamilySearch):
    def job(self) -> Job:
        """Without a floor of its own: the one for all families is applied when they are ranked."""
        return ForecastJob(
            column=VALUE,
            horizon=self.tried_horizon,
            timeline=self.timeline,
            floor="none",
            tolerance=self.parent.tolerance,
        )

    def forecaster(self, result: Result) -> Precedents:
        return Precedents(findings=result.found(ForecastFindings))


class LSystemSearch(FamilySearch):
    def job(self) -> Job:
        return LSystemJob(horizon=self.parent.horizon, tolerance=self.parent.tolerance)

    def forecaster(self, result: Result) -> Rewriting:
        return Rewriting(findings=result.found(LSystemFindings))


SEARCHES: dict[str, type[FamilySearch]] = {
    "formula of time": TimeSearch,
    "formula of lags": LagSearch,
    "differential equation": FlowSearch,
    "precedents": PrecedentSearch,
    "L-system": LSystemSearch,
}
