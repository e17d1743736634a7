"""Forecasting as a search problem: the islands tune the hyperparameters of a forecaster."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import IslandContext, Searcher, SearchOutcome, SearchProblem
from skerry_agents.problems.forecast.islands.initial_population import InitialPopulation
from skerry_agents.problems.forecast.islands.searcher import ROLES, ForecastConfig
from skerry_agents.problems.forecast.selection.backtest import Backtester
from skerry_agents.problems.forecast.selection.conclusion import findings
from skerry_agents.problems.forecast.selection.final_model import final_model
from skerry_agents.problems.forecast.tuning.budget import planned_seconds
from skerry_agents.problems.forecast.tuning.objective import Objective
from skerry_agents.problems.forecast.tuning.tuning_set import TuningSet
from skerry_shared.data.table import Table
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.roles import Role
from skerry_shared.models.forecast.findings import ForecastFindings
from skerry_shared.models.forecast.genome.description import described
from skerry_shared.models.forecast.job import ForecastJob
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.results import Highlight


class ForecastProblem(SearchProblem[ForecastJob, ForecastConfig]):
    def __init__(self, job: ForecastJob, table: Table) -> None:
        super().__init__(job, table)
        self._rows, self._horizon = job.extent(next(iter(table.columns.values())))
        seconds = planned_seconds(job)
        data = TuningSet(job, table, self._rows, self._horizon, seconds)
        # A backtest has a search of its own, and no bearing on this one.
        self._objective = Objective(job.model_copy(update={"backtest": 0}), data, seconds)
        self._initial = InitialPopulation(self._objective)

    @cached_property
    def _backtester(self) -> Backtester:
        return Backtester(self.job, self.table, self._rows, self._horizon)

    @classmethod
    def warm_up_jobs(cls) -> Iterator[Job]:
        times = np.arange(240.0)
        wave = np.sin(2 * np.pi * times / 12) + 0.2 * np.random.default_rng(0).standard_normal(len(times))
        yield ForecastJob(data={"y": wave}, horizon=6, generations=1)
        genes = {"rule": "mean", "distance": "absolute", "smoothing": 0.5, "window": 12, "step": 6}
        yield ForecastJob.model_validate(
            {"data": {"y": wave}, "horizon": 6, "generations": 1, "genes": genes}
        )

    def roles(self) -> Sequence[Role[ForecastConfig]]:
        return ROLES

    def initial_solutions(self) -> Population:
        return self._initial.scored[np.arange(len(self._initial.scored))]

    def searcher(self, view: IslandContext[ForecastConfig]) -> Searcher:
        return self._initial.searcher(view.config, view.epoch, view.stop)

    def well_formed(self, genomes: NDArray[np.uint8]) -> NDArray[np.bool_]:
        space, budget, rows = self._objective.space, self._objective.budget, genomes.view(float)
        sound = space.holds(rows)
        for place in np.flatnonzero(sound):
            fits = np.array_equal(budget.affordable(rows[place]), rows[place])
            sound[place] = fits and budget.is_runnable(space.decoded(rows[place]))
        return sound

    def solved(self, champions: Population, quiet: int) -> bool:
        if not self._objective.data.is_searched:
            return True  # the findings do not hold, so the job is only said to have finished
        return self._objective.is_met(champions)

    def highlight(self, champions: Population) -> Highlight:
        (best,) = self._objective.genomes(champions[:1])
        return Highlight(text=described(best)[:1000], error=champions.metric("error")[0])

    def conclude(self, outcome: SearchOutcome) -> ForecastFindings:
        final = final_model(
            self._objective, self.table, outcome.champions + self._initial.scored, outcome.stop
        )
        backtest = self._backtester.run(outcome.rng, outcome.stop) if self.job.backtest else None
        return findings(self.job, self.table, self._objective.data, final, backtest)
