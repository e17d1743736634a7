"""Columns become a table: named, typed, and without totals or codes for missing values."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from skerry.tables.columns.dates import dates_in_numbers, filled_down, is_date, past_midnight
from skerry.tables.columns.numbers import TOTAL, number
from skerry.tables.columns.sentinels import sentinels
from skerry.tables.columns.text_column import Axis, Content, Flawed, TextColumn
from skerry.tables.columns.totals import total_rows
from skerry_shared.data.category import Category
from skerry_shared.data.precision import are_whole
from skerry_shared.data.reading import Reading
from skerry_shared.data.table import Table, check_size, folded
from skerry_shared.data.timeline import DAY, SECOND, YEARS, Stamps
from skerry_shared.errors import InputError, listed
from skerry_shared.record import Floats


@dataclass
class Column:
    name: str
    content: Content | TextColumn
    unit: str | None = None
    is_index: bool = False  # of a frame: it may order the rows, but is no measurement


def assemble(columns: Sequence[Column], source: str, reading: Reading, notes: Sequence[str] = ()) -> Table:
    check_size(0, len(columns), source)
    notes = list(notes)
    for column in columns:
        column.name = tidy(column.name)
    if len(columns) > 1 and columns[0].name in ("", "Unnamed: 0") and _names_rows(columns[0].content):
        columns[0].is_index = True
    if totals := _totals(columns):
        rows = listed([row + 1 for row in totals])
        notes.append(f"Rows left out as totals of others ({len(totals)}): data rows {rows}.")
    for position, column in enumerate(columns):
        if isinstance(text := column.content, TextColumn):
            column.content, column.unit = text.content(totals), text.unit or column.unit
            notes += [f"In column {column.name or position + 1!r}, {text.note}."] if text.note else []
        elif totals:
            column.content = _without(column.content, totals)
    _read_numbers_as_dates(columns, reading)
    _join_clocks(columns)

    typed: dict[type, dict[str, Any]] = defaultdict(dict)
    units = {}
    for name, column in _named(columns, source):
        content = column.content
        if isinstance(content, np.ndarray):
            content = _as_index(content, name) if column.is_index else _without_codes(content, name, reading)
        elif isinstance(content, Flawed) and content.cells:
            rest = _without_codes(content.cells[0], name, reading)
            content = replace(content, cells=None if isinstance(rest, Flawed) else (rest, content.cells[1]))
        if isinstance(content, Axis):
            column.unit = "s" if content.is_clock else None
        elif not column.unit and (bracketed := re.search(r"[(\[](.+)[)\]]$", name)):
            column.unit = bracketed[1]
        if column.unit and isinstance(content, np.ndarray | Axis):
            units[name] = column.unit.strip()
        typed[type(content)][name] = content
    faults = {name: f"column {name!r} of {source}: {flaw.reason}" for name, flaw in typed[Flawed].items()}
    axes = {
        name: past_midnight(axis.values) if axis.is_clock else axis.values
        for name, axis in typed[Axis].items()
    }
    labels = (*axes, *typed[type(None)])
    table = Table(
        typed[np.ndarray],
        source,
        typed[Stamps],
        labels,
        axes,
        faults,
        tuple(notes),
        categories=typed[Category],
        units=units,
        flaws={name: flaw.cells for name, flaw in typed[Flawed].items() if flaw.cells},
    )
    if not table.rows:
        raise InputError(
            next(iter(faults.values()), f"{source} has no rows; give a table with a row for each observation")
        )
    return table


def tidy(name: str) -> str:
    """A name as it would be typed: on one line, with composed accents and plain spaces."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u00a0\u202f\ufeff]+", " ", unicodedata.normalize("NFC", name)).strip()


def _named(columns: Sequence[Column], source: str) -> list[tuple[str, Column]]:
    """Each column that can be used, under a name of its own."""
    repeats = Counter(column.name for column in columns)
    numeric = {column.name for column in columns if not isinstance(column.content, Axis | Category | None)}
    named = []
    for position, column in enumerate(columns):
        name, is_data = column.name, not isinstance(column.content, Axis | Category | None)
        if not name and not is_data and not column.is_index and len(columns) > 1:
            continue
        if name and repeats[name] > 1 and name in numeric:
            column.content = Flawed(f"there are {repeats[name]} columns named {name!r}; rename all but one")
        if not name:
            name = "index" if column.is_index else f"x{position}"
            name = name if name not in repeats else f"column {position + 1}"
            repeats[name] = 1
        named.append((name, column))
    return named


