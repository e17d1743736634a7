"""Many series in and out of a long frame, such as statsforecast's `unique_id`, `ds` and `y`."""

import sys
from typing import Any

import numpy as np

from skerry.report.long_table import LongTable
from skerry_shared.data.table import Table
from skerry_shared.record import Floats

USUAL_NAMES = {"id": "unique_id", "time": "ds", "column": "y"}


def usual_names(table: Table) -> dict[str, str]:
    """The options that statsforecast's names stand for, if the table has its column of labels."""
    if USUAL_NAMES["id"] not in table.names:
        return {}
    return {option: name for option, name in USUAL_NAMES.items() if name in table.names}


def stacked(frame: Any, more: Any) -> Any:
    if _library(frame) == "polars":
        return sys.modules["polars"].concat([frame, more], how="diagonal_relaxed")
    if _library(frame) == "pandas":
        return sys.modules["pandas"].concat([frame, more])
    return {name: np.concatenate([column, more[name]]) for name, column in frame.items()}


def long_frame(forecasts: LongTable, values: Floats, like: Any, labelled: Table) -> Any:
    """A frame of the sort of `like`, with its types of label and stamp; or else a dict of arrays."""
    job = forecasts.job
    ids, time, stamps = labelled.find(str(job.id)), job.time_name, forecasts.stamps()
    if stamps.dtype.kind == "f" and (stamps == stamps.round()).all():
        stamps = stamps.astype(np.int64)
    if _library(like) not in ("pandas", "polars"):
        return {ids: np.array(forecasts.labels()), time: stamps, job.target: values}

    category = labelled.category(ids)
    codes, first_rows = np.unique(category.codes, return_index=True)
    row_of = {category.labels[code]: row for code, row in zip(codes, first_rows, strict=True) if code >= 0}
    rows = np.repeat([row_of[label] for label in forecasts.series], forecasts.horizon)
    if _library(like) == "polars":
        frame = sys.modules["polars"].DataFrame(
            {ids: like[ids].gather(rows), time: stamps, job.target: values}
        )
        return (
            frame.cast({time: like.schema[time]})
            if like.schema.get(time, frame[time].dtype).is_temporal()
            else frame
        )
    pandas, like = sys.modules["pandas"], like if ids in like.columns else like.reset_index()
    frame = pandas.DataFrame({ids: like[ids].array[rows], time: stamps, job.target: values})
    if time in like.columns and stamps.dtype.kind == "M":
        frame[time] = pandas_dates(
            stamps, pandas.Index(like[time][:0]), bool(job.timeline and job.timeline.universal)
        )
    return frame


def pandas_dates(stamps: Any, like: Any, universal: bool) -> Any:
    """As an index with the name, zone or period of `like`."""
    pandas = sys.modules["pandas"]
    dates = pandas.DatetimeIndex(stamps, name=like.name)
    if isinstance(like, pandas.PeriodIndex):
        return dates.to_period(like.freq)
    if not isinstance(like, pandas.DatetimeIndex):
        return dates
    if like.tz:
        dates = dates.tz_localize("UTC" if universal else like.tz).tz_convert(like.tz)
    return dates.as_unit(like.unit)


def _library(frame: Any) -> str:
    return type(frame).__module__.partition(".")[0]
