"""The regular step behind sorted, distinct stamps, and each stamp's place on it."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.timeline import DAY, SECOND, Instants, Timeline, Unit, month_days
from skerry_shared.record import Floats

Places: TypeAlias = NDArray[np.int64]

_JITTER = 0.01  # of a step: loggers are never quite punctual
_COARSEST_ROUNDING = 1 / 8  # of a step


class IrregularError(Exception):
    def __init__(self, position: int, step: str) -> None:
        self.position = position
        self.step = step


def number_steps(values: Floats, column: str) -> tuple[Places, Timeline]:
    decimals = next((digits for digits in range(10) if (np.round(values, digits) == values).all()), 10)
    start = Timeline(column=column, unit="number", last=float(values[-1]), step=1)
    return _on_steps(values, start, rounding=10.0**-decimals if decimals else 0.0)


def date_steps(stamps: Instants, column: str, universal: bool) -> tuple[Places, Timeline]:
    def timeline(unit: Unit, day: int = 1) -> Timeline:
        return Timeline(column=column, unit=unit, last=str(stamps[-1]), step=1, day=day, universal=universal)

    days = stamps.astype("datetime64[D]")
    if len(np.unique(stamps - days)) == 1:
        months = days.astype("datetime64[M]")
        latest_day = int((days - months).astype(np.int64).max()) + 1
        for day in (31, latest_day):
            if (month_days(months, day) == days).all():
                return _on_steps(months.astype(np.int64), timeline("month", day))
        weekdays = np.busday_count(days[0], days)
        weekends = (days[-1] - days[0]).astype(np.int64) - weekdays[-1]
        if weekends >= 4 and np.is_busday(days).all() and np.median(np.diff(weekdays)) == 1:
            return _on_steps(weekdays, timeline("weekday"))
    elapsed = (stamps - stamps[0]).astype(np.int64)
    rounding = next((tick for tick in (SECOND, SECOND // 1000) if not (elapsed % tick).any()), 1)
    return _on_steps(elapsed, timeline("microsecond"), rounding if (elapsed % DAY).any() else 0)


def _on_steps(values: NDArray[Any], timeline: Timeline, rounding: float = 0) -> tuple[Places, Timeline]:
    """The step is the commonest difference, and every other must be a multiple of it."""
    differences = np.diff(values).astype(np.float64)
    ordered = np.sort(differences)
    slack = np.maximum(
        _JITTER * ordered, np.where(rounding <= _COARSEST_ROUNDING * ordered, 1.01 * rounding, 0)
    )
    near = np.searchsorted(ordered, ordered + slack, "right") - np.searchsorted(ordered, ordered - slack)
    usual = int(np.argmax(near))
    if (
        not (np.abs(ordered / ordered[0] - np.round(ordered / ordered[0])) > 1e-9).any()
        and 2 * near[0] >= near[usual]
    ):
        usual = 0  # so many stamps are missing that a gap is commoner than the step
    single = differences[np.abs(differences - ordered[usual]) <= slack[usual]]
    step = float(
        single.mean() if 4 * (single != np.median(single)).sum() > len(single) else np.median(single)
    )
    timeline = timeline.model_copy(
        update={"step": float(f"{step:.12g}") if timeline.unit == "number" else step}
    )

    counts = np.round(differences / step)
    allowed = 2 * slack[usual] + counts * slack[usual] / len(single) if timeline.unit != "month" else 0
    off = (counts < 1) | (np.abs(differences - counts * step) > allowed)
    if off.any():
        raise IrregularError(int(np.argmax(off)) + 1, timeline.step_text())
    return np.concatenate([[0], np.cumsum(np.minimum(counts, 2.0**40))]).astype(np.int64), timeline
