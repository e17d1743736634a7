"""Rows that add up or average other rows, known by their numbers and not by their labels."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice

import numpy as np

from skerry_shared.data.category import Rows
from skerry_shared.data.precision import rounding_steps
from skerry_shared.record import Floats

_ROUNDING = 1e-3  # of a total: the most that it may be off for the rounding of its parts
_LAST_ROWS = 4  # a mean or an extreme may stand below the total
_FEWEST_AVERAGED = 5
_MEAN_MISS = 0.003  # standard deviations
_MOST_CELLS = 200_000  # of a table with subtotals
_LONGEST_BLOCK = 1_000
_MOST_TRIED = 200  # rows that come near a sum
_FINEST_LATTICE = 100  # steps between the two nearest values
_OFF_LATTICE = 0.02  # of a step
_LUCK = 1e-4  # the chance of a sum by accident in a whole table, which is still taken for none


def total_rows(
    columns: Sequence[Floats], is_odd: Callable[[int], bool], dated: bool, has_labels: bool
) -> list[int]:
    """The subtotals, and the grand total and the means below or above the rest.

    A row `is_odd` if it lacks what the others have, such as a label or a date.
    """
    count = len(columns[0]) if columns else 0
    if count < 4:
        return []

    def is_total(row: int, parts: Rows, at_the_end: bool) -> bool:
        sums = [_parts_summed(column, row, parts) for column in columns]
        matched = sum(map(bool, sums))
        if not matched or is_odd(row):
            return bool(matched)
        goes_on = any(_is_sorted(column) for column, summed in zip(columns, sums, strict=True) if not summed)
        return not dated and (
            matched > 1 or (max(sums) >= max(5, len(parts) / 2) and at_the_end and not goes_on)
        )

    def is_mean(row: int, parts: Rows, _: bool) -> bool:
        # The centre point of a designed experiment is a mean too, but has no name.
        stands_out = (len(columns) > 1 and has_labels and not dated) or is_odd(row)
        return stands_out and count <= _LONGEST_BLOCK and all(_is_mean(one, row, parts) for one in columns)

    with np.errstate(all="ignore"):
        found: list[int] = []
        if count * len(columns) <= _MOST_CELLS:
            table = np.nan_to_num(np.column_stack(columns))
            found = _subtotals(table, is_odd, dated)
            found += _unlikely_sums(table, found, lambda row: (has_labels and not dated) or is_odd(row))
        for test in (is_mean, is_total, is_mean):  # the means may stand on either side of the total
            rest = np.delete(np.arange(count), found)
            ends = [(int(rest[-k]), rest[:-k], k == 1) for k in range(1, min(_LAST_ROWS + 1, len(rest)))]
            found += islice((end[0] for end in [*ends, (int(rest[0]), rest[:0:-1], True)] if test(*end)), 1)
        return sorted(found)


def _is_mean(column: Floats, row: int, parts: Rows) -> bool:
    """Whether the value in `row` is their mean, so closely that it could hardly be chance."""
    values = column[parts][np.isfinite(column[parts])]
    return len(values) >= _FEWEST_AVERAGED and abs(values.mean() - column[row]) < _MEAN_MISS * values.std()


def _parts_summed(column: Floats, row: int, parts: Rows) -> int:
    """How many values the one in `row` is the sum of: 0 if it is none, or if the column just doubles."""
    total = column[row]
    if not abs(total) > np.fmax.reduce(np.abs(column[parts[-_LONGEST_BLOCK:]])):
        return 0
    values = np.nan_to_num(column[parts])
    miss, addends = abs(values.sum() - total), int(np.count_nonzero(values))
    if addends < 3 or not miss <= _ROUNDING * abs(total):
        return 0
    doubles = all(abs(values[-k] - values[:-k].sum()) <= abs(values[-k]) / 2 for k in (1, 2))
    rounded = miss <= 1e-9 * abs(total) + np.sqrt(addends) * rounding_steps(column)[row]
    return addends if rounded and not doubles else 0


def _subtotals(table: Floats, is_odd: Callable[[int], bool], dated: bool) -> list[int]:
    """Rows that each sum those since the one before. They must all be odd, or else close off the table."""
    found, start = [], 0
    while len(block := table[start : start + _LONGEST_BLOCK]) > 2:
        sums, largest = np.cumsum(block, axis=0)[1:-1], np.maximum.accumulate(np.abs(block))[1:-1]
        totals = np.abs(block[2:])
        is_dense = 2 * np.cumsum(block != 0, axis=0)[1:-1] > np.arange(2, len(block))[:, None]
        matched = (
            is_dense
            & (np.abs(sums - block[2:]) <= _ROUNDING * totals)
            & (totals > largest)
            & ((totals >= 10) | (totals != totals.round()))
        ).sum(axis=1)
        enough = np.inf if dated else min(2, table.shape[1])
        rows = (start + 2 + int(i) for i in np.flatnonzero(matched))
        if (
            row := next((row for row in rows if matched[row - start - 2] >= enough or is_odd(row)), None)
        ) is None:
            break
        found.append(row)
        start = row + 1
    is_sure = start >= len(table) - 1 or (
        len(table) - start <= 2 * start / max(len(found), 1) and all(map(is_odd, found))
    )
    return found if len(found) > 1 and len(table) >= 8 and is_sure else []


def _unlikely_sums(table: Floats, known: list[int], stands_out: Callable[[int], bool]) -> list[int]:
    """Rows anywhere that sum a block above them, or all the rest, to more digits than luck explains."""
    steps = cache(lambda column: rounding_steps(table[:, column]))
    reach = _ROUNDING * np.abs(table).max(axis=0)

    def luck(row: int, parts: Rows, column: int) -> float:
        total, values = table[row, column], table[parts, column]
        miss, addends = abs(values.sum() - total), np.count_nonzero(values)
        # Grids, waves and doublings add up by their nature: their values are in order, or come twice.
        changes = np.diff(table[np.sort([*parts, row]), column])
        if addends < 3 or not total or abs(total) in np.abs(values) or not changes.min() < 0 < changes.max():
            return 1.0
        step = steps(column)[row]
        grain = max(step, _lattice_step(table[:, column]))
        chance = table.shape[1] * (grain + 2 * miss) / min(np.linalg.norm(values), 10 * abs(total))
        return min(float(chance), 1.0) if miss <= 1e-9 * abs(total) + np.sqrt(addends) * step else 1.0

    def first_sum(rows: Rows, of_all: bool) -> int | None:
        block = table[rows]
        near = np.abs((block.sum(axis=0) if of_all else block.cumsum(axis=0)) - 2 * block) <= reach
        for place in islice(np.flatnonzero((near & (block != 0)).any(axis=1)), _MOST_TRIED):
            row, parts = int(rows[place]), np.delete(rows, place) if of_all else rows[:place]
            if len(parts) > 2 and stands_out(row):
                # Columns that are in proportion make one and the same coincidence.
                shares = (block[place] / np.linalg.norm(block, axis=0)).round(2)
                lucks = {int(i): luck(row, parts, int(i)) for i in np.flatnonzero(near[place])}
                in_most = 2 * sum(one < 1 for one in lucks.values()) >= np.count_nonzero(block[place])
                distinct = {abs(shares[column]): one for column, one in lucks.items()}
                if in_most and len(table) * math.prod(distinct.values()) < _LUCK:
                    return row
        return None

    found, every = list[int](), np.arange(len(table))
    while not known and (row := first_sum(every[max(found, default=-1) + 1 :][:_LONGEST_BLOCK], False)):
        found.append(row)
    row = first_sum(np.delete(every, known + found), True)
    return found if row is None else [*found, row]


def _lattice_step(column: Floats) -> float:
    """The unit of which all are multiples, or 0. Shares of counts have many digits but few values."""
    gaps = np.diff(np.unique([*column, 0.0]))
    units = gaps.min() / np.arange(1, _FINEST_LATTICE + 1)
    multiples = column[:_LONGEST_BLOCK] / units[:, None]
    fits = np.abs(multiples - multiples.round()).max(axis=1) < _OFF_LATTICE
    return float(units[fits].max(initial=0.0))


def _is_sorted(column: Floats) -> bool:
    steps = np.diff(column)
    return bool((steps > 0).all() or (steps < 0).all())
