"""Differential equations: a plain computation if they are given, or else a search for each state's rate."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from skerry_agents.problems.contract import CompositeProblem, Problem, SearchOutcome
from skerry_agents.problems.dynamics.conclusion import findings
from skerry_agents.problems.dynamics.fitting.given import GivenModel
from skerry_agents.problems.dynamics.fitting.shooting import Deadline
from skerry_agents.problems.dynamics.search.archive import Candidate
from skerry_agents.problems.dynamics.search.descent import Descent
from skerry_agents.problems.dynamics.search.rates import Rate
from skerry_agents.problems.dynamics.search.refitting import refitted
from skerry_agents.problems.dynamics.search.sample import Sample, without_spikes
from skerry_agents.problems.dynamics.search.selection import front, picked
from skerry_shared.data.table import Table
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.rewriting.simplification import simplify
from skerry_shared.expression.tree import Number
from skerry_shared.models.dynamics.findings import DynamicsFindings, FrontSystem
from skerry_shared.models.dynamics.job import DynamicsJob
from skerry_shared.models.dynamics.system import parse_system
from skerry_shared.models.formula.findings import FormulaFindings
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.parts import Part, Stage
from skerry_shared.protocol.results import Result

SEARCH_SHARE = 0.7  # of the time for concluding; the rest is for the last fit and its intervals
OPERATORS = "+ - * / pow sqrt exp log sin cos tanh abs"
ROUGH = 0.3  # of its spread: the error one row ahead in a series that chance drives
CYCLE_GAIN = 0.1
FOR_THE_CYCLE = "These equations were picked for following the cycle. Others foretell the next row better."
MOST_RESTARTS, GENERATIONS_A_RESTART = 4, 5
MOST_NODES = 30  # of a rate


class SelectionProblem(Problem[DynamicsJob]):
    """It picks among systems from sparse regression, and from any parts that have run."""

    def __init__(self, job: DynamicsJob, table: Table) -> None:
        super().__init__(job, table)
        self._states = job.columns or []
        runs = job.trajectories(table, self._states)
        self._runs = {label: without_spikes(run) for label, run in runs.items()}
        self._spikes = sum(int(run.seen.sum() - self._runs[label].seen.sum()) for label, run in runs.items())

    @classmethod
    def warm_up_jobs(cls) -> Iterator[Job]:
        times = np.arange(12.0)
        yield DynamicsJob(data={"t": times, "x": 0.8**times}, time="t", model="x' = -k*x", generations=1)

    @cached_property
    def _sample(self) -> Sample:
        return Sample(self._states, self.job.known, list(self._runs.values()), self.job.tolerance)

    def conclude(self, outcome: SearchOutcome) -> DynamicsFindings:
        job, self.evaluations = self.job, 0
        seconds = job.seconds * (job.closing_share if outcome.parts else 1)
        deadline = Deadline.after(SEARCH_SHARE * seconds, outcome.stop)
        offered = {
            self._states.index(state): list(_rates(part.found(FormulaFindings).examples()))
            for state, part in outcome.parts.items()
            if part.findings
        }
        start = list(_rates([job.start[state] for state in self._states if state in job.start]))
        sound = len(start) == len(self._states) and all(
            {*parse(rate).names()} <= {*self._states, *job.known} for rate in job.start.values()
        )
        found = self._found(Descent(self._sample), offered, start if sound else [], deadline)
        rough = any(error > ROUGH * found.spreads[name] for name, error in found.step_errors.items())
        if found.supported and rough and found.misses_its_cycle and not deadline.passed:
            # What best foretells the next row of a rough series may say little of its cycle.
            steadier = self._found(Descent(self._sample, CYCLE_GAIN), offered, [], deadline, MOST_RESTARTS)
            if steadier.supported and not steadier.misses_its_cycle:
                return steadier.model_copy(update={"remarks": [FOR_THE_CYCLE, *steadier.remarks]})
        return found

    def _found(
        self,
        descent: Descent,
        offered: Mapping[int, list[Rate]],
        start: list[Rate],
        deadline: Deadline,
        least_restarts: int = 0,
    ) -> DynamicsFindings:
        restarts = min((self.job.generations or 100) // GENERATIONS_A_RESTART, MOST_RESTARTS)
        descent.search(offered, start, max(restarts, least_restarts), deadline)
        pick, supported = picked(descent)
        fitted = refitted(descent, pick, list(self._runs.values()), deadline.stop)
        found = findings(self.job, self.table, list(self._runs), fitted, deadline.stop)
        members = [_member(descent, one, pick, found) for one in front(descent, pick)]
        self.evaluations += descent.evaluations
        remarks = found.remarks + [f"Lone wild values left out: {self._spikes}."] * bool(self._spikes)
        return found.model_copy(update={"front": members, "supported": supported, "remarks": remarks})


class DynamicsProblem(SelectionProblem, CompositeProblem[DynamicsJob]):
    """It first has islands search for a formula of each state's smoothed derivative."""

    @classmethod
    def of(cls, job: DynamicsJob, table: Table) -> Problem[Any]:
        return (GivenProblem if job.model else SelectionProblem if job.sparse_only else cls)(job, table)

    @property
    def _slope(self) -> str:
        """A name that no column has."""
        return "'" * (1 + max(name.count("'") for name in self.table.names))

    def plan(self, stage: int, earlier: Mapping[str, Result]) -> Stage | None:
        """No islands are needed if sparse regression already gives the rows to the last digits."""
        if stage:
            return None
        (descent := Descent(self._sample)).begin()
        if descent.is_solved:
            return None
        features = [*self._states, *self.job.inputs]
        job = FormulaJob(
            target=self._slope,
            features=features,
            labels=[],
            loss="squared",
            operators=OPERATORS,
            max_size=MOST_NODES,
        )
        parts = [Part(state, job) for place, state in enumerate(self._states) if self._has_slopes(place)]
        return Stage(parts) if parts else None

    def part_table(self, part: Part) -> Table:
        return self._sample.slopes(self._states.index(part.name), self._slope)

    def _has_slopes(self, place: int) -> bool:
        return self._sample.slopes(place, self._slope).rows >= 8


class GivenProblem(Problem[DynamicsJob]):
    @classmethod
    def warm_up_jobs(cls) -> Iterator[Job]:
        return SelectionProblem.warm_up_jobs()

    def conclude(self, outcome: SearchOutcome) -> DynamicsFindings:
        job, system = self.job, parse_system(self.job.model or "")
        runs = job.trajectories(self.table, system.channels)
        model = GivenModel(job, system, list(runs.values()))
        fitted = model.fitted(outcome.rng, Deadline.after(SEARCH_SHARE * job.seconds, outcome.stop))
        self.evaluations = sum(search.evaluations for search in model.searches)
        return findings(job, self.table, list(runs), fitted, outcome.stop)


def _rates(formulas: list[str]) -> Iterator[Rate]:
    for formula in formulas:
        with suppress(ArithmeticError, ValueError):  # some constant is beyond floats
            yield Rate.of(parse(formula))


def _member(descent: Descent, candidate: Candidate, pick: Candidate, found: DynamicsFindings) -> FrontSystem:
    rates = zip(descent.sample.states, candidate.rates, strict=True)
    equations = {state: to_text(simplify(rate.formula(map(Number, rate.values)))) for state, rate in rates}
    return FrontSystem(
        equations=found.equations if candidate is pick else equations,
        size=candidate.size,
        error=float(np.sqrt(np.mean(descent.residuals(candidate) ** 2))),
        score=descent.nats(candidate) - descent.nats(pick),
    )
