"""An island of partly known rules.

Its members are outlines, which get the first two levels of blocks right, and the best model so far. A
generation varies each within its outline, draws newcomers, and grows whatever tiles the series into models.
"""

import math
from operator import itemgetter

import numpy as np

from skerry_agents.problems.contract import IslandContext, Searcher
from skerry_agents.problems.lsystem.census.drawing import Harvest, draw
from skerry_agents.problems.lsystem.census.echoes import Tiler
from skerry_agents.problems.lsystem.census.lenses import Lens
from skerry_agents.problems.lsystem.census.ordering import Plan
from skerry_agents.problems.lsystem.census.pools import Draft
from skerry_agents.problems.lsystem.census.skeletons import Quest, find_skeletons
from skerry_agents.problems.lsystem.census.sweeps import ONE_LETTER, SMALLEST, Sweep, choose_sweep
from skerry_agents.problems.lsystem.fitness import likeliest_numbers
from skerry_agents.problems.lsystem.genome import PRICE, Counts, Genomes, blanks, decode, genomes_of
from skerry_agents.problems.lsystem.judge import WORSE, Judge, start_price
from skerry_agents.problems.lsystem.series import root_mean_square
from skerry_agents.problems.lsystem.signs import spelled
from skerry_shared.evolution.population import Population
from skerry_shared.models.lsystem.model import LSystem

DRAWS = {2: 80_000, 3: 200_000, 4: 400_000}  # in a generation, by the island's alphabet
MOST_FATIGUE = 3  # the smaller alphabets are soon exhausted, and leave their time to the largest
GUIDED_DRAWS = 40_000  # for one outline
CENSUSES = 384
OUTLINES = 32
SKELETONS = 128
WORK = 3_000_000  # of ordering and regression in a generation, at a few nanoseconds each
CENSUS_WORK = 3_000_000
NOISY_ROUNDINGS = 32
MARGIN = 4 * PRICE  # a model this much dearer than its sibling may yet hold where that one breaks down
NOISY_MARGIN = 3.0  # nats that the rest of the series may give back
SPELLED = 24
MODELS = 5  # scored on the whole series in a generation
OUTLINE_SIZE = 1_000_000  # with a cost above any model's, this keeps outlines off the front
OUTLINE_COST = 1e4


class CensusSearcher(Searcher):
    def __init__(self, judge: Judge, lens: Lens, flat: Population, view: IslandContext) -> None:
        self._judge = judge
        self._lens = lens
        self._flat = flat
        self._stop = view.stop
        self._letters = int(view.config.options["letters"])
        self._cycle = view.epoch // 2  # each tries every census anew, and for longer
        fatigue = 1 if self._letters == max(DRAWS) else min(1 + self._cycle, MOST_FATIGUE)
        self._draws = DRAWS[self._letters] // fatigue
        self._draft, self._tiler = Draft.blank(), Tiler.blank()
        self._plan, self._quest = Plan.blank(), Quest.blank()
        self._plan.ample = min(judge.series.points + 1, 2 * len(lens.target.values))

    def initialise(self, count: int, rng: np.random.Generator) -> Population:
        return self._flat[np.arange(1)]

    def breed(
        self, parents: Population, mates: Population, mutation_scale: float, rng: np.random.Generator
    ) -> Population:
        models = self.export(parents) + self._flat
        children = models[models.cost.argmin(axis=0, keepdims=True)]
        sweep = choose_sweep(self._letters, self._lens.target.sharp, rng)
        self._quest.longest_axiom = sweep.longest_axiom
        self._draft.salt = self._quest.salt = 7919 * (100 * self._cycle + sweep.longest_axiom)
        self._draft.kept = self._draft.waiting[:] = 0

        harvest = Harvest(blanks(CENSUSES), blanks(OUTLINES), np.zeros(OUTLINES))
        if sweep.letters == SMALLEST:
            self._draw(ONE_LETTER, *ONE_LETTER.newcomers(GUIDED_DRAWS), harvest, rng)
        kin = genomes_of(parents)[genomes_of(parents)["letters"] == sweep.letters]
        self._draw(sweep, kin, np.full(len(kin), GUIDED_DRAWS), harvest, rng)
        self._draw(sweep, *sweep.newcomers(self._draws), harvest, rng)

        limit = self._limit(children)
        for cost, model in self._grown(harvest.censuses[: self._draft.kept], limit):
            if cost < limit and not (len(children) > 1 and self._stop[0]):
                children += self._judge.scored(model, len(self._lens.target.values))
                limit = self._limit(children)
        slots = np.flatnonzero(harvest.promise)
        costs = OUTLINE_COST - harvest.promise[slots]
        return children + Population.of(
            harvest.outlines[slots], cost=costs, key=slots, size=OUTLINE_SIZE, niche=slots
        )

    def export(self, natives: Population) -> Population:
        return natives[(genomes_of(natives)["depth"] > 0) & (natives.traits["size"] < OUTLINE_SIZE)]

    def _draw(
        self, sweep: Sweep, parents: Genomes, budgets: Counts, harvest: Harvest, rng: np.random.Generator
    ) -> None:
        seed = int(rng.integers(1 << 32))
        self._draft.draws = 0
        draw(parents, budgets, sweep.prior, self._lens.window.sieve, self._draft, self._tiler, seed, harvest)
        self.evaluations += int(self._draft.draws)

    def _limit(self, models: Population) -> float:
        """What a model must cost on the window, to stand a chance against the best of these."""
        series, target, best = self._judge.series, self._lens.target, genomes_of(models)[models.cost.argmin()]
        misfit, rows = abs(best.misfit), int(np.count_nonzero(~np.isnan(target.values)))
        if not target.sharp:  # the noise in the window is not that of the whole series
            path = decode(best).path(len(target.values))
            errors = target.values[: path.points] - likeliest_numbers(series, path).means(path)
            misfit = max(root_mean_square(errors), misfit / WORSE) * math.exp(NOISY_MARGIN / max(rows, 1))
        return float(rows * math.log(max(misfit, math.sqrt(target.floor))) + PRICE * best.symbols - 1e-3)

    def _grown(self, censuses: Genomes, cost_limit: float) -> list[tuple[float, LSystem]]:
        """The cheapest models that the censuses grow into, with their costs. The smallest go first."""
        lens, quest, signer = self._lens, self._quest, self._judge.signer
        quest.work_limit, quest.census_work = WORK, CENSUS_WORK * min(1 + self._cycle, 8)
        quest.cost_limit = cost_limit
        quest.found = quest.regressions = self._plan.work = 0
        censuses = censuses[censuses["lengths"].sum(axis=1).argsort(kind="stable")]
        skeletons, bounds = blanks(SKELETONS), np.empty(SKELETONS)
        regression = signer.aimed_at(lens.target)
        find_skeletons(censuses, lens.window, quest, self._plan, regression, skeletons, bounds)
        self.evaluations += int(quest.regressions)

        signed = []
        for row in bounds[: quest.found].argsort(kind="stable")[
            : None if lens.target.sharp else NOISY_ROUNDINGS
        ]:
            if bounds[row] >= cost_limit or self._stop[0]:
                break
            cost, signs = signer.signs(skeletons[row], lens.target)
            signed.append((cost, skeletons[row], signs))
            cost_limit = min(cost_limit, cost + MARGIN)
        models = []
        for cost, skeleton, signs in sorted(signed, key=itemgetter(0))[:SPELLED]:
            if cost < cost_limit:
                model = spelled(skeleton, signs, "+-")
                models.append((round(cost + PRICE * start_price(model, self._judge.series.points), 4), model))
        return sorted(models, key=itemgetter(0))[:MODELS]
