"""A request to forecast one column."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Literal, Self, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.evolution.island_settings import Role
from skerry_shared.models.forecast.findings import ForecastFindings
from skerry_shared.models.forecast.genome.genes import MAX_CHANNELS, MAX_HORIZON, MAX_MEMORY
from skerry_shared.models.forecast.genome.restrictions import Given, restrictions
from skerry_shared.models.forecast.history import spread
from skerry_shared.models.forecast.model import MAX_MEMBERS, Member
from skerry_shared.models.forecast.preprocessing.channel_screening import likeliest
from skerry_shared.protocol.findings import Findings
from skerry_shared.protocol.jobs import SeriesJob
from skerry_shared.record import Floats

MAX_BACKTEST = 1_000
MAX_TESTED = 2_000_000
MAX_VALUE = 1e150  # its square must be a number
CANDIDATES = 7  # channels that `auto` hands to the search
LONGEST_CLOSING = 10.0  # seconds
SPARE_ROWS = 10
BACKTEST_SHARE = 1 / 3  # of the rows, over which its origins spread at the most

_ISLAND: Role = {
    "capacity": [10, 6, 20],
    "founders": [3],
    "brood": [32],  # an upper bound: a generation ends when its share of work is done
    "stride": [2],
    "tournament": [4, 2, 6],
    "patience": [30, 15],
    "progress": [0.003],
    "heirs": [2, 0],
    "recruits": [4],
    "immigrants": [2],
    "emigrants": [10],
    "variation": ["mixed", "mostly-natural"],
}


class ForecastJob(SeriesJob):
    """Forecast `column` for `horizon` rows, with the help of other `channels` if they are given."""

    kind: ClassVar[str] = "forecast"

    column: str | None = None  # not needed if the data has one column
    horizon: int = Field(ge=1, le=MAX_HORIZON)
    channels: Literal["auto"] | list[str] = []
    backtest: int = Field(default=0, ge=0, le=MAX_BACKTEST)
    genes: dict[str, Given] = Field(default={}, max_length=64)
    start: list[Member] = Field(default=[], max_length=MAX_MEMBERS)  # an earlier blend to go on from

    @property
    def closing_share(self) -> float:
        return min(0.35 if self.backtest else 0.3, LONGEST_CLOSING / (self.time_limit or 1.0))

    def roles(self) -> Sequence[Role]:
        return [{**_ISLAND, "family": [family]} for family in ("analogs", "smoothing", "regression")]

    def continuing(self, findings: Findings) -> Self:
        return self.model_copy(update={"start": cast(ForecastFindings, findings).model.blend})

    def rows_needed(self, horizon: int) -> int:
        """To tune on: one half to be the library, and one to be forecast. Fixed genes may ask for more."""
        least = {gene: min(allowed.values) for gene, allowed in restrictions(self.genes).items()}
        library = (
            least.get("window", 0) + least.get("step", 0) + least.get("analogs", 0) * least.get("shift", 1)
        )
        season = round(max(least.get("periods", ()), default=0))
        needed = 2 * max(horizon, library, season) + SPARE_ROWS
        if least.get("memory", MAX_MEMORY) < needed:
            raise InputError(
                f"memory={least['memory']} is too short for this forecast; it needs {needed} rows"
            )
        return int(needed)

    def backtest_origins(self, rows: int) -> NDArray[np.intp]:
        """A horizon apart if the history allows, and the last a horizon before its end."""
        last = rows - self.horizon
        room = min(last - self.rows_needed(self.horizon), int(BACKTEST_SHARE * rows))
        spacing = min(max(room // max(self.backtest - 1, 1), 1), self.horizon)
        return last - spacing * np.arange(self.backtest)[::-1]

    def tuning_rows(self, rows: int) -> int:
        """How many rows the search may see."""
        return int(self.backtest_origins(rows)[0]) if self.backtest else rows

    def prepared(self, table: Table) -> Self:
        if self.backtest * self.horizon > MAX_TESTED:
            raise InputError(
                f"a backtest's origins times its horizon may be {MAX_TESTED:,} at most; use fewer"
            )
        column = self._target_in(table)
        self._check_length(table, column)
        others = self._others_in(table, column)
        table = table.only([column, *others])
        for name, values in table.columns.items():
            if np.abs(values[np.isfinite(values)]).max(initial=0) > MAX_VALUE:
                raise InputError(f"column {name!r} has values beyond {MAX_VALUE:g}; change its units")
        channels = "auto" if self.channels == "auto" else others
        return self.model_copy(update={"column": column, "channels": channels, "data": _with_gaps(table)})

    def _target_in(self, table: Table) -> str:
        if self.column is not None:
            return table.resolve(self.column)
        if len(names := table.others([])) != 1:
            raise InputError(f"{table.source} has {len(names)} columns of numbers; name the one to forecast")
        return names[0]

    def _others_in(self, table: Table, column: str) -> list[str]:
        seen = slice(self.tuning_rows(table.rows))
        if self.channels == "auto":
            columns = {name: _finite(table.columns[name][seen]) for name in table.others([column])}
            varying = {name: values for name, values in columns.items() if spread(values)}
            return likeliest(_finite(table.columns[column][seen]), varying, CANDIDATES)
        others = [name for name in dict.fromkeys(map(table.resolve, self.channels)) if name != column]
        if len(others) >= MAX_CHANNELS:
            raise InputError(f"{len(others)} channels are over the limit of {MAX_CHANNELS - 1}; name fewer")
        for name in others:
            if not np.isfinite(table.columns[name][seen]).any():
                raise InputError(
                    f"column {name!r} of {table.source} has no values to learn from; leave it out"
                )
        return others

    def _check_length(self, table: Table, column: str) -> None:
        known = np.isfinite(table.columns[column])
        held_out = self.horizon + self.backtest - 1 if self.backtest else 0
        needed, purpose = self.rows_needed(self.horizon), f"a horizon of {self.horizon}"
        tuned = known[: max(self.tuning_rows(table.rows), 0)]
        if tuned.any() and (blank := int(tuned[::-1].argmax())) and tuned.sum() >= needed:
            needed = self.rows_needed(self.horizon + blank)
            purpose += f" after {blank} empty rows"
        if tuned.sum() < needed:
            purpose += " with these genes" * bool(self.genes)
            purpose += f" and a backtest of {self.backtest}" * bool(self.backtest)
            raise InputError(
                f"column {column!r} of {table.source} has {known.sum()} values, and {purpose} needs at least "
                f"{max(needed + held_out, known.sum() + 1)} rows; give a longer history or a shorter horizon"
            )
        if self.backtest and not known[-self.horizon :].any():
            raise InputError(
                f"column {column!r} ends in a gap, where a backtest has nothing to test; trim it"
            )


def _finite(values: Floats) -> Floats:
    return np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values


def _with_gaps(table: Table) -> Table:
    """An infinite value is a gap."""
    return replace(table, columns={name: _finite(values) for name, values in table.columns.items()})
