"""An island that holds the best model so far, and in each generation tries new Parikh matrices against it.

Matrices are sampled from the prior or read off the series. Those that pass the test of lengths have their
letters put in order and their signs fitted, and the cheapest models are scored on the whole series.
"""

import math
import zlib
from operator import itemgetter
from typing import Literal

import numpy as np

from skerry_agents.problems.contract import IslandContext, Searcher
from skerry_agents.problems.lsystem.genome import PRICE, blanks, decode, genomes_of
from skerry_agents.problems.lsystem.parikh.candidates import ROOM, TRIED, Candidates
from skerry_agents.problems.lsystem.parikh.desubstitution import (
    Equations,
    desubstitute,
    random_alphabet,
    random_bounds,
)
from skerry_agents.problems.lsystem.parikh.length_test import Tiler
from skerry_agents.problems.lsystem.parikh.ordering import Ordering
from skerry_agents.problems.lsystem.parikh.priors import (
    ONE_LETTER,
    SMALLEST,
    Family,
    choose_family,
    emitting_shares,
)
from skerry_agents.problems.lsystem.parikh.sampling import POOL, sample_matrices
from skerry_agents.problems.lsystem.parikh.tilings import Tiling
from skerry_agents.problems.lsystem.parikh.unsigned_rules import Budget, find_unsigned_rules
from skerry_agents.problems.lsystem.parikh.windows import Window, Windows
from skerry_agents.problems.lsystem.scoring.fitness import likeliest_numbers
from skerry_agents.problems.lsystem.scoring.scorer import WORSE, Scorer, preference_price
from skerry_agents.problems.lsystem.signs.solver import spelled
from skerry_shared.data.norms import root_mean_square
from skerry_shared.evolution.island_settings import IslandConfig
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.roles import Role
from skerry_shared.models.lsystem.model import LSystem

DRAWS = {2: 80_000, 3: 200_000, 4: 400_000}  # in a generation, by the island's alphabet
MOST_FATIGUE = 3  # the smaller alphabets are soon exhausted, and leave their time to the largest
REPEATS = 3  # draws for each matrix that a set of pools can give, after which fresh pools do better
MOST_POOLS = 16
READING = {3: 0.5, 4: 0.85, 5: 0.5}  # the share of generations that desubstitute, by the alphabet
READING_WORK = 5_000_000  # in a generation, at first
READING_GROWTH, MOST_READING = 0.1, 5  # the largest alphabet takes more, the longer that no model is exact
UNSIGNED = 128
WORK = 3_000_000  # of ordering and regression in a generation, at a few nanoseconds each
NOISY_ROUNDINGS = 32
MARGIN = 4 * PRICE  # a model this much dearer than its sibling may yet hold where that one breaks down
NOISY_MARGIN = 3.0  # nats that the rest of the series may give back
SPELLED = 24
MODELS = 5  # scored on the whole series in a generation


class ParikhConfig(IslandConfig):
    searcher: Literal["parikh"]
    letters: Literal[2, 3, 4]  # about as many as its models have


def parikh_role(letters: Literal[2, 3, 4], stride: int, patience: int) -> Role[ParikhConfig]:
    return Role(
        ParikhConfig(
            searcher="parikh",
            letters=letters,
            stride=stride,
            generational=True,
            patience=patience,
            restart_immigrants=2,
            immigrants=1,
            carried_over=1,
        )
    )