def _numbers(content: Content | TextColumn) -> np.ndarray[Any, Any] | None:
    if isinstance(content, TextColumn):
        return content.numbers()
    return content if isinstance(content, np.ndarray) else None


def _names_rows(content: Content | TextColumn) -> bool:
    """Whether an unnamed first column holds words, or distinct whole numbers."""
    if (values := _numbers(content)) is None:
        return isinstance(content, TextColumn) and content.holds == "words"
    known = values[~np.isnan(values)]
    return len(known) >= len(values) - 1 and are_whole(known) and len(np.unique(known)) == len(known)


def _as_index(values: np.ndarray[Any, Any], name: str) -> Axis | None:
    """Unless it could hold years or dates, an unnamed index only counts the rows, in whatever order."""
    return Axis(values) if name not in ("index", "Unnamed: 0") or not (values < YEARS[0]).any() else None


def _totals(columns: Sequence[Column]) -> list[int]:
    numbers = [(column, values) for column in columns if (values := _numbers(column.content)) is not None]
    texts = [column.content for column in columns if isinstance(column.content, TextColumn)]
    stamps = [column.content.instants for column in columns if isinstance(column.content, Stamps)]

    def is_odd(row: int) -> bool:
        neighbour = row - 1 if row else 1
        if any(
            np.isnan(values[row]) and not np.isnan(values[neighbour])
            for values in (*stamps, *(values for _, values in numbers))
        ):
            return True
        cells = [
            (text, cell) for text in texts if (cell := text.text(row)) is not None and text.text(neighbour)
        ]
        return any(
            not cell or TOTAL.match(cell) or (text.holds == "dates" and not is_date(cell))
            for text, cell in cells
        )

    dated = bool(stamps) or any(text.holds == "dates" for text in texts)
    has_labels = any(text.holds == "words" for text in texts)
    return total_rows(
        [values for column, values in numbers if not column.is_index], is_odd, dated, has_labels
    )


def _without(content: Content | TextColumn, rows: list[int]) -> Content | TextColumn:
    match content:
        case np.ndarray():
            return np.delete(content, rows)
        case Axis():
            return replace(content, values=np.delete(content.values, rows))
        case Stamps():
            return replace(content, instants=np.delete(content.instants, rows))
        case Category():
            return content.take(np.delete(np.arange(len(content)), rows))
    return content


def _without_codes(values: np.ndarray[Any, Any], name: str, reading: Reading) -> Floats | Flawed:
    """With NaN for the user's codes. Any other that is plainly one draws a question."""
    given = reading.missing or []
    codes = np.array([number(code, ".") for code in given], np.float64)
    if given and (coded := np.isin(values, np.append(codes, codes.astype(np.float32)))).any():
        values = np.where(coded, np.nan, values)
    if (
        "none" in given
        or folded(name) in map(folded, reading.label_columns)
        or not (found := sentinels(values))
    ):
        return values
    row = int(np.isin(values, found).argmax())
    as_codes = ",".join([*given, *(repr(code).removesuffix(".0") for code in found)])
    return Flawed(
        f"data row {row + 1} holds {values[row]:.10g}, which looks like a code, far from the other values; "
        f"give --missing {as_codes} if it means no value, or else --missing {','.join([*given, 'none'])}"
    )


def _read_numbers_as_dates(columns: Sequence[Column], reading: Reading) -> None:
    """The user's format, if no text has it, is that of the time or else of the first numbers that fit it."""
    named = [column for column in columns if folded(column.name) in map(folded, reading.time_columns)]
    if not reading.date_format or any(isinstance(column.content, Stamps) for column in named or columns):
        return
    for column in named or columns:
        values = _numbers(column.content)
        if values is not None and (stamps := dates_in_numbers(values, reading.date_format, sure=bool(named))):
            column.content = stamps
            return


def _join_clocks(columns: Sequence[Column]) -> None:
    """Loggers write the day and the time of day side by side."""
    for first, second in pairwise(columns):
        for dates, clocks in ((first, second), (second, first)):
            days, clock = dates.content, clocks.content
            if not (isinstance(days, Stamps) and isinstance(clock, Axis) and clock.is_clock) or days.fault:
                continue
            at_midnight = not (days.instants > days.instants.astype("M8[D]")).any()
            if at_midnight and not (clock.values > DAY / SECOND).any():
                dates.content = Stamps(
                    filled_down(days.instants) + np.round(clock.values * SECOND).astype("m8[us]")
                )
