"""One island's search, on its own few rows with its own weights."""

from dataclasses import replace

import numpy as np

from skerry_agents.problems.contract import IslandContext, Searcher
from skerry_agents.problems.formula.data.common_view import CommonView
from skerry_agents.problems.formula.evaluation.batches import AT_RANDOM
from skerry_agents.problems.formula.evaluation.evaluator import SEEDS, FitSettings, genomes_of
from skerry_agents.problems.formula.evaluation.exponent_rounding import IN_ALL_TERMS
from skerry_agents.problems.formula.genome.encoding import encode
from skerry_agents.problems.formula.genome.genes import Genomes
from skerry_agents.problems.formula.islands import initial_solutions as seeds
from skerry_agents.problems.formula.islands.semantic_backpropagation import genes_of
from skerry_agents.problems.formula.islands.subproblem import subproblem_for
from skerry_agents.regression.tape import BLOCK
from skerry_shared.evolution.population import Population

ITERATIONS = 7
GAIN = 3e-3
PRECISE = 0.02  # a loss so low that islands with few rows see as much, for far less
SPARING = 5  # times fewer children then, on an island with many
SLOWER_OPTIMIZERS = 3  # times as many iterations


class FormulaSearcher(Searcher):
    def __init__(self, common: CommonView, view: IslandContext) -> None:
        self._common = common
        self._common_data = common.data()
        self._exporter = common.evaluator(view.stop)
        self._puzzle, operators, self._largest = subproblem_for(common, view)
        self._data = self._puzzle.data
        self._evaluator = common.evaluator(view.stop, self._puzzle.dataset)
        self._evaluator.restrict(operators)
        rows, optimizer = self._data.shape[1], common.job.optimizer
        iterations = ITERATIONS * (1 if optimizer == FitSettings.optimizer else SLOWER_OPTIMIZERS)
        price = 1.0 / rows
        self._plan = FitSettings(
            iterations, GAIN, price, prune_threshold=min(3 * price, 0.3), optimizer=optimizer
        )

    def initialise(self, count: int, rng: np.random.Generator) -> Population:
        power_law = seeds.power_law(self._puzzle.dataset, self._data)
        rounded = replace(self._plan, relaxation=IN_ALL_TERMS, rounding_threshold=np.inf)
        founders = self._developed(encode([seeds.CONSTANT, power_law]), rounded)
        founders += self._developed(encode([power_law]), replace(rounded, rounding_threshold=1.0))
        if not len(founders):
            return founders
        parents = founders[rng.integers(len(founders), size=count)]
        return founders + self.breed(parents, parents, 1.0, rng)

    def breed(
        self, parents: Population, mates: Population, mutation_scale: float, rng: np.random.Generator
    ) -> Population:
        if not self._common.dataset.inputs:
            return Population.empty()
        if self._data.shape[1] > BLOCK and genomes_of(parents)["loss"].min() < PRECISE:
            parents = parents[: len(parents) // SPARING + 1]
        children = self._evaluator.children(
            genomes_of(parents), genomes_of(mates), self._data, mutation_scale, self._largest, rng
        )
        return self._developed(children, replace(self._plan, relaxation=AT_RANDOM), int(rng.integers(SEEDS)))

    def adopt(self, immigrants: Population) -> Population:
        return self._developed(genomes_of(immigrants).copy(), replace(self._plan, prune_threshold=0.0))

    def export(self, natives: Population) -> Population:
        genomes = self._puzzle.frame.filled([*map(genes_of, genomes_of(natives))])
        return self._exporter.fit(genomes, self._common_data, self._common.plan).population

    def _developed(self, genomes: Genomes, plan: FitSettings, seed: int = 0) -> Population:
        before = self._evaluator.evaluations
        population = self._evaluator.fit(genomes, self._data, plan, seed).population
        self.evaluations += self._evaluator.evaluations - before
        return population[np.isfinite(population.cost)]
