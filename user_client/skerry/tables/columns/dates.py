"""Columns of dates in the usual spellings."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, time, timedelta
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.precision import are_whole
from skerry_shared.data.timeline import DAY, SECOND, Instants, Stamps
from skerry_shared.record import Floats

# How the months' names begin in English and eight other languages of Europe.
_MONTHS = (
    *("jan|jän|ene|gen|sty|янв", "feb|fév|fev|lut|фев", "mar|mär|mrz|maa|mrt|мар", "apr|avr|abr|kwi|апр"),
    *(
        "may|mai|mei|mag|maj|май|мая",
        "jun|juin|giu|cze|июн",
        "jul|juil|lug|lip|июл",
        "aug|aoû|aou|ago|sie|авг",
    ),
    *("sep|set|wrz|сен", "oct|okt|ott|out|paź|окт", "nov|lis|ноя", "dec|dez|déc|dic|gru|дек"),
)
_ENGLISH = tuple(names[:3] for names in _MONTHS)
_MONTH = rf"(?:{'|'.join(_MONTHS)})[^\W\d_]{{0,9}}"
_ORDINAL = r"(?:st|nd|rd|th)?"
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WEEKDAY = rf"(?:{'|'.join(_WEEKDAYS)})[a-z]{{0,6}}\.?"
_DAY = "|".join(
    (
        r"\d{4}[-/.] ?\d\d?[-/.] ?\d\d?\.?",  # 2024-01-31
        r"\d{4} ?[年년] ?\d\d? ?[月월](?: ?\d\d? ?[日일])?",
        r"\d\d?[-/.] ?\d\d?[-/.] ?\d\d(?:\d\d)?",  # 31.01.2024, 1/31/24
        r"\d{4}(?:[-/]|[- ]?M)\d\d?|\d\d?[-/]\d{4}",  # 2024-01, 1/2024
        r"(?:\d\d){1,2}[-/.: ]?Q[1-4]|Q[1-4][-/.' ]+(?:\d\d){1,2}|[1-4]Q[- ]?(?:\d\d){1,2}",
        r"\d{4}[- ]?W\d\d?",
        # 31 Jan 2024, January 31st, 2024
        rf"(?:\d\d?{_ORDINAL}[-./ ]*|\d{{4}}[- ])?{_MONTH}(?:[-.,/' ]*\d{{1,4}}{_ORDINAL}){{0,2}}",
    )
)
_CLOCK = (
    r"(?P<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[AP]M)? ?"
    r"(?:(?P<zone>Z|UTC|GMT|[-+]\d\d:?(?:\d\d)?)|[A-Z]{2,3}T)?"  # a name such as CST fits several zones
)
_STAMP = re.compile(rf"(?:{_WEEKDAY},? +)?(?P<day>{_DAY})(?:(?:T|,? +)(?P<time>{_CLOCK}))?", re.IGNORECASE)
_BASIC_ISO = re.compile(r"^(\d{4})(\d\d)(\d\d)[T _](\d\d):?(\d\d)(?::?(\d\d))?")  # 20240131T1345
_YEAR_LAST = re.compile(r"^(.{,20}) (\d\d:\d\d.{,12}) (\d{4})$")  # Wed Jan 31 13:45:00 2024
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
_DURATION = re.compile(r"(?:(\d+) days?,? )?(\d{1,6}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?")
_SERIALS = {"excel": ("1899-12-30", DAY), "unix": ("1970-01-01", SECOND)}  # their origin and unit
_LONGEST = 64


def is_date(cell: str) -> bool:
    return len(cell) < _LONGEST and bool(_stamp(cell.strip())) and not cell.strip().isalpha()


def is_clock(cell: str) -> bool:
    return bool(_TIME.fullmatch(cell.strip()) or _DURATION.fullmatch(cell.strip()))


def month_number(word: str) -> int | None:
    if not re.fullmatch(rf"{_MONTH}\.?", word, re.IGNORECASE):
        return None
    return next(number for number, names in enumerate(_MONTHS, 1) if re.match(names, word, re.IGNORECASE))


def place_in_calendar(word: str) -> int | None:
    """Of a month in the year, or of a day in the week."""
    is_weekday = word.isascii() and re.fullmatch(_WEEKDAY, word, re.IGNORECASE)
    return _WEEKDAYS.index(word[:3].lower()) + 1 if is_weekday else month_number(word)


def fits_format(cell: str, date_format: str) -> bool:
    with suppress(ValueError, re.error):
        return bool(datetime.strptime(cell.strip(), date_format))
    return False


def read_formatted(cells: Sequence[str], date_format: str) -> Stamps:
    """The stamps in `cells`, by a format of strptime."""
    moments = {}
    for cell in dict.fromkeys(filter(None, cells)):
        try:
            moments[cell] = datetime.strptime(cell, date_format)
        except (ValueError, re.error):
            where = f"data row {cells.index(cell) + 1} holds {cell[:40]!r}"
            return Stamps.unusable(
                f"{where}, which does not fit --date-format {date_format!r}; correct either"
            )
    places = _places(cells, [*moments, ""])
    local = np.array([*(one.replace(tzinfo=None) for one in moments.values()), None], "M8[us]")[places]
    if "%z" not in date_format:
        return Stamps(local)
    return zoned_stamps(
        local, local - np.array([*map(datetime.utcoffset, moments.values()), 0], "m8[us]")[places]
    )


def from_serials(values: Floats, system: str) -> Instants:
    """A spreadsheet's days, to the second, or Unix seconds."""
    origin, unit = _SERIALS[system]
    tick = SECOND if unit == DAY else 1
    elapsed = np.round(np.where(np.abs(values) < 2.0**62 / unit, values, np.nan) * (unit / tick)) * tick
    return np.asarray(np.datetime64(origin, "us") + elapsed.astype("m8[us]"))


