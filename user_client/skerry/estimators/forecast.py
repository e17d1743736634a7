"""Forecasting from precedents, in the manner of scikit-learn."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skerry.estimators.base import SearchEstimator
from skerry.estimators.long_frames import long_frame, pandas_dates, stacked, usual_names
from skerry.preparing import arranged, read
from skerry.report.long_table import LongTable
from skerry.tables import as_table
from skerry_shared.data.category import Category
from skerry_shared.data.reading import Reading
from skerry_shared.data.table import Table
from skerry_shared.data.timeline import Stamps, Timeline
from skerry_shared.errors import InputError, listed
from skerry_shared.models.forecast.findings import ForecastFindings
from skerry_shared.models.forecast.genome.restrictions import Given
from skerry_shared.models.forecast.history import History
from skerry_shared.models.forecast.job import ForecastJob
from skerry_shared.models.panel.job import PanelJob
from skerry_shared.protocol.jobs import DEFAULT_SECONDS
from skerry_shared.record import Floats
from skerry_shared.series.intervals import USUAL_LEVEL
from skerry_shared.series.options import future_rows

UPDATE_SHARE = 0.5  # of the budget, for a search that starts from the last one's model


class PrecedentForecaster(SearchEstimator):
    """Forecast one column of a history, which is an array, a series, a frame or a file.

    The parameters are those of `ForecastJob` and `SearchEstimator`, with `target` for the column. A column is
    given by its name or its place. By default the target is the first that is no part of a calendar, and the
    search picks the others that help. A pandas history with dates gets dated forecasts.

    `id` names the column that tells many series apart. A long frame with statsforecast's `unique_id`, `ds`
    and `y` needs no names, and its forecasts are such a frame too.

    Attributes:
        genome_: The hyperparameters of the forecaster that has the most weight.
        analogs_: The past windows that most resemble the present.
        channels_: The other columns that the forecast uses.
        backtest_: The errors of the trial forecasts, if `backtest` asked for any.
    """

    _table: Table  # every row seen
    _searched: Table  # those that the last search saw
    _history: History  # those that forecasts start after
    _findings: ForecastFindings
    _timeline: Timeline | None  # of that history
    _dates_like: Any  # a pandas index of the type that forecasts get, or None
    _frame: Any  # the long frame of many series, or None

    def __init__(
        self,
        horizon: int | None = None,
        *,
        target: int | str | None = None,
        id: str | None = None,
        channels: Literal["auto"] | Sequence[int | str] = "auto",
        known: str | Sequence[int | str] = (),
        season: str | float | Sequence[float] = (),
        floor: str | float | None = "auto",
        level: str | float | Sequence[float] = (),
        keep_spikes: bool = False,
        genes: Mapping[str, Given] | None = None,
        backtest: int = 0,
        time: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
        encoding: str | None = None,
        date_format: str | None = None,
        missing: str | Sequence[str | float] | None = None,
        time_limit: float | None = None,
        generations: int | None = None,
        tolerance: float | None = None,
        workers: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        url: str | None = None,
    ) -> None:
        self.horizon = horizon
        self.target = target
        self.id = id
        self.channels = channels
        self.known = known
        self.season = season
        self.floor = floor
        self.level = level
        self.keep_spikes = keep_spikes
        self.genes = genes
        self.backtest = backtest
        self.time = time
        self.separator = separator
        self.decimal = decimal
        self.header_row = header_row
        self.sheet = sheet
        self.encoding = encoding
        self.date_format = date_format
        self.missing = missing
        self.time_limit = time_limit
        self.generations = generations
        self.tolerance = tolerance
        self.workers = workers
        self.random_state = random_state
        self.url = url

    def fit(self, series: Any, y: None = None) -> Self:
        if y is not None:
            raise InputError("a forecaster takes no y; give the series alone, or as the `target` of a frame")
        table = self._read(series)
        self._dates_like, job = _pandas_dates(series), self._job(table, self._budget())
        self._frame = series if job.id else None
        return self._learn(table, job)

    def update(self, new_rows: Any, adapt: bool = True) -> Self:
        """Add rows to the history, so that forecasts start after them. Rows of known inputs alone give way.

        The search goes on from the present model, with half the budget, unless `adapt` is false.
        """
        check_is_fitted(self, "result_")
        if self._frame is not None:
            self._frame = stacked(self._frame, new_rows)
            self._table = self._read(self._frame)
            return self.fit(self._frame) if adapt else self
        asked = self.result_.asked(ForecastJob)
        ahead = future_rows(self._table.columns[self._findings.column]) if asked.known else 0
        table = _joined(self._table.take(slice(self._table.rows - ahead)), new_rows, asked)
        if not adapt:
            _, ordered = arranged(asked, table)
            self._history = self._findings.model.history_in(ordered)
            self._table, self._timeline = table, asked.timeline_in(ordered)
            return self
        budget = self._budget()
        if self.generations:
            budget["generations"] = max(round(UPDATE_SHARE * self.generations), 1)
        if self.time_limit or not self.generations:
            budget["time_limit"] = UPDATE_SHARE * (self.time_limit or DEFAULT_SECONDS)
        return self._learn(table, self._job(table, budget).continuing(self._findings))

    def predict(self, horizon: int | None = None) -> Any:
        """The rows after the last one seen, as an array, a dated series or a long frame."""
        check_is_fitted(self, "result_")
        if self._frame is not None:
            return self._long_frames(horizon, ["forecast"])[0]
        return self._dated(self._forecast(horizon))

    def predict_interval(self, level: float = USUAL_LEVEL, horizon: int | None = None) -> tuple[Any, Any]:
        """The lower and upper edge of the band that should hold this share of the outcomes."""
        check_is_fitted(self, "result_")
        if self._frame is not None:
            lower, upper = self._long_frames(horizon, ["lower", "upper"], level)
            return lower, upper
        forecast = self._forecast(horizon)
        lower, upper = self._findings.model.interval(self._history, forecast, level)
        return self._dated(lower), self._dated(upper)

    def _read(self, series: Any) -> Table:
        return _own(read(ForecastJob(id=self.id, **self._reading()), series))

    def _long_frames(self, horizon: int | None, names: list[str], level: float = USUAL_LEVEL) -> list[Any]:
        asked = self.result_.asked(PanelJob)
        band = None if level == USUAL_LEVEL else f"{100 * level:g}"
        if self._table is self._searched and (horizon or 0) <= asked.steps and not band:
            many = LongTable.saved(self.result_, horizon)
        else:
            many = LongTable.after(self.result_, arranged(asked, self._table)[1], horizon, level=band)
        return [long_frame(many, many.values(name, band), self._frame, self._table) for name in names]

    def _forecast(self, horizon: int | None) -> Floats:
        found = self._findings
        horizon = self.horizon or len(found.forecast) if horizon is None else horizon
        if self._history is found.model.history and 1 <= horizon <= len(found.forecast):
            return np.array(found.forecast[:horizon])
        return found.model.forecast(self._history, horizon)

    def _dated(self, values: Floats) -> Any:
        if self._dates_like is None or self._timeline is None or self._timeline.unit == "number":
            return values
        stamps = self._timeline.stamps(1 + np.arange(len(values)))
        dates = pandas_dates(stamps, self._dates_like, self._timeline.universal)
        return sys.modules["pandas"].Series(values, dates, name=self._findings.column)

    def _job(self, table: Table, budget: dict[str, Any]) -> ForecastJob:
        def named(column: int | str) -> str:
            return _named(column, table, self.time)

        wanted = [self.channels] if isinstance(self.channels, str) else self.channels
        channels = [named(channel) for channel in wanted if channel != "auto"]
        usual = usual_names(table)
        job = ForecastJob(
            data=table,
            id=self.id or usual.get("id"),
            column=usual.get("column") if self.target is None else named(self.target),
            horizon=1 if self.horizon is None and not len(self.known) else self.horizon,
            channels="auto" if list(wanted) == ["auto"] else channels,
            known=self.known if isinstance(self.known, str) else list(map(named, self.known)),
            season=self.season,
            floor=self.floor,
            level=self.level,
            keep_spikes=self.keep_spikes,
            genes=dict(self.genes or {}),
            backtest=self.backtest,
            time=self.time or usual.get("time"),
            **self._reading(),
            **budget,
        )
        column = job.column or _first_measured(arranged(job, table)[1], job.known)
        return job.model_copy(update={"column": column})

    def _learn(self, table: Table, job: ForecastJob) -> Self:
        self._search(job)
        self._table = self._searched = table
        if job.id:
            return self
        found = self._findings = self.result_.found(ForecastFindings)
        self._history = found.model.history
        self._timeline = self.result_.asked(ForecastJob).timeline
        self.genome_, self.analogs_ = found.genome, found.analogs
        self.channels_, self.backtest_ = found.channels, found.backtest
        return self


def _pandas_dates(series: Any) -> Any:
    """An empty index like the dates of a pandas object, in its index or in a column, if it has any."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(series, pandas.Series | pandas.DataFrame):
        return None
    indices = [series.index, *(pandas.Index(column) for _, column in pandas.DataFrame(series[:0]).items())]
    return next(
        (one[:0] for one in indices if isinstance(one, pandas.DatetimeIndex | pandas.PeriodIndex)), None
    )


