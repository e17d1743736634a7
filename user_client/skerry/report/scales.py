"""Where a chart's axis puts a value, and which values it labels."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from skerry_shared.record import Floats

Kind = Literal["linear", "integer", "log", "date"]

LARGEST = 1e300  # margins would overflow beyond it
LOG_SPAN = 20  # the least ratio of the ends of a logarithmic axis, which would else have no ticks

_EPOCH, _SECOND = np.datetime64(0, "s"), np.timedelta64(1, "s")
# Each unit of NumPy's calendar, with its seconds, its usual steps, and a count of it that is round.
_CALENDAR: list[tuple[Any, float, tuple[int, ...], int]] = [
    ("ms", 1e-3, (1, 2, 5, 10, 20, 50, 100, 200, 500), 0),
    ("s", 1, (1, 2, 5, 10, 15, 30), 0),
    ("m", 60, (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720), 0),
    ("D", 86_400, (1, 2, 7, 14), 4),  # a Monday
    ("M", 2_629_746, (1, 2, 3, 6), 0),
    ("Y", 31_556_952, tuple(digit * 10**power for power in range(12) for digit in (1, 2, 5)), 30),
]


def numbers(values: Any) -> Floats:
    """Dates are in seconds, and whatever cannot be drawn is NaN."""
    given = np.asarray(values)
    floats = np.asarray((given - _EPOCH) / _SECOND if given.dtype.kind == "M" else given, np.float64)
    return np.where(np.abs(floats) < LARGEST, floats, np.nan)


def spans_decades(values: Floats) -> bool:
    positive = values[values > 0]
    return bool(len(positive) and positive.max() > LOG_SPAN * positive.min())


@dataclass(frozen=True)
class Scale:
    kind: Kind
    low: float  # both ends are powers of ten if the kind is `log`
    high: float

    @classmethod
    def around(cls, values: Floats, kind: Kind, margin: float) -> Self:
        shown = np.log10(values[values > 0]) if kind == "log" else values[~np.isnan(values)]
        low, high = (float(shown.min()), float(shown.max())) if len(shown) else (0.0, 0.0)
        room = margin * (high - low)
        if high - low <= max(1e-13 * abs(low), 1 / LARGEST):
            room = 86_400 if kind == "date" else 0.05 * abs(low) if abs(low) > 1 / LARGEST else 1
        return cls(kind, low - room, high + room)

    def shares(self, values: Floats) -> Floats:
        """How far along the axis each value lies, from 0 to 1."""
        if self.kind == "log":
            values = np.log10(np.maximum(values, np.finfo(float).smallest_subnormal))
        return (np.clip(values, self.low, self.high) - self.low) / (self.high - self.low)

    def ticks(self, most: int) -> list[tuple[float, str]]:
        """The shares and the labels of round values, at most `most` steps apart from end to end."""
        values, labels = {"log": self._decades, "date": self._dates}.get(self.kind, self._multiples)(most)
        return list(zip(self.shares(values).tolist(), labels, strict=True))

    def _multiples(self, most: int) -> tuple[Floats, list[str]]:
        values, power = _round_values(self.low, self.high, most, whole=self.kind == "integer")
        size = math.floor(math.log10(np.abs(values).max(initial=10.0**power)) + 1e-9)
        if -4 <= size < 7 or (0 < size < 16 and size - power > 4):  # an exponent would save no digits
            return values, [f"{value:.{max(-power, 0)}f}" for value in values]
        return values, [f"{value:.{size - power}e}" if value else "0" for value in values]

    def _decades(self, most: int) -> tuple[Floats, list[str]]:
        if 3 * (self.high - self.low) > most + 2:
            powers = _round_values(self.low, self.high, most, whole=True)[0]
        else:
            powers = np.add.outer(np.arange(math.floor(self.low), self.high), np.log10([1, 2, 5])).ravel()
        values = 10 ** powers[(max(self.low, -307) <= powers) & (powers <= min(self.high, 307))]
        return values, [f"{value:g}" for value in values]

    def _dates(self, most: int) -> tuple[Floats, list[str]]:
        unit, step, origin = next(
            (unit, step, origin)
            for unit, seconds, steps, origin in _CALENDAR
            for step in steps
            if seconds * step * most >= self.high - self.low
        )
        ends = (np.array([self.low, self.high]) * 1e3).astype("datetime64[ms]")
        first, last = ends.astype(f"datetime64[{unit}]").astype(np.int64)
        dates = np.arange(first + (origin - first) % step, last + 1, step).astype(f"datetime64[{unit}]")
        dates = dates[numbers(dates) >= self.low]
        parts = [text.partition("T") for text in np.datetime_as_string(dates).tolist()]
        # A time of day is given its date once.
        labels = [
            time if place and day == parts[place - 1][0] else f"{day} {time}".strip()
            for place, (day, _, time) in enumerate(parts)
        ]
        return numbers(dates), labels


def _round_values(low: float, high: float, most: int, whole: bool) -> tuple[Floats, int]:
    """The multiples of 1, 2 or 5 times a power of ten, and that power."""
    least = max((high - low) / most, 1.0 if whole else 0.0)
    power = math.ceil(math.log10(least / 5))
    step = next((digit for digit in (1, 2) if digit * 10.0**power >= least), 5) * 10.0**power
    return np.arange(math.ceil(low / step), math.floor(high / step) + 1, dtype=np.float64) * step, power
