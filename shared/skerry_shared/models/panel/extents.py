"""Where the history of each series lies in a panel's table, and which series cannot be forecast."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.category import Rows
from skerry_shared.data.panel import Panel
from skerry_shared.data.table import Table
from skerry_shared.data.timeline import Timeline
from skerry_shared.record import Floats

FEWEST_VALUES = 3
LARGEST_VALUE = 1e100
MOST_EMPTY_AT_END = 300  # so that the rows from which a series is forecast hold some values


@dataclass(frozen=True)
class Extents:
    values: Floats  # the target, with NaN for infinities
    series: Rows  # the places in the panel of those that can be forecast
    starts: Rows
    ends: Rows  # after the last row or, with known inputs, after the last value
    times: Rows | None  # of the last rows, if the table has a calendar
    failures: dict[str, str]

    @classmethod
    def of(
        cls, table: Table, target: str, known: Sequence[str], horizon: int, timeline: Timeline | None
    ) -> Self:
        panel, values = panel_of(table), table.columns[target]
        values = np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values
        starts, last_ends, counts = _known_span(values, panel)
        ends = last_ends if known else panel.offsets[1:]
        faults = {
            "it has no values": counts == 0,
            f"it has fewer than {FEWEST_VALUES} values": counts < FEWEST_VALUES,
            "it ends in more empty rows than it has values": ends - last_ends > counts,
            f"it ends in over {MOST_EMPTY_AT_END} empty rows": ends - last_ends > MOST_EMPTY_AT_END,
            f"it has values beyond {LARGEST_VALUE:g}": _count(np.abs(values) > LARGEST_VALUE, panel) > 0,
        }
        for name in known:
            lacking = ends + horizon > panel.offsets[1:]
            if name in table.columns:
                ahead = table.columns[name].take(ends[:, None] + np.arange(horizon), mode="clip")
                lacking |= ~np.isfinite(ahead).all(axis=1)
            faults[f"it lacks values of {name!r} in the {horizon} rows after its last value"] = lacking
        failures = dict(panel.failures)
        for reason, faulty in faults.items():
            for place in np.flatnonzero(faulty):
                failures.setdefault(panel.labels[place], reason)
        sound = np.flatnonzero(~np.any([*faults.values()], axis=0))
        times = (
            (panel.firsts + ends - panel.offsets[:-1] - 1)[sound] if _has_calendar(panel, timeline) else None
        )
        return cls(values, sound, starts[sound], ends[sound], times, failures)

    @staticmethod
    def usual_future_rows(table: Table, target: str) -> int:
        """How many rows with an empty target most series end in."""
        panel = panel_of(table)
        _, ends, counts = _known_span(table.columns[target], panel)
        rows = (panel.offsets[1:] - ends)[counts > 0]
        return int(np.bincount(rows[rows > 0], minlength=1).argmax())


def panel_of(table: Table) -> Panel:
    assert table.panel is not None
    return table.panel


def _has_calendar(panel: Panel, timeline: Timeline | None) -> bool:
    """Numbers that count the rows of every series from 0 or 1 do not say which row came first."""
    if timeline is None or timeline.unit != "number":
        return timeline is not None
    return bool(panel.firsts.any() or timeline.step != 1 or (panel.lasts > panel.lengths).any())


def _known_span(values: Floats, panel: Panel) -> tuple[Rows, Rows, Rows]:
    """For each series, the row of its first value, the row after its last, and how many it has."""
    rows = np.append(np.flatnonzero(np.isfinite(values)), len(values))
    places = np.searchsorted(rows, panel.offsets)
    return rows[places[:-1]], rows[places[1:] - 1] + 1, np.diff(places)


def _count(marked: NDArray[np.bool_], panel: Panel) -> Rows:
    return np.diff(np.searchsorted(np.flatnonzero(marked), panel.offsets))