def _first_measured(table: Table, known: list[str]) -> str | None:
    """The first column that does not merely count, as years, months and hours do; or else the first."""

    def counts(values: Floats) -> bool:
        values = values[np.isfinite(values)]
        steps = np.diff(values)
        starts_again = np.isin(values[1:], (0, 1)) & (steps < 0)
        return bool((np.isin(steps, (0, 1)) | starts_again).all() and values.max(initial=0) > 1)

    names = table.others(map(table.find, known))
    return min(names, key=lambda name: counts(table.columns[name]), default=None)


def _named(column: int | str, table: Table, time: str | None) -> str:
    if isinstance(column, str):
        return column
    stamps = table.matching(time.split(",") if time else [])
    names = table.others(stamps)  # a damaged column must not hand its place to the next
    if not -len(names) <= column < len(names):
        raise InputError(f"there is no channel {column}; those of numbers, from 0, are {listed(names)}")
    return names[column]


def _own(table: Table) -> Table:
    """A copy, since the caller may write to the arrays before the next update."""
    return replace(table, columns={name: values.copy() for name, values in table.columns.items()})


def _joined(table: Table, new_rows: Any, reading: Reading) -> Table:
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
        new = replace(as_table(new_rows, reading), source="the new rows")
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
    categories = {
        name: Category.of([*_texts(old), *_texts(new.category(name))])
        for name, old in table.categories.items()
        if name in new.names
    }
    return replace(table, columns=columns, dates=dates, axes=axes, categories=categories)


def _texts(category: Category) -> list[str]:
    labels = (*category.labels, "")  # an empty cell has the code -1
    return [labels[code] for code in category.codes]


def _joined_stamps(old: Stamps, new: Stamps) -> Stamps:
    return replace(old, instants=np.concatenate([old.instants, new.instants]), fault=old.fault or new.fault)
