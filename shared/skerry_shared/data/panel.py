"""Panel data: many series that lie end to end in the rows of one table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.category import Rows
from skerry_shared.data.timeline import Timeline
from skerry_shared.record import Floats


@dataclass(frozen=True)
class Panel:
    """Series i is the rows `offsets[i]:offsets[i + 1]`: oldest first, one a step, with NaN in its gaps."""

    labels: tuple[str, ...]  # as they were written, in order of first appearance
    offsets: Rows
    firsts: Rows  # each series' first step on the common calendar, from 0; all 0 without stamps
    lasts: Floats  # each series' last stamp: a number, or microseconds since 1970
    failures: Mapping[str, str] = field(default_factory=dict)  # series that have no rows here, and why

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def lengths(self) -> Rows:
        return np.diff(self.offsets)

    def stamps(self, timeline: Timeline, ahead: NDArray[Any]) -> NDArray[Any]:
        """For each series, a row of the stamps that lie so many rows after its last. 0 is the last itself."""
        lasts = self.lasts if timeline.unit == "number" else self.lasts.astype(np.int64).astype("M8[us]")
        return timeline.stamps(ahead, after=lasts[:, None])

    def part(self, start: int, stop: int) -> Self:
        """These series, with offsets from 0 again."""
        offsets = self.offsets[start : stop + 1]
        chosen = slice(start, stop)
        return type(self)(self.labels[chosen], offsets - offsets[0], self.firsts[chosen], self.lasts[chosen])

    def to_json(self) -> list[Any]:
        arrays = (self.offsets, self.firsts, self.lasts)
        return [self.labels, *(array.tolist() for array in arrays), dict(self.failures)]

    @classmethod
    def from_json(cls, fields: list[Any]) -> Self:
        labels, offsets, firsts, lasts, failures = fields
        return cls(
            tuple(labels),
            np.array(offsets, np.intp),
            np.array(firsts, np.intp),
            np.array(lasts, float),
            failures,
        )
