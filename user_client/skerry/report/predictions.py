"""A result's predictions as named columns, and as CSV."""

import csv
import io
import math
from typing import Any, TypeAlias

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.protocol.jobs import SeriesJob
from skerry_shared.protocol.results import Result

Columns: TypeAlias = dict[str, list[Any]]

_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet runs a cell that starts with one


def predict(
    result: Result, table: Table | None = None, horizon: int | None = None, time: str | None = None
) -> Columns:
    """Predictions for the rows of `table`, or for the steps after a series, each with its stamp."""
    job = result.asked()
    if not isinstance(job, SeriesJob):
        if horizon is not None or time is not None:
            raise InputError(f"a {result.kind} result predicts rows of DATA; leave out --horizon and --time")
        # Nobody can tell which rows the saved sample holds, so its predictions come with them.
        sample = getattr(result.found(), "sample", {}) if table is None else {}
        shown = {
            f"{name} (data)" if name == "prediction" else name: row.tolist() for name, row in sample.items()
        }
        return shown | _listed(result, table, None)
    timeline = job.timeline
    if table is not None:
        from skerry.tables import in_time_order

        table = in_time_order(table, time or job.time)
        if timeline and table.timeline and timeline.step_text() != table.timeline.step_text():
            raise InputError(
                f"{table.source} has steps of {table.timeline.step_text()}, but the model has steps of "
                f"{timeline.step_text()}; resample it, or search again on it"
            )
        timeline = table.timeline
    columns = _listed(result, table, horizon)
    steps = len(next(iter(columns.values())))
    name, stamps = (timeline.column, timeline.future(steps)) if timeline else ("step", range(1, steps + 1))
    return {f"{name} (time)" if name in columns else name: list(stamps), **columns}


def as_csv(columns: Columns) -> str:
    text = io.StringIO()
    # With its own line end in force, the writer would not quote a name that holds the other one.
    names = [" ".join(name.splitlines()) for name in columns]
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow("'" + name if name.lstrip().startswith(_FORMULA_SIGNS) else name for name in names)
    writer.writerows(zip(*columns.values(), strict=True))
    return text.getvalue()


def _listed(result: Result, table: Table | None, horizon: int | None) -> Columns:
    """None stands where the model has no finite value."""
    predictions = result.found().predictions(table, horizon)
    return {
        name: [value if math.isfinite(value) else None for value in values.tolist()]
        for name, values in predictions.items()
    }
