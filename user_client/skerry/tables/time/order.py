"""Rows in time order: one series or many on a regular calendar with NaN in the gaps, or at uneven times."""

import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.tables.columns.dates import place_in_calendar
from skerry.tables.time.columns import (
    AS_THEY_STAND,
    NO_TIME,
    Time,
    find_ids,
    find_time,
    holds_ages,
    is_age,
    longest_series,
    numbers_in,
    read_time,
)
from skerry.tables.time.direction import falling, of_unknown_direction
from skerry.tables.time.placing import Placing
from skerry_shared.data.category import NO_LABEL, Category, Rows
from skerry_shared.data.panel import Panel
from skerry_shared.data.table import Table, check_size
from skerry_shared.data.timeline import Stamps, Timeline
from skerry_shared.errors import InputError, listed
from skerry_shared.record import Floats


def in_time_order(table: Table, time: str | None, wanted: Collection[str] = ()) -> Table:
    """One series, by its column or columns `time`, or else by those that plainly hold dates.

    The `wanted` columns are measurements, whatever they look like.
    """
    if table.timeline or table.ordered:
        return table
    if time is not None and time.casefold() == NO_TIME:
        return replace(table, ordered=True)
    wanted = table.matching(wanted)
    names = find_time(table, wanted) if time is None else table.find_all(time)
    if not names:
        _refuse_several_series(table, wanted, None)
        _refuse_unknown_direction(table, wanted)
        return _newest_last(table, wanted)
    if len(names) == 1 and _only_tells_the_direction(table, names[0]):
        _refuse_several_series(table, wanted, None)
        return _newest_last(table, set(table.names) - set(names), is_time=True)

    stamps = read_time(table, names)
    placing = Placing(stamps, np.zeros(table.rows, np.intp))
    if (placed := placing.places()) is None:
        if placing.repeats:
            _refuse_several_series(table, wanted, stamps)
        where = f"column {stamps.name!r} of {table.source}"
        fault = f": {placing.faults[0]}" if placing.faults else " has fewer than two stamps; add rows"
        raise InputError(f"{where}{fault}, {AS_THEY_STAND}")
    places, timeline = placed
    return _laid_out(table, placing, places - places[0], names, timeline)


def as_panel(table: Table, ids: str, time: str | None, wanted: Collection[str] = ()) -> Table:
    """A long table's series, one for each label in the column or columns `ids`, as `Table.panel` tells."""
    if table.panel:
        return table
    id_names = table.find_all(ids)
    series = Category.joined([table.category(name) for name in id_names])
    if not series.labels:
        raise InputError(f"column {ids!r} of {table.source} is empty; name the column that labels the series")
    if unlabelled := np.count_nonzero(series.codes == NO_LABEL):
        table = table.with_note(f"Rows left out for having no label in {ids!r}: {unlabelled}.")
    table, wanted = table.without(id_names), table.matching(wanted)
    names = [] if time is None or time.casefold() == NO_TIME else table.find_all(time)
    table, flawed = _with_flawed_columns(table, series, [*wanted, *names] if wanted else table.names)
    if time is None:
        longest = longest_series(table, series)
        names = find_time(longest, wanted, counters=True)
        _refuse_unknown_direction(longest, set(table.names) - set(names) if names else wanted)
        if not names and (backwards := next(falling(longest, wanted), None)):
            raise _runs_backwards(table, [backwards[0]])

    stamps = read_time(table, names) if names else Time(["row"], np.arange(table.rows, dtype=float))
    placing = Placing(stamps, np.where(np.isin(series.codes, list(flawed)), NO_LABEL, series.codes))
    placing.faults |= flawed
    places, timeline = (placing.places() if names else None) or (np.arange(len(placing.rows)), None)
    if not len(places):
        code, fault = next(iter(placing.faults.items()), (0, "it has no stamps; fill them in"))
        raise InputError(
            f"every series of {table.source} has a fault, such as {series.labels[code]!r}: {fault}, "
            "or name more columns with --id or --time"
        )
    starts = placing.starts
    sizes = np.diff(starts, append=len(places))
    ends = starts + sizes - 1
    offsets = np.append(0, np.cumsum(places[ends] - places[starts] + 1))
    placed = placing.codes[starts]
    failures = {
        series.labels[code]: placing.faults.get(code, "it has no stamps; fill them in")
        for code in np.setdiff1d(np.arange(len(series.labels)), placed).tolist()
    }
    panel = Panel(
        labels=tuple(series.labels[code] for code in placed.tolist()),
        offsets=offsets,
        firsts=places[starts] - places.min() if timeline else np.zeros_like(starts),
        lasts=placing.stamps[ends].astype(np.float64),
        failures=failures,
    )
    positions = places + np.repeat(offsets[:-1] - places[starts], sizes)
    return replace(_laid_out(table, placing, positions, names, timeline), panel=panel)


def at_uneven_times(table: Table, time: str | None, group: str | None = None) -> tuple[Table, str]:
    """The rows by group and time, with no gaps filled, and the name of the time: now a column of numbers."""
    names = table.find_all(time) if time else find_time(table, (), counters=True)
    if not names:
        raise InputError(f"{table.source} has no column of dates; name the column of time with --time")
    stamps = read_time(table, names)
    if names[0] in table.columns and holds_ages(table, names[0]):  # rates are by the user's own numbers
        stamps = Time(names[:1], table.columns[names[0]])
    if stamps.stamps.dtype.kind == "M" and not (len(names) == 1 and names[0] in table.origins):
        dates = {**table.dates, stamps.name: Stamps(stamps.stamps)}
        table = replace(table.without(names), dates=dates).with_days([stamps.name])
    else:
        table = table.without(names if len(names) > 1 else ()).with_columns({stamps.name: stamps.stamps})
    placing = Placing(stamps, table.category(group).codes if group else np.zeros(table.rows, np.intp))
    return replace(table.take(placing.rows), notes=(*table.notes, *placing.notes)), stamps.name


