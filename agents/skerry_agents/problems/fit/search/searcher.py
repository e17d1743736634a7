"""A memetic algorithm: redraw a part of a fit, or borrow it from a mate, and polish the child."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skerry_agents.problems.contract import Flag, IslandContext, Searcher
from skerry_agents.problems.fit.context import FitContext
from skerry_agents.problems.fit.local_fit import FINE, NONE, ROUGH, Effort
from skerry_agents.problems.fit.model.lowered import Model
from skerry_agents.problems.fit.sample import Sample
from skerry_agents.problems.fit.search.initial_values import Sampler, initial_values
from skerry_shared.evolution.island_settings import IslandConfig
from skerry_shared.evolution.population import DESCRIPTOR_LENGTH, NOBODY, Population
from skerry_shared.evolution.roles import Role
from skerry_shared.evolution.survival import fittest
from skerry_shared.record import Floats

NO_RUN = 0  # the metric "run" of a chromosome that did not arise in an independent run
FEWEST_ROWS = 128
ROWS_PER_PARAMETER = 16
MOST_DETAIL = 64
NARROWEST_WINDOW, WIDEST_WINDOW = 1 / 32, 1 / 3
WIDENING = 1.6
MOST_TRIMMED = 0.25  # of the rows, at each end
SURVEY_RATIO = 4  # a survey of this many times an island's rows guides it always, and a larger one less often
SAME_FIT = 1e-3  # costs this close are one optimum to an island
TRIES = 4  # draws for each child, of which the best is polished
REDRAW, REDRAW_TWO, RENEW, NUDGE, CROSS = range(5)
CHANCES = (0.5, 0.15, 0.1, 0.15, 0.1)


class FitConfig(IslandConfig):
    capacity: int = 8
    founders: int = 48
    brood: int = 32
    stride: int = 2
    progress: float = 0.002
    patience: int = 3
    detail: int = 1  # multiplies the rows of its sample
    windowed: bool = False

    @property
    def independent(self) -> bool:
        """Whether each epoch is a run that owes nothing to any other."""
        return not (self.restart_immigrants or self.immigrants or self.carried_over)


def roles(model: Model) -> list[Role[FitConfig]]:
    """Two islands restart alone, one improves on the best of all, and one more follows drifting waves."""
    usual = [
        Role(FitConfig(), patience=[6], detail=[2]),
        Role(FitConfig(detail=4), patience=[6], detail=[16]),
        Role(FitConfig(patience=8, detail=4, restart_immigrants=4, immigrants=1), patience=[16], detail=[16]),
    ]
    return [*usual, Role(FitConfig(windowed=True), patience=[6])] if model.has_waves else usual


class FitSearcher(Searcher):
    """Sees a sample of the rows or, as a windowed island, of a short stretch of them.

    A wave whose frequency drifts has countless false optima over all the rows, but few within a window.
    """

    def __init__(self, context: FitContext, view: IslandContext[FitConfig]) -> None:
        self._context, self._model, self._stop = context, context.model, view.stop
        config, rng, objective = view.config, view.rng, context.objective
        self._run = int(rng.integers(1, 2**31)) if config.independent else NO_RUN

        rows = max(FEWEST_ROWS, ROWS_PER_PARAMETER * len(self._model.structure.parameters))
        detail = config.detail * max(0.25 / max(1 - context.roughness, 0.03), 1)
        self._window: tuple[float, float] | None = None  # its place and its width, as shares of the rows
        pilot = config.independent and view.epoch % 3 < 2  # least squares finds its way faster
        seen = context.despiked if pilot else context.common
        if config.windowed:
            place = min(max(rng.uniform(-0.5, 1.5), 0), 1)  # often at an end, from which phases are counted
            self._window = place, NARROWEST_WINDOW * (WIDEST_WINDOW / NARROWEST_WINDOW) ** rng.random()
            seen = seen.window(*self._window)
        elif pilot and objective.resistant and rng.random() < 0.5:  # outliers at an end look like no spike
            ends = (MOST_TRIMMED * rng.random(2) * len(seen)).astype(int)
            seen = seen.taken(np.arange(ends[0], len(seen) - ends[1]))
        sample = seen.thinned(int(rows * min(max(detail, 1), MOST_DETAIL)), rng, evenly=objective.reweighted)
        self._fitter = context.fitter(view.stop, sample, pilot=pilot)

    def initialise(self, count: int, rng: np.random.Generator) -> Population:
        genes = initial_values(self._model, self._guide(rng), TRIES * count, rng)
        return self._polished(genes, np.full(len(genes), NOBODY))

    def breed(
        self, parents: Population, mates: Population, mutation_scale: float, rng: np.random.Generator
    ) -> Population:
        model, structure, guide = self._model, self._model.structure, self._guide(rng)
        rows = np.tile(np.arange(len(parents)), TRIES)
        genes = parents.genes(np.float64)[rows]
        residual = np.nan_to_num(model.residuals(genes[0], guide), posinf=0, neginf=0)
        moves = rng.choice(len(CHANCES), len(parents), p=CHANCES)[rows, None]
        part, second_part = structure.parts[rng.integers(len(structure.parts), size=(2, len(parents)))][
            :, rows
        ]

        reach = mutation_scale * 10 ** rng.uniform(-3, 0.5, (len(genes), 1))
        with np.errstate(over="ignore"):
            nudged = (genes * np.exp(rng.normal(0, reach, genes.shape))).clip(
                structure.lower, structure.upper
            )
        genes = np.where(moves == NUDGE, nudged, genes)
        genes = np.where((moves == CROSS) & part, mates.genes(np.float64)[rows], genes)
        chosen = (part & (moves <= REDRAW_TWO)) | (second_part & (moves == REDRAW_TWO)) | (moves == RENEW)
        Sampler(model, guide, residual, rng).redraw(genes, chosen)
        return self._polished(genes, rows)

    def adopt(self, immigrants: Population) -> Population:
        genes = immigrants.genes(np.float64).copy()
        return chromosomes(genes, self._fitted(genes, FINE), parents=np.arange(len(genes)))

    def export(self, natives: Population) -> Population:
        context, genes = self._context, natives.genes(np.float64).copy()
        place, width = self._window or (0, 1)
        while (width := width * WIDENING) < 1:
            context.fitter(self._stop, context.common.window(place, width)).improve(genes, ROUGH)
        costs = context.fitter(self._stop).improve(genes, FINE)
        costs[context.aliases.among(genes)] = np.inf
        return chromosomes(genes, costs, self._run)

    def _guide(self, rng: np.random.Generator) -> Sample:
        """The rows from which this generation's draws are made."""
        own, survey = self._fitter.sample, self._context.survey
        return survey if not self._window and rng.random() * len(survey) < SURVEY_RATIO * len(own) else own

    def _polished(self, tries: Floats, parents: NDArray[np.intp]) -> Population:
        """The best of each child's tries after a rough fit, and the best child after a fine one."""
        self.evaluations += len(tries)
        count = len(tries) // TRIES
        rows = self._fitted(tries, NONE).reshape(TRIES, count).argmin(axis=0) * count + np.arange(count)
        genes = tries[rows]
        costs = self._fitted(genes, ROUGH)
        best = slice(costs.argmin(), costs.argmin() + 1)
        costs[best] = self._fitted(genes[best], FINE)
        return chromosomes(genes, costs, parents=parents[rows])

    def _fitted(self, genes: Floats, effort: Effort) -> Floats:
        costs = self._fitter.improve(genes, effort)
        return np.where(self._context.aliases.among(genes), np.inf, costs)


