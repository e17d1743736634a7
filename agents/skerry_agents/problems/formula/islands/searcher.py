"""One island's search, by genetic programming on its own few rows with its own weights."""

from dataclasses import replace
from functools import partial

import numpy as np

from skerry_agents.problems.contract import IslandContext, Searcher
from skerry_agents.problems.formula.data.common_view import CommonView
from skerry_agents.problems.formula.data.view import fit_groups
from skerry_agents.problems.formula.evaluation.evaluator import SEEDS, genomes_of
from skerry_agents.problems.formula.evaluation.exponent_rounding import IN_ALL_TERMS
from skerry_agents.problems.formula.evaluation.fitting import AT_RANDOM, FitSettings
from skerry_agents.problems.formula.genome.encoding import encode
from skerry_agents.problems.formula.genome.genes import Genomes
from skerry_agents.problems.formula.islands import initial_solutions
from skerry_agents.problems.formula.islands.roles import FormulaConfig
from skerry_agents.problems.formula.islands.semantic_backpropagation import genes_of
from skerry_agents.problems.formula.islands.subproblem import (
    PRECISE,
    largest_for,
    operators_for,
    subproblem_for,
)
from skerry_agents.problems.formula.knowledge.template_gaps import room_for_unknowns
from skerry_agents.problems.formula.knowledge.template_solutions import template_solutions
from skerry_agents.problems.formula.mutations.shortening import shortened
from skerry_agents.problems.formula.variables.substitution import Substitutions
from skerry_agents.regression.tape import BLOCK
from skerry_shared.evolution.population import Population

ITERATIONS = 7
GAIN = 3e-3
SPARING = 5  # times fewer children, on an island with many rows whose loss is PRECISE
SLOWER_OPTIMIZERS = 3  # times as many iterations
SECOND_LOOK = 0.05  # the fall in cost after which the kind of error is chosen again
FORGETTING = 0.005  # of that cost at each export, so that it is also chosen again now and then

# What an island remembers: the kind of error that its best export showed, with that export's cost and loss.
BELIEF = np.dtype([("noise", "<i8"), ("cost", "<f8"), ("loss", "<f8"), ("epoch", "<i8")])


class FormulaSearcher(Searcher):
    def __init__(
        self,
        common: CommonView,
        island: IslandContext[FormulaConfig],
        substitutions: Substitutions,
        first_noise: int,
    ) -> None:
        self._common = common
        self._exporter = common.evaluator(island.stop)
        beliefs = island.state.array("beliefs", 2, BELIEF, np.array((first_noise, np.inf, 1.0, -1), BELIEF))
        beliefs["noise"] %= len(common.objectives)
        if beliefs[1]["epoch"] != island.epoch:  # an epoch keeps the belief that it began with
            beliefs[1], beliefs[1]["epoch"] = beliefs[0], island.epoch
        self._belief, opening = beliefs

        self._subproblem = subproblem_for(
            common, island, substitutions, common.view(int(opening["noise"])), opening["loss"]
        )
        self._largest = round(largest_for(island) * room_for_unknowns(self._subproblem.dataset))
        self._data = self._subproblem.data
        self._groups = (self._data, *self._subproblem.other_groups)
        self._evaluator = common.evaluator(island.stop, self._subproblem.dataset)
        flat = (island.config.palette is not None or island.config.reduces) and island.epoch % 4 != 3
        self._evaluator.restrict(
            operators_for(common, island), whole=self._subproblem.context.is_empty, flat=flat
        )
        optimizer, price = common.job.optimizer, 1.0 / self._data.shape[1]
        self._settings = FitSettings(
            ITERATIONS * (1 if optimizer == FitSettings.optimizer else SLOWER_OPTIMIZERS),
            GAIN,
            price,
            prune_threshold=min(3 * price, 0.3),
            optimizer=optimizer,
            objective=self._subproblem.objective,
        )

    def initialise(self, count: int, rng: np.random.Generator) -> Population:
        power_law = initial_solutions.power_law(self._subproblem.dataset, self._data)
        rounded = replace(self._settings, relaxation=IN_ALL_TERMS, rounding_threshold=np.inf)
        founders = self._fitted(encode([initial_solutions.CONSTANT, power_law]), rounded)
        founders += self._fitted(encode([power_law]), replace(rounded, rounding_threshold=1.0))
        if self._subproblem.dataset.job.template:
            founders += self._fitted(template_solutions(self._common.dataset, rng), rounded)
        if not len(founders):
            return founders
        parents = founders[rng.integers(len(founders), size=count)]
        return founders + self.breed(parents, parents, 1.0, rng)

    def breed(
        self, parents: Population, mates: Population, mutation_scale: float, rng: np.random.Generator
    ) -> Population:
        if not self._subproblem.dataset.inputs:
            return Population.empty()
        if self._data.shape[1] > BLOCK and genomes_of(parents)["loss"].min() < PRECISE:
            parents = parents[: len(parents) // SPARING + 1]
        children = self._evaluator.children(
            genomes_of(parents),
            genomes_of(mates),
            self._data,
            mutation_scale,
            self._largest,
            rng,
            self._settings.objective,
        )
        return self._fitted(children, replace(self._settings, relaxation=AT_RANDOM), int(rng.integers(SEEDS)))

    def adopt(self, immigrants: Population) -> Population:
        return self._fitted(genomes_of(immigrants).copy(), replace(self._settings, prune_threshold=0.0))

    def export(self, natives: Population) -> Population:
        common, belief = self._common, self._belief
        genomes = self._subproblem.context.filled([*map(genes_of, genomes_of(natives))])
        exported = common.scored(self._exporter, genomes.copy(), int(belief["noise"]))
        belief["cost"] += FORGETTING
        if exported.cost.min() < belief["cost"] - SECOND_LOOK:
            if (noise := common.likeliest_noise(self._exporter, exported)) != belief["noise"]:
                exported += common.scored(self._exporter, genomes, noise)
            best = shortened(exported, partial(common.scored, self._exporter, noise=noise))
            exported += best
            belief["noise"], belief["cost"], belief["loss"] = noise, best.cost[0], genomes_of(best)[0].loss
        return exported

    def _fitted(self, genomes: Genomes, settings: FitSettings, seed: int = 0) -> Population:
        before = self._evaluator.evaluations
        population = fit_groups(self._evaluator, genomes, self._groups, settings, seed).population
        self.evaluations += self._evaluator.evaluations - before
        return population[np.isfinite(population.cost)]
