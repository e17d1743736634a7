"""The constructive model: an L-system, and the numbers that turn its word into a series."""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from skerry_shared.errors import InputError
from skerry_shared.models.lsystem.expansion import Path, block_lengths, derive, expand, is_balanced
from skerry_shared.models.lsystem.turtle import Points, draw, drawing_letters
from skerry_shared.record import Floats, Record

MAX_SYMBOLS = 1_000
MAX_DEPTH = 64
MAX_GENERATED = 10_000_000  # numbers or symbols in one call
EXTRA_DEPTHS = 12  # tried in turn for a word that goes on
RIGHT_ANGLE, BRANCHING_ANGLE = 90.0, 25.0

Symbol = Annotated[str, Field(min_length=1, max_length=1)]
Number = Annotated[float, Field(ge=-1e300, le=1e300)]


class LSystem(Record):
    """Lower-case letters emit a point, and other letters are silent.

    `+` and `-` move the mean, which starts at `level`, by `step`. `*` and `/` move the standard deviation,
    which starts at `spread`, by `spread_step`. `[` starts a branch, and `]` returns to where it started.
    """

    axiom: str = Field(min_length=1)
    rules: dict[Symbol, str]
    depth: int = Field(ge=0, le=MAX_DEPTH)
    level: Number = 0.0
    step: Number = 1.0
    spread: Number = 0.0
    spread_step: Number = 0.0

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if max(self.size, len(self.rules)) > MAX_SYMBOLS:
            raise ValueError(f"the axiom and rules may hold {MAX_SYMBOLS:,} symbols at most; shorten them")
        return self

    @property
    def size(self) -> int:
        """The symbols in the axiom and in all right sides."""
        return len(self.axiom) + sum(map(len, self.rules.values()))

    def text(self) -> str:
        rules = "".join(f"; {head} -> {right or '(nothing)'}" for head, right in self.rules.items())
        return f"axiom {self.axiom}{rules}"

    def path(self, count: int) -> Path:
        """The first `count` points at the model's own depth; fewer if its word ends."""
        return expand(self.axiom, self.rules, self.depth, count)

    def lengths(self, counted: Callable[[str], bool] = bool) -> Iterator[int]:
        """The symbols in the word at each depth from 0 to the limit; or only the `counted` ones."""
        symbols = {symbol: int(counted(symbol)) for symbol in "".join([self.axiom, *self.rules.values()])}
        for blocks in islice(block_lengths(symbols, self.rules), MAX_DEPTH + 1):
            yield sum(blocks[symbol] for symbol in self.axiom)

    def length(self, depth: int | None = None) -> int:
        """The symbols in the word, at the model's own depth or another."""
        return next(islice(self.lengths(), self.depth if depth is None else depth, None))

    def word(self, depth: int | None = None) -> str:
        """The derived word, at the model's own depth or another."""
        depth = self.depth if depth is None else depth
        if not 0 <= depth <= MAX_DEPTH:
            raise InputError(f"the depth is {depth:,}; give one from 0 to {MAX_DEPTH}")
        if self.length(depth) > MAX_GENERATED:
            raise InputError(
                f"the word at depth {depth} is over the limit of {MAX_GENERATED:,} symbols; lower the depth"
            )
        return derive(self.axiom, self.rules, depth)

    @property
    def angle(self) -> float:
        """Of a turn, in degrees: the step if it is a likely one, in degrees or radians; or a usual one."""
        for degrees in (self.step, math.degrees(self.step)):
            if (
                15 <= degrees <= 180
                and min(abs(turn - round(turn)) for turn in (degrees, 360 / degrees)) < 1e-3
            ):
                return degrees
        return BRANCHING_ANGLE if "[" in self.text() else RIGHT_ANGLE

    def drawing(self, angle: float | None = None, letters: str | None = None) -> Points:
        """The turtle's corners for the derived word: see `turtle.draw`."""
        word = self.word()
        return draw(word, self.angle if angle is None else angle, letters or drawing_letters(word))

    def least_depth(self, count: int, counted: Callable[[str], bool] = str.islower) -> int | None:
        """The fewest rewritings that give `count` points, if any do."""
        return next((depth for depth, length in enumerate(self.lengths(counted)) if length >= count), None)

    def grown_to(self, count: int) -> Self:
        """The model at the least depth at which it has `count` points."""
        if (depth := self.least_depth(count)) is None:
            raise InputError(
                f"{MAX_DEPTH} rewritings do not give {count:,} points; only lower-case letters emit one, "
                "so let the rules multiply those, or ask for the --word"
            )
        return self.model_copy(update={"depth": depth})

    def deepened(self, given: int, count: int) -> tuple[Self, Path]:
        """The shallowest model that keeps the first `given` points and has `count`, with its path.

        If none has so many, it is the one that gets furthest.
        """
        model, path = self, self.path(count)
        kept = path.first(given)
        for depth in range(self.depth + 1, min(self.depth + EXTRA_DEPTHS, MAX_DEPTH) + 1):
            if path.points in (0, count):
                break
            deeper = expand(self.axiom, self.rules, depth, count)
            if deeper.points > path.points and deeper.starts_like(kept):
                level = self.level + self.step * float(kept.ups[0] - deeper.ups[0])
                spread = self.spread + self.spread_step * float(kept.wides[0] - deeper.wides[0])
                model, path = (
                    self.model_copy(update={"depth": depth, "level": level, "spread": spread}),
                    deeper,
                )
        return model, path

    def moments(self, path: Path) -> tuple[Floats, Floats]:
        """The mean and the standard deviation at each point."""
        with np.errstate(over="ignore"):
            return self.level + self.step * path.ups, np.maximum(
                self.spread + self.spread_step * path.wides, 0
            )

    def sample(self, points: int, realisations: int = 1, seed: int | None = None) -> Floats:
        """Series drawn from the model: a row for each point, and a column for each realisation."""
        if min(points, realisations) < 1:
            raise InputError("there is nothing to generate; ask for at least one point and one realisation")
        check_amount(points * realisations)
        if not all(map(is_balanced, [self.axiom, *self.rules.values()])):
            raise InputError("a branch is not closed; pair each [ with a ] within its own rule")
        model, path = self.deepened(points, points)
        if path.points < points:
            raise InputError(
                f"the word ends after {path.points:,} points, and no deeper one continues it; "
                "ask for fewer points or a greater depth"
            )
        means, spreads = model.moments(path)
        draws = np.random.default_rng(seed).standard_normal((points, realisations))
        return means[:, None] + spreads[:, None] * draws


def check_amount(numbers: int) -> None:
    if numbers > MAX_GENERATED:
        raise InputError(f"an L-system generates {MAX_GENERATED:,} numbers at most; ask for fewer")
