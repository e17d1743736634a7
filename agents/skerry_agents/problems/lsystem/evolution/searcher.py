"""An island of whole models, bred as the paper breeds them and scored on the first points of the series."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from skerry_agents.problems.contract import IslandContext, Searcher
from skerry_agents.problems.lsystem.evolution.tracing import Tracer, trace
from skerry_agents.problems.lsystem.evolution.variation import invent, vary
from skerry_agents.problems.lsystem.genome import NUMBERS, PRICE, Genomes, blanks, decode, genomes_of
from skerry_agents.problems.lsystem.scoring.fitness import (
    Numbers,
    equation4_cost,
    likeliest_numbers,
    likelihood_cost,
)
from skerry_agents.problems.lsystem.scoring.scorer import COMPARED, Scorer, describe
from skerry_shared.data.norms import root_mean_square
from skerry_shared.evolution.island_settings import IslandConfig
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.roles import Role
from skerry_shared.models.lsystem.expansion import Path
from skerry_shared.record import Floats

NUMBERS_SHARE = 0.3  # of children under equation 4, whose numbers mutate in place of their rules
NICHES = 8  # of each size, so that unlike models of one size survive together
BATCH_CELLS = 1 << 19  # equation 4 scores as many children at once as have this many values between them


class EvolutionConfig(IslandConfig):
    searcher: Literal["evolution"]
    window: int = Field(ge=1)  # the first points, on which models are scored
    resizing: float  # the share of mutations that change the number and length of rules


def evolution_role(window: int, *other_windows: int) -> Role[EvolutionConfig]:
    usual = EvolutionConfig(
        searcher="evolution",
        window=window,
        resizing=0.5,
        stride=2,
        founders=128,
        brood=192,
        capacity=128,
        tournament=3,
        patience=20,
        lifespan=12,
        restart_immigrants=2,
        immigrants=1,
        emigrants=1,
    )
    return Role(usual, window=other_windows, resizing=[0.2, 0.8], capacity=[48], tournament=[2, 6])


class EvolutionSearcher(Searcher):
    """Under the likelihood the best numbers follow from the rules. Under equation 4 they are genes."""

    def __init__(self, scorer: Scorer, view: IslandContext[EvolutionConfig]) -> None:
        self._scorer = scorer
        self._series = scorer.series
        self._stop = view.stop
        self._window = min(view.config.window, scorer.series.training, COMPARED)
        self._resizing = view.config.resizing
        self._numbers_evolve = scorer.fitness == "equation4"
        self._tracer = Tracer.blank()

    def initialise(self, count: int, rng: np.random.Generator) -> Population:
        genomes = blanks(count)
        invent(genomes, not self._series.noise_free, int(rng.integers(1 << 32)))
        return self._scored(genomes, np.zeros(count, bool))

    def breed(
        self, parents: Population, mates: Population, mutation_scale: float, rng: np.random.Generator
    ) -> Population:
        children = genomes_of(parents[np.arange(len(parents))])
        noisy, seed = not self._series.noise_free, int(rng.integers(1 << 32))
        vary(children, genomes_of(mates), self._resizing, mutation_scale, noisy, seed)
        tuned = self._numbers_evolve & (rng.random(len(children)) < NUMBERS_SHARE)
        children[tuned] = mutated_numbers(genomes_of(parents)[tuned], mutation_scale, rng)
        return self._scored(children, tuned)

    def adopt(self, immigrants: Population) -> Population:
        return self._scored(genomes_of(immigrants), np.full(len(immigrants), self._numbers_evolve))

    def export(self, natives: Population) -> Population:
        """Those that beat a linear predictor on the window: the rest are not worth a look at all points."""
        rival = root_mean_square(self._series.linear_errors[: self._window], skip_nan=True)
        models = map(
            decode, genomes_of(natives)[natives.metric("misfit") < rival + 10 * self._series.resolution]
        )
        scored = (self._scorer.scored(model, self._window, self._numbers_evolve) for model in models)
        return sum(scored, Population.empty())

    def _scored(self, genomes: Genomes, keep_numbers: NDArray[np.bool_]) -> Population:
        """Those that have a word. Each gets the likeliest numbers, unless it is to keep its own."""
        self.evaluations += len(genomes)
        ups, wides = np.zeros((2, len(genomes), self._window))
        sizes = np.zeros(len(genomes), np.int64)
        trace(genomes, self._series.points, self._tracer, ups, wides, sizes)
        rows = np.flatnonzero(genomes["depth"])
        genomes, path, sizes = genomes[rows], Path(ups[rows], wides[rows]), sizes[rows]
        with np.errstate(all="ignore"):  # the numbers of an immigrant may overflow, which discards it
            for name, fitted in zip(NUMBERS, likeliest_numbers(self._series, path), strict=True):
                genomes[name] = np.where(keep_numbers[rows], genomes[name], fitted[:, 0])
            numbers = Numbers(*(genomes[name][:, None] for name in NUMBERS))
            cost = self._fitness(path, numbers)
            means, known = numbers.means(path), self._series.known[: self._window]
            squares = np.square(means - self._series.means[: self._window]) @ known
            misfit, descriptor = np.sqrt(squares / known.sum()), describe(self._series, means)
        key = cost.astype(np.float32).view(np.uint32) + (sizes << 32)  # alike in size and in cost is alike
        cost += PRICE * sizes / max(self._series.counts[: self._window].sum(), 1)
        return Population.of(
            genomes,
            {"misfit": misfit},
            cost=cost,
            key=key,
            size=sizes,
            niche=key % NICHES,
            parent=rows,
            descriptor=descriptor,
        )

    def _fitness(self, path: Path, numbers: Numbers) -> Floats:
        if not self._numbers_evolve:
            return likelihood_cost(self._series, path, numbers)
        costs = np.full(len(path.ups), np.inf)
        batch = max(BATCH_CELLS // (self._series.realisations * self._window), 1)
        for start in range(0, len(costs), batch):
            if not self._stop[0]:
                rows = slice(start, start + batch)
                part = Path(*(counts[rows] for counts in path)), Numbers(*(x[rows] for x in numbers))
                costs[rows] = equation4_cost(self._series, *part, self._scorer.draws)
        return costs


def mutated_numbers(genomes: Genomes, mutation_scale: float, rng: np.random.Generator) -> Genomes:
    """Shift one number of each, by anything from a thousandth of the step and spread to all of them."""
    shifts = (abs(genomes["step"]) + abs(genomes["spread"])) * rng.standard_normal(len(genomes))
    shifts *= mutation_scale * 10 ** rng.uniform(-3, 0, len(genomes))
    chosen = rng.integers(len(NUMBERS), size=len(genomes))
    for index, name in enumerate(NUMBERS):
        genomes[name] += shifts * (chosen == index)
    return genomes
