"""Each row's place on the regular calendar of one series, or of many at once."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.tables.time.columns import Time
from skerry.tables.time.daylight import without_clock_changes
from skerry.tables.time.steps import Calendar, find_calendar
from skerry_shared.data.category import NO_LABEL, Rows
from skerry_shared.data.timeline import Timeline

MAX_STEPS_PER_ROW = 20
MAX_STAMP = 1e100

_VOTERS = 25  # series that settle the step of all
_FAR = "follows a gap far longer than the series; correct it or keep one stretch"


class Placing:
    """The rows in order of series and time. A series with a fault loses all its rows, and the rest stay."""

    def __init__(self, time: Time, codes: Rows) -> None:
        self._time = time
        self.faults: dict[int, str] = {}  # by the code of the series
        self.notes: list[str] = []
        self.repeats = False
        self.rows = np.flatnonzero(np.isfinite(time.stamps) & (codes != NO_LABEL))
        self.codes, self.stamps = codes[self.rows], time.stamps[self.rows]
        if unstamped := np.count_nonzero(codes != NO_LABEL) - len(self.rows):
            self.notes.append(f"Rows left out for having no stamp: {unstamped}.")
        if self._sort():
            self.notes.append("The rows were sorted, oldest first.")

    def places(self) -> tuple[Rows, Timeline] | None:
        """Counted from the latest stamp, which is 0. None if no sound series has two stamps."""
        if self.stamps.dtype.kind != "M":
            self._fail(np.abs(self.stamps) > MAX_STAMP, "is too large for a stamp; correct it")
        elif (
            not self._time.universal
            and (even := without_clock_changes(self.stamps, self._follows)) is not None
        ):
            self.stamps = even
            self._sort()
            self.notes.append("The clocks changed, so the rows are spaced by the time that passed.")
        repeated = self._later(self.stamps[1:] == self.stamps[:-1])
        self.repeats = bool(repeated.any())
        self._fail(repeated, "repeats the stamp of row {before}; remove or average the duplicates")
        if (calendar := self._calendar()) is None:
            return None

        counts, off = calendar.steps_between(self.stamps)
        sizes = np.diff(self.starts, append=len(self.rows))
        longest = MAX_STEPS_PER_ROW * np.maximum(sizes, np.median(sizes))
        far = self._later(counts > np.repeat(longest, sizes)[1:]) if len(sizes) > 1 else None
        kept = self._fail(
            self._later(off), f"is off the usual step of {calendar.timeline.step_text()}; resample the series"
        )
        if far is not None:
            self._fail(far[kept], _FAR)
        return self._on_open_days(calendar) if len(self.rows) else None

    @property
    def starts(self) -> Rows:
        """Where each series begins."""
        return np.flatnonzero(np.append(True, ~self._follows)[: len(self.rows)])

    def _on_open_days(self, calendar: Calendar) -> tuple[Rows, Timeline] | None:
        latest = self.stamps.max()
        if np.round(calendar.timeline.slots(latest)):
            calendar = calendar.changed(last=str(latest) if latest.dtype.kind == "M" else float(latest))
        passed = np.append(0, np.cumsum(calendar.steps_between(self.stamps)[0] * self._follows))
        sizes = np.diff(self.starts, append=len(self.rows))
        ends = np.cumsum(sizes) - 1
        last_slots = np.round(calendar.timeline.slots(self.stamps[ends])).astype(np.intp)
        slots = passed + np.repeat(last_slots - passed[ends], sizes)
        timeline = calendar.closed_outside(np.unique(slots)).timeline
        if timeline.closed and not (is_open := np.isin(slots % timeline.cycle, timeline.open_slots())).all():
            self.notes.append(
                f"Rows left out for lying at times that are nearly always closed: {(~is_open).sum()}."
            )
            self._keep(is_open)
            return self._on_open_days(calendar)
        places = timeline.rows(slots)
        if len(sizes) == 1 and np.ptp(places) >= MAX_STEPS_PER_ROW * len(places):
            self._fail(self._later(np.diff(places) == np.diff(places).max()), _FAR)
            return None
        return places, timeline

    def _calendar(self) -> Calendar | None:
        """That of most of the longest series; or, if none has two stamps, that of all the stamps."""
        starts = self.starts
        sizes = np.diff(starts, append=len(self.rows))
        voters = np.flatnonzero(sizes >= max(np.median(sizes), 2)) if len(sizes) else sizes
        samples = [
            self.stamps[starts[i] : starts[i] + sizes[i]] for i in voters[:: len(voters) // _VOTERS + 1]
        ]
        calendars = [
            find_calendar(stamps, self._time.name, self._time.universal)
            for stamps in samples or [np.unique(self.stamps)]
            if len(stamps) > 1
        ]
        votes = Counter((one.timeline.unit, one.timeline.step) for one in calendars)
        return max(
            calendars,
            key=lambda one: (votes[one.timeline.unit, one.timeline.step], -one.timeline.step),
            default=None,
        )

    @property
    def _follows(self) -> NDArray[np.bool_]:
        return np.asarray(self.codes[1:] == self.codes[:-1])

    def _later(self, pairs: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The later row of each marked pair of neighbours in one series."""
        return np.append(False, pairs & self._follows)[: len(self.rows)]

    def _sort(self) -> bool:
        """Whether any series was out of order."""
        if (self.codes[1:] < self.codes[:-1]).any():
            self._keep(np.argsort(self.codes, kind="stable"))
        falls = np.count_nonzero(self._later(self.stamps[1:] < self.stamps[:-1]))
        if 2 * falls > len(self.rows):
            self._keep(slice(None, None, -1))  # so that of two equal stamps the older stays first
        if falls:
            self._keep(np.lexsort((self.stamps, self.codes)))
        return bool(falls)

    def _keep(self, rows: NDArray[Any] | slice) -> None:
        self.rows, self.codes, self.stamps = self.rows[rows], self.codes[rows], self.stamps[rows]

    def _fail(self, marked: NDArray[np.bool_], fault: str) -> NDArray[np.bool_] | slice:
        """Leave out each series that has a marked row, for the fault of its first. Says which rows stay."""
        if not marked.any():
            return slice(None)
        codes, firsts = np.unique(self.codes[marked], return_index=True)
        for code, at in zip(codes.tolist(), np.flatnonzero(marked)[firsts].tolist(), strict=True):
            stamp = str(self.stamps[at].item()).removesuffix(" 00:00:00").removesuffix(".0")
            told = fault.format(before=self.rows[at - 1] + 1)
            self.faults[code] = f"data row {self.rows[at] + 1} ({stamp}) {told}"
        self._keep(kept := ~np.isin(self.codes, codes))
        return kept
