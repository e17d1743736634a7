"""The search for the shortest L-system behind a series, a drawing or words."""

import os
from collections.abc import Callable, Iterable
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.limits import MAX_COLUMNS, MAX_NAME_LENGTH
from skerry_shared.models.lsystem.findings import LSystemFindings
from skerry_shared.models.lsystem.model import LSystem
from skerry_shared.models.lsystem.turtle import Strokes, corners_in
from skerry_shared.models.lsystem.words import parse_words, table_of, words_in
from skerry_shared.protocol.jobs import SeriesJob
from skerry_shared.record import Floats

MIN_POINTS = 16
MAX_POINTS = 1_000_000
MAX_VALUES = 10_000_000  # points times realisations
MAX_HORIZON = 1_000_000
MAX_MAGNITUDE = 1e100  # sums of squares must stay finite
FOREIGN_OPTIONS = {
    "words": ("path", "columns", "time", "wrap", "fitness", "method"),
    "path": ("columns", "wrap"),
}

Name: TypeAlias = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]
Fitness: TypeAlias = Literal["likelihood", "equation4"]
Method: TypeAlias = Literal["auto", "paper"]


class LSystemJob(SeriesJob[LSystemFindings]):
    """Find the shortest L-system behind a series, a drawing or a word.

    Attributes:
        words: The data is the path of a text file, or a list of successive words.
        path: The columns of x and y, if the rows are the corners of a curve.
        columns: The realisations of a series; by default, all columns of numbers.
        time: The column of dates or times.
        wrap: The value at which headings wrap around, such as 360, or 0 if they do not.
        horizon: How far to continue a series or a curve.
        fitness: "likelihood", or "equation4" for that of Shynkarenko and others.
        method: "auto", or "paper" for their genetic algorithm alone.
    """

    kind: ClassVar[str] = "lsystem"

    columns: list[Name] | None = Field(default=None, min_length=1, max_length=MAX_COLUMNS)
    words: bool = False
    path: list[Name] | None = Field(default=None, min_length=2, max_length=2)
    wrap: float | None = Field(default=None, ge=0, le=MAX_MAGNITUDE)
    horizon: int = Field(default=20, ge=1, le=MAX_HORIZON)
    fitness: Fitness = "likelihood"
    method: Method = "auto"
    start: LSystem | None = None

    @model_validator(mode="before")
    @classmethod
    def _corners_keep_their_order(cls, options: dict[str, Any]) -> dict[str, Any]:
        if (path := options.get("path")) is None:
            return options
        names = [name.strip() for name in path.split(",")] if isinstance(path, str) else path
        return options | {"path": names, "time": options.get("time") or "none"}

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        form = "words" if self.words else "path" if self.path else ""
        for name in FOREIGN_OPTIONS.get(form, ()):
            if getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"--{name} does not apply to --{form}; leave one of them out")
        return self

    def text_table(self, read: Callable[[], str]) -> Table | None:
        if not self.words:
            return None
        if isinstance(self.data, Table):
            return self.data
        if self.data is None or isinstance(self.data, str | os.PathLike):
            source = "standard input" if self.data == "-" else str(self.data)
            return table_of(parse_words(read(), source), source)
        words = list(self.data) if isinstance(self.data, Iterable) else [self.data]
        if not all(isinstance(word, str) for word in words):
            raise InputError("words are text; give a list of them, or the path of a file with one a line")
        return table_of(parse_words("\n".join(words), "the data"), "the data")

    def prepared(self, table: Table) -> Self:
        if self.words:
            return self.model_copy(update={"data": table_of(words_in(table), table.source)})
        if self.path:
            table = _curve_in(table, self.path)
            return self.model_copy(update={"path": list(table.columns), "data": table})
        table = table.only(self.columns or _series_in(table))
        _check_points(table)
        known = np.count_nonzero(np.isfinite(list(table.columns.values())).any(axis=0))
        if known < MIN_POINTS:
            raise InputError(
                f"{table.source} has {known} points with a value; give at least {MIN_POINTS}, one a row"
            )
        return self.model_copy(update={"columns": list(table.columns), "data": table})

    def continuing(self, findings: LSystemFindings) -> Self:
        return self.model_copy(update={"start": findings.model})


def _curve_in(table: Table, names: list[str]) -> Table:
    table = table.only(names)
    if len(table.columns) != 2:
        raise InputError("the path names one column twice; give that of x and that of y")
    _check_points(table)
    strokes = int(np.isfinite(Strokes.of(corners_in(table)).headings).sum())
    if strokes < MIN_POINTS:
        raise InputError(f"the curve in {table.source} has {strokes} strokes; give at least {MIN_POINTS}")
    return table


def _check_points(table: Table) -> None:
    if table.rows > MAX_POINTS or table.rows * len(table.columns) > MAX_VALUES:
        raise InputError(
            f"{table.source} is over the limit of {MAX_POINTS:,} points or {MAX_VALUES:,} values; "
            "keep its first rows"
        )
    for name, column in table.columns.items():
        if np.abs(column[np.isfinite(column)]).max(initial=0) > MAX_MAGNITUDE:
            raise InputError(f"column {name!r} has values beyond {MAX_MAGNITUDE:g}; use a larger unit")


def _series_in(table: Table) -> list[str]:
    """Every column of numbers, unless one of several is plainly an axis and no realisation."""
    columns = table.others(())
    if not columns:
        raise InputError(f"{table.source} has no column of numbers; give a series, one point a row")
    axes = [name for name in columns if _rises_evenly(table.columns[name])]
    if 0 < len(axes) < len(columns):
        raise InputError(
            f"column {axes[0]!r} rises evenly, so it is no realisation of the series; "
            "name it with --time, or name the series with --columns"
        )
    return columns


def _rises_evenly(column: Floats) -> bool:
    steps = np.diff(column[np.isfinite(column)])
    return len(steps) > 0 and bool(steps.min() > 0 and np.mean(steps < 1.5 * steps.min()) > 0.9)
