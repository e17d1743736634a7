"""The search space: the genomes that a job may try, as rows of numbers, and their mutations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.forecast.tuning.tuning_set import TuningSet
from skerry_shared.models.forecast.genome.genes import BASELINES, DISTANCES, RULES, Genome
from skerry_shared.models.forecast.genome.restrictions import Restriction
from skerry_shared.record import Floats
from skerry_shared.series.options import MAX_PERIODS

Mask: TypeAlias = NDArray[np.bool_]
Variation: TypeAlias = Literal["natural", "parametric", "structural"]

PARAMETRIC_REACH = 3.0  # times that of natural variation


@dataclass(frozen=True)
class Range:
    """A number. It varies by ratios if `low` is above zero, and otherwise by differences."""

    low: float
    high: float
    reach: float  # of natural variation: a standard deviation, of the logarithm if it varies by ratios
    weight: float = 1.0  # how often it is picked to vary
    whole: bool = False

    def code(self, value: Any) -> float:
        return float(min(max(value, self.low), self.high))

    def value(self, code: float) -> float:
        return int(code) if self.whole else code

    def holds(self, codes: Floats) -> Mask:
        return (self.low <= codes) & (codes <= self.high)

    def varied(self, code: float, scale: float, rng: np.random.Generator) -> float:
        move = self.reach * scale * rng.normal()
        moved = code * math.exp(move) if self.low > 0 else code + move
        if self.whole:
            moved = round(moved) if round(moved) != code else code + math.copysign(1, move)
        return self.code(moved)


@dataclass(frozen=True)
class Choice:
    options: Sequence[Any]
    weight: float = 1.0

    def code(self, value: Any) -> float:
        return self.options.index(value) if value in self.options else 0

    def value(self, code: float) -> Any:
        return self.options[int(code)]

    def holds(self, codes: Floats) -> Mask:
        return (codes >= 0) & (codes < len(self.options))

    def varied(self, code: float, scale: float, rng: np.random.Generator) -> float:
        return (int(code) + int(rng.integers(1, len(self.options)))) % len(self.options)


@dataclass(frozen=True)
class Subset:
    """Some of the `members`, one bit for each."""

    members: Sequence[Any]
    weight: float = 1.0

    def code(self, value: Any) -> float:
        return sum(1 << place for place, member in enumerate(self.members) if member in value)

    def value(self, code: float) -> tuple[Any, ...]:
        return tuple(member for place, member in enumerate(self.members) if int(code) >> place & 1)

    def holds(self, codes: Floats) -> Mask:
        return (codes >= 0) & (codes < 1 << len(self.members))

    def varied(self, code: float, scale: float, rng: np.random.Generator) -> float:
        return int(code) ^ 1 << int(rng.integers(len(self.members)))


Gene: TypeAlias = Range | Choice | Subset

_SWITCH = (False, True)
_GENES: dict[str, Gene] = {
    "rule": Choice(RULES),
    "log": Choice(_SWITCH, 0.6),
    "keep_zeros": Choice([True]),
    "align": Choice(_SWITCH),
    "harmonics": Range(1, 200, 0.6, whole=True),
    "season_rate": Range(0.002, 0.9, 0.6),
    "long_season_rate": Range(0.002, 0.9, 0.6),
    "level_rate": Range(0.0005, 1, 0.7),
    "trend_rate": Range(1e-5, 0.5, 1.5, 0.6),
    "trend_life": Range(0.1, 1e4, 2.0),
    "echo_life": Range(0.1, 1e3, 1.2),
    "distance": Choice(DISTANCES, 0.25),
    "window": Range(1, 2_000, 0.3, 3.0, whole=True),
    "shift": Range(1, 10_000, 0.5, 0.0, whole=True),  # it only saves time
    "smoothing": Range(0.02, 1, 0.5, 0.2),
    "centre": Choice(_SWITCH, 0.6),
    "rank": Range(1, 48, 0.35, 1.2, whole=True),
    "decay": Range(0, 12, 1.0, 1.2),
    "whiten": Range(0, 1, 0.2),
    "phase": Range(0, 3, 0.3, 0.6),
    "mirror": Choice(_SWITCH),
    "samplings": Choice((1, 2, 3), 0.5),
    "analogs": Range(1, 128, 0.35, whole=True),
    "sharpness": Range(0, 12, 1.5, 0.3),
    "ridge": Range(1e-16, 100, 1.6, 2.0),
    "length": Range(0.03, 30, 0.5, 1.5),
    "stretch": Range(0, 1, 0.3, 0.5),
    "caution": Range(0, 1, 0.15, 0.4),
    "degree": Choice(range(10), 0.6),
    "anchor": Choice(("none", "last", "mean"), 0.6),
    "step": Range(1, 100_000, 0.7, whole=True),
}


class GeneSpace:
    def __init__(self, data: TuningSet, picks_channels: bool) -> None:
        """The search either picks among the channels, or uses them all."""
        self._fixed = data.fixed
        channels = tuple(channel.name for channel in data.history.channels[1:])
        self.genes = {
            **_GENES,
            "periods": Subset(data.periods[:MAX_PERIODS], 1.5),
            "channels": Subset(channels, 0.5 * len(channels)) if picks_channels else Choice([channels]),
        }
        if data.is_intermittent:  # the logarithm would aim at the median
            self.genes["log"] = Choice([False])
        for name, allowed in data.fixed.items():
            if name in self.genes:
                self.genes[name] = _restricted(self.genes[name], allowed)
        if not data.is_searched:
            self.genes["rule"] = Choice(BASELINES)
        self.places = {name: place for place, name in enumerate(self.genes)}

    def move(self, row: Floats, name: str, value: float) -> bool:
        """Set a gene that has a range, and say whether that changed it."""
        gene, place = self.genes[name], self.places[name]
        if not isinstance(gene, Range) or gene.code(value) == row[place]:
            return False
        row[place] = gene.code(value)
        return True

    def encoded(self, genome: Genome) -> Floats:
        """The nearest row that the space holds."""
        return np.array([gene.code(getattr(genome, name)) for name, gene in self.genes.items()], float)

    def decoded(self, row: Floats) -> Genome:
        """With its idle genes at their defaults, so that equivalent rows give equal genomes."""
        genes: dict[str, Any] = {
            name: gene.value(code)
            for (name, gene), code in zip(self.genes.items(), row.tolist(), strict=True)
        }
        if "rank" not in self._fixed:
            genes["rank"] = min(genes["rank"], genes["window"] * (1 + len(genes["channels"])))
        whole = Genome(**genes)
        return Genome(**{name: genes[name] for name in whole.active & genes.keys()})

    def holds(self, rows: Floats) -> Mask:
        return np.asarray(
            np.all(
                [gene.holds(codes) for gene, codes in zip(self.genes.values(), rows.T, strict=True)], axis=0
            )
        )

    def varied(self, row: Floats, kind: Variation, mutation_scale: float, rng: np.random.Generator) -> Floats:
        """A copy with a few of its active numbers moved, or with one choice changed."""
        active = self.decoded(row).active
        free = {name: gene for name, gene in self.genes.items() if name in active and _can_vary(gene)}
        structural = kind == "structural"
        pool = {name: gene for name, gene in free.items() if isinstance(gene, Range) != structural} or free
        child = row.copy()
        if pool:
            weights = np.array([gene.weight for gene in pool.values()])
            count = 1 if structural else min(int(rng.integers(1, 4)), len(pool))
            scale = mutation_scale * (PARAMETRIC_REACH if kind == "parametric" else 1.0)
            for name in rng.choice(list(pool), count, replace=False, p=weights / weights.sum()):
                child[self.places[name]] = pool[name].varied(row[self.places[name]], scale, rng)
        return child


def _restricted(gene: Gene, allowed: Restriction) -> Gene:
    if not allowed.is_range:
        return Choice(allowed.values)
    low, high = allowed.values
    if not isinstance(gene, Range):
        return Choice(range(low, high + 1))
    reach = (math.log(high / low) if low > 0 else high - low) / 6
    return replace(gene, low=low, high=high, reach=reach, weight=max(gene.weight, 1.0))


def _can_vary(gene: Gene) -> bool:
    if isinstance(gene, Choice):
        return len(gene.options) > 1
    return gene.weight > 0 and (isinstance(gene, Range) or len(gene.members) > 0)
