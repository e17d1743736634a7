"""A fitted forecaster with its history: all that is needed to forecast again."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, Field, FiniteFloat, model_validator

from skerry_shared.blas import single_threaded_blas
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.models.forecast.genome.description import described
from skerry_shared.models.forecast.genome.genes import MAX_CHANNELS, Genome
from skerry_shared.models.forecast.history import Channel, History
from skerry_shared.models.forecast.preprocessing.cleaning import cleaned
from skerry_shared.record import Floats, PackedFloats, Record
from skerry_shared.series.intervals import Band
from skerry_shared.series.known_inputs import Effect
from skerry_shared.series.options import MAX_HORIZON, MAX_KNOWN, MAX_PERIODS, Period, future_rows
from skerry_shared.series.regressors import check_future
from skerry_shared.series.rolling_origins import Origins, rolling_origins, rows_ahead

MAX_MEMBERS = 12
MAX_COMMITTEE = 8
BAND_ORIGINS = 24  # when a band is measured again, for a longer horizon

# The genes that the kernels of a committee have in common, since they advance one path.
SHARED_GENES = (
    *("rule", "memory", "channels", "align", "log", "keep_zeros", "step"),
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


def blended(
    history: History,
    blend: Sequence[Member],
    origins: Origins,
    horizon: int,
    floor: float | None = None,
    to_the_bit: bool = True,
) -> Floats:
    """The (origins, horizon) forecasts of a blend."""
    from skerry_shared.models.forecast.forecaster import forecasts  # it loads Numba

    adjusted = history.adjusted()
    with single_threaded_blas():  # as in the search, since chaos magnifies any other rounding
        own = [
            forecasts(adjusted, member.committee, origins, horizon, to_the_bit=to_the_bit) for member in blend
        ]
    paths = mixed(blend, own)
    if history.effect:
        paths = history.effect.restored(paths, rows_ahead(origins, horizon))
    return paths if floor is None else np.maximum(paths, floor)


def mixed(blend: Sequence[Member], paths: Sequence[Floats]) -> Floats:
    """The weighted mean, as departures from the first: members that agree give exactly their value."""
    return paths[0] + sum(member.weight * (own - paths[0]) for member, own in zip(blend, paths, strict=True))


class Model(Record):
    channels: list[Channel] = Field(min_length=1, max_length=MAX_CHANNELS)  # the target first
    columns: list[PackedFloats]  # with NaN in the gaps
    first_row: int = Field(ge=0)  # of the user's data, from which the columns run
    blend: list[Member] = Field(min_length=1, max_length=MAX_MEMBERS)
    band: Band
    floor: FiniteFloat | None = None
    calendar: list[Period] = Field(
        default=[], max_length=MAX_PERIODS
    )  # the seasons of the stamps or the user
    keep_spikes: bool = True  # or else those of a new history become gaps
    known: list[str] = Field(default=[], max_length=MAX_KNOWN)
    effect: Effect | None = None  # of those columns

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if len(self.columns) != len(self.channels) or len({len(column) for column in self.columns}) > 1:
            raise ValueError("a model needs one column for each channel, all of one length")
        if np.isfinite(self.columns[0]).sum() < 2 or len(self.columns[0]) < self.rows_needed:
            raise ValueError("the history is too short for the genomes")
        if any(genome.memory < genome.rows_needed for genome in self.genomes):
            raise ValueError("a genome's memory is too short for its window")
        if self.effect and len(self.effect.values) <= len(self.columns[0]):
            raise ValueError("the effect of the known inputs ends with the history")
        return self

    @property
    def genomes(self) -> list[Genome]:
        return [genome for member in self.blend for genome in member.committee]

    @property
    def weights_by_method(self) -> list[tuple[str, float]]:
        """The heaviest first. Members that differ only in their finer genes count as one."""
        weights: dict[str, float] = defaultdict(float)
        for member in self.blend:
            weights[described(member.committee[0])] += member.weight
        return sorted(weights.items(), key=lambda pair: -pair[1])

    def text(self) -> str:
        (first, _), *others = self.weights_by_method
        return f"a blend of {1 + len(others)} forecasters" if others else first

    @property
    def rows_needed(self) -> int:
        return max(genome.rows_needed for genome in self.genomes)

    @cached_property
    def history(self) -> History:
        return History.of(self.channels, self.columns, self.effect)

    def history_in(self, table: Table) -> History:
        """Another history of the same channels, which are found by name. Known inputs are fitted anew."""
        column, *others = (table.resolve(channel.name) for channel in self.channels)
        target, known = table.columns[column], [table.find(name) for name in self.known]
        if (count := int(np.isfinite(target).sum())) < self.rows_needed:
            raise InputError(
                f"{table.source} has {count} values of {column!r}, and this model needs "
                f"{self.rows_needed} rows; give the whole history, with the new rows at its end"
            )
        ahead = future_rows(target) if known else 0
        if known:
            check_future(table, column, known, max(ahead, 1))
        rows, span = len(target) - ahead, self.band.leads[-1]
        clean = cleaned(table, target[:rows], known, self.calendar, span, self.keep_spikes)
        columns = [clean.target, *(table.columns[name][:rows] for name in others)]
        return History.of(self.channels, columns, clean.effect).since(int(np.isfinite(clean.target).argmax()))

    def paths(self, history: History, origins: Origins, horizon: int) -> Floats:
        """The (origins, horizon) forecasts, each from the rows before its origin."""
        return blended(history, self.blend, origins, horizon, self.floor)

    def edges(self, history: History, origins: Origins, paths: Floats, level: float) -> tuple[Floats, Floats]:
        """Of the bands around `paths`. Past the leads that were measured, they are measured anew."""
        leads = paths.shape[1] + history.blank_end
        band = self.band if leads <= self.band.leads[-1] else self._longer_band(leads)
        lower, upper = band.edges(history.target, origins, paths, level)
        return lower if self.floor is None else np.maximum(lower, self.floor), upper

    def forecast(self, history: History, horizon: int) -> Floats:
        """The rows that follow `history`."""
        check_horizon(horizon)
        if history.effect and horizon > (ahead := len(history.effect.values) - len(history)):
            raise InputError(
                f"the known inputs reach {ahead} rows ahead; ask for no more, or give DATA with more of them"
            )
        return np.asarray(self.paths(history, np.array([len(history)]), horizon)[0])

    def interval(self, history: History, forecast: Floats, level: float) -> tuple[Floats, Floats]:
        lower, upper = self.edges(history, np.array([len(history)]), forecast[None], level)
        return lower[0], upper[0]

    def _longer_band(self, horizon: int) -> Band:
        history = self.history
        first = max(len(history) // 2, len(history) - 10 * horizon, self.rows_needed)
        span = min(horizon, (len(history) - history.blank_end - first) * 4 // 5)
        if span <= self.band.leads[-1]:
            return self.band
        origins = rolling_origins(history.target, first, span, BAND_ORIGINS)
        return self.band.recalibrated(history.target, origins, self.paths(history, origins, span))


def check_horizon(horizon: int) -> None:
    if not 1 <= horizon <= MAX_HORIZON:
        raise InputError(
            f"a horizon is from 1 to {MAX_HORIZON:,} rows, not {horizon}; give one in that range"
        )
