"""Which columns hold the time, and which tell one series from another. No rule rests on their names."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, islice, permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.tables.columns.dates import (
    dates_in_numbers,
    filled_down,
    from_serials,
    is_monotonic,
    month_number,
)
from skerry.tables.time.codes import are_years, from_code, from_parts, from_rarer_codes, with_clock
from skerry.tables.time.steps import find_calendar
from skerry_shared.data.category import NO_LABEL, Category
from skerry_shared.data.precision import are_whole
from skerry_shared.data.table import Table
from skerry_shared.data.timeline import DAY, SECOND
from skerry_shared.errors import InputError, listed
from skerry_shared.record import Floats

NO_TIME = "none"
AS_THEY_STAND = f"or give --time {NO_TIME} to take the rows as they stand"

_SERIALS = (15_000, 75_000)  # a spreadsheet's days, from 1941 to 2105
_PARTS_OF_A_YEAR = (4, 12, 52, 53, 365, 366)
# How the languages whose months are known say "3 days ago". Without the unit, "3 ago" is a day in August.
_AGE = re.compile(
    r"(?i)(vor|il y a|hace|há) \d+ \w+|\d+ ?[^\W\d]+ (ago|fa|atrás|geleden|temu|назад)"
    r"|\d+ ?([秒分時間小时日天週周个ヶか月年]+前|(초|분|시간|일|주|개월|년) ?전)"
)
# The whole of a name or a unit, since `price_year_ago` is a price.
_AGES = re.compile(r"(?i)(second|minute|hour|day|week|month|year)s[ _]ago")
STUDIED_ROWS = 20_000
_MOST_TRIED = 8  # columns, for any one role


@dataclass(frozen=True)
class Time:
    columns: Sequence[str]
    stamps: NDArray[Any]  # dates or numbers
    universal: bool = False

    @property
    def name(self) -> str:
        return "-".join(self.columns)


def read_time(table: Table, names: Sequence[str]) -> Time:
    """The stamps in one column, or in several that hold the parts of a date."""
    if (stamps := table.dates.get(names[0])) and stamps.fault:
        raise InputError(f"column {names[0]!r} of {table.source}: {stamps.fault}, {AS_THEY_STAND}")
    if (joined := _joined(table, names)) is None:
        raise InputError(
            f"no time can be read from {listed([repr(name) for name in names])} of {table.source}; name its "
            f"parts from the largest down, as in --time year,month,day, give --date-format, {AS_THEY_STAND}"
        )
    if _is_sparse(joined):
        raise InputError(
            f"column {names[0]!r} of {table.source} leaves many rows without a stamp; "
            f"fill them in, name the finer parts too, as in --time year,month, {AS_THEY_STAND}"
        )
    return Time(names, joined, bool(stamps and stamps.universal and len(names) == 1))


def find_time(table: Table, wanted: Collection[str], counters: bool = False) -> list[str]:
    """The only column of dates, or else the numbers that keep to a calendar, with any finer parts.

    With `counters`, any numbers in even steps will do.
    """
    if len(table.dates) > 1:
        raise InputError(
            f"{table.source} has several columns of dates ({listed(list(table.dates), 5)}); "
            f"name one with --time, {AS_THEY_STAND}"
        )
    table = table.take(slice(STUDIED_ROWS))
    free = [name for name in (*table.axes, *table.columns, *table.categories) if name not in wanted]
    numbers = {name: values for name in free if (values := numbers_in(table, name)) is not None}
    parts = [name for name, values in numbers.items() if name in table.axes or _is_part(values)]
    dated = (name for name, values in numbers.items() if are_years(values) or from_code(values) is not None)
    serial = [
        name
        for name in list(numbers)[:1]
        if table.units.get(name) != "s" and _could_be_serials(numbers[name])
    ]
    for first in islice(chain(table.dates, dated, serial), _MOST_TRIED):
        finer = [name for name in parts if name != first and not are_years(numbers[name])]
        if first in table.dates and (table.dates[first].fault or _are_distinct(table.dates[first].instants)):
            break
        for rest in chain(*(permutations(finer[:3], count) for count in range(4)), (finer[:4], finer[:5])):
            names = [first, *rest]
            if len(rest) == 1 and first in numbers and are_years(numbers[first]):
                low, high = np.fmin.reduce(numbers[rest[0]]), np.fmax.reduce(numbers[rest[0]])
                if low == 1 and high not in _PARTS_OF_A_YEAR and (high > 12 or np.ptp(numbers[first])):
                    continue  # more likely the numbers of several series
            stamps = _joined(table, names) if table.columns.keys() - names else None
            if stamps is None or _is_sparse(stamps):
                continue
            in_order, may_be_shuffled = is_monotonic(stamps), not rest and len(stamps) >= 8
            if (in_order or may_be_shuffled) and _fill(stamps) >= (0.5 if in_order else 0.9):
                return names
    if table.dates or not counters:
        return list(table.dates)
    even = (name for name, values in numbers.items() if _fill(values) >= (0.5 if is_monotonic(values) else 1))
    return [name for name in islice(even, 1) if table.columns.keys() - {name}]


def find_ids(table: Table, wanted: Collection[str], time: Time | None) -> Sequence[str]:
    """The columns whose labels split the rows into series over much the same stamps, if any do."""
    taken = {*wanted, *(time.columns if time else ())}
    words = [name for name in table.categories if name not in taken]
    whole = (name for name, column in table.columns.items() if name not in taken and are_whole(column))
    labels = {name: table.category(name) for name in islice(chain(words, whole), _MOST_TRIED)}
    few = [name for name, category in labels.items() if 1 < len(category.labels) <= table.rows / 2]
    for names in chain(*(combinations(few, count) for count in (1, 2, 3))):
        series = Category.joined([labels[name] for name in names])
        if not 1 < len(series.labels) <= table.rows / 2:
            continue
        stamps = time.stamps if time else None
        if stamps is None:
            # Days beside hours look just like numbered series beside a count of their rows.
            are_words = all(
                name in words and numbers_in(table, name, any_label=False) is None for name in names
            )
            found = find_time(longest_series(table, series), {*wanted, *names}, counters=are_words)
            if not found or (stamps := _joined(table, found)) is None:
                continue
        distinct, places = np.unique(stamps, return_inverse=True)
        cells = len(distinct) * len(series.labels)
        pairs = len(np.unique(series.codes * len(distinct) + places))
        if len(distinct) < 0.9 * table.rows and pairs >= max(0.95 * table.rows, 0.3 * cells):
            return names
    return ()


def longest_series(table: Table, series: Category) -> Table:
    return table.take(series.codes == np.bincount(series.codes[series.codes != NO_LABEL]).argmax())


def numbers_in(table: Table, name: str, any_label: bool = True) -> Floats | None:
    """A column's numbers, or its names of months; or else the year, or the only number, in each label.

    Ages are negative, so that they rise with time.
    """
    if name not in table.categories or name in table.columns:
        values = table.axes.get(name, table.columns.get(name))
        return 0 - values if values is not None and holds_ages(table, name) else values
    category = table.categories[name]
    readers = [month_number, year_in, _number_in] if any_label else [month_number]
    for read in readers:
        if category.labels and all(read(label) is not None for label in category.labels):
            return np.array([*map(read, category.labels), np.nan], np.float64)[category.codes]
    return None


def holds_ages(table: Table, name: str) -> bool:
    """Of a column of numbers, by its name or by its unit."""
    return any(map(_AGES.fullmatch, (name, table.units.get(name, "")))) or is_age(as_written(table, name))


def as_written(table: Table, name: str) -> str:
    """A cell like those of a column of numbers, with any words that they had beside them."""
    unit = table.units.get(name, "")
    return "2" if unit in name else f"2 {unit}"


def is_age(text: str) -> bool:
    return bool(_AGE.fullmatch(text))


def year_in(label: str) -> int | None:
    match = re.search(r"(?<![\d.,])(1[5-9]|2[01])\d\d(?!\d)", label)
    return int(match[0]) if match and not is_age(label) else None


def _number_in(label: str) -> int | None:
    match = re.fullmatch(r"\D*(\d{1,15})\D*", label)
    return None if match is None else -int(match[1]) if is_age(label) else int(match[1])


def _joined(table: Table, names: Sequence[str]) -> NDArray[Any] | None:
    parts = [values for name in names if (values := numbers_in(table, name)) is not None]
    if stamps := table.dates.get(names[0]):
        days = None if stamps.fault else filled_down(stamps.instants) if parts else stamps.instants
    elif len(parts) == len(names):
        parts = [*map(filled_down, parts[:-1]), parts[-1]]
        days = from_code(parts[0])
        if days is None and len(parts) == 1:
            return _most_regular(parts[0])
        if days is None:
            return _dates_or_counts(parts)
        parts = parts[1:]
    else:
        return None
    if days is None or len(parts) != len(names) - 1:
        return None
    if len(names) == 2 and names[1] in table.axes and table.units.get(names[1]) == "s":
        parts = [parts[0] % (DAY / SECOND) / 3600]
    return with_clock(days.astype("M8[D]"), parts) if parts else days


def _dates_or_counts(parts: list[Floats]) -> NDArray[Any] | None:
    if are_years(parts[-1]) and not are_years(parts[0]):  # day, month and year; or month, day and year
        parts = parts[::-1] if np.fmax.reduce(parts[-2]) <= 12 else [parts[-1], *parts[:-1]]
    dates = from_parts(parts)
    if len(parts) > 2 or (dates is not None and np.fmax.reduce(parts[1]) != 53):
        return dates
    coarse, fine = parts[0], parts[1] - np.fmin.reduce(parts[1])
    if not are_whole(coarse) or not are_whole(fine):
        return None
    counts = coarse + fine / (np.fmax.reduce(fine) + 1)  # such as a day's number and its hour
    return dates if dates is not None and len(np.unique(dates)) == len(np.unique(counts)) else counts


def _could_be_serials(values: Floats) -> bool:
    return bool(_SERIALS[0] <= np.fmin.reduce(values) and np.fmax.reduce(values) <= _SERIALS[1])


def _most_regular(values: Floats) -> NDArray[Any]:
    """The numbers, or else dates that they could stand for and that are more regular, as months are."""
    serials = [from_serials(values, "excel")] if _could_be_serials(values) else []
    unix = dates_in_numbers(values, "unix", sure=False)
    readings = [values, *from_rarer_codes(values), *serials, *([unix.instants] if unix else [])]
    if np.fmax.reduce(np.abs(values)) < 100 and not is_monotonic(values):  # years: 98, 99, 00, 01
        readings += filter(is_monotonic, [values + np.where(values < 50, 2000, 1900)])
    return values if len(readings) == 1 else max(readings, key=lambda stamps: _fill(np.unique(stamps)))


def _fill(stamps: NDArray[Any]) -> float:
    """The share of their calendar's rows that the stamps fill: 0 if they repeat, or keep to no step."""
    stamps = np.sort(stamps[np.isfinite(stamps)])
    if len(stamps) < 3 or (stamps[1:] == stamps[:-1]).any():
        return 0.0
    if stamps.dtype.kind == "f" and np.abs(stamps).max() > 1e100:
        return 0.0
    calendar = find_calendar(stamps, "")
    counts, off = calendar.steps_between(stamps)
    if off.any():
        return 0.0
    slots = np.cumsum([0, *counts]) - counts.sum()
    return len(stamps) / (1 - float(calendar.closed_outside(slots).timeline.rows(slots[:1])[0]))


def _is_part(values: Floats) -> bool:
    return are_whole(values) and not ((values < 0) | (values > 2400)).any() and len(np.unique(values)) > 1


def _are_distinct(stamps: NDArray[Any]) -> bool:
    """Or nearly: an hour may come twice, and a row may be there twice."""
    return len(np.unique(stamps)) > 0.9 * int(np.isfinite(stamps).sum()) and not _is_sparse(stamps)


def _is_sparse(stamps: NDArray[Any]) -> bool:
    """Whether most stamps are followed by rows that have none, and so are only a part of their time."""
    steps = np.diff(np.flatnonzero(np.isfinite(stamps)))
    return 2 * int(np.count_nonzero(steps > 1)) > max(len(steps), 1)
