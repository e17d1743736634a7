"""The search for a model's parameters, from its first guesses to its findings."""

import math
from collections.abc import Iterator
from typing import cast

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import IslandContext, SearchOutcome, SearchProblem
from skerry_agents.problems.fit.conclusion import findings
from skerry_agents.problems.fit.draws import newcomers
from skerry_agents.problems.fit.fitter import NONE, ROUGH, Fitter
from skerry_agents.problems.fit.residuals import pattern
from skerry_agents.problems.fit.searcher import (
    FIRST_INDEPENDENT,
    STARTER,
    FitSearcher,
    chromosomes,
)
from skerry_agents.problems.fit.setup import Setup
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.evolution.population import Population
from skerry_shared.expression.printing import SHORT, to_text
from skerry_shared.models.fit.findings import FitFindings
from skerry_shared.models.fit.job import FitJob
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.results import Highlight

STARTING_DRAWS = (16, 256, 4096)  # the later ones only if none before gave a finite error
EXACT = 1e-11
AGREEMENT = 1e-6  # in cost
VOTES, QUIET = 6, 12  # independent runs that must agree, and generations for each nonlinear parameter
DOUBT = 4  # times as many of both, while the residual still shows a pattern


class FitProblem(SearchProblem):
    def __init__(self, job: Job, table: Table) -> None:
        self._job = cast(FitJob, job)
        self._setup = Setup(self._job, table)

    @classmethod
    def warm_up_jobs(cls) -> Iterator[Job]:
        x = np.linspace(0, 1, 8)
        yield FitJob(
            data=Table({"x": x, "y": np.exp(x)}), target="y", model="a*exp(b*x)", generations=1, seed=0
        )

    def initial_solutions(self) -> Population:
        setup = self._setup
        guess, rng = setup.anatomy.guess, setup.stream("starters")
        fitter = Fitter(setup, setup.common, stop=np.zeros(1, np.uint8))
        for count in STARTING_DRAWS:
            genes = newcomers(setup, setup.survey, count, rng)
            if count == STARTING_DRAWS[0]:
                genes = np.where(np.isnan(guess), genes, guess)
            costs = np.where(setup.aliases.among(genes), np.inf, fitter.improve(genes, NONE))
            if np.isfinite(costs).any():
                best = genes[[costs.argmin()]]
                return chromosomes(best, fitter.improve(best, ROUGH), np.array([STARTER]))
        raise InputError(
            "the model is undefined on some rows for all values tried; check it, or give a guess that works"
        )

    def searcher(self, view: IslandContext) -> FitSearcher:
        return FitSearcher(self._setup, view)

    def well_formed(self, genomes: NDArray[np.uint8]) -> NDArray[np.bool_]:
        genes, anatomy = genomes.view(np.float64), self._setup.anatomy
        return np.asarray(
            (np.isfinite(genes) & (anatomy.lower <= genes) & (genes <= anatomy.upper)).all(axis=1)
        )

    def solved(self, champions: Population, quiet: int) -> bool:
        """Whether the fit is close enough, or so many runs reached it alone that no better is likely."""
        setup = self._setup
        tolerance = max(EXACT, 2 * setup.rounding) if self._job.tolerance is None else self._job.tolerance
        if math.exp(champions.cost[0]) <= tolerance or not setup.anatomy.nonlinear:
            return True
        votes = np.count_nonzero(self._equals(champions).traits["key"] >= FIRST_INDEPENDENT)
        evidence = min(votes / VOTES, quiet / (QUIET * len(setup.anatomy.nonlinear)))
        if self._job.tolerance is not None or evidence < 1:
            return False
        return bool(evidence >= DOUBT or pattern(setup, champions.genes(np.float64)[0]) <= 1)

    def highlight(self, champions: Population) -> Highlight:
        text = to_text(self._setup.formula(champions.genes(np.float64)[0]), SHORT)
        return Highlight(text=text[:10_000], error=math.exp(champions.cost[0]) * self._setup.spread)

    def conclude(self, closing: SearchOutcome) -> FitFindings:
        return findings(self._setup, self._equals(closing.champions).genes(np.float64), closing)

    def _equals(self, champions: Population) -> Population:
        best = champions.cost[0]
        return champions[champions.cost <= best + AGREEMENT + self._setup.rounding / math.exp(best)]
