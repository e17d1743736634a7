"""Dates that are written as numbers: calendar codes, and the parts of a date in several columns."""

from collections.abc import Sequence

import numpy as np

from skerry_shared.data.precision import are_whole
from skerry_shared.data.timeline import DAY, HOUR, SECOND, YEARS, Instants
from skerry_shared.record import Floats

_WIDTHS = {1: [1], 2: [2], 3: [3], 4: [2, 2], 6: [2] * 3, 8: [2] * 4, 10: [2] * 5}  # after the year's digits
_PERIODS_IN_A_DAY = (48, 96, 144, 288)


def are_years(values: Floats) -> bool:
    """Whole or decimal."""
    return bool(YEARS[0] <= np.fmin.reduce(values) and np.fmax.reduce(values) <= YEARS[1])


def from_code(values: Floats) -> Instants | None:
    """The dates in numbers such as 20240131, 2024013123, 202401, 20241, 2024.01 or 01.2024, if all are so."""
    known = np.isfinite(values)
    if not known.any() or not 1 <= values[known].min() <= values[known].max() < 1e14:
        return None
    places = next((n for n in (0, 1, 2, 4) if np.array_equal(values.round(n), values, equal_nan=True)), None)
    if places is None or (places and not are_years(values) and (places != 4 or values[known].max() > 13)):
        return None
    code = np.round(np.where(known, values, np.nan) * 10**places)
    if places == 4 and not are_years(values):
        return from_parts([code % 10_000, code // 10_000], months=True)
    digits = len(str(int(code[known][0]))) - 4
    if digits not in _WIDTHS:
        return None
    parts = []
    for width in reversed(_WIDTHS[digits]):
        code, part = np.divmod(code, 10**width)
        parts.append(part)
    if np.nanmin(code) == np.nanmax(code) and (digits in (1, 3) or np.nanmax(parts[-1]) > 12):
        return None  # until a year turns, these could be any count
    if digits == 1 and np.nanmax(parts[0]) > 4:
        return None
    return from_parts([code, *reversed(parts)])


def from_rarer_codes(values: Floats) -> list[Instants]:
    """The dates in 240131, 31012024, 01312024, 2401 or 012024, by each form that all the values fit."""
    if not 101 <= np.fmin.reduce(values) <= np.fmax.reduce(values) < 32e6:
        return []
    high, low = np.divmod(values, 10_000)
    forms = (
        [2000 + high, *np.divmod(low, 100)],
        [low, high % 100, high // 100],
        [low, high // 100, high % 100],
    )
    months = ([2000 + values // 100, values % 100], [low, high])
    readings = [*map(from_parts, forms), *(from_parts(parts, months=True) for parts in months)]
    return [dates for dates in readings if dates is not None]


def from_parts(parts: Sequence[Floats], months: bool = False) -> Instants | None:
    """A year, then its half, quarter, month, week or day; or a year, month, day, hour, minute and second."""
    year, part, *finer = parts
    known = np.isfinite(parts).all(axis=0)
    if not known.any() or not are_years(year) or np.nanmin(part) < 1 or not all(map(are_whole, parts[:3])):
        return None
    top, january = np.nanmax(part), (np.where(known, year, 1970) - 1970).astype(np.int64).astype("M8[Y]")
    count = np.where(known, part.clip(max=1000) - 1, 0).astype(np.int64)
    if top <= 12:
        is_coarser = top in (2, 4) and not finer and not months and np.ptp(year[known]) > 0
        days = (january + (count * (12 // int(top) if is_coarser else 1)).astype("m8[M]")).astype("M8[D]")
    elif finer or months or top > 366:
        return None
    elif top <= 53:  # ISO weeks, whose first holds 4 January
        fourth = january.astype("M8[D]") + np.timedelta64(3, "D")
        days = np.busday_offset(fourth, count, roll="backward", weekmask="Mon")
    else:
        days = january.astype("M8[D]") + count.astype("m8[D]")
    if finer:
        firsts, days = days, days + np.where(known, finer[0].clip(0, 32) - 1, 0).astype("m8[D]")
        if (days.astype("M8[M]") != firsts.astype("M8[M]")).any():
            return None
    return with_clock(np.where(known, days, np.datetime64("NaT", "D")), finer[1:])


def with_clock(days: Instants, parts: Sequence[Floats]) -> Instants | None:
    """Days with their hour, minute and second. A lone part may also be 1330, or count half hours."""
    units = [HOUR, 60 * SECOND, SECOND]
    if len(parts) == 1 and (top := np.fmax.reduce(parts[0])) > 24:
        first = np.fmin.reduce(parts[0])
        if first in (0, 1) and top - first + 1 in _PERIODS_IN_A_DAY:
            parts = [(parts[0] - first) * DAY / HOUR / (top - first + 1)]
        else:
            parts = np.divmod(parts[0], 100)
    if len(parts) > 3 or any(
        ((one < 0) | (one > most)).any() for one, most in zip(parts, (24, 59, 60), strict=False)
    ):
        return None
    clock = sum((part * unit for part, unit in zip(parts, units, strict=False)), np.zeros(len(days)))
    stamps: Instants = days + np.round(clock).astype("m8[us]")
    return stamps
