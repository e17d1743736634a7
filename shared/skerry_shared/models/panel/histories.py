"""The series of a panel in flat arrays, and batches of them that are ready for the ensemble."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.category import Rows
from skerry_shared.record import Floats
from skerry_shared.series.known_inputs import Effect, input_effect
from skerry_shared.series.local.batches import batch_of
from skerry_shared.series.local.seasonal_adjustment import Adjustment
from skerry_shared.series.regressors import unusual_rows
from skerry_shared.series.spikes import spikes

BATCH_CELLS = 300_000
SAMPLE_ROWS = 200_000  # from which precedents are drawn, and on which the model is tuned
SHORTEST_MEMORY, LONGEST_MEMORY = 400, 20_000
SERIES_SECONDS, LEAD_SECONDS, ROW_SECONDS, INPUTS_SLOWDOWN = 1.5e-4, 8e-6, 3e-6, 30


@dataclass(frozen=True)
class Batch:
    series: Rows
    values: Floats  # without spikes, and without the effects of known inputs
    adjustment: Adjustment
    seasons: Sequence[int]
    horizon: int
    times: Rows | None  # of the last rows, if the table has a calendar
    outdated: NDArray[np.bool_]  # other series were learned from past its end
    spikes: NDArray[np.bool_]
    effects: dict[int, Effect]  # by place, for the series that their known inputs help

    def explained(self, forecasts: Floats) -> Floats:
        """Forecasts of the values, with the effects of the inputs put back."""
        forecasts, ahead = forecasts.copy(), np.arange(self.horizon)
        for place, effect in self.effects.items():
            forecasts[place] = effect.restored(forecasts[place], len(effect.values) - self.horizon + ahead)
        return forecasts

    @property
    def input_factors(self) -> Floats:
        """How much the inputs magnify an error at each lead."""
        zeros = np.zeros((len(self.series), self.horizon))
        factors = self.explained(zeros + 1) - self.explained(zeros)
        for place, effect in self.effects.items():
            factors[place] *= effect.optimism
        return factors


@dataclass(frozen=True)
class Histories:
    """Series number `series[i]` has `values[starts[i]:ends[i]]`. Its inputs run on past its end."""

    values: Floats
    inputs: Floats | None  # (rows, regressors)
    series: Rows
    starts: Rows
    ends: Rows
    times: Rows | None  # of the last rows, if the table has a calendar
    seasons: Sequence[int]
    horizon: int
    keep_spikes: bool
    failures: dict[str, str]  # the table's other series, and why they cannot be forecast

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, places: Rows | slice) -> Self:
        return replace(
            self,
            series=self.series[places],
            starts=self.starts[places],
            ends=self.ends[places],
            times=None if self.times is None else self.times[places],
        )

    @property
    def memory(self) -> int:
        """How many of its last rows a series is forecast from."""
        return min(max(SHORTEST_MEMORY, 12 * self.horizon, 8 * max(self.seasons, default=0)), LONGEST_MEMORY)

    @property
    def lengths(self) -> Rows:
        return np.asarray(np.minimum(self.ends - self.starts, self.memory))

    @property
    def forecasting_seconds(self) -> float:
        """Roughly, on one core. It divides the work and the budget, and decides nothing else."""
        seconds = (
            len(self) * (SERIES_SECONDS + self.horizon * LEAD_SECONDS) + self.lengths.sum() * ROW_SECONDS
        )
        return float(seconds * (1 if self.inputs is None else INPUTS_SLOWDOWN))

    def earlier(self, rows: Rows) -> Self:
        """Each series as it stood so many rows ago."""
        return replace(self, ends=self.ends - rows, times=None if self.times is None else self.times - rows)

    def sample(self) -> Self:
        """The same series every time, with enough rows between them to learn from."""
        shuffled = np.random.default_rng(0).permutation(len(self))
        return self[np.sort(shuffled[: np.searchsorted(self.lengths[shuffled].cumsum(), SAMPLE_ROWS) + 1])]

    def matrix(self) -> Floats:
        return batch_of(self.values, self.starts, self.ends, self.memory)

    def split(self) -> Iterator[Self]:
        """Into pieces whose matrices are small. Like lengths go together, so that little is padding."""
        order = np.argsort(-self.lengths, kind="stable")
        while len(order):
            size = max(BATCH_CELLS // (self[order[:1]].lengths[0] + 4 * self.horizon), 1)
            yield self[order[:size]]
            order = order[size:]

    def batch(self, learned_until: int | None = None, explain: bool = True) -> Batch:
        values = self.matrix()
        stray = np.zeros(values.shape, bool) if self.keep_spikes else spikes(values, self.seasons)
        effects = {}
        for place, length in enumerate(self.lengths.tolist() if self.inputs is not None else ()):
            inputs = self._inputs_of(place, length)
            stray[place, -length:] &= ~unusual_rows(inputs)[:length]  # an input may be the cause
            target = np.where(stray[place], np.nan, values[place])[-length:]
            if explain and (effect := input_effect(target, inputs, self.seasons, self.horizon)):
                effects[place] = effect
        values[stray] = np.nan
        for place, effect in effects.items():
            own = values[place, self.horizon - len(effect.values) :]
            own[:] = effect.removed(own)
        outdated = np.zeros(len(self), bool)
        if self.times is not None and learned_until is not None:
            outdated = self.times < learned_until
        adjustment = Adjustment.of(values, self.seasons, self.horizon)
        return Batch(
            self.series, values, adjustment, self.seasons, self.horizon, self.times, outdated, stray, effects
        )

    def _inputs_of(self, place: int, length: int) -> Floats:
        assert self.inputs is not None
        return self.inputs[self.ends[place] - length : self.ends[place] + self.horizon]
