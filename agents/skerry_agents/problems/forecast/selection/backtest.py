"""An out-of-sample backtest: the whole procedure again, in small, on the rows before its first origin."""

from dataclasses import replace

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.forecast.islands.initial_population import InitialPopulation
from skerry_agents.problems.forecast.islands.searcher import ROLES
from skerry_agents.problems.forecast.selection.final_model import final_model
from skerry_agents.problems.forecast.selection.scores import scores
from skerry_agents.problems.forecast.tuning.budget import planned_seconds
from skerry_agents.problems.forecast.tuning.cost_model import SECOND
from skerry_agents.problems.forecast.tuning.objective import Objective
from skerry_agents.problems.forecast.tuning.tuning_set import TuningSet
from skerry_shared.data.norms import root_mean_square
from skerry_shared.data.table import Table
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.survival import fittest
from skerry_shared.models.forecast.findings import Backtest, Trial
from skerry_shared.models.forecast.history import History
from skerry_shared.models.forecast.job import BACKTEST_SHARE, ForecastJob
from skerry_shared.series.intervals import USUAL_LEVEL
from skerry_shared.series.rolling_origins import outcomes

BREEDING_SHARE = 0.3  # of its time
PARENTS = 4  # the best of a family
MOST_KEPT = 100_000  # forecast values in a backtest's result


class Backtester:
    """It starts from no earlier result, since that has seen the rows that are tested."""

    def __init__(self, job: ForecastJob, table: Table, rows: int, horizon: int) -> None:
        self._table, self._rows, self._horizon = table, rows, horizon
        self._origins = job.backtest_origins(rows, horizon)
        seconds = BACKTEST_SHARE * planned_seconds(job)
        data = TuningSet(job, table, int(self._origins[0]), horizon, seconds)
        self._objective = Objective(job.model_copy(update={"start": []}), data, seconds)
        self._initial = InitialPopulation(self._objective)

    def run(self, rng: np.random.Generator, stop: Flag) -> Backtest:
        model = final_model(self._objective, self._table, self._evolved(rng, stop), stop).model
        later = slice(self._origins[0], self._rows)
        columns = [
            np.concatenate([seen, self._table.columns[channel.name][later]])
            for channel, seen in zip(model.channels, model.columns, strict=True)
        ]
        history = replace(History.of(model.channels, columns), effect=model.effect)
        origins = self._origins - model.first_row
        paths = model.paths(history, origins, self._horizon)
        actual = outcomes(history.target, origins, self._horizon)
        lower, upper = model.edges(history, origins, paths, USUAL_LEVEL)
        table = scores(history.target, origins, paths, self._objective.data.periods)
        trials = [
            Trial(
                origin=origin,
                rmse=root_mean_square(errors, skip_nan=True) if np.isfinite(errors).any() else None,
                forecast=path[: MOST_KEPT // len(origins)].tolist(),
            )
            for origin, path, errors in zip(self._origins.tolist(), paths, paths - actual, strict=True)
        ]
        coverage = ((lower <= actual) & (actual <= upper))[np.isfinite(actual)].mean()
        return Backtest(
            rmse=table[0].rmse, trend_hits=table[0].trend_hits, coverage=coverage, scores=table, trials=trials
        )

    def _evolved(self, rng: np.random.Generator, stop: Flag) -> Population:
        """A (mu + lambda) strategy for each island's family in turn, until its share of work is done."""
        objective, found = self._objective, self._initial.scored
        if not objective.data.is_searched:
            return found
        for role in ROLES:
            searcher = self._initial.searcher(role.usual, 0, stop)
            population = fittest(searcher.initialise(PARENTS, rng))
            allowance = BREEDING_SHARE * objective.budget.seconds * SECOND / len(ROLES)
            while allowance > 0 and len(population) and not stop[0]:
                parents, mates = (
                    population[rng.integers(min(PARENTS, len(population)), size=2)] for _ in range(2)
                )
                children = searcher.breed(parents, mates, 1.0, rng)
                allowance -= sum(map(objective.validation.work, objective.genomes(children)))
                population = fittest(population + children)
            found += population
        return found
