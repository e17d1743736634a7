"""Ranks the parts' models and the baselines on the held-out rows, and forecasts with the winner."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import cast

import numpy as np

from skerry_agents.problems.contract import Flag, Problem, SearchOutcome
from skerry_agents.problems.discover.ranking import ranked
from skerry_agents.problems.discover.trial import Trial, exactness, spread_origins
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.models.discover.findings import DiscoverFindings, banded
from skerry_shared.models.discover.forecasters import (
    TIME,
    AnyForecaster,
    Baseline,
    LagFormula,
    Origins,
    Precedents,
    Rewriting,
    TimeFormula,
)
from skerry_shared.models.discover.job import DiscoverJob
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.results import Result, Summary
from skerry_shared.record import Floats
from skerry_shared.series.periods import main_periods

ORIGINS_A_ROUND = 8


class DiscoverProblem(Problem):
    def __init__(self, job: Job, table: Table) -> None:
        self._job = cast(DiscoverJob, job)
        ((self._column, self._series),) = table.columns.items()
        self._split = self._job.split(self._series)
        self._horizon = self._job.tried_horizon(self._series)

    @classmethod
    def warm_up_jobs(cls) -> Iterator[Job]:
        yield from ()  # it has no kernels but those of its parts

    def conclude(self, closing: SearchOutcome) -> DiscoverFindings:
        searched = [(self._model(part), part) for part in closing.parts.values() if part.findings]
        everyone = [*self._baselines(), *(model for model, _ in searched)]
        entrants: dict[str, AnyForecaster] = {one.family: one for one in everyone}
        origins, forecasts = self._forecasts(list(filter(self._goes_on, entrants.values())), closing.stop)
        floor = exactness(self._series)
        trial = Trial(self._series, origins, self._horizon, floor)
        scores = {family: score for family, rows in forecasts.items() if (score := trial.score(rows))}
        ranking = ranked(entrants, scores, floor)

        winner = entrants[ranking[0].family]
        band = banded(winner, self._series, self._job.horizon, trial.leads, ranking[0].by_lead)
        searches = (part for entry in ranking for model, part in searched if model.family == entry.family)
        best_search = next(searches, None)
        return DiscoverFindings(
            column=self._column,
            ranking=ranking,
            forecast=band["forecast"].tolist(),
            lower=band["lower"].tolist(),
            upper=band["upper"].tolist(),
            held_out=len(self._series) - self._split,
            origins=len(origins),
            leads=trial.leads,
            forecaster=winner,
            series=self._series,
            best_search=Summary(**best_search.model_dump()) if best_search else None,
        )

    def _baselines(self) -> Iterator[AnyForecaster]:
        yield from (Baseline(family="mean"), Baseline(family="last value"), Baseline(family="drift"))
        for period in main_periods(self._series[: self._split], most=1):
            yield Baseline(family="seasonal naive", season=round(period.length))

    def _model(self, part: Result) -> AnyForecaster:
        if part.kind == "forecast":
            return Precedents.model_validate({"findings": part.findings})
        if part.kind == "lsystem":
            return Rewriting.model_validate({"findings": part.findings})
        if part.job["features"] != [TIME]:
            return LagFormula(formula=part.formula)
        start, step = self._job.clock(len(self._series))
        return TimeFormula(formula=part.formula, start=start, step=step)

    def _goes_on(self, forecaster: AnyForecaster) -> bool:
        """Whether it could give the forecast that the user asked for."""
        try:
            forecast = forecaster.ahead(self._series, np.array([len(self._series)]), self._job.horizon)
        except InputError:
            return False
        return bool(np.isfinite(forecast).all())

    def _forecasts(self, entrants: Sequence[AnyForecaster], stop: Flag) -> tuple[Origins, dict[str, Floats]]:
        """Every round spans the held-out rows, so that the trial is fair whenever time runs out."""
        origins = spread_origins(self._series, self._split, self._horizon)
        forecasts = {one.family: np.full((len(origins), self._horizon), np.nan) for one in entrants}
        done = np.zeros(len(origins), bool)
        rounds = max(1, len(origins) // ORIGINS_A_ROUND)
        for first in range(rounds):
            batch = slice(first, None, rounds)
            for one in entrants:
                with suppress(InputError):
                    forecasts[one.family][batch] = one.ahead(self._series, origins[batch], self._horizon)
            done[batch] = True
            if stop[0]:
                break
        return origins[done], {family: rows[done] for family, rows in forecasts.items()}
