"""Forecasting from precedents, in the manner of scikit-learn."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skerry.estimators.base import SearchEstimator
from skerry.tables import as_table, in_time_order
from skerry_shared.data.table import Table
from skerry_shared.data.timeline import Stamps
from skerry_shared.errors import InputError, listed
from skerry_shared.models.forecast.findings import ForecastFindings
from skerry_shared.models.forecast.genome.restrictions import Given
from skerry_shared.models.forecast.history import History
from skerry_shared.models.forecast.job import ForecastJob
from skerry_shared.protocol.jobs import DEFAULT_SECONDS
from skerry_shared.record import Floats
from skerry_shared.series.intervals import USUAL_LEVEL

UPDATE_SHARE = 0.5  # of the budget, for a search that starts from the last one's model


class PrecedentForecaster(SearchEstimator):
    """Forecasts one channel of a series of shape (rows,) or (rows, channels).

    `target` and `channels` are columns' names or places; "auto" picks the channels that help. `genes` fixes
    any of the genome. After `fit`: `genome_`, `analogs_`, `channels_`, `backtest_` and `result_`.
    """

    _table: Table  # every row seen
    _history: History  # those that forecasts start after
    _findings: ForecastFindings

    def __init__(
        self,
        horizon: int = 1,
        *,
        target: int | str = 0,
        channels: Literal["auto"] | Sequence[int | str] = "auto",
        genes: Mapping[str, Given] | None = None,
        backtest: int = 0,
        time: str | None = None,
        time_limit: float | None = None,
        generations: int | None = None,
        tolerance: float | None = None,
        workers: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        url: str | None = None,
    ) -> None:
        self.horizon = horizon
        self.target = target
        self.channels = channels
        self.genes = genes
        self.backtest = backtest
        self.time = time
        self.time_limit = time_limit
        self.generations = generations
        self.tolerance = tolerance
        self.workers = workers
        self.random_state = random_state
        self.url = url

    def fit(self, series: Any, y: None = None) -> Self:
        if y is not None:
            raise InputError("a forecaster takes no y; give the series alone, or as the `target` of a frame")
        table = _own(as_table(series))
        return self._learn(table, self._job(table, self._budget()))

    def update(self, new_rows: Any, adapt: bool = True) -> Self:
        """Add rows to the history, so that forecasts start after them.

        The search goes on from the present model, with half the budget, unless `adapt` is false.
        """
        check_is_fitted(self, "result_")
        table = _joined(self._table, new_rows)
        if not adapt:
            self._history = self._findings.model.history_in(in_time_order(table, self.time))
            self._table = table
            return self
        budget = self._budget()
        if self.generations:
            budget["generations"] = max(round(UPDATE_SHARE * self.generations), 1)
        if self.time_limit or not self.generations:
            budget["time_limit"] = UPDATE_SHARE * (self.time_limit or DEFAULT_SECONDS)
        return self._learn(table, self._job(table, budget).continuing(self._findings))

    def predict(self, horizon: int | None = None) -> Floats:
        """The rows after the last one seen."""
        check_is_fitted(self, "result_")
        found, horizon = self._findings, self.horizon if horizon is None else horizon
        if self._history is found.model.history and 1 <= horizon <= len(found.forecast):
            return np.array(found.forecast[:horizon])
        return found.model.forecast(self._history, horizon)

    def predict_interval(
        self, level: float = USUAL_LEVEL, horizon: int | None = None
    ) -> tuple[Floats, Floats]:
        """The lower and upper edge of the band that should hold this share of the outcomes."""
        forecast = self.predict(horizon)
        return self._findings.model.edges(self._history, forecast, level)

    def _job(self, table: Table, budget: dict[str, Any]) -> ForecastJob:
        ordered = in_time_order(table, self.time)
        wanted = [self.channels] if isinstance(self.channels, str) else self.channels
        channels = [_named(channel, ordered) for channel in wanted if channel != "auto"]
        return ForecastJob(
            data=table,
            column=_named(self.target, ordered),
            horizon=self.horizon,
            channels="auto" if list(wanted) == ["auto"] and len(ordered.columns) > 1 else channels,
            genes=dict(self.genes or {}),
            backtest=self.backtest,
            time=self.time,
            **budget,
        )

    def _learn(self, table: Table, job: ForecastJob) -> Self:
        found = self._findings = cast(ForecastFindings, self._search(job))
        self._table, self._history = table, found.model.history
        self.genome_, self.analogs_ = found.genome, found.analogs
        self.channels_, self.backtest_ = found.channels, found.backtest
        return self


def _named(column: int | str, table: Table) -> str:
    if isinstance(column, str):
        return column
    names = table.others([])  # a damaged column must not hand its place to the next
    if not -len(names) <= column < len(names):
        raise InputError(f"there is no channel {column}; those of numbers, from 0, are {listed(names)}")
    return names[column]


def _own(table: Table) -> Table:
    """A copy, since the caller may write to the arrays before the next update."""
    return replace(table, columns={name: values.copy() for name, values in table.columns.items()})


def _joined(table: Table, new_rows: Any) -> Table:
    """A frame's columns are matched by name, and an array's by place."""
    names = list(table.columns)
    if getattr(new_rows, "ndim", 2) == 1 and set(names) <= set(getattr(new_rows, "index", ())):
        new_rows = new_rows.to_frame().T.infer_objects()  # one row of a pandas frame
    if isinstance(new_rows, np.ndarray | list | tuple | float | int | np.number):
        rows: Floats = np.atleast_1d(np.ma.filled(np.ma.asarray(new_rows, float), np.nan))
        rows = rows.reshape(-1, len(names)) if rows.ndim == 1 and len(names) in (1, len(rows)) else rows
        if rows.shape[1:] != (len(names),):
            raise InputError(f"the new rows have shape {rows.shape}; give them as (rows, {len(names)})")
        new = Table(dict(zip(names, rows.T, strict=True)), "the new rows")
    else:
        new = replace(as_table(new_rows), source="the new rows")
        if len(names) == 1 and len(getattr(new_rows, "shape", ())) == 1:  # a lone series needs no name
            new = replace(new, columns=dict(zip(names, new.columns.values(), strict=False)))
    if missing := table.dates.keys() - new.dates.keys():
        raise InputError(
            f"the new rows lack the dates in {min(missing)!r}; give them as the history was given"
        )
    columns = {name: np.concatenate([table.columns[name], new.columns[new.resolve(name)]]) for name in names}
    dates = {name: _joined_stamps(stamps, new.dates[name]) for name, stamps in table.dates.items()}
    axes = {
        name: np.concatenate([old, new.axes[name]])
        for name, old in table.axes.items()
        if name in new.axes and (new.axes[name] > old.max()).all()  # an index that starts anew orders nothing
    }
    return replace(table, columns=columns, dates=dates, axes=axes)


def _joined_stamps(old: Stamps, new: Stamps) -> Stamps:
    return replace(old, instants=np.concatenate([old.instants, new.instants]), fault=old.fault or new.fault)