def read_dates(cells: Sequence[str]) -> Stamps:
    """The stamps in `cells`, where an empty one is missing, or else why they cannot be used."""
    if _PLAIN_ISO.fullmatch("\n".join(filter(None, cells)) + "\n"):
        with suppress(ValueError):  # a day that does not exist is named below
            return Stamps(np.array(cells, "datetime64[us]"))

    days, times = [], []
    for row, cell in enumerate(cells, 1):
        match = _stamp(cell)
        if cell and not match:
            return Stamps.unusable(f"data row {row} holds {cell[:40]!r}, which is not a date; correct it")
        days.append(match["day"] if match else "")
        times.append((match and match["time"]) or "00:00")
    try:
        clocks = {text: _clock(text) for text in dict.fromkeys(times)}
        readings = _day_readings(dict.fromkeys(filter(None, days)))
    except ValueError as error:
        return Stamps.unusable(f"{error}; write dates as 2024-01-31 13:45 or give --date-format")

    since_midnight, offsets = np.array(list(clocks.values()), "timedelta64[us]")[_places(times, clocks)].T
    local = [
        np.array([*reading.values(), None], "datetime64[us]")[_places(days, [*reading, ""])] + since_midnight
        for reading in readings
    ]
    for unit in ("D", "us"):  # hours that run on through the night settle what days alone cannot
        if len(local) > 1:
            local = [stamps for stamps in local if _is_steady(stamps.astype(f"M8[{unit}]"))]
    if len(local) != 1:
        example = next(day for day in readings[0] if readings[0][day] != readings[1][day])
        cell = cells[days.index(example)]
        formats = " or ".join(repr(_format_of(cell, *order)) for order in (("%d", "%m"), ("%m", "%d")))
        return Stamps.unusable(
            f"{example!r} could have the day or the month first; give --date-format {formats}"
        )
    zoned = any(match["zone"] for match in map(_TIME.fullmatch, clocks) if match)
    return zoned_stamps(local[0], local[0] - offsets) if zoned else Stamps(local[0])


def read_clocks(cells: Sequence[str]) -> Floats | None:
    """Durations or times of day in seconds, if every cell holds one."""
    seconds = {"": np.nan}
    try:
        for cell in set(cells) - {""}:
            if span := _DURATION.fullmatch(cell):
                parts = [float(part.replace(",", ".")) for part in span.groups("0")]
                seconds[cell] = float(np.dot(parts, [86_400, 3_600, 60, 1]))
            elif is_clock(cell):
                seconds[cell] = _clock(cell)[0].total_seconds()
            else:
                return None
    except ValueError:
        return None
    return np.array([seconds[cell] for cell in cells])


def filled_down(part: NDArray[Any]) -> NDArray[Any]:
    """Reports and merged cells give a year or a day only where it changes."""
    return np.asarray(part[np.maximum.accumulate(np.arange(len(part)) * np.isfinite(part))])


def is_monotonic(stamps: NDArray[Any]) -> bool:
    stamps = stamps[np.isfinite(stamps)]
    return bool((stamps[1:] >= stamps[:-1]).all() or (stamps[1:] <= stamps[:-1]).all())


