"""When the rows of a series were taken."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, FiniteFloat, model_validator

from skerry_shared.record import Record

Instants: TypeAlias = NDArray[np.datetime64]
Unit: TypeAlias = Literal["number", "microsecond", "month"]
Roll: TypeAlias = Literal["forward", "backward"]

SECOND = 1_000_000
HOUR = 3_600 * SECOND
DAY = 24 * HOUR
WEEK = 7 * DAY
YEAR = 365.25 * DAY

YEARS = (1500, 2200)  # numbers in this range may be years
EVERY_DAY = "1111111"
MAX_CLOSURES = 200  # in a week

_UNIX_SECONDS = (6e8, 4e9)  # from 1989 to 2096

_SPANS = {
    "week": WEEK,
    "day": DAY,
    "hour": HOUR,
    "minute": 60 * SECOND,
    "second": SECOND,
    "millisecond": 1_000,
}


@dataclass(frozen=True)
class Stamps:
    """A column of dates, to the microsecond. One with a `fault` troubles only a job that needs the time."""

    instants: Instants
    universal: bool = False  # they had zones, and are now in UTC
    fault: str | None = None

    @classmethod
    def unusable(cls, fault: str) -> Self:
        return cls(np.empty(0, "datetime64[us]"), fault=fault)

    def take(self, rows: NDArray[Any] | slice) -> Self:
        return self if self.fault else replace(self, instants=self.instants[rows])


class Timeline(Record):
    """The regular stamps of a series, from which future stamps follow."""

    column: str
    unit: Unit
    step: FiniteFloat = Field(gt=0)
    last: FiniteFloat | str  # the stamp of the last row
    day: int = Field(default=1, ge=1, le=31)  # of the month, for monthly steps; 31 is every month's end
    weekmask: str = Field(default=EVERY_DAY, pattern="^[01]{7}$")  # the weekdays that such a day may be
    roll: Roll = "backward"  # which way it moves from any other
    universal: bool = False
    # Slots are steps from the last row, open or closed. These runs of them have no rows, in every cycle.
    closed: list[tuple[int, int]] = Field(default=[], max_length=MAX_CLOSURES)
    cycle: int = Field(default=1, ge=1, le=WEEK // SECOND)

    @model_validator(mode="before")
    @classmethod
    def _from_weekdays(cls, fields: Any) -> Any:
        """Results of format 1 have a unit of their own for Monday to Friday."""
        if not isinstance(fields, dict) or fields.get("unit") != "weekday":
            return fields
        saturday = 5 - date.fromisoformat(str(fields.get("last"))[:10]).weekday()
        return fields | {"unit": "microsecond", "step": DAY, "cycle": 7, "closed": [(saturday, saturday + 2)]}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if isinstance(self.last, str) == (self.unit == "number"):
            raise ValueError("the last stamp does not suit the unit")
        if isinstance(self.last, str) and np.isnat(np.datetime64(self.last, "us")):
            raise ValueError("the last stamp is not a date")
        if self.step > {"microsecond": 1e4 * YEAR, "number": np.inf}.get(self.unit, 1e5):
            raise ValueError("the step is too long")
        if "1" not in self.weekmask or not len(self.open_slots()):
            raise ValueError("it is never open")
        return self

    def future(self, count: int) -> list[str]:
        """The stamps of the `count` rows after the last."""
        return self.at(np.arange(1, count + 1))

    def stamps(self, ahead: NDArray[Any], after: NDArray[Any] | None = None) -> NDArray[Any]:
        """The dates or numbers of the rows that lie so many after the last, or before it if negative.

        `after` holds other stamps to count from, and is broadcast against `ahead`.
        """
        start = self._last if after is None else after
        if self.closed:
            slots, opened = np.round(self.slots(start)).astype(np.intp), self.open_slots()
            cycles, within = np.divmod(self.rows(slots) + ahead, len(opened))
            ahead = cycles * self.cycle + opened[within] - slots
        if self.unit == "number":
            return np.asarray(start + self.step * ahead)
        span = np.round(np.clip(self.step * ahead, -(2.0**62), 2.0**62)).astype(np.int64)
        if self.unit == "microsecond":
            return np.asarray(start + span.astype("m8[us]"))
        days = month_days(start.astype("M8[M]") + span.astype("m8[M]"), self.day, self.weekmask, self.roll)
        return np.asarray(days + (start - start.astype("M8[D]")))

    def at(self, ahead: NDArray[Any]) -> list[str]:
        """As `stamps`, in text, for a flat array."""
        return self.texts(self.stamps(np.append(ahead, 0)))[:-1]

    def shifted(self, rows: int) -> Self:
        """The same calendar for a series that ends so many rows later, or earlier if negative."""
        last = self.stamps(np.array([rows]))[0]
        is_closed = ~np.isin(
            (np.arange(self.cycle) + np.round(self.slots(last))) % self.cycle, self.open_slots()
        )
        stamp = float(last) if self.unit == "number" else str(last)
        return self.model_copy(update={"last": stamp, "closed": runs(is_closed)})

    def texts(self, stamps: NDArray[Any]) -> list[str]:
        """A flat array of its stamps, as results show them."""
        if self.unit == "number":
            return [f"{stamp:.15g}" for stamp in stamps.tolist()]
        return stamp_texts(stamps, self.universal)

    def seasons(self) -> list[float]:
        """The rows in an hour, day, week and year, where they are 2 or more: the seasons to expect.

        Most are whole, but a year has 365.25 days and 52.18 weeks. Plain numbers suggest none.
        """
        opened, step = len(self.open_slots()), self.step
        if self.unit == "month":
            seasons = [12 / step * opened / self.cycle]
        elif isinstance(self.last, float) and YEARS[0] <= self.last <= YEARS[1]:
            seasons = [1 / step] if round(1 / step) in (2, 3, 4, 6, 12, 13, 24, 26, 36, 52, 365) else []
        elif isinstance(self.last, float) and not _UNIX_SECONDS[0] <= self.last <= _UNIX_SECONDS[1]:
            seasons = []
        else:
            step *= SECOND if self.unit == "number" else 1
            week = WEEK / step * opened / self.cycle
            day = DAY / step
            if self.closed:  # only days that are all equally long make a season
                lengths = np.unique(
                    self.stamps(np.arange(round(week))).astype("M8[D]").astype(np.int64) % 7,
                    return_counts=True,
                )[1]
                day = float(lengths[0]) if np.ptp(lengths) == 0 else 0
            hour = HOUR / step if step <= 60 * SECOND and not self.closed else 0
            seasons = [hour, day, week, week * YEAR / WEEK]
        return list(dict.fromkeys(round(season, 2) for season in seasons if season >= 2))

    def step_text(self) -> str:
        if self.unit == "number":
            return f"{self.step:.6g}"
        spans = _SPANS if self.unit == "microsecond" else {"year": 12}
        unit = next((unit for unit, span in spans.items() if self.step % span == 0), self.unit)
        count = self.step / spans.get(unit, 1)
        text, opened = f"{count:.10g} {unit}{'' if count == 1 else 's'}", len(self.open_slots())
        if not self.closed:
            return text
        if (text, opened) == ("1 day", 5) and np.is_busday(self.stamps(np.arange(5)).astype("M8[D]")).all():
            return "1 weekday"
        period = "year" if self.unit == "month" else "day" if self.cycle * self.step == DAY else "week"
        return f"{text} while open ({opened} a {period})"

    def slots(self, stamps: Any) -> NDArray[np.float64]:
        """How many steps after the last each stamp lies, closed ones included."""
        if self.unit == "month":
            return np.asarray((stamps.astype("M8[M]") - self._last.astype("M8[M]")).astype(float) / self.step)
        return np.asarray((stamps - self._last).astype(np.float64) / self.step)

    def open_slots(self) -> NDArray[np.intp]:
        """Those of one cycle."""
        is_open = np.ones(self.cycle, bool)
        for start, stop in self.closed:
            is_open[start:stop] = False
        return np.flatnonzero(is_open)

    def rows(self, slots: NDArray[np.intp]) -> NDArray[np.intp]:
        """How many rows after the last each open slot lies."""
        if not self.closed:
            return slots
        opened, (cycles, within) = self.open_slots(), np.divmod(slots, self.cycle)
        return np.asarray(cycles * len(opened) + np.searchsorted(opened, within))

    @property
    def _last(self) -> NDArray[Any]:
        return np.array(self.last, "M8[us]" if isinstance(self.last, str) else np.float64)


def month_days(months: Instants, day: int, weekmask: str = EVERY_DAY, roll: Roll = "backward") -> Instants:
    """That day of each month, or the last of a month that is too short, moved to one of the weekdays."""
    ends = (months + np.timedelta64(1, "M")).astype("M8[D]") - np.timedelta64(1, "D")
    days = np.minimum(months.astype("M8[D]") + np.timedelta64(day - 1, "D"), ends)
    return np.asarray(np.busday_offset(days, 0, roll, weekmask))


def stamp_texts(stamps: Instants, universal: bool = False) -> list[str]:
    """In ISO form, all as short as the finest of them allows. A missing one is empty."""
    known = stamps[~np.isnat(stamps)]
    unit = next(unit for unit in ("D", "s", "ms", "us") if (known.astype(f"M8[{unit}]") == known).all())
    zone = "Z" if universal and unit != "D" else ""
    texts = stamps.astype(f"M8[{unit}]").astype(str).tolist()
    return ["" if text == "NaT" else text.replace("T", " ") + zone for text in texts]


def runs(marked: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Where each run of marks starts and stops."""
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
