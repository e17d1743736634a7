"""A model laid over the series, by least trimmed squares where a few points stray."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.lsystem.genome import PRICE, STRAY_SYMBOLS
from skerry_agents.problems.lsystem.scoring.fitness import (
    Numbers,
    likeliest_numbers,
    likelihood_cost,
    variances_about,
)
from skerry_agents.problems.lsystem.series import Series
from skerry_shared.data.norms import root_mean_square
from skerry_shared.models.lsystem.expansion import Path
from skerry_shared.models.lsystem.model import LSystem
from skerry_shared.record import Floats

CHANGING_SPREAD = 4  # the price in symbols of one more number, and of the choice of where its signs go
STRAY_SHARE = 0.02  # of the points, at most
STRAY_DISTANCE = 6  # standard deviations
TRIMMINGS = 3
FARTHEST = 1e15  # net signs, past which counting in floats is no longer exact


@dataclass(frozen=True)
class Fit:
    """A model with the likeliest numbers for the first `seen` points of a series."""

    given: Series
    rules: LSystem  # its own numbers are not looked at
    path: Path  # of the whole series: where the word ends early, its last point is held
    reach: int  # the points that the word has
    seen: int

    @classmethod
    def of(cls, series: Series, model: LSystem, kept: int, seen: int) -> Self:
        """Deepen the model to the length of the series, keeping its first `kept` points."""
        model, path = model.deepened(kept, series.points)
        if not path.points or max(np.abs(counts).max() for counts in path) > FARTHEST:
            return cls(series, model, Path(*np.zeros((2, series.points))), 0, seen)
        missing = series.points - path.points
        held = Path(*(np.pad(counts, (0, missing), "edge") for counts in path)) if missing else path
        return cls(series, model, held, path.points, seen)

    def on(self, seen: int) -> "Fit":
        return self if seen == self.seen else Fit(self.given, self.rules, self.path, self.reach, seen)

    @property
    def moves(self) -> bool:
        """A model that stays level stands for all the points, and names no strays."""
        return bool(self.path.ups.any())

    @cached_property
    def unwrapped(self) -> Series:
        return self.given.unwrapped_along(self.path.ups) if self.given.period else self.given

    @cached_property
    def strays(self) -> NDArray[np.intp]:
        """The points seen that lie far from a fit to the others, if they are few."""
        series, path = self.unwrapped, self.path.first(self.seen)
        known = series.known[: self.seen]
        most, worst = int(STRAY_SHARE * known.sum()) * self.moves, np.zeros(0, np.intp)
        for _ in range(1 + TRIMMINGS if most else 0):
            numbers = likeliest_numbers(series.without(worst), path)
            errors = np.sqrt(variances_about(series, numbers.means(path))) * known
            spreads = np.maximum(numbers.spreads(path), root_mean_square(np.delete(errors, worst)))
            far = np.flatnonzero(errors > np.maximum(STRAY_DISTANCE * spreads, self._allowed(numbers)))
            if not len(far):
                break
            worst = np.argpartition(errors, -most)[-most:]
        return far if len(worst) > 0 and len(far) <= most else worst[:0]

    @cached_property
    def series(self) -> Series:
        """The series as the model reads it: unwrapped, and less the strays."""
        return self.unwrapped.without(self.strays) if len(self.strays) else self.unwrapped

    @cached_property
    def numbers(self) -> Numbers:
        return likeliest_numbers(self.series, self.path.first(self.seen))

    @property
    def model(self) -> LSystem:
        return self.rules.model_copy(update={name: x.item() for name, x in self.numbers._asdict().items()})

    @cached_property
    def residuals(self) -> Floats:
        """Of the means, seen or not; NaN where there is none."""
        return self.series.observed - self.numbers.means(self.path)

    @cached_property
    def misfit(self) -> float:
        return root_mean_square(self.residuals[: self.seen], skip_nan=True)

    @cached_property
    def deviations(self) -> Floats:
        """At each point, the root mean square error of its values; NaN where it has none."""
        variances = variances_about(self.series, self.numbers.means(self.path))
        return np.where(self.series.known, np.sqrt(variances), np.nan)

    @cached_property
    def cost(self) -> float:
        """Nats for each value seen, with the price of the symbols."""
        if self.reach < self.seen:
            return math.inf
        path, numbers = self.path.first(self.seen), self.numbers
        size = self.rules.size + CHANGING_SPREAD * path.wides.any() + STRAY_SYMBOLS * len(self.strays)
        if path.wides.any() and self.exact:  # a spread that follows the rounding earns nothing
            path = Path(path.ups, 0 * path.wides)
            numbers = likeliest_numbers(self.series, path)
        values = max(self.series.counts[: self.seen].sum(), 1)
        return float(likelihood_cost(self.series, path, numbers) + PRICE * size / values)

    @cached_property
    def exact(self) -> bool:
        """Whether every value seen is right to the digits that it has."""
        return not np.any(self.deviations[: self.seen] > self._allowed(self.numbers))

    def _allowed(self, numbers: Numbers) -> Floats:
        """The error that rounding explains at each point seen."""
        rounding = self.given.rounding[: self.seen]
        coarse = np.quantile(rounding, 1 - STRAY_SHARE)
        allowed: Floats = (rounding / 2 + coarse / 4) * (abs(numbers.step) > 1.5 * coarse)
        return allowed + 10 * self.given.resolution

    @property
    def plausible(self) -> bool:
        """Whether it is closer to what it has seen than a linear prediction from point to point."""
        return self.exact or self.misfit < root_mean_square(
            self.given.linear_errors[: self.seen], skip_nan=True
        )
