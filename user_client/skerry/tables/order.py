"""Rows in time order, one for each step, with NaN where a stamp is missing."""

import re
import shlex
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.tables.dates import dates_in_numbers
from skerry.tables.steps import IrregularError, date_steps, number_steps
from skerry_shared.data.table import Table, check_size
from skerry_shared.errors import InputError, listed
from skerry_shared.record import Floats

NO_TIME = "none"
MAX_STEPS_PER_ROW = 20
MAX_STAMP = 1e100

_AS_THEY_STAND = f"or give --time {NO_TIME} to take the rows as they stand"
_TIME_WORDS = {"t", "time", "timestamp", "datetime", "date", "epoch", "year", "month", "week", "day", "hour"}


def in_time_order(table: Table, time: str | None) -> Table:
    """The table by its column `time`, or else by its only column of dates, which a note then names."""
    if table.timeline:
        return table
    if (name := _time_column(table, time)) is None:
        if time is None:
            _check_as_they_stand(table)
        return table
    where = f"column {name!r} of {table.source}"
    numbers = {**table.axes, **table.columns}
    stamps = table.dates[name] if name in table.dates else dates_in_numbers(numbers[name])
    if stamps and stamps.fault:
        raise InputError(f"{where}: {stamps.fault}, {_AS_THEY_STAND}")
    values: NDArray[Any] = stamps.instants if stamps else numbers[name]
    stamped = np.flatnonzero(np.isfinite(values))
    if len(stamped) < 2:
        raise InputError(f"{where} has fewer than two stamps; add rows, {_AS_THEY_STAND}")
    order = stamped[np.argsort(values[stamped], kind="stable")]
    values = values[order]

    def refusal(position: int, fault: str) -> InputError:
        stamp = values[position].astype("datetime64[us]").item() if stamps else values[position]
        shown = str(stamp).removesuffix(" 00:00:00").removesuffix(".0")
        return InputError(f"{where}: data row {order[position] + 1} ({shown}) {fault}, {_AS_THEY_STAND}")

    if not stamps and np.abs(values).max() > MAX_STAMP:
        raise refusal(int(np.argmax(np.abs(values))), "is too large for a stamp; correct it")
    if (repeated := np.flatnonzero(values[1:] == values[:-1]) + 1).size:
        first = repeated[np.argmin(order[repeated])]
        raise refusal(
            first, f"repeats the stamp of row {order[first - 1] + 1}; remove or average the duplicates"
        )
    try:
        places, timeline = (
            date_steps(values, name, stamps.universal) if stamps else number_steps(values, name)
        )
    except IrregularError as error:
        raise refusal(error.position, f"is off the usual step of {error.step}; resample the series") from None
    length = int(places[-1]) + 1
    if length > MAX_STEPS_PER_ROW * len(places):
        longest = int(np.argmax(np.diff(places))) + 1
        raise refusal(longest, "follows a gap far longer than the series; correct it or keep one stretch")
    check_size(length, len(table.columns), table.source)

    notes = [f"Time is column {name!r}, in steps of {timeline.step_text()}."]
    if (np.diff(order) < 0).any():
        notes.append("The rows were sorted, oldest first.")
    if unstamped := table.rows - len(order):
        notes.append(f"Rows left out for having no stamp: {unstamped}.")
    if gaps := length - len(places):
        notes.append(f"Missing stamps kept as gaps: {gaps}.")
    columns = {other: column for other, column in table.columns.items() if other != name}
    if not columns:
        raise InputError(f"{table.source} has no numbers besides the time in {name!r}; add the series")
    if len(notes) > 1:
        for other, column in columns.items():
            columns[other] = np.full(length, np.nan)
            columns[other][places] = column[order]
    labels = tuple(other for other in (*table.labels, *table.dates) if other != name)
    notes = [*table.notes, *notes]
    return Table(
        columns, table.source, labels=labels, faults=table.faults, notes=tuple(notes), timeline=timeline
    )


def _time_column(table: Table, time: str | None) -> str | None:
    if time is not None:
        if time.casefold() == NO_TIME:
            return None
        name = table.find(time)
        return name if name in table.dates or name in table.axes else table.resolve(name)
    if len(table.dates) > 1:
        raise InputError(
            f"{table.source} has several columns of dates ({listed(list(table.dates), 5)}); "
            f"name one with --time, {_AS_THEY_STAND}"
        )
    return next(iter(table.dates), None)


def _check_as_they_stand(table: Table) -> None:
    """Refuse rows that show signs of being newest first, or of hiding a gap."""
    numbers = {**table.axes, **table.columns}
    for name, column in numbers.items():
        if len(numbers) > 1 and _falls(column) and _looks_like_time(table, name):
            raise InputError(
                f"column {name!r} of {table.source} runs backwards; give --time {shlex.quote(name)} or "
                f"reverse the rows if the newest is first, {_AS_THEY_STAND}"
            )
    if table.empty_line and not any(map(_counts_rows, numbers.values())):
        raise InputError(
            f"line {table.empty_line} of {table.source} is empty, and no stamps say whether it is a gap; "
            f"write NA for a missing value or delete the line, {_AS_THEY_STAND}"
        )


def _falls(column: Floats) -> bool:
    """It may rest between its falls, as a year does beside a column of months."""
    steps = np.diff(column[np.isfinite(column)])
    return bool((steps <= 0).all() and steps.any())


def _looks_like_time(table: Table, name: str) -> bool:
    if re.match(r"T[\W_]+°?[KCF]\b", name):  # a temperature, as in T (K)
        return False
    words = re.findall(r"[^\W\d_]+", name.casefold())
    named = any(word.removesuffix("s") in _TIME_WORDS for word in words)
    return named or name in table.axes or dates_in_numbers(table.columns[name]) is not None


def _counts_rows(column: Floats) -> bool:
    """Whether it runs in even steps, which shows that no row is missing."""
    steps = np.diff(column)
    return len(steps) > 1 and bool(steps[0]) and np.allclose(steps, steps[0], rtol=0.1, atol=0)
