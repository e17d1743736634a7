"""Multistart fits of every group, from a pool of starts that they have in common."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.fit.conclusion.equivalents import Symmetries
from skerry_agents.problems.fit.conclusion.jacobian import Scoring
from skerry_agents.problems.fit.context import FitContext
from skerry_agents.problems.fit.local_fit import FINE, NEVER, NONE
from skerry_agents.problems.fit.search.initial_values import initial_values
from skerry_agents.problems.fit.search.searcher import FitConfig, best_of_run
from skerry_agents.regression.inference.shared_parameters import fit_jointly
from skerry_shared.errors import InputError
from skerry_shared.record import Floats

POOL, POOL_ROWS = 96, 1e7  # the most starts that every group tries, and the most rows over all tries
SOURCES = 12  # groups from which starts are drawn
KEPT = 3  # starts of a group that get a local fit
FRUITLESS_RUNS = 24  # searches of single groups that may fail in a row to improve one
PROGRESS = 1e-3  # in cost
JOINT_STARTS, JOINT_FITS, JOINT_GAIN = 12, 3, 1e-6


class GroupSearch:
    def __init__(self, context: FitContext, stop: Flag) -> None:
        self._context, self._model, self._stop = context, context.model, stop
        self._data = data = context.model.data
        self._count = len(data.starts)
        self._fitter = context.fitter(NEVER, data)
        self._rng = np.random.default_rng([self._model.job.seed or 0, 2])
        self._pool_size = int(np.clip(POOL_ROWS / len(data), SOURCES, POOL))
        self._kept = KEPT if self._pool_size > SOURCES else 1  # so many rows leave time for no more

    def fits(self, reference: Floats, labels: tuple[str, ...]) -> Floats:
        """A row of genes for each group, given those of the one that the islands searched."""
        model, structure = self._model, self._model.structure
        earlier = self._earlier(reference, labels)
        genes, costs = self._from_pool(earlier, np.vstack([reference, *self._draws()]))
        if structure.nonlinear and not self._stop[0]:
            genes, costs = self._searched(*self._from_pool(genes, self._some(genes, self._pool_size)))
        if not np.isfinite(costs).all():
            label = labels[np.isfinite(costs).argmin()]
            raise InputError(
                f"the model is undefined in the group {label!r} for all values tried; give a guess"
            )
        if not structure.shared.any():
            return genes
        objective = self._context.objective
        objective = objective.fitted(
            self._data.target, model.values(genes, self._data), model.prior_weights(self._data)
        )
        return self._jointly(Scoring(model, self._data, objective), genes, earlier)

    def _earlier(self, reference: Floats, labels: tuple[str, ...]) -> Floats:
        """The fits of a run that is being resumed, or else the reference for all."""
        scoring = Scoring(self._model, self._data, self._context.objective)
        usual, guesses = scoring.points(reference[None])[0], self._model.job.group_guesses
        points = [own if len(own := guesses.get(label, [])) == len(usual) else usual for label in labels]
        return scoring.genes(np.array(points)).clip(self._model.structure.lower, self._model.structure.upper)

    def _draws(self) -> Iterator[Floats]:
        for group in self._rng.permutation(self._count)[: SOURCES * bool(self._model.structure.nonlinear)]:
            sample = self._data.group(group).thinned(1024, self._rng)
            yield initial_values(self._model, sample, self._pool_size // min(SOURCES, self._count), self._rng)

    def _some(self, genes: Floats, count: int) -> Floats:
        return genes[self._rng.permutation(len(genes))[:count]]

    def _from_pool(
        self, own: Floats, pool: Floats, held: NDArray[np.bool_] | None = None
    ) -> tuple[Floats, Floats]:
        """The best that each group reaches from its `own` genes, or from those of the pool."""
        pool = pool[~self._context.aliases.among(pool)]
        starts = np.concatenate([own[:, None], np.broadcast_to(pool, (len(own), *pool.shape))], axis=1)
        genes, costs = self._fitter.best_of(
            starts if held is None else np.where(held, own[:, None], starts), self._kept, held
        )
        if (aliased := self._context.aliases.among(genes)).any():
            genes[aliased] = own[aliased]
            costs = self._fitter.improve(genes, NONE, np.arange(len(genes)), held)
        return genes, costs

    def _searched(self, genes: Floats, costs: Floats) -> tuple[Floats, Floats]:
        """Give groups a global search of their own, the worst first, for as long as that helps."""
        data, fruitless = self._data, 0
        shares = data.target / self._model.spread
        spreads = np.log(data.means((shares - data.means(shares)[data.groups]) ** 2) + 1e-300) / 2
        config = FitConfig(detail=4, patience=max(2, len(self._model.structure.nonlinear) // 2))
        while True:
            for group in np.argsort(
                spreads - 2 * costs
            ):  # a failed fit is poor both in itself and for its size
                if fruitless >= FRUITLESS_RUNS or self._stop[0]:
                    return genes, costs
                context = FitContext(self._model, data.group(group), self._context.objective)
                found = best_of_run(context, config, self._rng, self._stop)
                fruitless += 1
                for run in found.genes(np.float64)[np.isfinite(found.cost)] if len(found) else ():
                    (cost,) = self._fitter.improve(run[None], FINE, np.array([group]))
                    if cost < costs[group] - PROGRESS - self._fitter.tie(cost):
                        genes[group], costs[group], fruitless = run, cost, 0

    def _jointly(self, scoring: Scoring, alone: Floats, earlier: Floats) -> Floats:
        """Try values of the shared parameters that the groups suggest, and fit all from the likeliest."""
        structure, groups, regression = self._model.structure, np.arange(self._count), scoring.regression
        symmetries = Symmetries(self._model, self._context.objective, alone, sharing=False)
        branches = symmetries.branches(symmetries.plainest(alone))
        pooled = FitContext(
            self._model, self._data.taken(np.arange(len(self._data))).in_order(), self._context.objective
        )
        found = best_of_run(pooled, FitConfig(), self._rng, self._stop)
        suggestions = [(np.median(branch, axis=0), branch) for branch in branches] + [(earlier[0], earlier)]
        suggestions += [
            (run, np.tile(run, (self._count, 1))) for run in (found.genes(np.float64) if len(found) else ())
        ]
        suggestions += [(own, branches[0]) for own in self._some(branches[0], JOINT_STARTS)]

        def total(genes: Floats) -> float:
            return float(regression.linearise(scoring.points(genes), groups).costs.sum())

        def polished(genes: Floats) -> Floats:
            return scoring.genes(
                fit_jointly(regression, scoring.points(genes), self._stop, JOINT_GAIN).points
            )

        starts = [
            self._from_pool(np.where(structure.shared, values, own), values[None], structure.shared)[0]
            for values, own in suggestions[: len(branches) + 1 if self._stop[0] else JOINT_STARTS]
        ]
        genes = min(map(polished, sorted(starts, key=total)[:JOINT_FITS]), key=total)
        if self._stop[0]:
            return genes
        pool = np.vstack([self._some(genes, self._pool_size // 2), *self._draws()])
        return min(genes, polished(self._from_pool(genes, pool, structure.shared)[0]), key=total)
