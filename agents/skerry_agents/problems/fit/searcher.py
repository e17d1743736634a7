"""One island's search: redraw a part of a fit, or borrow it from a mate, and polish the child."""

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import IslandContext, Searcher
from skerry_agents.problems.fit.draws import Draws, newcomers
from skerry_agents.problems.fit.fitter import FINE, NONE, ROUGH, Effort, Fitter
from skerry_agents.problems.fit.sample import Sample
from skerry_agents.problems.fit.setup import Setup
from skerry_shared.evolution.population import DESCRIPTOR_LENGTH, NOBODY, Population
from skerry_shared.record import Floats

# On the common view a chromosome's key is its lineage, so that each run that found the best has one vote.
BORROWED, STARTER, FIRST_INDEPENDENT = range(3)

FEWEST_ROWS = 128
ROWS_PER_PARAMETER = 16
MOST_DETAIL = 64
NARROWEST_WINDOW, WIDEST_WINDOW = 1 / 32, 1 / 3
WIDENING = 1.6
SURVEY_RATIO = 4  # a survey of this many times an island's rows guides it always, and a larger one less often
SAME_FIT = 1e-3  # costs this close are one optimum to an island
TRIES = 4  # draws for each child, of which the best is polished
REDRAW, REDRAW_TWO, RENEW, NUDGE, CROSS = range(5)
CHANCES = (0.5, 0.15, 0.1, 0.15, 0.1)


class FitSearcher(Searcher):
    """Sees a sample of the rows or, as a windowed island, of a short stretch of them.

    A wave whose frequency drifts has countless false optima over all the rows, but few within a window.
    """

    def __init__(self, setup: Setup, view: IslandContext) -> None:
        self._setup = setup
        self._stop = view.stop
        config, rng = view.config, view.rng
        alone = not (config.recruits or config.immigrants or config.heirs)
        self._lineage = int(rng.integers(FIRST_INDEPENDENT, 2**31)) if alone else BORROWED

        rows = max(FEWEST_ROWS, ROWS_PER_PARAMETER * len(setup.anatomy.parameters))
        detail = float(config.options.get("detail", 1)) * max(0.25 / max(1 - setup.roughness, 0.03), 1)
        self._window: tuple[float, float] | None = None  # its place and its width, as shares of the rows
        squared = alone and view.epoch % 3 < 2
        seen = setup.tamed if squared else setup.common
        if config.options.get("windowed"):
            place = min(max(rng.uniform(-0.5, 1.5), 0), 1)  # often at an end, from which phases are counted
            self._window = place, NARROWEST_WINDOW * (WIDEST_WINDOW / NARROWEST_WINDOW) ** rng.random()
            seen = seen.window(*self._window)
        sample = seen.thinned(int(rows * min(max(detail, 1), MOST_DETAIL)), rng, evenly=setup.robust)
        self._fitter = Fitter(setup, sample, view.stop, squared=squared)

    def initialise(self, count: int, rng: np.random.Generator) -> Population:
        genes = newcomers(self._setup, self._guide(rng), TRIES * count, rng)
        return self._polished(genes, np.full(len(genes), NOBODY))

    def breed(
        self, parents: Population, mates: Population, mutation_scale: float, rng: np.random.Generator
    ) -> Population:
        setup, anatomy, guide = self._setup, self._setup.anatomy, self._guide(rng)
        rows = np.tile(np.arange(len(parents)), TRIES)
        genes = parents.genes(np.float64)[rows]
        residual = np.nan_to_num(setup.misses(genes[0], guide), posinf=0, neginf=0)
        moves = rng.choice(len(CHANCES), len(parents), p=CHANCES)[rows, None]
        part, second_part = anatomy.parts[rng.integers(len(anatomy.parts), size=(2, len(parents)))][:, rows]

        reach = mutation_scale * 10 ** rng.uniform(-3, 0.5, (len(genes), 1))
        with np.errstate(over="ignore"):
            nudged = (genes * np.exp(rng.normal(0, reach, genes.shape))).clip(anatomy.lower, anatomy.upper)
        genes = np.where(moves == NUDGE, nudged, genes)
        genes = np.where((moves == CROSS) & part, mates.genes(np.float64)[rows], genes)
        chosen = (part & (moves <= REDRAW_TWO)) | (second_part & (moves == REDRAW_TWO)) | (moves == RENEW)
        Draws(setup, guide, residual, rng).redraw(genes, chosen)
        return self._polished(genes, rows)

    def adopt(self, immigrants: Population) -> Population:
        genes = immigrants.genes(np.float64).copy()
        return _natives(genes, self._fitted(genes, FINE), np.arange(len(genes)))

    def export(self, natives: Population) -> Population:
        setup, genes = self._setup, natives.genes(np.float64).copy()
        place, width = self._window or (0, 1)
        while (width := width * WIDENING) < 1:
            Fitter(setup, setup.common.window(place, width), self._stop).improve(genes, ROUGH)
        costs = Fitter(setup, setup.common, self._stop).improve(genes, FINE)
        costs[setup.aliases.among(genes)] = np.inf
        return chromosomes(genes, costs, np.full(len(genes), self._lineage))

    def _guide(self, rng: np.random.Generator) -> Sample:
        """The rows from which this generation's draws are made."""
        own, survey = self._fitter.sample, self._setup.survey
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
        return _natives(genes, costs, parents[rows])

    def _fitted(self, genes: Floats, effort: Effort) -> Floats:
        costs = self._fitter.improve(genes, effort)
        return np.where(self._setup.aliases.among(genes), np.inf, costs)


def _natives(genes: Floats, costs: Floats, parents: NDArray[np.intp]) -> Population:
    optima = np.floor(np.nan_to_num(costs, posinf=0) / SAME_FIT).astype(np.int64) % 2**31
    natives = chromosomes(genes, costs, optima)
    natives.traits["parent"] = parents
    return natives


def chromosomes(genes: Floats, costs: Floats, keys: NDArray[np.int64]) -> Population:
    """A population in which one chromosome of each key survives. Magnitudes describe each."""
    slots = np.linspace(0, genes.shape[1] - 1, DESCRIPTOR_LENGTH).round().astype(int)
    descriptors = np.log10(np.nan_to_num(np.abs(genes[:, slots])) + 1e-300) / DESCRIPTOR_LENGTH
    return Population.of(genes, cost=costs, key=keys, niche=keys, descriptor=descriptors)
