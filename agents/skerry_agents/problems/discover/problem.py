"""Model selection by rolling-origin validation: every family is searched, and ranked on held-out rows."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
from pydantic import JsonValue

from skerry_agents.problems.contract import CompositeProblem, Flag, SearchOutcome
from skerry_agents.problems.discover.ranking import ranked
from skerry_agents.problems.discover.scoring import Scorer, exactness
from skerry_agents.problems.discover.searches import SEARCHES
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.models.discover.findings import DiscoverFindings, Restart, floored
from skerry_shared.models.discover.forecasters import AnyForecaster, Baseline, Steps
from skerry_shared.models.discover.job import DiscoverJob
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.parts import Part, Stage
from skerry_shared.protocol.results import Result, Summary
from skerry_shared.record import Floats
from skerry_shared.series.change_points import find_steps
from skerry_shared.series.floor import natural_floor
from skerry_shared.series.intervals import Band
from skerry_shared.series.periods import main_periods
from skerry_shared.series.rolling_origins import Origins, rolling_origins

MAX_ORIGINS = 128
ORIGINS_A_ROUND = 8


class DiscoverProblem(CompositeProblem[DiscoverJob]):
    def __init__(self, job: DiscoverJob, table: Table) -> None:
        super().__init__(job, table)
        ((self._column, self._series),) = table.columns.items()
        self._split = job.split(self._series)
        self._horizon = job.tried_horizon(self._series)
        self._periods = [period.length for period in main_periods(self._series[: self._split])]
        self._floor = 0.0 if natural_floor(self._series[None], self._column)[0] == 0 else None
        searches = {name: search(job, self._series, self._periods) for name, search in SEARCHES.items()}
        self._searches = {name: search for name, search in searches.items() if search.applies}

    @classmethod
    def warm_up_jobs(cls) -> Iterator[Job]:
        yield from ()  # it has no kernels but those of its parts

    def plan(self, stage: int, earlier: Mapping[str, Result]) -> Stage | None:
        return None if stage else Stage([Part(family, job) for family, job in self._jobs.items()])

    def part_table(self, part: Part) -> Table:
        return self._searches[part.name].table()

    def conclude(self, outcome: SearchOutcome) -> DiscoverFindings:
        series, end = self._series, np.array([len(self._series)])
        found = {family: part for family, part in outcome.parts.items() if part.findings}
        ended = {family for family, part in found.items() if part.status in ("solved", "finished")}
        unfinished = [family for family in self._jobs if family not in ended]
        steps = find_steps(series)
        everyone = [*self._baselines(), *[Steps()] * bool(steps)]
        everyone += [self._searches[family].forecaster(part) for family, part in found.items()]
        entrants: dict[str, AnyForecaster] = {one.family: one for one in everyone}

        origins, forecasts = self._forecasts(list(filter(self._goes_on, everyone)), outcome.stop)
        exact = exactness(series)
        scorer = Scorer(series, origins, self._horizon, exact)
        scores = {family: score for family, rows in forecasts.items() if (score := scorer.score(rows))}
        ranking = ranked(entrants, scores, exact, unfinished)

        winner = entrants[ranking[0].family]
        band = Band.of(series, origins, forecasts[winner.family], self._floor)
        forecast = floored(winner.ahead(series, end, self.job.horizon), self._floor)
        lower, upper = band.edges(series, end, forecast)
        best_search = next((found[entry.family] for entry in ranking if entry.family in found), None)
        going_on = {family: _going_on(self._searches[family].job(), part) for family, part in found.items()}
        return DiscoverFindings(
            column=self._column,
            ranking=ranking,
            forecast=forecast[0].tolist(),
            lower=floored(lower[0], self._floor).tolist(),
            upper=upper[0].tolist(),
            held_out=len(series) - self._split,
            origins=len(origins),
            leads=scorer.leads,
            forecaster=winner,
            series=series,
            band=band,
            floor=self._floor,
            steps=steps,
            unfinished=unfinished,
            best_search=Summary(**best_search.model_dump()) if best_search else None,
            restart=Restart(rows=self._split, options=self._earlier_options() | going_on),
        )

    @cached_property
    def _jobs(self) -> dict[str, Job]:
        """Each family's job, resumed if its earlier findings still suit. Some need more rows than others."""
        jobs: dict[str, Job] = {}
        for family, search in self._searches.items():
            fresh = search.job()
            for options in (self._earlier_options().get(family, {}), {}):
                with suppress(InputError):
                    job = type(fresh)(**_options(fresh) | options)
                    job.prepared(search.table())
                    jobs[family] = job
                    break
        return jobs

    def _earlier_options(self) -> dict[str, dict[str, JsonValue]]:
        """None, if the earlier searches saw rows that are now held out."""
        restart = self.job.restart
        return restart.options if restart and restart.rows <= self._split else {}

    def _baselines(self) -> list[AnyForecaster]:
        seasonal = [Baseline(family="seasonal naive", season=round(period)) for period in self._periods[:1]]
        return [Baseline(family="mean"), Baseline(family="last value"), Baseline(family="drift"), *seasonal]

    def _goes_on(self, forecaster: AnyForecaster) -> bool:
        """Whether it could give the forecast that the user asked for."""
        try:
            forecast = forecaster.ahead(self._series, np.array([len(self._series)]), self.job.horizon)
        except InputError:
            return False
        return bool(np.isfinite(forecast).all())

    def _forecasts(self, entrants: Sequence[AnyForecaster], stop: Flag) -> tuple[Origins, dict[str, Floats]]:
        """Every round spans the held-out rows, so that the ranking is fair whenever time runs out."""
        origins = rolling_origins(self._series, self._split, 2 * self._horizon - 1, MAX_ORIGINS)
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
        return origins[done], {family: floored(rows[done], self._floor) for family, rows in forecasts.items()}


def _options(job: Job) -> dict[str, JsonValue]:
    options: dict[str, JsonValue] = json.loads(job.model_dump_json())
    return options


def _going_on(fresh: Job, part: Result) -> dict[str, JsonValue]:
    """The options by which a part's job would go on from its findings."""
    before, after = _options(fresh), _options(fresh.continuing(part.found()))
    return {name: value for name, value in after.items() if value != before[name]}
