"""A request to forecast one column."""

from dataclasses import replace
from typing import ClassVar, Literal, Self, cast

import numpy as np
from pydantic import Field

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.models.forecast.findings import ForecastFindings
from skerry_shared.models.forecast.genome.genes import MAX_CHANNELS, MAX_MEMORY
from skerry_shared.models.forecast.genome.restrictions import Given, restrictions
from skerry_shared.models.forecast.model import MAX_MEMBERS, Member
from skerry_shared.models.forecast.preprocessing.channel_screening import likeliest
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.kinds import job_class
from skerry_shared.record import Floats
from skerry_shared.series.options import MAX_HORIZON, ForecastOptions, future_rows
from skerry_shared.series.regressors import check_future
from skerry_shared.series.rolling_origins import Origins

MAX_BACKTEST = 1_000
MAX_TESTED = 2_000_000
MAX_VALUE = 1e150  # its square must be a number
FEWEST_VALUES = 3
SPARE_ROWS = 10
BACKTEST_ROWS = 1 / 3  # the share over which its origins spread at the most

# Of the budget: for the blend and its band, and for the backtest's own search.
CLOSING_SHARE, BACKTEST_SHARE = 0.3, 0.2
LONGEST_CLOSING = 10.0  # seconds, for each


class ForecastJob(ForecastOptions[ForecastFindings]):
    """Forecast one series, or with `id` every series of a long table.

    Attributes:
        column: What to forecast, if there are several columns of numbers.
        horizon: The rows to forecast; by default, as far as the `known` columns go.
        time: The column of dates or times; by default, the one that appears to be.
        id: The column that tells many series apart.
        known: Columns whose future you have. They go on in last rows where the target is empty.
        channels: Columns that may help and that end with the target, or "auto" to let the search choose.
        season: The lengths of the seasons in rows, or 1 for none; by default, from the dates and the data.
        floor: The least value that the series can take, or None; by default 0 for counts and amounts.
        level: Further prediction intervals, in percent, beside the 90% one.
        keep_spikes: Take lone, far values as they are, and not as mistakes.
        backtest: The number of earlier dates from which to test the forecast.
        genes: Hyperparameters to fix, such as {"window": "50..400"}.
    """

    kind: ClassVar[str] = "forecast"

    channels: Literal["auto"] | list[str] = []
    backtest: int = Field(default=0, ge=0, le=MAX_BACKTEST)
    genes: dict[str, Given] = Field(default={}, max_length=64)
    start: list[Member] = Field(default=[], max_length=MAX_MEMBERS)  # an earlier blend to go on from

    @property
    def closing_share(self) -> float:
        shares = [CLOSING_SHARE, BACKTEST_SHARE * bool(self.backtest)]
        return sum(min(share, LONGEST_CLOSING / (self.time_limit or 1.0)) for share in shares)

    def continuing(self, findings: ForecastFindings) -> Self:
        return self.model_copy(update={"start": findings.model.blend})

    def extent(self, target: Floats) -> tuple[int, int]:
        """The rows of the history, and those to forecast after it."""
        ahead = future_rows(target) if self.known else 0
        return len(target) - ahead, self.horizon or min(ahead, MAX_HORIZON)

    def ample_rows(self, horizon: int) -> int:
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

    def backtest_origins(self, rows: int, horizon: int) -> Origins:
        """A horizon apart if the history allows, and the last a horizon before its end."""
        last = rows - horizon
        room = min(last - self.ample_rows(horizon), int(BACKTEST_ROWS * rows))
        spacing = min(max(room // max(self.backtest - 1, 1), 1), horizon)
        return last - spacing * np.arange(self.backtest)[::-1]

    def _of_many(self) -> Job:
        """Many series are forecast by a kind of job of their own, with the options that the two share."""
        for option, given in {"with": self.channels, "backtest": self.backtest, "gene": self.genes}.items():
            if given and given != "auto":
                raise InputError(f"--{option} is for one series; leave it out with --id")
        return job_class("panel")(**{name: getattr(self, name) for name in ForecastOptions.model_fields})

    def prepared(self, table: Table) -> Self:
        if self.id:
            return cast(Self, self._of_many().prepared(table))
        known = list(dict.fromkeys(map(table.find, self.known)))
        column = self.target_in(table)
        table = replace(table, columns={name: _finite(values) for name, values in table.columns.items()})
        rows, horizon = self.extent(table.columns[column])
        if known:
            check_future(table, column, known, max(horizon, 1))
        elif not horizon:
            raise InputError("a forecast needs a horizon; give the number of rows ahead, as in --horizon 12")
        self._check_length(table.source, column, table.columns[column][:rows], horizon)
        ends = [rows, *self.backtest_origins(rows, horizon)[:1]]
        others = self._others_in(table, column, known, ends)
        words = [name for name in known if name in table.categories and name not in table.columns]
        table = table.only([column, *others, *(name for name in known if name not in words)], words)
        for name, values in table.columns.items():
            if np.fmax.reduce(np.abs(values), initial=0) > MAX_VALUE:
                raise InputError(f"column {name!r} has values beyond {MAX_VALUE:g}; change its units")
        channels = "auto" if self.channels == "auto" else others
        exact = {"column": column, "channels": channels, "known": known}
        return self.model_copy(
            update={**exact, "timeline": self.timeline_in(table) or self.timeline, "data": table}
        )

    def _others_in(self, table: Table, column: str, known: list[str], ends: list[int]) -> list[str]:
        """The channels of the searches on the rows before the `ends`: the forecast's and a backtest's."""
        target = table.columns[column]
        if self.channels == "auto":
            names = table.others([column, *known])
            picks = [
                likeliest(target[:end], {name: table.columns[name][:end] for name in names}) for end in ends
            ]
            return [name for name in names if any(name in picked for picked in picks)]
        named = dict.fromkeys(map(table.resolve, self.channels))
        others = [name for name in named if name not in (column, *known)]
        if len(others) >= MAX_CHANNELS:
            raise InputError(f"{len(others)} channels are over the limit of {MAX_CHANNELS - 1}; name fewer")
        for name in others:
            if not np.isfinite(table.columns[name][: ends[-1]]).any():
                raise InputError(
                    f"column {name!r} of {table.source} has no values to learn from; leave it out"
                )
        return others

    def _check_length(self, source: str, column: str, target: Floats, horizon: int) -> None:
        if self.backtest * horizon > MAX_TESTED:
            raise InputError(
                f"a backtest's origins times its horizon may be {MAX_TESTED:,} at most; use fewer"
            )
        known = np.isfinite(target)
        held_out = horizon + self.backtest - 1 if self.backtest else 0
        needed = self.ample_rows(1) if self.genes else FEWEST_VALUES
        tuned = known[: max(self.backtest_origins(len(target), horizon)[0], 0)] if self.backtest else known
        if tuned.sum() < needed:
            purpose = "a forecast" + " with these genes" * bool(self.genes)
            purpose += f" and a backtest of {self.backtest} over {horizon} rows" * bool(self.backtest)
            raise InputError(
                f"column {column!r} of {source} has {known.sum()} values, and {purpose} needs at least "
                f"{max(needed + held_out, known.sum() + 1)} rows; give a longer history"
            )
        if self.backtest and not known[-horizon:].any():
            raise InputError(
                f"column {column!r} ends in a gap, where a backtest has nothing to test; trim it"
            )


def _finite(values: Floats) -> Floats:
    """An infinite value is a gap."""
    return np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values
