"""One series, searched by every kind of job with its last rows held out."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.evolution.island_settings import Role
from skerry_shared.limits import MAX_NAME_LENGTH
from skerry_shared.models.discover.findings import MAX_HORIZON
from skerry_shared.models.discover.forecasters import LAG, MAX_LAG, TIME, VALUE
from skerry_shared.models.forecast.job import ForecastJob
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.models.lsystem.job import LSystemJob
from skerry_shared.protocol.jobs import Job, SeriesJob
from skerry_shared.record import Floats
from skerry_shared.series.periods import main_periods

MIN_ROWS = 24
MAX_ROWS = 1_000_000
MAX_MAGNITUDE = 1e100  # sums of squares must stay finite
FORMULA_ROWS = 50_000  # a few constants gain nothing from more
LAGS = (1, 2, 3, 4)
PART_SHARE = 0.225  # of the time, for each of the four searches


class DiscoverJob(SeriesJob):
    kind: ClassVar[str] = "discover"

    column: str | None = Field(default=None, max_length=MAX_NAME_LENGTH)  # needed if there are several
    horizon: int = Field(ge=1, le=MAX_HORIZON)

    @property
    def closing_share(self) -> float:
        return 1 - 4 * PART_SHARE

    def prepared(self, table: Table) -> Self:
        if self.column is None and len(table.others(())) != 1:
            raise InputError(f"{table.source} has several columns; name the series with --column")
        table = table.only([self.column] if self.column else table.others(()))
        ((column, series),) = table.columns.items()
        known = np.isfinite(series)
        if known.sum() < MIN_ROWS:
            raise InputError(f"column {column!r} has {known.sum()} numbers; give at least {MIN_ROWS}")
        if len(series) > MAX_ROWS:
            raise InputError(f"{table.source} is over the limit of {MAX_ROWS:,} rows; keep its latest rows")
        if np.abs(series[known]).max() > MAX_MAGNITUDE:
            raise InputError(f"column {column!r} has values beyond {MAX_MAGNITUDE:g}; use a larger unit")
        return self.model_copy(update={"column": column, "data": table})

    def roles(self) -> Sequence[Role]:
        return ()

    def split(self, series: Floats) -> int:
        """The first held-out row. A quarter of the values are held out, or fewer of a long series."""
        known = np.flatnonzero(np.isfinite(series))
        return int(known[-min(len(known) // 4, max(500, 10 * self.horizon))])

    def tried_horizon(self, series: Floats) -> int:
        """The horizon, if the held-out rows have room for it from many origins."""
        return min(self.horizon, (len(series) - self.split(series)) // 2)

    def clock(self, rows: int) -> tuple[float, float]:
        """The first value of t and its step: the user's own time, if that counts from near zero."""
        if self.timeline and isinstance(self.timeline.last, float):
            span = self.timeline.step * (rows - 1)
            if abs(self.timeline.last - span) <= span:
                return round(self.timeline.last - span, 12), self.timeline.step
        return 0.0, 1.0

    def parts(self) -> Sequence[Job]:
        """A search that the series is too short for is left out."""
        parts = []
        for part in self._searches(self.data.columns[self.column]):
            with suppress(InputError):
                parts.append(part.prepared(part.data))
        return parts

    def _searches(self, series: Floats) -> Iterator[Job]:
        shown = series[: self.split(series)]
        seconds = PART_SHARE * self.seconds if math.isfinite(self.seconds) else None
        budget: dict[str, Any] = {
            "time_limit": seconds,
            "generations": self.generations,
            "tolerance": self.tolerance,
            "seed": self.seed,
        }
        yield from self._formula_searches(shown, self.clock(len(series)), budget)
        alone = Table({VALUE: shown})
        yield ForecastJob(data=alone, column=VALUE, horizon=self.tried_horizon(series), **budget)
        yield LSystemJob(data=alone, horizon=self.horizon, **budget)

    def _formula_searches(
        self, shown: Floats, clock: tuple[float, float], budget: dict[str, Any]
    ) -> Iterator[Job]:
        rows = np.flatnonzero(np.isfinite(shown))
        if len(rows) > FORMULA_ROWS:
            rows = np.sort(np.random.default_rng(0).choice(rows, FORMULA_ROWS, replace=False))
        start, step = clock
        times = start + step * rows
        periods = [period.length for period in main_periods(shown)]
        waves = [
            {f"{wave.__name__}({rate!r}*{TIME})": wave(rate * times) for wave in (np.sin, np.cos)}
            for rate in (2 * math.pi / (period * step) for period in periods)
        ]
        lags = {f"{LAG}{lag}": np.where(rows >= lag, shown[rows - lag], np.nan) for lag in _lags(periods)}
        for inputs, groups in (
            ({TIME: times}, [*waves, {TIME: times}]),
            (lags, [{name: values} for name, values in lags.items()]),
        ):
            table = Table({VALUE: shown[rows], **inputs})
            yield FormulaJob(data=table, target=VALUE, start=_linear_models(groups, shown[rows]), **budget)


def _lags(periods: Sequence[float]) -> list[int]:
    """The last few rows, and the row one season before."""
    return sorted({*LAGS, *(round(period) for period in periods[:1] if period < MAX_LAG)})


def _linear_models(groups: Sequence[dict[str, Floats]], target: Floats) -> list[str]:
    """Least squares on the first group of terms, the first two, and so on, for the search to improve on."""
    terms, models = {"1": np.ones(len(target))}, []
    for group in groups:
        terms |= group
        design = np.column_stack(list(terms.values()))
        rows = np.isfinite(design).all(axis=1) & np.isfinite(target)
        weights = np.linalg.lstsq(design[rows], target[rows])[0].tolist()
        models.append(" + ".join(f"({weight!r})*{term}" for weight, term in zip(weights, terms, strict=True)))
    return models