def best_of_run(context: FitContext, config: FitConfig, rng: np.random.Generator, stop: Flag) -> Population:
    """One epoch of a lone island, without the engine."""
    searcher = FitSearcher(context, IslandContext(config, 0, rng, stop, Population.empty()))
    population, quiet = fittest(searcher.initialise(config.founders, rng), config.capacity), 0
    while len(population) and quiet < config.patience and not stop[0]:
        winners = rng.integers(len(population), size=(2, config.tournament, config.brood)).min(axis=1)
        best, parents, mates = population.cost[0], population[winners[0]], population[winners[1]]
        population = fittest(population + searcher.breed(parents, mates, 0.5, rng), config.capacity)
        quiet = 0 if population.cost[0] < best - config.progress else quiet + 1
    return searcher.export(population[:1]) if len(population) else population


def chromosomes(genes: Floats, costs: Floats, run: int = NO_RUN, parents: ArrayLike = NOBODY) -> Population:
    """Fits of one cost are taken for one optimum. Each independent run keeps a niche for its own best."""
    optima = np.floor(np.nan_to_num(costs, posinf=0) / SAME_FIT).astype(np.int64) % 2**31
    slots = np.linspace(0, genes.shape[1] - 1, DESCRIPTOR_LENGTH).round().astype(int)
    magnitudes = np.log10(np.nan_to_num(np.abs(genes[:, slots])) + 1e-300) / DESCRIPTOR_LENGTH
    traits = {"cost": costs, "key": run << 32 | optima, "niche": run or optima, "parent": parents}
    return Population.of(genes, {"run": run}, descriptor=magnitudes, **traits)
