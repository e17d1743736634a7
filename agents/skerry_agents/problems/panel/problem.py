"""A panel in two stages: one search tunes the model, and then batches of series are forecast side by side."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from skerry_agents.problems.contract import CompositeProblem, Problem, SearchOutcome
from skerry_agents.problems.panel.examples import example_options
from skerry_shared.data.table import Table
from skerry_shared.limits import MAX_REPORT_BYTES
from skerry_shared.models.panel.ensemble.members import Networks
from skerry_shared.models.panel.extents import panel_of
from skerry_shared.models.panel.findings import BatchFindings, PanelFindings, SeriesForecast, TuningFindings
from skerry_shared.models.panel.forecasting import PanelForecaster
from skerry_shared.models.panel.job import BatchJob, PanelJob, TuningJob
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.parts import MAX_STAGE_PARTS, Part, Stage
from skerry_shared.protocol.results import Result

TUNING = "tuning"
BATCH_SECONDS = 0.5  # so that the last batch leaves no worker idle for long
HURRIED_SHARE = 0.5  # of a batch's cautious estimate, below which its time will not do
WORST = 6


class BatchProblem(Problem[BatchJob]):
    def __init__(self, job: BatchJob, table: Table, forecaster: PanelForecaster | None = None) -> None:
        super().__init__(job, table)
        self._forecaster = forecaster or PanelForecaster(job, table)

    @classmethod
    def warm_up_jobs(cls) -> Iterator[Job]:
        yield BatchJob(**example_options())

    def conclude(self, outcome: SearchOutcome) -> BatchFindings:
        job, places = self.job, slice(self.job.number, None, self.job.batches)
        # A batch is too short to be stopped midway, so it hurries from the start if its time is short.
        # A lone one costs too little for that to matter.
        needed = HURRIED_SHARE * self._forecaster.histories[places].forecasting_seconds
        is_pressed = job.batches > 1 and job.seconds < needed
        found = self._forecaster.forecasts(
            places, job.model, job.networks, lambda: is_pressed or bool(outcome.stop[0])
        )
        self.evaluations = len(found.series)
        return found


class PanelProblem(CompositeProblem[PanelJob]):
    def __init__(self, job: PanelJob, table: Table) -> None:
        super().__init__(job, table)
        self._forecaster = PanelForecaster(job, table)
        self._histories = self._forecaster.histories
        self._cost = self._histories.forecasting_seconds

    @classmethod
    def warm_up_jobs(cls) -> Iterator[Job]:
        yield PanelJob(**example_options())

    def plan(self, stage: int, earlier: Mapping[str, Result]) -> Stage | None:
        options = self.job.options_of_parts()
        if stage == 0:
            share = float(np.clip(1 - (0.3 + 1.5 * self._cost) / self.job.seconds, 0.15, 0.95))
            return Stage([Part(TUNING, TuningJob(**options))], share)
        if stage > 1:
            return None
        tuned = _tuned(earlier)
        options |= {"model": tuned.model, "networks": tuned.networks}
        # The plan is one report, which holds each job twice: as it is given, and as it is prepared.
        room = MAX_REPORT_BYTES // 3 // len(BatchJob(**options).model_dump_json())
        wanted = math.ceil(self._cost / BATCH_SECONDS)
        options["batches"] = batches = min(wanted, room, MAX_STAGE_PARTS, len(self._histories))
        return Stage([Part(str(number), BatchJob(**options, number=number)) for number in range(batches)])

    def part_table(self, part: Part) -> Table:
        """Every series may give precedents to every other."""
        return self.table

    def part_problem(self, job: Job) -> Problem[Any]:
        if isinstance(job, BatchJob):
            return BatchProblem(job, self.table, self._forecaster)
        return super().part_problem(job)

    def conclude(self, outcome: SearchOutcome) -> PanelFindings:
        tuned = _tuned(outcome.parts)
        labels = [panel_of(self.table).labels[number] for number in self._histories.series.tolist()]
        batches = [
            part.findings for part in outcome.parts.values() if isinstance(part.findings, BatchFindings)
        ]
        series = {label: forecast for batch in batches for label, forecast in batch.series.items()}
        missing = np.array([place for place, label in enumerate(labels) if label not in series], np.intp)
        if len(missing):
            batches.append(self._forecaster.forecasts(missing, tuned.model, Networks(), lambda: True))
            series |= batches[-1].series
        series = {label: series[label] for label in labels}
        return PanelFindings(
            column=self.job.target,
            series=series,
            hurried=sum(batch.hurried for batch in batches),
            seasons=list(self._histories.seasons),
            failures=self._histories.failures,
            worst=self._worst(series),
            accuracy=tuned.accuracy,
            model=tuned.model,
        )

    def _worst(self, series: dict[str, SeriesForecast]) -> dict[str, list[float]]:
        errors = np.array([forecast.past_error or 0.0 for forecast in series.values()])
        labels, histories = list(series), self._histories
        rows = max(4 * histories.horizon, 2 * max(histories.seasons, default=0))
        return {
            labels[place]: histories.values[histories.starts[place] : histories.ends[place]][-rows:].tolist()
            for place in np.argsort(-errors, kind="stable")[:WORST].tolist()
        }


def _tuned(parts: Mapping[str, Result]) -> TuningFindings:
    """The usual model stands in for a search that was cancelled before it began."""
    found = parts[TUNING].findings if TUNING in parts else None
    return found if isinstance(found, TuningFindings) else TuningFindings()
