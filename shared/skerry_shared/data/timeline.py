"""When the rows of a series were taken."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, FiniteFloat, model_validator

from skerry_shared.record import Record

Instants: TypeAlias = NDArray[np.datetime64]
Unit: TypeAlias = Literal["number", "microsecond", "weekday", "month"]

SECOND = 1_000_000
DAY = 86_400 * SECOND

_SPANS = {
    "week": 7 * DAY,
    "day": DAY,
    "hour": 3_600 * SECOND,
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
    universal: bool = False

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if isinstance(self.last, str) == (self.unit == "number"):
            raise ValueError("the last stamp does not suit the unit")
        if isinstance(self.last, str) and np.isnat(np.datetime64(self.last, "us")):
            raise ValueError("the last stamp is not a date")
        if self.step > {"microsecond": 1e4 * 365 * DAY, "number": np.inf}.get(self.unit, 1e5):
            raise ValueError("the step is too long")
        return self

    def future(self, count: int) -> list[str]:
        """The stamps of the `count` rows after the last."""
        ahead = self.step * np.arange(1, count + 1)
        if not isinstance(self.last, str):
            return [f"{stamp:.15g}" for stamp in self.last + ahead]
        last = np.datetime64(self.last, "us")
        today, whole = last.astype("datetime64[D]"), np.round(np.minimum(ahead, 2.0**62)).astype(np.int64)
        if self.unit == "microsecond":
            stamps = last + whole
        elif self.unit == "weekday":
            stamps = np.busday_offset(today, whole, roll="backward") + (last - today)
        else:
            stamps = month_days(today.astype("datetime64[M]") + whole, self.day) + (last - today)
        return stamp_texts(np.append(stamps, last), self.universal)[:-1]

    def step_text(self) -> str:
        if self.unit == "number":
            return f"{self.step:.6g}"
        spans = {"microsecond": _SPANS, "month": {"year": 12}, "weekday": {}}[self.unit]
        unit = next((unit for unit, span in spans.items() if self.step % span == 0), self.unit)
        count = self.step / spans.get(unit, 1)
        return f"{count:.10g} {unit}{'' if count == 1 else 's'}"


def month_days(months: Instants, day: int) -> Instants:
    """That day of each month, or the last of a month that is too short."""
    ends = (months + 1).astype("datetime64[D]") - 1
    days: Instants = np.minimum(months.astype("datetime64[D]") + (day - 1), ends)
    return days


def stamp_texts(stamps: Instants, universal: bool = False) -> list[str]:
    """In ISO form, all as short as the finest of them allows. A missing one is empty."""
    known = stamps[~np.isnat(stamps)]
    unit = next(unit for unit in ("D", "s", "ms", "us") if (known.astype(f"M8[{unit}]") == known).all())
    zone = "Z" if universal and unit != "D" else ""
    texts = stamps.astype(f"M8[{unit}]").astype(str).tolist()
    return ["" if text == "NaT" else text.replace("T", " ") + zone for text in texts]
