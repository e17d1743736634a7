"""An island that holds the best model so far, and in each generation tries new Parikh matrices against it.

Matrices are enumerated by their prior or read off the series. Those that pass the test of lengths have their
letters put in order and their signs fitted, and the cheapest models are scored on the whole series. The
enumerations are dovetailed, as in Levin's search: each gets work in proportion to its weight.
"""

import math
from operator import itemgetter
from typing import Literal

import numpy as np

from skerry_agents.problems.contract import IslandContext, Searcher
from skerry_agents.problems.lsystem.genome import PRICE, best_model, blanks
from skerry_agents.problems.lsystem.parikh.candidates import Candidates
from skerry_agents.problems.lsystem.parikh.cursor import Cursor
from skerry_agents.problems.lsystem.parikh.desubstitution import Equations, Reading, alphabet_of, desubstitute
from skerry_agents.problems.lsystem.parikh.enumeration import enumerate_matrices
from skerry_agents.problems.lsystem.parikh.length_test import Tiler
from skerry_agents.problems.lsystem.parikh.ordering import Ordering
from skerry_agents.problems.lsystem.parikh.plan import Strand, strands_of
from skerry_agents.problems.lsystem.parikh.priors import ranking_of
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

# Work is counted in steps of about 5 ns, so that no clock decides anything.
WORK = {2: 2_000_000, 3: 3_000_000, 4: 15_000_000}  # in a generation, by the island's alphabet
NOISY_WORK = {2: 8_000_000, 3: 2_000_000, 4: 500_000}
EXPLAINED_WORK = 5_000_000  # at most, once a model is exact
MOST_SLICE = 2_000_000  # an enumeration goes on for as long as it has run so far
MATRIX_WORK = 3_000_000  # of ordering and regression, at most
SLICE_WORK, SIGNS_WORK, SCORING_WORK = 40_000, 20_000, 400_000  # the second, for each size of step
NEWS = 1.0  # a fall in cost that ends the generation, so that it is told at once
FINISHED = -1  # in place of a rank

