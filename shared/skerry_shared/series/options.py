"""The options that a forecast of one series shares with one of many."""

from collections.abc import Sequence
from typing import Annotated, Any, Generic, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat

from skerry_shared.data.reading import comma_separated
from skerry_shared.data.table import Table
from skerry_shared.data.timeline import Timeline
from skerry_shared.errors import InputError, listed
from skerry_shared.protocol.jobs import Found, SeriesJob
from skerry_shared.record import Floats

MAX_HORIZON = 100_000
MAX_PERIODS, LONGEST_PERIOD = 5, 1_000_000
MAX_KNOWN = 30
MAX_LEVELS = 20


def _listed(given: Any) -> Any:
    """One value, or the command line's "A,B", as a list."""
    if isinstance(given, str):
        return comma_separated(given)
    return [] if given is None else np.atleast_1d(given).tolist()


def _none_by_name(given: Any) -> Any:
    return None if isinstance(given, str) and given.lower() == "none" else given


def _none_or_a_cycle(season: float) -> float:
    if 1 < season < 2:
        raise ValueError("must be 1, for none, or at least 2 rows")
    return season


Period = Annotated[float, Field(ge=2, le=LONGEST_PERIOD)]  # in rows
Season = Annotated[float, Field(ge=1, le=LONGEST_PERIOD), AfterValidator(_none_or_a_cycle)]
Percent = Annotated[float, Field(ge=1, le=99.999)]
Listed = BeforeValidator(_listed)


class ForecastOptions(SeriesJob[Found], Generic[Found]):
    column: str | None = None  # not needed if the data has one column
    horizon: int | None = Field(default=None, ge=1, le=MAX_HORIZON)  # by default, as far as `known` goes
    id: str | None = None  # the column that tells many series apart
    known: Annotated[list[str], Field(max_length=MAX_KNOWN), Listed] = []
    season: Annotated[list[Season], Field(max_length=MAX_PERIODS), Listed] = []
    floor: Annotated[FiniteFloat | Literal["auto"] | None, BeforeValidator(_none_by_name)] = "auto"
    level: Annotated[list[Percent], Field(max_length=MAX_LEVELS), Listed] = []  # of further bands
    keep_spikes: bool = False

    @property
    def periods(self) -> list[float]:
        """The seasons that were given, less the 1 that stands for none."""
        return [season for season in self.season if season >= 2]

    def target_in(self, table: Table) -> str:
        """The exact name of the column to forecast."""
        taken = [table.find(name) for name in self.known]
        if self.column is None:
            return only_column(table, "forecast", taken)
        if (column := table.resolve(self.column)) in taken:
            raise InputError(f"column {column!r} is the one to forecast; take it out of --known")
        return column

    def timeline_in(self, table: Table) -> Timeline | None:
        """That of the history, which ends before the rows that hold only known inputs."""
        if self.known and table.timeline:
            return table.timeline.shifted(-future_rows(table.columns[self.target_in(table)]))
        return table.timeline


def only_column(table: Table, purpose: str, taken: Sequence[str] = ()) -> str:
    """The one column of numbers, for a user who named none."""
    if len(names := table.others(taken)) != 1:
        raise InputError(
            f"{table.source} has {len(names)} columns of numbers ({listed(names, 5)}); "
            f"name the one to {purpose} with --column"
        )
    return names[0]


def future_rows(target: Floats) -> int:
    """The last rows, in which the target is empty."""
    return int(np.isfinite(target)[::-1].argmax())
