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
    LagFormula,
    Precedents,
    Rewriting,
    TimeFormula,
)
from skerry_shared.models.discover.job import DiscoverJob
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
    "precedents": PrecedentSearch,
    "L-system": LSystemSearch,
}
