"""Finds the signs that go between given letters, by least squares and rounding at each likely step."""

import re
from typing import NamedTuple, Self

import numpy as np

from skerry_agents.problems.lsystem.genome import (
    LETTERS,
    WIDTH,
    WORDS,
    Counts,
    Genome,
    encode,
    model_of,
    words_of,
)
from skerry_agents.problems.lsystem.series import Series, move_sizes, size_clusters
from skerry_agents.problems.lsystem.signs.lattice import WOBBLE, Lattice, best_signs
from skerry_agents.problems.lsystem.signs.regression import MAX_ROWS, Regression
from skerry_shared.models.lsystem.model import LSystem
from skerry_shared.record import Floats

MOST_STEPS = 36
SIGNS_IN_A_MOVE = 16  # a typical move is made of no more
SPLITS = np.arange(1, 5)  # the least difference between exact moves may be this many steps


class Target(NamedTuple):
    """What the signs must reproduce."""

    values: Floats  # NaN where missing
    steps: Floats  # the sizes of step to try
    floor: float  # a variance that is as good as none
    noise_free: bool = False
    period: float = 0.0

    @classmethod
    def means(cls, series: Series, points: int, noise_free: bool) -> Self:
        values = series.observed[: min(points, MAX_ROWS)]
        if not noise_free:
            return cls.noisy(values, series.resolution)
        variance = series.rounding_variance[: len(values)]
        clusters = size_clusters(values, 5 * np.sqrt(variance.max()), series.period)
        recurring = [cluster for cluster in clusters[1:] if len(cluster) > 1] or clusters[1:]
        apart = np.diff([0, *map(np.median, recurring)])
        return cls(values, min(apart, default=1.0) / SPLITS, float(variance.mean()), True, series.period)

    @classmethod
    def noisy(cls, values: Floats, resolution: float) -> Self:
        values = values[:MAX_ROWS]
        typical, large = np.quantile(move_sizes(values, 0), [0.5, 0.98]) + resolution
        least, most = max(typical / SIGNS_IN_A_MOVE, large / 1_000), 1.5 * large
        count = min(int(np.log(most / least) / (2 * WOBBLE)), MOST_STEPS)
        return cls(values, np.geomspace(most, least, count), resolution**2)


class SignSolver:
    """One thread's room for the regression."""

    def __init__(self) -> None:
        self._regression = Regression.blank()
        self._lattice = Lattice.blank()

    def aimed_at(self, target: Target) -> Regression:
        regression = self._regression
        regression.noise_free, regression.period = target.noise_free, target.period
        regression.floor = target.floor
        return regression

    def signs(self, unsigned: Genome, target: Target) -> tuple[float, Counts]:
        """The cost in nats of the best signs for a genome that has none, and their net count in each gap."""
        signs = np.zeros(WORDS * (WIDTH + 1), np.int64)
        regression = self.aimed_at(target)
        return best_signs(unsigned, target.values, target.steps, regression, self._lattice, signs), signs

    def resigned(self, model: LSystem, target: Target, marks: str = "+-") -> list[LSystem]:
        """The model with its signs of the kind `marks` chosen anew, if a genome can hold it."""
        return [spelled(genome, self.signs(_unsigned(genome), target)[1], marks) for genome in encode(model)]


def spelled(genome: Genome, signs: Counts, marks: str) -> LSystem:
    """The genome's model with `signs` as the net marks before each letter, and at the end of each word."""
    counts = map(int, signs)

    def gap(_: re.Match[str]) -> str:
        count = next(counts)
        return marks[0] * count + marks[1] * -count

    bare = (word.translate(str.maketrans("", "", marks)) for word in words_of(genome))
    return model_of(genome, [re.sub(r"(?=[A-Za-z])|\Z", gap, word) for word in bare])


def _unsigned(genome: Genome) -> Genome:
    unsigned: Genome = np.array([genome], Genome.dtype)[0]
    for row, word in enumerate(genome.words):
        symbols = word[: genome.lengths[row]]
        letters = symbols[symbols < LETTERS]
        unsigned.words[row, : len(letters)], unsigned.lengths[row] = letters, len(letters)
    return unsigned
