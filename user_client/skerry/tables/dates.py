"""Columns of dates in the usual spellings."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, time, timedelta
from itertools import pairwise, takewhile

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.timeline import DAY, SECOND, Instants, Stamps
from skerry_shared.record import Floats

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_ORDINAL = r"(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6}\.?,? +"
_DAY = "|".join(
    (
        r"\d{4}[-/.]\d\d?[-/.]\d\d?",  # 2024-01-31
        r"\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?",  # 31.01.2024, 1/31/24
        r"\d{4}[-/M]\d\d?|\d\d?/\d{4}",  # 2024-01, 1/2024
        r"\d{4}[- ]?Q[1-4]|Q[1-4][- ]\d{4}",
        r"\d{4}-?W\d\d",
        # 31 Jan 2024, January 31st, 2024
        rf"(?:\d\d?{_ORDINAL}[-. ]*|\d{{4}}[- ])?{_MONTH}(?:[-., ]*\d{{1,4}}{_ORDINAL}){{0,2}}",
    )
)
_CLOCK = (
    r"(?P<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[AP]M)? ?"
    r"(?:(?P<zone>Z|UTC|GMT|[-+]\d\d:?(?:\d\d)?)|[A-Z]{2,3}T)?"  # a name such as CST fits several zones
)
_STAMP = re.compile(rf"(?:{_WEEKDAY})?(?P<day>{_DAY})(?:(?:T|,? +)(?P<time>{_CLOCK}))?", re.IGNORECASE)
_TIME = re.compile(_CLOCK, re.IGNORECASE)
_PLAIN_ISO = re.compile(r"(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)?\n)*+")

_MONTH_AND_SHORT_YEAR = "%b %y"
# Spellings of a day whose parts are joined by spaces. Only the last two groups can be read in two ways.
_SPELLINGS = (
    *((spelling,) for spelling in ("%Y %m %d", "%Y %m", "%m %Y", "%G W%V %u")),
    *((spelling,) for spelling in ("%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%Y %b %d")),
    *((spelling,) for spelling in ("%b %Y", "%Y %b", _MONTH_AND_SHORT_YEAR)),
    ("%d %m %Y", "%m %d %Y"),
    ("%d %m %y", "%m %d %y"),
)
_YEAR = r"(?P<year>(?:1[89]|2[01])\d\d)"
_LONGEST = 64


def is_date(cell: str) -> bool:
    return len(cell) < _LONGEST and bool(_STAMP.fullmatch(cell.strip())) and not cell.strip().isalpha()


def is_clock(cell: str) -> bool:
    return bool(_TIME.fullmatch(cell.strip()))


def read_dates(cells: Sequence[str]) -> Stamps:
    """The stamps in `cells`, where an empty one is missing, or else why they cannot be used."""
    if _PLAIN_ISO.fullmatch("\n".join(cells) + "\n"):
        with suppress(ValueError):  # a day that does not exist is named below
            return Stamps(np.array(cells, "datetime64[us]"))

    days, times = [], []
    for row, cell in enumerate(cells, 1):
        match = _STAMP.fullmatch(cell)
        if cell and not match:
            return Stamps.unusable(f"data row {row} holds {cell[:40]!r}, which is not a date; correct it")
        days.append(match["day"] if match else "")
        times.append((match and match["time"]) or "00:00")
    try:
        clocks = {text: _clock(text) for text in dict.fromkeys(times)}
        readings = _day_readings(dict.fromkeys(filter(None, days)))
    except ValueError as error:
        return Stamps.unusable(f"{error}; write dates as 2024-01-31 13:45")

    since_midnight, offsets = np.array(list(clocks.values()), "timedelta64[us]")[_places(times, clocks)].T
    local = [
        np.array([*reading.values(), None], "datetime64[us]")[_places(days, [*reading, ""])] + since_midnight
        for reading in readings
    ]
    if len(local) > 1:
        local = [stamps for stamps in local if _is_steady(stamps)]
    if len(local) != 1:
        example = next(day for day in readings[0] if readings[0][day] != readings[1][day])
        return Stamps.unusable(
            f"{example!r} could have the day or the month first; write dates as 2024-01-31"
        )
    zoned = any(match["zone"] for match in map(_TIME.fullmatch, clocks) if match)
    return zoned_stamps(local[0], local[0] - offsets) if zoned else Stamps(local[0])


def read_clocks(cells: Sequence[str]) -> Floats | None:
    """Times of day as seconds that count on past midnight, if every cell holds one."""
    if not all(map(is_clock, set(cells))):
        return None
    try:
        seconds = {cell: _clock(cell)[0].total_seconds() for cell in set(cells)}
    except ValueError:
        return None
    return np.unwrap([seconds[cell] for cell in cells], period=DAY / SECOND)


def dates_in_numbers(values: Floats) -> Stamps | None:
    """The dates in a column of numbers such as 20240131, 202401 or 01.2024, if all are of one such form."""
    patterns = [rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)?\.0000"]
    if np.array_equal(values, values.round(4)) and not np.array_equal(values, values.round(3)):
        patterns.append(rf"(?P<month>\d\d?)\.{_YEAR}(?P<day>)")  # 1.2 and 2.2 are not months of 2000
    for pattern in patterns:
        matches = list(takewhile(bool, (re.fullmatch(pattern, f"{value:.4f}") for value in values)))
        if len(matches) == len(values):
            stamps = read_dates([f"{one['year']}-{one['month']}-{one['day'] or 1}" for one in matches if one])
            return None if stamps.fault else stamps
    return None


def zoned_stamps(local: Instants, universal: Instants) -> Stamps:
    """Summer time leaves days regular on the wall clock, and hours regular in universal time."""
    known = local[~np.isnat(local)]
    daily = len(np.unique(known - known.astype("datetime64[D]"))) <= 1
    return Stamps(local) if daily else Stamps(universal, universal=True)


def _places(cells: Sequence[str], distinct: Iterable[str]) -> NDArray[np.intp]:
    place = {text: index for index, text in enumerate(distinct)}
    return np.fromiter(map(place.__getitem__, cells), np.intp, len(cells))


def _clock(text: str) -> tuple[timedelta, timedelta]:
    """The time since midnight, and the zone's lead on universal time."""
    match = _TIME.fullmatch(text)
    assert match
    hour, _, rest = match["clock"].partition(":")
    hours = int(hour) % 12 + 12 * (match["half"].upper() == "PM") if match["half"] else int(hour)
    zone = match["zone"] if match["zone"] and not match["zone"].isalpha() else "Z"
    try:
        clock = time.fromisoformat(f"00:{rest}{zone}")
    except ValueError:
        raise ValueError(f"{text!r} is not a time of day") from None
    elapsed = timedelta(
        hours=hours, minutes=clock.minute, seconds=clock.second, microseconds=clock.microsecond
    )
    return elapsed, clock.utcoffset() or timedelta()


