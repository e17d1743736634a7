"""The rows of a series as the user knows them: by their stamps, or else by their numbers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.timeline import Timeline


class TimeAxis(NamedTuple):
    timeline: Timeline | None
    rows: int

    @property
    def label(self) -> str:
        return self.timeline.column if self.timeline else "data row"

    def at(self, rows: NDArray[np.intp]) -> NDArray[Any]:
        """The stamps of rows that count from 0, or their numbers from 1."""
        return self.timeline.stamps(rows + 1 - self.rows) if self.timeline else rows + 1

    def text(self, row: int) -> str:
        return self.timeline.at(np.array([row + 1 - self.rows]))[0] if self.timeline else f"row {row + 1:,}"
