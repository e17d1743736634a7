"""The objective function: a genome's rolling-origin error, with the traits that islands know it by."""

import hashlib
import math

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.forecast.islands.gene_space import GeneSpace
from skerry_agents.problems.forecast.tuning.budget import Budget
from skerry_agents.problems.forecast.tuning.tuning_set import TuningSet
from skerry_agents.problems.forecast.tuning.validation import EXACT
from skerry_shared.evolution.population import DESCRIPTOR_LENGTH, Population
from skerry_shared.models.forecast.forecaster import NEVER
from skerry_shared.models.forecast.genome.genes import RULES, Genome
from skerry_shared.models.forecast.job import ForecastJob
from skerry_shared.record import Floats

CHANNEL_PRICE = 0.01
# An error this small that hardly grows with the lead is the rounding of the file's digits.
ROUNDED, STEADY = 1e-4, 3.0


class Objective:
    def __init__(self, job: ForecastJob, data: TuningSet, seconds: float) -> None:
        self.job, self.data = job, data
        self.space = GeneSpace(data, picks_channels=job.channels == "auto")
        self.budget = Budget(job, data, self.space, seconds)
        self.validation = self.budget.validation

    def scored(self, rows: list[Floats], stop: Flag = NEVER) -> Population:
        """The rows as chromosomes. One that cannot run, or that `stop` cuts short, costs NaN.

        Their metrics are the mean absolute error over all leads, and that one row ahead.
        """
        validation = self.validation
        genes = np.array(rows, float).reshape(len(rows), len(self.space.genes))
        population = Population.of(genes, {"error": np.nan, "first_error": np.nan}, cost=np.nan)
        marks = np.linspace(0, validation.span - 1, DESCRIPTOR_LENGTH).astype(int)
        for place, (traits, row) in enumerate(zip(population.traits, rows, strict=True)):
            genome = self.space.decoded(row)
            if stop[0] or not self.budget.is_runnable(genome):
                continue
            paths = validation.paths((genome,), stop)
            costs = validation.costs(paths)
            traits["cost"] = costs.mean() + CHANNEL_PRICE * len(genome.channels)
            traits["key"] = int.from_bytes(hashlib.blake2b(repr(genome).encode(), digest_size=8).digest())
            traits["niche"], traits["descriptor"] = _niche(genome), costs[marks]
            population.metrics["error"][place] = validation.mean_absolute_error(paths)
            population.metrics["first_error"][place] = validation.mean_absolute_error(paths, 1)
        return population

    def is_met(self, population: Population) -> bool:
        """Whether its first is within the user's tolerance, or else exact."""
        scale = self.validation.scale
        error, at_first = (float(population.metric(name)[0]) / scale for name in ("error", "first_error"))
        if self.job.tolerance is not None:
            return error <= self.job.tolerance
        return error <= EXACT or error <= min(ROUNDED, STEADY * at_first)

    def genomes(self, population: Population) -> list[Genome]:
        return [self.space.decoded(row) for row in population.genes(float)]


def _niche(genome: Genome) -> int:
    """Rivals for one place are alike in what matters to a blend: the rule, and how far back it looks."""
    if genome.family == "smoothing":
        shape = 4 * len(genome.periods) + 2 * genome.log + (genome.trend_life > 5)
    else:
        fineness = 2 if genome.rule == "kernel" else 1
        shape = 4 * int(fineness * math.log2(genome.window)) + 2 * bool(genome.periods) + (genome.degree > 1)
    return len(RULES) * shape + RULES.index(genome.rule)