def _with_flawed_columns(
    table: Table, series: Category, names: Collection[str]
) -> tuple[Table, dict[int, str]]:
    """With those of these columns that only some cells spoil, and the fault of each series that has one."""
    flawed = {name: flaws for name, flaws in table.flaws.items() if name in names}
    faults = {
        int(series.codes[row]): f"in column {name!r}, {reason}"
        for name, (_, reasons) in flawed.items()
        for row, reason in sorted(reasons.items(), reverse=True)
        if series.codes[row] != NO_LABEL
    }
    return table.without(flawed).with_columns({name: values for name, (values, _) in flawed.items()}), faults


def _laid_out(
    table: Table, placing: Placing, positions: Rows, names: Sequence[str], timeline: Timeline | None
) -> Table:
    """The table with each row that was placed at its position."""
    table = table.without(names)
    if not table.columns and not table.faults:
        raise InputError(f"{table.source} has no numbers besides the time in {listed(names)}; add the series")
    length = int(positions[-1]) + 1
    check_size(length, len(table.columns), table.source)
    notes = [f"Time is column {timeline.column!r}, in steps of {timeline.step_text()}."] if timeline else []
    notes += placing.notes
    if gaps := length - len(positions):
        notes.append(f"Missing stamps kept as gaps: {gaps}.")
    in_place = length == table.rows and np.array_equal(placing.rows, np.arange(length))

    def spread(column: NDArray[Any], gap: float) -> NDArray[Any]:
        if in_place:
            return column
        cells = np.full(length, gap, column.dtype)
        cells[positions] = column[placing.rows]
        return cells

    return replace(
        table,
        columns={name: spread(column, np.nan) for name, column in table.columns.items()},
        categories={
            name: Category(spread(category.codes, NO_LABEL), category.labels).take(slice(None))
            for name, category in table.categories.items()
        },
        labels=(*table.labels, *table.dates),
        dates={},
        axes={},
        notes=(*table.notes, *notes),
        timeline=timeline,
        ordered=True,
    )


def _are_stamps(values: Floats | None) -> bool:
    return values is not None and len(np.unique(values)) == len(values)


def _only_tells_the_direction(table: Table, name: str) -> bool:
    """As dates in an unknown spelling do, or the names of months over several years."""
    if name not in table.categories or _are_stamps(numbers_in(table, name)):
        return False
    category = table.categories[name]
    numbered = all(re.search(r"\d", label) or place_in_calendar(label) for label in category.labels)
    return any(map(is_age, category.labels)) or (numbered and bool(np.diff(category.codes).all()))


def _refuse_several_series(table: Table, wanted: Collection[str], time: Time | None) -> None:
    if ids := find_ids(table, wanted, time):
        raise InputError(
            f"{table.source} holds a series for each label in {' and '.join(map(repr, ids))}; "
            f"forecast them all with --id {shlex.quote(','.join(ids))}, keep the rows of one, {AS_THEY_STAND}"
        )


def _refuse_unknown_direction(table: Table, wanted: Collection[str]) -> None:
    for name, example in of_unknown_direction(table, wanted):
        raise InputError(
            f"{example!r} in column {name!r} of {table.source} could count forwards or back; "
            f"give --time {shlex.quote(name)} if a larger number is later, "
            f"or put the oldest row first and give --time {NO_TIME}"
        )


def _newest_last(table: Table, wanted: Collection[str], is_time: bool = False) -> Table:
    """Rows without a calendar. Signs of the newest being first, or of a gap, draw a question."""
    backwards = dict(falling(table, wanted))
    if sure := [name for name, is_dated in backwards.items() if is_dated or is_time]:
        table = table.take(slice(None, None, -1)).with_note(
            f"The rows were reversed, as {sure[0]!r} runs back in time."
        )
    elif backwards:
        raise _runs_backwards(table, list(backwards))
    if table.empty_line and not any(map(_counts_rows, (*table.axes.values(), *table.columns.values()))):
        raise InputError(
            f"line {table.empty_line} of {table.source} is empty, and no stamps say whether it is a gap; "
            f"write NA for a missing value or delete the line, {AS_THEY_STAND}"
        )
    return replace(table, ordered=True)


def _runs_backwards(table: Table, names: Sequence[str]) -> InputError:
    """The cure is a column of distinct stamps, or else one beside the coarser count that it divides."""
    numbers = {name: values for name in table.names if (values := numbers_in(table, name)) is not None}
    cures = [name for name in names if name not in numbers or _are_stamps(numbers[name])]
    coarse = [
        name
        for name, values in numbers.items()
        if (np.diff(values) <= 0).all() and not _are_stamps(values) and np.ptp(values)
    ]
    cures += [f"{first},{second}" for first in coarse for second in names if second not in coarse]
    return InputError(
        f"column {names[0]!r} of {table.source} runs backwards; "
        f"give --time {shlex.quote([*cures, *names][0])} or reverse the rows if the newest is first, "
        f"{AS_THEY_STAND}"
    )


def _counts_rows(column: Floats) -> bool:
    """Whether it runs in even steps, which shows that no row is missing."""
    steps = np.diff(column)
    return len(steps) > 1 and bool(steps[0]) and np.allclose(steps, steps[0], rtol=0.1, atol=0)