def _day_readings(days: Iterable[str]) -> list[dict[str, datetime]]:
    """Each distinct way to read all of `days` by one spelling."""
    parts = {day: _parts(day) for day in days}
    dotted = all("." in day for day in parts)  # nobody writes the month first with dots
    furthest = 0
    for spellings in _SPELLINGS:
        readings = []
        for spelling in spellings[: 1 if dotted else None]:
            reading = {}
            with suppress(ValueError):
                for day, text in parts.items():
                    reading[day] = datetime.strptime(text, spelling)
            furthest = max(furthest, len(reading))
            if len(reading) < len(parts):
                continue
            if spelling == _MONTH_AND_SHORT_YEAR and _stays_in_a_month(reading.values()):
                raise ValueError(f"{next(iter(parts))!r} has no year")
            reading = _in_one_run(reading) if spelling.endswith("%y") else reading
            if reading not in readings:
                readings.append(reading)
        if readings:
            return readings
    raise ValueError(f"{list(parts)[furthest]!r} is not a date like those above it")


def _stays_in_a_month(days: Iterable[datetime]) -> bool:
    """Jan 05, Jan 06, Jan 07 are days, where Jan 05, Feb 05, Mar 05 are months."""
    stays = [one.month == following.month for one, following in pairwise(days)]
    return 2 * sum(stays) > len(stays)


def _in_one_run(reading: dict[str, datetime]) -> dict[str, datetime]:
    """Python reads 68 as 2068 and 69 as 1969. Here the century turns in the widest gap between the years."""
    years = sorted({day.year for day in reading.values()})
    newest, _ = max(pairwise([*years, years[0] + 100]), key=lambda pair: pair[1] - pair[0])
    return {text: day.replace(year=day.year - 100 * (day.year > newest)) for text, day in reading.items()}


def _parts(day: str) -> str:
    if week := re.fullmatch(r"(\d+)-?W(\d+)", day, re.IGNORECASE):
        return f"{week[1]} W{week[2]} 1"
    if quarter := re.search(r"Q(\d)", day, re.IGNORECASE):
        return f"{day.replace(quarter[0], '').strip('- ')} {3 * int(quarter[1]) - 2}"
    return " ".join(part if part.isdigit() else part[:3] for part in re.findall(r"\d+|[A-Za-z]{3,}", day))


def _is_steady(stamps: Instants) -> bool:
    """Read with day and month swapped, a series that runs for long leaps back and forth."""
    steps = np.abs(np.diff(np.unique(stamps[~np.isnat(stamps)].astype("datetime64[D]"))).astype(np.int64))
    return len(steps) > 0 and bool(steps.max() <= 4 * np.median(steps))