def past_midnight(seconds: Floats) -> Floats:
    """Times of day that count on into the next day, if that puts them in order."""
    known = ~np.isnan(seconds)
    unwrapped = seconds.copy()
    unwrapped[known] = np.unwrap(seconds[known], period=DAY / SECOND)
    return unwrapped if is_monotonic(unwrapped) and not (seconds > DAY / SECOND).any() else seconds


def really_are_dates(cells: Sequence[str]) -> bool:
    """Of cells that look like dates and cannot be read: `Set 1` and `Market 12` only begin as months do."""
    words = {word.casefold() for cell in cells for word in re.findall(r"[^\W\d_]{3,}", cell)}
    has_year = any(re.search(r"\b(1[5-9]|2[01])\d\d\b", cell) for cell in cells)
    return has_year or not words or len(set(map(month_number, words)) - {None}) >= 3


def dates_in_numbers(values: Floats, date_format: str, sure: bool) -> Stamps | None:
    """By the user's format. Unless it is `sure` to be meant for these numbers, they must fit it well."""
    known = values[np.isfinite(values)]
    if date_format in _SERIALS:
        low, high = (1e4, 1e5) if date_format == "excel" else (1e8, 1e13)
        if not sure and not (len(known) and low <= known.min() and known.max() < high):
            return None
        return Stamps(from_serials(values / 1000 if known.max(initial=0) > 1e11 else values, date_format))
    width = len(re.sub("%[a-z]|%[HMS]", "00", date_format.replace("%Y", "0000").replace("%j", "000")))
    if not are_whole(known) or (not sure and (not len(known) or known.max() < 10.0 ** (width - 2))):
        return None
    stamps = read_formatted(
        [f"{value:0{width}.0f}" if np.isfinite(value) else "" for value in values], date_format
    )
    return stamps if sure or not stamps.fault else None


def zoned_stamps(local: Instants, universal: Instants) -> Stamps:
    """Summer time leaves days and opening hours regular on the wall clock, and hours so in universal time."""

    def times_of_day(stamps: Instants) -> int:
        return len(np.unique(stamps[~np.isnat(stamps)].astype(np.int64) % DAY))

    by_the_wall = times_of_day(local) < max(times_of_day(universal), 2)
    keeps_apart = by_the_wall and len(np.unique(local)) == len(np.unique(universal))
    return Stamps(local) if keeps_apart else Stamps(universal, universal=True)


def _stamp(cell: str) -> re.Match[str] | None:
    return _STAMP.fullmatch(cell) or _STAMP.fullmatch(
        _YEAR_LAST.sub(r"\1 \3 \2", _BASIC_ISO.sub(_spaced, cell))
    )


def _spaced(basic: re.Match[str]) -> str:
    return "{}-{}-{} {}:{}:{}".format(*basic.groups("00"))


def _format_of(cell: str, first: str, second: str) -> str:
    """The format of a stamp that is all in figures, and whose year comes third."""
    hour = "%I" if cell.upper().endswith("M") else "%H"
    year = "%Y" if len(re.findall(r"\d+", cell)[2]) == 4 else "%y"
    fields = iter([first, second, year, hour, "%M", "%S", "%f"])
    text = re.sub(r"(?i)[AP]M$", "%p", re.sub(r"(?<=:\d\d)(Z|[-+]\d\d:?\d\d)$", "%z", cell))
    return re.sub(r"\d+", lambda _: next(fields, ""), text)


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
    if week := re.fullmatch(r"(\d+)[- ]?W(\d+)", day, re.IGNORECASE):
        return f"{week[1]} W{week[2]} 1"
    if quarter := re.search(r"^([1-4])Q|Q([1-4])", day, re.IGNORECASE):
        year = re.sub(r"\D", "", day.replace(quarter[0], ""))
        return f"{_ENGLISH[3 * int(quarter[1] or quarter[2]) - 3]} {year}"
    words = re.findall(r"\d+|[^\W\d_]{3,}", day)
    return " ".join(_ENGLISH[month - 1] if (month := month_number(word)) else word for word in words)


def _is_steady(stamps: Instants) -> bool:
    """Read with day and month swapped, a series that runs for long leaps back and forth."""
    steps = np.abs(np.diff(np.unique(stamps[~np.isnat(stamps)])).astype(np.int64))
    return len(steps) > 0 and bool(steps.max() <= 4 * np.median(steps))
