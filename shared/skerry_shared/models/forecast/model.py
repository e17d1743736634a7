"""A fitted forecaster with its history: all that is needed to forecast again."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field, model_validator

from skerry_shared.blas import single_threaded_blas
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.models.forecast.genome.genes import MAX_CHANNELS, MAX_HORIZON, Genome
from skerry_shared.models.forecast.history import Channel, History
from skerry_shared.record import Floats, PackedFloats, Record
from skerry_shared.series.intervals import Band
from skerry_shared.series.rolling_origins import rolling_origins

MAX_MEMBERS = 12
MAX_COMMITTEE = 8
BAND_ORIGINS = 24  # when a band is measured again, for a longer horizon

# The genes that the kernels of a committee have in common, since they advance one path.
SHARED_GENES = (
    *("rule", "memory", "channels", "align", "log", "step"),
    *("periods", "harmonics", "season_rate", "long_season_rate", "level_rate", "trend_rate"),
)


def can_sit_together(first: Genome, second: Genome) -> bool:
    return first.rule == "kernel" and all(
        getattr(first, gene) == getattr(second, gene) for gene in SHARED_GENES
    )


def _agreeing(committee: tuple[Genome, ...]) -> tuple[Genome, ...]:
    if not all(can_sit_together(committee[0], genome) for genome in committee[1:]):
        raise ValueError("the genomes of a committee must be kernels with the same transforms and step")
    return committee


class Member(Record):
    """One voice in the forecast, which is the weighted mean of the members' forecasts."""

    weight: float = Field(gt=0, le=1)
    committee: Annotated[
        tuple[Genome, ...], Field(min_length=1, max_length=MAX_COMMITTEE), AfterValidator(_agreeing)
    ]


def blended(history: History, blend: Sequence[Member], origins: NDArray[np.intp], horizon: int) -> Floats:
    """The (origins, horizon) forecasts of a blend."""
    from skerry_shared.models.forecast.forecaster import forecasts  # it loads Numba

    with single_threaded_blas():  # as in the search, since chaos magnifies any other rounding
        return mixed(blend, [forecasts(history, member.committee, origins, horizon) for member in blend])


def mixed(blend: Sequence[Member], paths: Sequence[Floats]) -> Floats:
    """The weighted mean, as departures from the first: members that agree give exactly their value."""
    return paths[0] + sum(member.weight * (own - paths[0]) for member, own in zip(blend, paths, strict=True))


class Model(Record):
    channels: list[Channel] = Field(min_length=1, max_length=MAX_CHANNELS)  # the target first
    columns: list[PackedFloats]  # with NaN in the gaps
    first_row: int = Field(ge=0)  # of the user's data, from which the columns run
    blend: list[Member] = Field(min_length=1, max_length=MAX_MEMBERS)
    band: Band

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if len(self.columns) != len(self.channels) or len({len(column) for column in self.columns}) > 1:
            raise ValueError("a model needs one column for each channel, all of one length")
        if np.isfinite(self.columns[0]).sum() < 2 or len(self.columns[0]) < self.rows_needed:
            raise ValueError("the history is too short for the genomes")
        if any(genome.memory < genome.rows_needed for genome in self.genomes):
            raise ValueError("a genome's memory is too short for its window")
        return self

    @property
    def genomes(self) -> list[Genome]:
        return [genome for member in self.blend for genome in member.committee]

    @property
    def rows_needed(self) -> int:
        return max(genome.rows_needed for genome in self.genomes)

    @cached_property
    def history(self) -> History:
        return History.of(self.channels, self.columns)

    def history_in(self, table: Table) -> History:
        """Another history of the same channels, which are found by name."""
        columns = [table.columns[table.resolve(channel.name)] for channel in self.channels]
        known = int(np.isfinite(columns[0]).sum())
        if known < self.rows_needed:
            raise InputError(
                f"{table.source} has {known} values of {self.channels[0].name!r}, and this model needs "
                f"{self.rows_needed} rows; give the whole history, with the new rows at its end"
            )
        return History.of(self.channels, columns).since(int(np.isfinite(columns[0]).argmax()))

    def forecast(self, history: History, horizon: int) -> Floats:
        """The rows that follow `history`."""
        check_horizon(horizon)
        return np.asarray(blended(history, self.blend, np.array([len(history)]), horizon)[0])

    def edges(self, history: History, forecast: Floats, level: float) -> tuple[Floats, Floats]:
        """Of the band around `forecast`. Past the leads that were measured, they are measured anew."""
        leads = len(forecast) + history.blank_end
        band = self.band if leads <= self.band.leads[-1] else self._longer_band(leads)
        lower, upper = band.edges(history.target, np.array([len(history)]), forecast[None], level)
        return lower[0], upper[0]

    def _longer_band(self, horizon: int) -> Band:
        history = self.history
        first = max(len(history) // 2, len(history) - 10 * horizon, self.rows_needed)
        span = min(horizon, (len(history) - history.blank_end - first) * 4 // 5)
        if span <= self.band.leads[-1]:
            return self.band
        origins = rolling_origins(history.target, first, span, BAND_ORIGINS)
        return self.band.recalibrated(history.target, origins, blended(history, self.blend, origins, span))


def check_horizon(horizon: int) -> None:
    if not 1 <= horizon <= MAX_HORIZON:
        raise InputError(
            f"a horizon is from 1 to {MAX_HORIZON:,} rows, not {horizon}; give one in that range"
        )