class ParikhSearcher(Searcher):
    def __init__(
        self, scorer: Scorer, windows: Windows, flat: Population, view: IslandContext[ParikhConfig]
    ) -> None:
        self._scorer = scorer
        self._windows = windows
        self._flat = flat
        self._view = view
        self._letters = view.config.letters
        self._cycle = view.epoch // 2  # each tries every matrix anew, and for longer
        fatigue = 1 if self._letters == max(DRAWS) else min(1 + self._cycle, MOST_FATIGUE)
        self._draws = DRAWS[self._letters] // fatigue
        self._tried = view.state.array("tried", TRIED, np.uint32)
        self._candidates, self._tiler = Candidates.blank(), Tiler.blank()
        self._ordering, self._budget = Ordering.blank(), Budget.blank()
        self._tilings, self._equations = (Tiling.blank(), Tiling.blank()), Equations.blank()

    def initialise(self, count: int, rng: np.random.Generator) -> Population:
        return self._flat[np.arange(1)]

    def breed(
        self, parents: Population, mates: Population, mutation_scale: float, rng: np.random.Generator
    ) -> Population:
        models = parents + self._flat
        children = models[models.cost.argmin(axis=0, keepdims=True)]
        # The island of the smallest alphabet makes sure, and the others dare.
        window = self._windows.choose(self._view.epoch, self._letters != SMALLEST, rng)
        family = choose_family(self._letters, window.target.noise_free, rng)
        candidates = self._candidates
        candidates.salt = zlib.crc32(repr((self._cycle, family.longest_axiom, window.choice)).encode())
        candidates.count = candidates.examined = candidates.waiting[:] = self._tiler.memo[:] = 0

        if family.letters == SMALLEST:
            self._sample(ONE_LETTER, window, rng)
        plain = window.target.noise_free and family.free_rules == family.letters
        if plain and rng.random() < READING.get(family.letters, 0):
            self._read(family.letters, window, children.metric("exact")[0] == 1, rng)
        else:
            self._sample(family, window, rng)
        self.evaluations += int(candidates.examined)

        limit = self._limit(children, window)
        for cost, model in self._grown(window, family.longest_axiom, limit):
            if cost < limit and not (len(children) > 1 and self._view.stop[0]):
                children += self._scorer.scored(model, len(window.target.values))
                limit = self._limit(children, window)
        return children

    def _sample(self, family: Family, window: Window, rng: np.random.Generator) -> None:
        for emitting, share in enumerate(emitting_shares(family.letters), 1):
            draws = min(math.ceil(share * self._draws), REPEATS * POOL**family.free_rules)
            for _ in range(min(round(share * self._draws / draws), MOST_POOLS)):
                sample_matrices(
                    family.pools(rng),
                    family.letters,
                    emitting,
                    family.ruleless,
                    family.mirrored,
                    draws,
                    int(rng.integers(1 << 32)),
                    self._tiler,
                    window.extensions,
                    self._tried,
                    self._candidates,
                )

    def _read(self, letters: int, window: Window, solved: bool, rng: np.random.Generator) -> None:
        """Desubstitute within random bounds, until the work is spent."""
        series, word = self._tilings
        series.work, work = 0, READING_WORK * self._draws // DRAWS[max(DRAWS)]
        if self._letters == max(DRAWS) and not solved:
            readings = self._view.state.array("readings", 1, np.uint16)
            work = int(work * min(1 + READING_GROWTH * readings[0], MOST_READING))
            readings += 1
        while series.work < work and self._candidates.count < ROOM // 2 and not self._view.stop[0]:
            series.work += READING_WORK // 200  # for this call itself
            bounds = random_bounds(letters, len(window.extensions), rng)
            if solved:  # a series that few letters explain has countless tilings by more
                bounds = bounds._replace(work=work // 2)
            desubstitute(
                random_alphabet(letters, rng),
                bounds,
                self._view.stop,
                series,
                word,
                self._equations,
                self._tiler,
                window.extensions,
                self._tried,
                self._candidates,
            )

    def _limit(self, models: Population, window: Window) -> float:
        """What a model must cost on the window, to stand a chance against the best of these."""
        target, best = window.target, models[models.cost.argmin(axis=0, keepdims=True)]
        misfit, rows = abs(best.metric("misfit")[0]), int(np.count_nonzero(~np.isnan(target.values)))
        if not target.noise_free:  # the noise in the window is not that of the whole series
            path = decode(genomes_of(best)[0]).path(len(target.values))
            errors = target.values[: path.points] - likeliest_numbers(self._scorer.series, path).means(path)
            misfit = max(root_mean_square(errors, skip_nan=True), misfit / WORSE)
            misfit *= math.exp(NOISY_MARGIN / max(rows, 1))
        symbols = best.metric("symbols")[0]
        return float(rows * math.log(max(misfit, math.sqrt(target.floor))) + PRICE * symbols - 1e-3)

    def _grown(self, window: Window, longest_axiom: int, cost_limit: float) -> list[tuple[float, LSystem]]:
        """The cheapest models that the candidates grow into, with their costs. The smallest go first."""
        budget, solver, target = self._budget, self._scorer.solver, window.target
        budget.longest_axiom, budget.cost_limit = longest_axiom, cost_limit
        budget.work, budget.matrix_work = WORK, WORK * min(1 + self._cycle, 8)
        budget.found = budget.regressions = self._ordering.work = 0
        tightened = self._view.state.array(f"limits {window.choice}", 2, np.float64, np.inf)
        budget.variance_limits[:] = np.fmin(tightened, window.limits)
        self._ordering.ample = min(self._scorer.series.points + 1, 2 * len(target.values))
        sizes = self._candidates.matrices[: self._candidates.count].sum(axis=(1, 2))
        unsigned, bounds = blanks(UNSIGNED), np.empty(UNSIGNED)
        find_unsigned_rules(
            self._candidates,
            sizes.argsort(kind="stable"),
            target.values,
            window.extensions,
            self._tried,
            budget,
            self._ordering,
            solver.aimed_at(target),
            unsigned,
            bounds,
        )
        tightened[:] = budget.variance_limits
        self.evaluations += int(budget.regressions)

        signed = []
        promising = bounds[: budget.found].argsort(kind="stable")
        for row in promising if target.noise_free else promising[:NOISY_ROUNDINGS]:
            if bounds[row] >= cost_limit or self._view.stop[0]:
                break
            cost, signs = solver.signs(unsigned[row], target)
            signed.append((cost, unsigned[row], signs))
            cost_limit = min(cost_limit, cost + MARGIN)
        models = []
        for cost, rules, signs in sorted(signed, key=itemgetter(0))[:SPELLED]:
            if cost < cost_limit:
                model = spelled(rules, signs, "+-")
                models.append(
                    (round(cost + PRICE * preference_price(model, self._scorer.series.points), 4), model)
                )
        return sorted(models, key=itemgetter(0))[:MODELS]
