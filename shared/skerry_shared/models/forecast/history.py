"""The rows that a forecast is made from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from skerry_shared.limits import MAX_NAME_LENGTH
from skerry_shared.models.forecast.genome.genes import MAX_WINDOW
from skerry_shared.record import Floats, Record
from skerry_shared.series.known_inputs import Effect


class Channel(Record):
    name: str = Field(max_length=MAX_NAME_LENGTH)
    lead: int = Field(default=0, ge=0, le=MAX_WINDOW)  # rows by which it runs ahead of the target
    flips: bool = True  # whether it changes sign in the series' mirror image


@dataclass(frozen=True)
class History:
    """Channels in time order, the target first. A gap is bridged by a line, and marked."""

    channels: Sequence[Channel]
    values: Floats  # (rows, channels)
    known: NDArray[np.bool_]
    effect: Effect | None = None  # of known inputs on the target, which runs on past the last row

    @classmethod
    def of(cls, channels: Sequence[Channel], columns: Sequence[Floats], effect: Effect | None = None) -> Self:
        values = np.stack(columns, axis=1)
        known = np.isfinite(values)
        for channel in np.flatnonzero(~known.all(axis=0)):
            have, lack = np.flatnonzero(known[:, channel]), np.flatnonzero(~known[:, channel])
            values[lack, channel] = np.interp(lack, have, values[have, channel]) if len(have) else 0.0
        return cls(channels, values, known, effect)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def columns(self) -> list[Floats]:
        """The channels as they came, with NaN in the gaps."""
        return list(np.where(self.known, self.values, np.nan).T)

    @property
    def target(self) -> Floats:
        return np.where(self.known[:, 0], self.values[:, 0], np.nan)

    @property
    def blank_end(self) -> int:
        """The rows after the target's last known value."""
        return int(self.known[::-1, 0].argmax())

    def before(self, row: int) -> Self:
        """The history as it stood then: no gap is bridged towards a later row."""
        if self.known[row - 1].all():
            return replace(self, values=self.values[:row], known=self.known[:row])
        return self.of(self.channels, [column[:row] for column in self.columns], self.effect)

    def since(self, row: int) -> Self:
        effect = self.effect and self.effect.since(row)
        return replace(self, values=self.values[row:], known=self.known[row:], effect=effect)

    def adjusted(self) -> Self:
        """With the effect of the known inputs taken out of the target."""
        if self.effect is None:
            return self
        return self.of(self.channels, [self.effect.removed(self.target), *self.columns[1:]])

    def only(self, others: Sequence[str]) -> Self:
        """The target and these channels."""
        kept = [
            0,
            *(place for place, channel in enumerate(self.channels) if place and channel.name in others),
        ]
        if len(kept) == len(self.channels):
            return self
        channels = [self.channels[place] for place in kept]
        return type(self)(channels, self.values.take(kept, axis=1), self.known.take(kept, axis=1))


def spread(values: Floats) -> float:
    """The standard deviation of the known values. It is exactly 0 for a constant, and never overflows.

    Stored forecasts of chaos depend on its last bit, so it is not `deviation`, which rounds otherwise.
    """
    known = values[np.isfinite(values)]
    offsets = known - known[:1]
    largest = float(np.abs(offsets).max(initial=0.0))
    return largest and largest * float((offsets / largest).std())