UNSIGNED = 128
NOISY_ROUNDINGS = 32
MARGIN = 4 * PRICE  # a model this much dearer than its sibling may yet hold where that one breaks down
NOISY_MARGIN = 3.0  # nats that the rest of the series may give back
SPELLED = 24
MODELS = 5  # scored on the whole series in a slice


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
        self._strands = list(strands_of(view.config.letters, windows))
        self._weights = np.array([strand.weight for strand in self._strands])
        self._least_slices = np.array([strand.least_slice for strand in self._strands])
        self._ranks = view.state.array("ranks", len(self._strands), np.int64)
        self._spent = view.state.array("spent", len(self._strands), np.int64)
        self._cursor, self._candidates, self._tiler = Cursor.blank(), Candidates.blank(), Tiler.blank()
        self._cursor.number, self._cursor.among = view.share
        self._ordering, self._budget = Ordering.blank(), Budget.blank()
        self._tilings, self._equations = (Tiling.blank(), Tiling.blank()), Equations.blank()

    def initialise(self, count: int, rng: np.random.Generator) -> Population:
        return self._flat[np.arange(1)]

    def breed(
        self, parents: Population, mates: Population, mutation_scale: float, rng: np.random.Generator
    ) -> Population:
        children = _cheapest(parents + self._flat)
        work = (WORK if self._scorer.series.noise_free else NOISY_WORK)[self._view.config.letters]
        if children.metric("exact")[0]:
            work = min(work, EXPLAINED_WORK)
        cursor = self._cursor
        while work > 0 and self._ranks.max() >= 0 and not self._view.stop[0]:
            slices = np.maximum(self._spent.clip(max=MOST_SLICE), self._least_slices)
            due = int(np.where(self._ranks < 0, np.inf, (self._spent + slices) / self._weights).argmin())
            cursor.salt, cursor.rank = due << 40, self._ranks[due]
            cursor.work, cursor.work_limit = 0, slices[due]
            children, size = self._advanced(self._strands[due], children)
            self._ranks[due] = cursor.rank if cursor.rank < size else FINISHED
            self._spent[due] += cursor.work
            work -= cursor.work
            if children.cost.min() < children.cost[0] - NEWS:
                break
        return children

    def _advanced(self, strand: Strand, models: Population) -> tuple[Population, int]:
        """The models, with any that a slice of the enumeration adds; and its size."""
        window, cursor, candidates = self._windows[strand.window], self._cursor, self._candidates
        candidates.count = candidates.examined = candidates.waiting[:] = self._tiler.memo[:] = 0
        outlet = self._tiler, window.extensions, candidates
        if isinstance(strand.source, Reading):
            alphabet, (series, word) = alphabet_of(strand.source), self._tilings
            desubstitute(
                strand.source, alphabet, cursor, self._view.stop, series, word, self._equations, *outlet
            )
            size = len(alphabet.boxes)
        else:
            ranking = ranking_of(strand.source)
            enumerate_matrices(ranking, strand.emitting, cursor, *outlet)
            size = ranking.size
        cursor.work += SLICE_WORK
        self.evaluations += int(candidates.examined)
        if candidates.count:
            limit, known = self._limit(models, window), len(models)
            for cost, model in self._grown(window, strand, limit):
                if cost < limit and not (len(models) > known and self._view.stop[0]):
                    models += self._scorer.scored(model, len(window.target.values))
                    limit = self._limit(models, window)
                    cursor.work += SCORING_WORK
        return models, size

    def _limit(self, models: Population, window: Window) -> float:
        """What a model must cost on the window, to stand a chance against the best of these."""
        target, best = window.target, _cheapest(models)
        misfit, rows = abs(best.metric("misfit")[0]), int(np.count_nonzero(~np.isnan(target.values)))
        if not target.noise_free:  # the noise in the window is not that of the whole series
            path = best_model(best).path(len(target.values))
            errors = target.values[: path.points] - likeliest_numbers(self._scorer.series, path).means(path)
            misfit = max(root_mean_square(errors, skip_nan=True), misfit / WORSE)
            misfit *= math.exp(NOISY_MARGIN / max(rows, 1))
        symbols = best.metric("symbols")[0]
        return float(rows * math.log(max(misfit, math.sqrt(target.floor))) + PRICE * symbols - 1e-3)

    def _grown(self, window: Window, strand: Strand, cost_limit: float) -> list[tuple[float, LSystem]]:
        """The cheapest models that the candidates grow into, with their costs."""
        budget, solver, target = self._budget, self._scorer.solver, window.target
        candidates, cursor = self._candidates, self._cursor
        budget.longest_axiom, budget.cost_limit = strand.longest_axiom, cost_limit
        budget.work = MATRIX_WORK if isinstance(strand.source, Reading) else cursor.work_limit
        budget.matrix_work = MATRIX_WORK * strand.effort
        budget.found = budget.regressions = self._ordering.work = 0
        tightened = self._view.state.array(f"limits {window.choice}", 2, np.float64, np.inf)
        budget.variance_limits[:] = np.fmin(tightened, window.limits)
        self._ordering.ample = min(self._scorer.series.points + 1, 2 * len(target.values))
        unsigned, bounds = blanks(UNSIGNED), np.empty(UNSIGNED)
        done = find_unsigned_rules(
            candidates,
            target.values,
            window.extensions,
            budget,
            self._ordering,
            solver.aimed_at(target),
            unsigned,
            bounds,
        )
        if done < candidates.count:  # the rest are found again, unless one box alone gave too many
            cursor.rank = max(candidates.ranks[done], candidates.ranks[0] + 1)
        cursor.work += self._ordering.work + SLICE_WORK
        tightened[:] = budget.variance_limits
        self.evaluations += int(budget.regressions)

        signed = []
        promising = bounds[: budget.found].argsort(kind="stable")
        for row in promising if target.noise_free else promising[:NOISY_ROUNDINGS]:
            if bounds[row] >= cost_limit or self._view.stop[0]:
                break
            cost, signs = solver.signs(unsigned[row], target)
            cursor.work += SIGNS_WORK * len(target.steps)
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


def _cheapest(models: Population) -> Population:
    return models[models.cost.argmin(axis=0, keepdims=True)]
