"""The calendar behind sorted stamps: its regular step, and the hours or days when it is closed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.category import Rows
from skerry_shared.data.timeline import (
    DAY,
    EVERY_DAY,
    HOUR,
    MAX_CLOSURES,
    SECOND,
    WEEK,
    YEARS,
    Instants,
    Timeline,
    month_days,
    runs,
)

_JITTER = 0.01  # of a step: loggers are never quite punctual
_COARSEST_ROUNDING = 1 / 8  # of a step
_RARELY = 1 / 15  # a time that is open in no more of its weeks counts as closed
_MOST_LEFT_OUT = 0.02  # of the rows, for lying at such times
_CHANCE = 0.03  # that a closure is only values missing at random
_LEAST_CLOSED = 0.05  # of the time: less stays a gap, which keeps the days equally long


@dataclass(frozen=True)
class Calendar:
    timeline: Timeline
    slack: float = 0  # how far, in steps, two neighbours may be from a whole number of steps apart
    drift: float = 0  # and how much further for each step between them

    def steps_between(self, stamps: NDArray[Any]) -> tuple[Rows, NDArray[np.bool_]]:
        """The steps from each stamp to the next, and whether that is no whole number of them."""
        steps = np.diff(self.timeline.slots(stamps))
        counts = np.round(steps)
        off = (counts < 1) | (np.abs(steps - counts) > self.slack + counts * self.drift)
        return np.clip(counts, 0, 2.0**40).astype(np.intp), off

    def changed(self, **fields: Any) -> Self:
        return replace(self, timeline=self.timeline.model_copy(update=fields))

    def closed_outside(self, slots: Rows) -> Self:
        """Closed at the times of the day, week or year that these distinct slots, which end at 0, avoid."""
        unit, step = self.timeline.unit, self.timeline.step
        spans = {"month": [12], "microsecond": [DAY, WEEK] * (step >= SECOND and DAY % step == 0)}
        calendar, closed = self, np.zeros(1, bool)
        for cycle in (int(span / step) for span in spans.get(unit, ()) if span > step and span % step == 0):
            known = np.resize(closed, cycle)
            closed = _closed_slots(slots, known)
            closures = runs(closed)
            if (closed != known).any() and len(closures) <= MAX_CLOSURES:
                calendar = self.changed(cycle=cycle, closed=closures)
        return calendar


def find_calendar(stamps: NDArray[Any], column: str, universal: bool = False) -> Calendar:
    """The first calendar that two or more sorted, distinct stamps keep to, or else their usual step."""
    if stamps.dtype.kind != "M":
        return _numbered(stamps, Timeline(column=column, unit="number", last=float(stamps[-1]), step=1))
    timeline = Timeline(column=column, unit="microsecond", last=str(stamps[-1]), step=1, universal=universal)
    tried = []
    for calendar in _dated(stamps, timeline):
        if not calendar.steps_between(stamps)[1].any():
            return calendar
        tried.append(calendar)
    return tried[0]


def _numbered(stamps: NDArray[Any], timeline: Timeline) -> Calendar:
    decimals = next((digits for digits in range(10) if (np.round(stamps, digits) == stamps).all()), 10)
    calendar = _commonest_step(stamps, timeline, rounding=10.0**-decimals if decimals else 0.0)
    step, last = calendar.timeline.step, float(stamps[-1])
    parts = round(1 / step) if YEARS[0] <= last <= YEARS[1] else 0
    if parts > 1 and abs(parts * step - 1) <= 2 * calendar.drift:  # rounded twelfths of a year
        whole = round(last * parts)
        exact = whole / parts if abs(last * parts - whole) <= calendar.slack else last
        return calendar.changed(step=1 / parts, last=exact)
    return calendar.changed(step=float(f"{step:.12g}"))


def _dated(stamps: Instants, timeline: Timeline) -> Iterator[Calendar]:
    days = stamps.astype("M8[D]")
    if monthly := _day_of_month(days):
        months = days.astype("M8[M]").astype(np.int64)
        calendar = _commonest_step(months, timeline.model_copy(update={"unit": "month", **monthly}))
        yield Calendar(calendar.timeline, slack=1e-6)

    elapsed = (stamps - stamps[0]).astype(np.int64)
    rounding = next((tick for tick in (SECOND, SECOND // 1000) if not (elapsed % tick).any()), 1)
    calendar = _commonest_step(elapsed, timeline, rounding if (elapsed % DAY).any() else 0)
    step = calendar.timeline.step
    whole = round(step / SECOND) * SECOND
    yield calendar.changed(step=float(whole)) if abs(whole / step - 1) <= calendar.drift else calendar

    usual = np.median(np.diff(days).astype(np.int64))
    if usual == 1:  # once a day, at about the same time
        yield Calendar(calendar.changed(step=float(DAY)).timeline, slack=4 * HOUR / DAY)
    if usual == 7 and np.mean(elapsed % WEEK == np.median(elapsed % WEEK)) >= 0.8:  # moved for holidays
        late = (elapsed[-1] - int(np.median(elapsed % WEEK)) + WEEK // 2) % WEEK - WEEK // 2
        last = str(stamps[-1] - np.timedelta64(late, "us"))
        yield Calendar(calendar.changed(step=float(WEEK), last=last).timeline, slack=3.1 / 7)

    # A timetable, such as Monday, Wednesday and Friday, is a finer step that is mostly closed.
    finest = int(np.gcd.reduce(elapsed))
    slots = (elapsed - elapsed[-1]) // finest
    calendar = Calendar(timeline, slack=1e-6).changed(step=float(finest))
    timetable = calendar.closed_outside(slots).timeline
    if timetable.closed and np.unique(slots % timetable.cycle, return_counts=True)[1].min() > 1:
        yield calendar


def _day_of_month(days: Instants) -> dict[str, Any] | None:
    """The rule that best gives these days, if they are about the same day of different months."""
    months = days.astype("M8[M]")
    if (months[1:] == months[:-1]).any():
        return None
    numbers = (days - months).astype(np.int64) + 1
    for day in (31, int(numbers.max())):
        if (month_days(months, day) == days).all():
            return {"day": day}
    if np.ptp(numbers) > 10 or len(set(np.diff(days).tolist())) == 1:
        return None
    days, months = days[-60:], months[-60:]
    weekdays = set(((days.astype(np.int64) + 3) % 7).tolist())
    seen = "".join(str(int(weekday in weekdays)) for weekday in range(7))
    masks = [EVERY_DAY, *["1111100"] * (max(weekdays) < 5), *[seen] * (len(weekdays) == 1)]
    rules = [
        {"weekmask": mask, "day": day, "roll": roll}
        for mask, day, roll in product(masks, range(31, 0, -1), ("backward", "forward"))
    ]
    return max(rules, key=lambda rule: np.count_nonzero(month_days(months, **rule) == days))  # type: ignore[arg-type]


def _commonest_step(values: NDArray[Any], timeline: Timeline, rounding: float = 0) -> Calendar:
    differences = np.sort(np.diff(values).astype(np.float64))
    slack = np.maximum(
        _JITTER * differences, np.where(rounding <= _COARSEST_ROUNDING * differences, 1.01 * rounding, 0)
    )
    starts = np.searchsorted(differences, differences - slack)
    near = np.searchsorted(differences, differences + slack, "right") - starts
    usual = int(np.argmax(near))
    multiples = differences / differences[0]
    if np.allclose(multiples, np.round(multiples), rtol=0, atol=1e-9) and 2 * near[0] >= near[usual]:
        usual = 0  # so many stamps are missing that a gap is commoner than the step
    single = differences[starts[usual] : starts[usual] + near[usual]]
    middle = np.median(single)
    step = float(single.mean() if 4 * (single != middle).sum() > len(single) else middle)
    share = float(slack[usual]) / step
    return Calendar(timeline.model_copy(update={"step": step}), 2 * share, share / len(single))


def _closed_slots(slots: Rows, known: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which slots of a cycle are empty time after time, beside those that are `known` to be closed."""
    cycle = len(known)
    whole, rest = divmod(1 - int(slots[0]), cycle)
    passed = whole + (-np.arange(cycle) % cycle < rest)
    seen = np.bincount(slots % cycle, minlength=cycle)
    closed = known | ((passed >= 2) & (seen <= _RARELY * passed))
    if seen[closed & ~known].sum() > max(_MOST_LEFT_OUT * len(slots), 1):
        closed &= known | (seen == 0)
    if closed.all():
        return known
    missed = 1 - seen[~closed].sum() / passed[~closed].sum()
    for start, stop in runs(closed):
        if missed ** max(passed[start:stop].min(), 2) * cycle / (stop - start) > _CHANCE:
            closed[start:stop] = known[start:stop]
    return closed if np.count_nonzero(closed & ~known) >= _LEAST_CLOSED * np.count_nonzero(~known) else known
