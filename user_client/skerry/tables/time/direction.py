"""Signs that rows without a known time stand newest first."""

import re
from collections.abc import Collection, Iterator

import numpy as np

from skerry.tables.columns.dates import month_number
from skerry.tables.time.codes import are_years, from_code
from skerry.tables.time.columns import STUDIED_ROWS, year_in
from skerry_shared.data.precision import are_whole
from skerry_shared.data.table import Table
from skerry_shared.record import Floats

_MOST_PARTS = 6  # of a stamp, from the year to the second
# A further hint, for stamps that fall unevenly.
_TIME_WORD = re.compile(r"(?<![^\W_])(t|(?i:time|timestamp|date|epoch|year|month|week|day|hour)s?)(?![^\W_])")


def falling(table: Table, wanted: Collection[str]) -> Iterator[tuple[str, bool]]:
    """The columns that run backwards as a time would, and whether each is surely one."""
    numbers = {**table.axes, **table.columns}
    has_clock = any(
        _counts_down(-_moves(column)) and np.ptp(column) != table.rows - 1 for column in numbers.values()
    )
    for position, (name, column) in enumerate(numbers.items()):
        steps = _moves(column)
        if name in wanted or len(numbers) == 1 or not len(steps):
            continue
        only_falls, is_even = bool((steps < 0).all()), _counts_down(steps)
        is_first = position == 0 and not has_clock and len(steps) >= 0.9 * (len(column) - 1)
        is_dated = only_falls and (are_years(column) or from_code(column) is not None)
        hinted = is_dated or is_first or name in table.axes or _TIME_WORD.search(name)
        if is_even or (only_falls and hinted):
            yield name, is_dated and (is_even or (is_first and are_whole(column)))
    for name, category in table.take(slice(STUDIED_ROWS)).categories.items():
        found = [re.findall(r"\d{1,15}", str(month_number(label) or label)) for label in category.labels]
        if name not in wanted and found and all(found):
            years = [year_in(label) for label in category.labels]
            if None not in years and len(steps := _moves(np.array([*years, np.nan], float)[category.codes])):
                if (steps < 0).all():
                    yield name, True
                continue
            parts = (
                np.array([*(one[place] for one in found), np.nan], float)[category.codes]
                for place in (*range(min(_MOST_PARTS, *map(len, found))), -1)
            )
            if any(_counts_down(_moves(part)) for part in parts):
                yield name, False


def _moves(column: Floats) -> Floats:
    """A column may rest between its moves, as a year does beside the months."""
    steps = np.diff(column[np.isfinite(column)])
    return np.asarray(steps[steps != 0])


def _counts_down(steps: Floats) -> bool:
    """Whether most moves are one and the same fall. The rest may skip rows, or start again at the top."""
    if len(steps) < 3 or (usual := np.median(steps)) >= 0:
        return False
    even = np.abs(steps - usual) <= -0.1 * usual
    return bool(
        even.sum() >= 3 + (steps > 0).any() * 3 and even.mean() >= (0.7 if (steps > 0).any() else 0.5)
    )
