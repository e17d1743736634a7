"""One series, searched by every kind of job with its last rows held out."""

from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.limits import MAX_NAME_LENGTH
from skerry_shared.models.discover.findings import MAX_HORIZON, DiscoverFindings, Restart
from skerry_shared.protocol.jobs import SeriesJob
from skerry_shared.record import Floats

MIN_ROWS = 24
MAX_ROWS = 1_000_000
MAX_MAGNITUDE = 1e100  # sums of squares must stay finite
RANKING_SHARE = 0.1  # of the time


class DiscoverJob(SeriesJob[DiscoverFindings]):
    """Rank every kind of model on one series, and forecast it with the winner.

    Attributes:
        column: The series, if there are several columns of numbers.
        horizon: The rows to forecast. The models are judged as far ahead.
        time: The column of dates or times; by default, the one that appears to be.
    """

    kind: ClassVar[str] = "discover"
    has_islands: ClassVar[bool] = False

    column: str | None = Field(default=None, max_length=MAX_NAME_LENGTH)
    horizon: int = Field(ge=1, le=MAX_HORIZON)
    restart: Restart | None = None  # set by `continuing`

    @property
    def closing_share(self) -> float:
        return RANKING_SHARE

    def prepared(self, table: Table) -> Self:
        if self.column is None and len(table.others(())) != 1:
            raise InputError(f"{table.source} has several columns; name the series with --column")
        table = table.only([self.column] if self.column else table.others(()))
        ((column, series),) = table.columns.items()
        known = np.isfinite(series)
        if known.sum() < MIN_ROWS:
            raise InputError(f"column {column!r} has {known.sum()} numbers; give at least {MIN_ROWS}")
        if len(series) > MAX_ROWS:
            raise InputError(f"{table.source} is over the limit of {MAX_ROWS:,} rows; keep its latest rows")
        if np.abs(series[known]).max() > MAX_MAGNITUDE:
            raise InputError(f"column {column!r} has values beyond {MAX_MAGNITUDE:g}; use a larger unit")
        return self.model_copy(update={"column": column, "data": table})

    def continuing(self, findings: DiscoverFindings) -> Self:
        return self.model_copy(update={"restart": findings.restart})

    def split(self, series: Floats) -> int:
        """The first held-out row. A quarter of the values are held out, or fewer of a long series."""
        known = np.flatnonzero(np.isfinite(series))
        return int(known[-min(len(known) // 4, max(500, 10 * self.horizon))])

    def tried_horizon(self, series: Floats) -> int:
        """The horizon, if the held-out rows have room for it from many origins."""
        return min(self.horizon, (len(series) - self.split(series)) // 2)

    def clock(self, rows: int) -> tuple[float, float]:
        """The first value of t and its step: the user's own time, if that counts from near zero."""
        if self.timeline and isinstance(self.timeline.last, float):
            span = self.timeline.step * (rows - 1)
            if abs(self.timeline.last - span) <= span:
                return round(self.timeline.last - span, 12), self.timeline.step
        return 0.0, 1.0
