"""A result's predictions as named columns, and as CSV."""

import csv
import io
import math
import re
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.table import Table
from skerry_shared.data.timeline import DAY, stamp_texts
from skerry_shared.errors import InputError
from skerry_shared.protocol.jobs import SeriesJob
from skerry_shared.protocol.results import Result
from skerry_shared.regression.findings import ExpressionFindings
from skerry_shared.series.options import ForecastOptions

Columns: TypeAlias = dict[str, list[Any]]

_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet runs a cell that starts with one
_NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?")


def predict(
    result: Result,
    table: Table | None = None,
    horizon: int | None = None,
    time: str | None = None,
    initial: dict[str, float] | None = None,
) -> Columns:
    """Predictions for the rows of `table`, or for the steps after a series, each with its stamp."""
    job = result.asked()
    if result.kind == "dynamics":
        from skerry_shared.models.dynamics.findings import DynamicsFindings

        found_columns = result.found(DynamicsFindings).predictions(table, horizon, initial, time)
        return {name: _cells(values) for name, values in found_columns.items()}
    if initial:
        raise InputError(f"a {result.kind} result has no initial state; leave out --initial")
    if not isinstance(job, SeriesJob):
        if horizon is not None or time is not None:
            raise InputError(f"a {result.kind} result predicts rows of DATA; leave out --horizon and --time")
        if table is None and isinstance(found := result.found(), ExpressionFindings):
            # Nobody can tell which rows the saved sample holds, so its predictions come with them.
            return _beside(_used(found, found.sample_table()), _listed(result, None, None))
        return _listed(result, table, None)
    if getattr(job, "id", None):
        from skerry.report.long_table import LongTable

        many = LongTable.saved(result, horizon) if table is None else LongTable.after(result, table, horizon)
        return many.columns()
    timeline = job.timeline
    if table is not None:
        from skerry.tables import in_time_order

        table = in_time_order(table, time or job.time)
        if timeline and table.timeline and timeline.step_text() != table.timeline.step_text():
            raise InputError(
                f"{table.source} has steps of {table.timeline.step_text()}, but the model has steps of "
                f"{timeline.step_text()}; resample it, or search again on it"
            )
        timeline = job.timeline_in(table) if isinstance(job, ForecastOptions) else table.timeline
    columns = _listed(result, table, horizon)
    steps = len(next(iter(columns.values())))
    name, stamps = (timeline.column, timeline.future(steps)) if timeline else ("step", range(1, steps + 1))
    return {f"{name} (time)" if name in columns else name: list(stamps), **columns}


def saved(result: Result, table: Table | None) -> Columns:
    """What predictions.csv holds. For the rows of a table, their inputs and residuals come with it."""
    found = result.found()
    if not isinstance(found, ExpressionFindings):
        return predict(result, None if isinstance(result.asked(), SeriesJob) else table)
    if table is None and not found.sample:
        return {"prediction": []}
    table = found.sample_table() if table is None else table
    data: Columns = {}
    columns: Columns = {}
    for label, one in (getattr(found, "targets", None) or {"": found}).items():
        own = one.predictions(table, None)
        if one.target in table.columns:
            fitted = own["prediction"]
            own = {"prediction": fitted, "residual": table.columns[one.target] - fitted} | own
        data |= _used(one, table)
        columns |= {f"{label} {name}".lstrip(): _cells(values) for name, values in own.items()}
    return _beside(data, columns)


def as_csv(columns: Columns) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_as_text, columns))
    rows = zip(*columns.values(), strict=True)
    writer.writerows([_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return text.getvalue()


def _as_text(cell: str) -> str:
    # With its own line end in force, the writer would not quote a cell that holds the other one.
    cell = " ".join(cell.splitlines())
    return "'" + cell if cell.lstrip().startswith(_FORMULA_SIGNS) and not _NUMBER.fullmatch(cell) else cell


def _used(found: ExpressionFindings, table: Table) -> Columns:
    """The columns of `table` that the findings drew on, with dates and labels as text."""
    columns: Columns = {}
    names = (*(found.sample_labels or found.levels), *(found.sample or found.spans))
    for name in sorted(names, key=found.target.__eq__):
        if name in table.origins:
            elapsed = np.round(table.columns[name] * DAY).astype("timedelta64[us]")
            columns[name] = list(stamp_texts(np.datetime64(table.origins[name], "us") + elapsed))
        elif name in table.columns and name != found.group:
            columns[name] = _cells(table.columns[name])
        elif name in table.categories or name in table.dates or name == found.group:
            category = table.category(name)
            columns[name] = np.array([*category.labels, ""], object)[category.codes].tolist()
    return columns


def _beside(data: Columns, predictions: Columns) -> Columns:
    return {
        f"{name} (data)" if name in predictions else name: cells for name, cells in data.items()
    } | predictions


def _listed(result: Result, table: Table | None, horizon: int | None) -> Columns:
    return {name: _cells(values) for name, values in result.found().predictions(table, horizon).items()}


def _cells(values: NDArray[Any]) -> list[Any]:
    """None stands where there is no finite number."""
    return [cell if isinstance(cell, str) or math.isfinite(cell) else None for cell in values.tolist()]
