"""The L-system that a search found, and the evidence for it."""

from itertools import takewhile
from statistics import NormalDist
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.models.lsystem.model import MAX_DEPTH, MAX_GENERATED, LSystem, Number, check_amount
from skerry_shared.models.lsystem.turtle import Points, corners_along
from skerry_shared.protocol.findings import Findings
from skerry_shared.record import Floats, PackedFloats, Record

BAND = NormalDist().inv_cdf(0.95)  # standard deviations to each side of a 90% band
MOST_RIVALS = 5
MOST_NAMED = 10_000  # strays

Verdict: TypeAlias = Literal["exact", "holds", "periodic", "none"]


class Rival(NamedTuple):
    axiom: str
    step: int  # of the continuation, at which it first differs


class HeldOut(Record):
    """How the best candidate continued the series over its last points, which it was not made from."""

    points: int = Field(ge=0)
    error: float
    baseline_error: float  # of a linear predictor that is shown every point up to the one before


class Stray(Record):
    """A value, a symbol or a corner that the model takes to be wrong."""

    point: int  # its place in the series, the word or the curve, from 1
    value: float | str | tuple[float, float]
    expected: float | str | tuple[float, float]
    word: int | None = None  # of successive words, from 1


class Wrap(Record):
    """The range in which headings are given, such as 0 to 360."""

    low: Number
    period: float = Field(gt=0, le=1e300)

    def __call__(self, headings: Floats) -> Floats:
        return headings - self.period * np.floor((headings - self.low) / self.period)


class Drawing(Record):
    """Where the model's curve lies. The model's series is the heading of each stroke, in degrees."""

    step: Number  # the length of a stroke
    angle: Number  # of a turn, in degrees
    start: tuple[Number, Number]
    error: float  # the root mean square distance of the given corners from the model's
    x: PackedFloats  # the first corners that were given, for plots
    y: PackedFloats

    def corners(self, headings: Floats) -> Points:
        return complex(*self.start) + self.step * corners_along(headings)


class LSystemFindings(Findings):
    model: LSystem
    verdict: Verdict
    held_out: HeldOut | None  # words have none
    error: float  # root mean square, over all values but the strays; for words, the share of wrong symbols
    size: int
    points: int = Field(ge=1, le=MAX_GENERATED // 2)  # or strokes, or symbols in the last word
    realisations: int = Field(default=1, ge=1)
    forecast: list[float] = []  # the means after the last point: fewer than the horizon if the word ends
    recent: PackedFloats = np.zeros(0)  # the last points, averaged over the realisations, for plots
    strays: list[Stray] = Field(default=[], max_length=MOST_NAMED)
    stray_count: int = Field(default=0, ge=0)
    wrap: Wrap | None = None
    drawing: Drawing | None = None
    words: int = Field(default=0, ge=0)  # how many were given

    @property
    def holds(self) -> bool:
        return self.verdict != "none"

    @property
    def structured(self) -> bool:
        """Whether the data is self-similar in the way that the model says."""
        return self.verdict in ("exact", "holds")

    def rival(self) -> Rival | None:
        """Another letter from which the same rules give the series and soon go on otherwise."""
        _, own = self.model.deepened(self.points, 2 * self.points)
        for letter in list(self.model.rules)[:MOST_RIVALS]:
            other = self.model.model_copy(update={"axiom": letter})
            if (depth := other.least_depth(self.points)) is not None:
                _, path = other.model_copy(update={"depth": depth}).deepened(self.points, own.points)
                parting = np.flatnonzero(np.diff(path.ups) != np.diff(own.ups[: path.points])) + 2
                if len(parting) and parting[0] > self.points:
                    return Rival(letter, int(parting[0]) - self.points)
        return None

    def predictions(self, table: Table | None = None, horizon: int | None = None) -> dict[str, NDArray[Any]]:
        if table is not None:
            raise InputError("an L-system continues the series that it was found in; give --horizon, no data")
        if horizon is not None and horizon < 1:
            raise InputError(f"the horizon is {horizon}; give 1 or more")
        if self.words:
            return {"word": np.array(self._next_words(horizon), object)}
        count = self.points + (horizon or len(self.forecast))
        check_amount(count)
        model, path = self.model.deepened(self.points, count)
        if horizon and path.points < count:
            raise InputError(
                f"the model's word ends {max(path.points - self.points, 0):,} points after the series, and "
                "no deeper one continues it; a closed curve has no longer horizon"
            )
        means, spreads = model.moments(path)
        ahead, margins = means[self.points :], BAND * spreads[self.points :]
        ahead = self.wrap(ahead) if self.wrap else ahead
        columns = {"forecast": ahead, "lower": ahead - margins, "upper": ahead + margins}
        if self.drawing:
            corners = self.drawing.corners(means)[self.points + 1 :]
            return {"x": corners.real, "y": corners.imag, "forecast": ahead}
        return columns

    def _next_words(self, horizon: int | None) -> list[str]:
        """The words not yet given whole. Unless it is asked for, one that is out of reach is left out."""
        first = self.model.depth + (self.model.length() <= self.points)
        totals = np.cumsum(list(self.model.lengths())[first : first + (horizon or 1)], dtype=object)
        within_reach = len(list(takewhile(lambda total: total <= MAX_GENERATED, totals))) if self.holds else 0
        if horizon and not self.holds:
            raise InputError("no L-system was found in the words, so none follows them; search for longer")
        if horizon and within_reach < horizon:
            raise InputError(
                f"only the next {within_reach} words are within the limits of {MAX_GENERATED:,} symbols and "
                f"depth {MAX_DEPTH}; give a shorter --horizon"
            )
        return [self.model.word(first + step) for step in range(within_reach)]
