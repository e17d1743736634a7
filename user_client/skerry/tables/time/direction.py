"""Signs that rows without a known time stand newest first."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

import numpy as np

from skerry.tables.columns.dates import place_in_calendar
from skerry.tables.time.codes import are_years, from_code
from skerry.tables.time.columns import STUDIED_ROWS, as_written, holds_ages, is_age, numbers_in, year_in
from skerry_shared.data.category import Category
from skerry_shared.data.precision import are_whole
from skerry_shared.data.table import Table
from skerry_shared.record import Floats

_MOST_PARTS = 6  # of a stamp, from the year to the second
# A number with its unit and a word more, which may say "since" or "until" in a language that is not known.
_RELATIVE = re.compile(r"([^\W\d]+ )*\d+( [^\W\d]+){2,}")
# A further hint, for stamps that fall unevenly.
_TIME_WORD = re.compile(r"(?<![^\W_])(t|(?i:time|timestamp|date|epoch|year|month|week|day|hour)s?)(?![^\W_])")


def falling(table: Table, wanted: Collection[str]) -> Iterator[tuple[str, bool]]:
    """The columns that run backwards as a time would, and whether each is surely one."""
    numbers = {
        name: values
        for name in (*table.axes, *table.columns)
        if (values := numbers_in(table, name)) is not None
    }
    has_clock = any(
        _counts_down(-_moves(column)) and np.ptp(column) != table.rows - 1 for column in numbers.values()
    )
    for position, (name, column) in enumerate(numbers.items()):
        steps = _moves(column)
        if name in wanted or len(numbers) == 1 or not len(steps):
            continue
        only_falls, is_even = bool((steps < 0).all()), _counts_down(steps)
        is_first = position == 0 and not has_clock and len(steps) >= 0.9 * (len(column) - 1)
        is_dated = only_falls and (
            holds_ages(table, name) or are_years(column) or from_code(column) is not None
        )
        hinted = is_dated or is_first or name in table.axes or _TIME_WORD.search(name)
        if is_even or (only_falls and hinted):
            yield name, is_dated and (is_even or (is_first and are_whole(column)))
    for name, category in table.take(slice(STUDIED_ROWS)).categories.items():
        if name not in wanted and (is_sure := _labels_fall(category)) is not None:
            yield name, is_sure


def of_unknown_direction(table: Table, wanted: Collection[str]) -> Iterator[tuple[str, str]]:
    """The columns whose labels count time from some moment, forwards or back, each with an example."""
    for name in (name for name in table.columns if name not in wanted and not holds_ages(table, name)):
        if _RELATIVE.fullmatch(example := as_written(table, name)) and _counts(_moves(table.columns[name])):
            yield name, example
    for name, category in table.take(slice(STUDIED_ROWS)).categories.items():
        phrases = [label for label in category.labels if _RELATIVE.fullmatch(label) and not is_age(label)]
        mostly = 2 * len(phrases) > len(category) and not any(map(year_in, phrases))
        if name not in wanted and mostly and _counts(_steps_in_one_wording(category)):
            yield name, phrases[-1]


def _labels_fall(category: Category) -> bool | None:
    """True if they surely do, False if they seem to, and None if they do not."""

    def moves(numbers: Sequence[object]) -> Floats:
        return _moves(np.array([*numbers, np.nan], float)[category.codes])

    if 2 * sum(map(is_age, category.labels)) > len(category.labels):
        return True if np.sign(_steps_in_one_wording(category)).sum() > 0 else None
    found = [re.findall(r"\d{1,15}", str(place_in_calendar(label) or label)) for label in category.labels]
    if not found or not all(found):
        return None
    years = [year_in(label) for label in category.labels]
    if None not in years and len(steps := moves(years)):
        return True if (steps < 0).all() else None
    places = (*range(min(_MOST_PARTS, *map(len, found))), -1)
    return False if any(_counts_down(moves([one[place] for one in found])) for place in places) else None


def _steps_in_one_wording(category: Category) -> Floats:
    """Between neighbours that differ only in their number, as `5 hours ago` and `2 days ago` do not."""
    split = [
        re.split(r"(\d{1,15})", category.labels[code], maxsplit=1) for code in category.codes if code >= 0
    ]
    pairs = pairwise(parts for parts in split if len(parts) == 3)
    return np.array(
        [int(after[1]) - int(before[1]) for before, after in pairs if before[::2] == after[::2]], float
    )


def _moves(column: Floats) -> Floats:
    """A column may rest between its moves, as a year does beside the months."""
    steps = np.diff(column[np.isfinite(column)])
    return np.asarray(steps[steps != 0])


def _counts(steps: Floats) -> bool:
    return _counts_down(steps) or _counts_down(-steps)


def _counts_down(steps: Floats) -> bool:
    """Whether most moves are one and the same fall. The rest may skip rows, or start again at the top."""
    if len(steps) < 3 or (usual := np.median(steps)) >= 0:
        return False
    even = np.abs(steps - usual) <= -0.1 * usual
    return bool(
        even.sum() >= 3 + (steps > 0).any() * 3 and even.mean() >= (0.7 if (steps > 0).any() else 0.5)
    )
