"""The search for a model's parameters, which ends when independent restarts agree on the optimum."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import IslandContext, SearchOutcome, SearchProblem
from skerry_agents.problems.fit.conclusion.findings import findings
from skerry_agents.problems.fit.conclusion.residuals import pattern
from skerry_agents.problems.fit.context import FitContext
from skerry_agents.problems.fit.local_fit import NEVER, NONE, ROUGH
from skerry_agents.problems.fit.model.lowered import Model
from skerry_agents.problems.fit.search.initial_values import initial_values
from skerry_agents.problems.fit.search.searcher import NO_RUN, FitConfig, FitSearcher, chromosomes, roles
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.roles import Role
from skerry_shared.expression.printing import SHORT, to_text
from skerry_shared.models.fit.findings import FitFindings
from skerry_shared.models.fit.job import FitJob
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.results import Highlight

STARTING_DRAWS = (16, 256, 4096)  # the later ones only if none before gave a finite error
EXACT = 1e-11
AGREEMENT = 1e-6  # in cost
RUNS, QUIET = 6, 12  # independent runs that must agree, and generations for each nonlinear parameter
DOUBT = 4  # times as many of both, while the residual still shows a pattern


class FitProblem(SearchProblem[FitJob, FitConfig]):
    """Of a table with groups, the islands search the largest. The conclusion goes on from it to the rest."""

    def __init__(self, job: FitJob, table: Table) -> None:
        super().__init__(job, table)
        self._model = model = Model(job, table)
        data = model.data
        if job.group is not None:
            data = data.group(int(data.counts.argmax()))
        self._context = FitContext(model, data, job.objectives(model.data.target)[0])

    @classmethod
    def warm_up_jobs(cls) -> Iterator[Job]:
        x = np.linspace(0, 1, 8)
        yield FitJob(
            data=Table({"x": x, "y": np.exp(x)}), target="y", model="a*exp(b*x)", generations=1, seed=0
        )

    def roles(self) -> Sequence[Role[FitConfig]]:
        return roles(self._model)

    def initial_solutions(self) -> Population:
        context, guess = self._context, self._model.structure.guess
        fitter, rng = context.fitter(NEVER), np.random.default_rng([self.job.seed or 0, 1])
        for count in STARTING_DRAWS:
            genes = initial_values(self._model, context.survey, count, rng)
            if count == STARTING_DRAWS[0]:
                genes = np.where(np.isnan(guess), genes, guess)
            costs = np.where(context.aliases.among(genes), np.inf, fitter.improve(genes, NONE))
            if np.isfinite(costs).any():
                best = genes[[costs.argmin()]]
                return chromosomes(best, fitter.improve(best, ROUGH))
        raise InputError(
            "the model is undefined on some rows for all values tried; check it, or give a guess that works"
        )

    def searcher(self, view: IslandContext[FitConfig]) -> FitSearcher:
        return FitSearcher(self._context, view)

    def well_formed(self, genomes: NDArray[np.uint8]) -> NDArray[np.bool_]:
        genes, structure = genomes.view(np.float64), self._model.structure
        return np.asarray(
            (np.isfinite(genes) & (structure.lower <= genes) & (genes <= structure.upper)).all(axis=1)
        )

    def solved(self, champions: Population, quiet: int) -> bool:
        """Whether the fit is close enough, or so many runs reached it alone that no better is likely."""
        model, nonlinear = self._model, len(self._model.structure.nonlinear)
        tolerance = max(EXACT, 2 * model.rounding) if self.job.tolerance is None else self.job.tolerance
        if math.exp(champions.cost[0]) <= tolerance or not nonlinear:
            return True
        runs = np.count_nonzero(self._equals(champions).metric("run") > NO_RUN)
        evidence = min(runs / RUNS, quiet / (QUIET * nonlinear))
        if self.job.tolerance is not None or evidence < 1:
            return False
        common, genes = self._context.common, champions.genes(np.float64)[0]
        return bool(evidence >= DOUBT or pattern(model, common, self._context.objective, genes) <= 1)

    def highlight(self, champions: Population) -> Highlight:
        text = to_text(self._model.formula(champions.genes(np.float64)[0]), SHORT)
        return Highlight(text=text[:10_000], error=math.exp(champions.cost[0]) * self._model.spread)

    def conclude(self, outcome: SearchOutcome, /) -> FitFindings:
        with np.errstate(all="ignore"):
            equals = self._equals(outcome.champions).genes(np.float64)
            return findings(self._context, self.table, equals, outcome.stop)

    def _equals(self, champions: Population) -> Population:
        best = champions.cost[0]
        return champions[champions.cost <= best + AGREEMENT + self._model.rounding / math.exp(best)]
