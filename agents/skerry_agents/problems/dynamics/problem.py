"""Differential equations: a plain computation if they are given, or else a search for each state's rate."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import IslandContext, Problem, SearchOutcome, SearchProblem
from skerry_agents.problems.dynamics.conclusion import findings
from skerry_agents.problems.dynamics.fitting.given import GivenModel
from skerry_agents.problems.dynamics.fitting.shooting import NEVER, Deadline
from skerry_agents.problems.dynamics.islands import genome
from skerry_agents.problems.dynamics.islands.projection import scored
from skerry_agents.problems.dynamics.islands.searcher import RateSearcher, patience
from skerry_agents.problems.dynamics.search.archive import Candidate
from skerry_agents.problems.dynamics.search.descent import STEADY_GAIN, Descent
from skerry_agents.problems.dynamics.search.proposals import from_weak_form
from skerry_agents.problems.dynamics.search.rates import Rate, library
from skerry_agents.problems.dynamics.search.refitting import refitted
from skerry_agents.problems.dynamics.search.sample import Sample, without_spikes
from skerry_agents.problems.dynamics.search.selection import drop_traces, front, picked
from skerry_agents.problems.dynamics.search.weak_form import WeakForm
from skerry_shared.data.table import Table
from skerry_shared.evolution.island_settings import IslandConfig
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.roles import Role
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import SHORT, quoted, to_text
from skerry_shared.expression.rewriting.simplification import simplify
from skerry_shared.expression.tree import Number
from skerry_shared.models.dynamics.findings import DynamicsFindings, FrontSystem
from skerry_shared.models.dynamics.job import DynamicsJob
from skerry_shared.models.dynamics.system import parse_system
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.results import Highlight

SEARCH_SHARE = 0.7  # of the time for concluding; the rest is for the last fit and its intervals
LAST_PASSES = 9  # over all rows, that the findings take
ROUGH = 0.3  # of its spread: the error one row ahead in a series that chance drives
CYCLE_GAIN = 0.1
FOR_THE_CYCLE = "These equations were picked for following the cycle. Others foretell the next row better."
MOST_RESTARTS, GENERATIONS_A_RESTART = 4, 5

# Its moves start from any of a state's rates, so it gains nothing by regenerating.
ISLAND = IslandConfig(
    capacity=48, brood=64, tournament=1, stride=1, patience=10**9, immigrants=8, emigrants=16
)


class DynamicsProblem(SearchProblem[DynamicsJob, IslandConfig]):
    """Islands search for each state's rate on the weak form. The pick is made on whole trajectories."""

    def __init__(self, job: DynamicsJob, table: Table) -> None:
        super().__init__(job, table)
        self._states = job.columns or []
        runs = job.trajectories(table, self._states)
        self._runs = {label: without_spikes(run) for label, run in runs.items()}
        self._spikes = sum(int(run.seen.sum() - self._runs[label].seen.sum()) for label, run in runs.items())
        self._sample = Sample(self._states, job.known, list(self._runs.values()), job.tolerance)
        self._forms = [WeakForm(self._sample, place) for place in range(len(self._states))]

    @classmethod
    def of(cls, job: DynamicsJob, table: Table) -> Problem[Any]:
        return (GivenProblem if job.model else cls)(job, table)

    @classmethod
    def warm_up_jobs(cls) -> Iterator[Job]:
        times = np.arange(12.0)
        yield DynamicsJob(data={"t": times, "x": 0.8**times}, time="t", generations=1)

    def roles(self) -> Sequence[Role[IslandConfig]]:
        return [Role(ISLAND)]

    def initial_solutions(self) -> Population:
        return self._initial

    def searcher(self, view: IslandContext[IslandConfig]) -> RateSearcher:
        return RateSearcher(self._forms, self._initial, view)

    def well_formed(self, genomes: NDArray[np.uint8]) -> NDArray[np.bool_]:
        return genome.well_formed(genomes)

    def solved(self, champions: Population, quiet: int) -> bool:
        return bool(quiet >= patience(champions.genes(genome.GENE)[0], self._sample).max())

    def highlight(self, champions: Population) -> Highlight:
        """Its error is that of the rates, as a share of their size."""
        genes = champions.genes(genome.GENE)[0]
        rates = _equations(self._states, [self._rate(text) for text in genes["text"]], SHORT)
        sizes = np.array([np.mean(form.target**2) for form in self._forms]).clip(1e-300)
        text = "; ".join(f"{quoted(state)}' = {rate}" for state, rate in rates.items())
        return Highlight(text=text[:10_000], error=float(np.sqrt(np.mean(genes["misfit"] / sizes))))

    def conclude(self, outcome: SearchOutcome) -> DynamicsFindings:
        end = Deadline.after(outcome.seconds, outcome.stop)
        (fronts := genome.Fronts(len(self._states))).absorb(outcome.champions)
        offered = {i: [*map(self._rate, fronts.of_state(i))] for i in range(len(self._states))}
        for form, rates in zip(self._forms, offered.values(), strict=True):
            if not (rates[0].terms or end.passed):  # the islands may never have come to this state
                rates[:0] = from_weak_form(form, library(self._sample.variables))[:1]
        starts = [[rates[0] for rates in offered.values()], *[self._start] * bool(self._start)]
        descent = Descent(self._sample)
        findings_take = self._findings_seconds(descent, starts[0])
        share = 0 if math.isinf(outcome.seconds) else (1 - SEARCH_SHARE) * outcome.seconds
        deadline, last = end.earlier(max(share, 2 * findings_take)), end.earlier(findings_take)
        descent.begin(starts, deadline)
        if not descent.is_close or np.isinf(patience(fronts.best, self._sample)).any():
            restarts = min((self.job.generations or 100) // GENERATIONS_A_RESTART, MOST_RESTARTS)
            descent.search(self._forms, offered, restarts, deadline)
        found = self._found(descent, last)
        rough = any(error > ROUGH * found.spreads[name] for name, error in found.step_errors.items())
        if found.supported and rough and found.misses_its_cycle and not deadline.passed:
            # What best foretells the next row of a rough series may say little of its cycle.
            (descent := Descent(self._sample, CYCLE_GAIN)).begin([], deadline)
            descent.search(self._forms, offered, MOST_RESTARTS, deadline)
            if (steadier := self._found(descent, last)).supported and not steadier.misses_its_cycle:
                return steadier.model_copy(update={"remarks": [FOR_THE_CYCLE, *steadier.remarks]})
        return found

    @cached_property
    def _start(self) -> list[Rate]:
        """The system that the job resumes from, if it is one in these columns."""
        with suppress(KeyError, ArithmeticError, ValueError):
            formulas = [parse(self.job.start[state]) for state in self._states]
            if all({*formula.names()} <= {*self._sample.variables} for formula in formulas):
                return [*map(Rate.of, formulas)]
        return []

    @cached_property
    def _initial(self) -> Population:
        fronts = genome.Fronts(len(self._states))
        for place, form in enumerate(self._forms):
            for rate in (Rate(), *self._start[place : place + 1]):
                if (gene := genome.gene_of(scored(form, rate), self._sample.variables)) is not None:
                    fronts.add(place, gene)
        return fronts.systems()

    def _rate(self, text: bytes) -> Rate:
        return genome.rate_of(text, self._sample.variables)

    def _findings_seconds(self, descent: Descent, rates: Sequence[Rate]) -> float:
        """An estimate of what no stop can cut short, from one pass over the sample."""
        began = time.monotonic()
        descent.fit([Candidate(tuple(rates), self._sample.initial)], STEADY_GAIN, 0, NEVER)
        rows = sum(map(len, self._runs.values())) / sum(map(len, self._sample.runs))
        return LAST_PASSES * rows * (time.monotonic() - began)

    def _found(self, descent: Descent, deadline: Deadline) -> DynamicsFindings:
        drop_traces(descent, deadline.flag)
        pick, supported = picked(descent)
        fitted = refitted(descent, pick, list(self._runs.values()), deadline.flag)
        found = findings(self.job, self.table, list(self._runs), fitted, deadline.stop)
        members = [_member(descent, one, pick, found) for one in front(descent, pick)]
        remarks = found.remarks + [f"Lone wild values left out: {self._spikes}."] * bool(self._spikes)
        return found.model_copy(update={"front": members, "supported": supported, "remarks": remarks})


class GivenProblem(Problem[DynamicsJob]):
    @classmethod
    def warm_up_jobs(cls) -> Iterator[Job]:
        return DynamicsProblem.warm_up_jobs()

    def conclude(self, outcome: SearchOutcome) -> DynamicsFindings:
        job, system = self.job, parse_system(self.job.model or "")
        runs = job.trajectories(self.table, system.channels)
        model = GivenModel(job, system, list(runs.values()))
        fitted = model.fitted(outcome.rng, Deadline.after(SEARCH_SHARE * outcome.seconds, outcome.stop))
        self.evaluations = sum(search.evaluations for search in model.searches)
        return findings(job, self.table, list(runs), fitted, outcome.stop)


def _equations(states: Sequence[str], rates: Sequence[Rate], digits: int | None = None) -> Mapping[str, str]:
    formulas = (simplify(rate.formula(map(Number, rate.values))) for rate in rates)
    return {state: to_text(formula, digits) for state, formula in zip(states, formulas, strict=True)}


def _member(descent: Descent, candidate: Candidate, pick: Candidate, found: DynamicsFindings) -> FrontSystem:
    return FrontSystem(
        equations=found.equations
        if candidate is pick
        else _equations(descent.sample.states, candidate.rates),
        size=candidate.size,
        error=float(np.sqrt(np.mean(descent.residuals(candidate) ** 2))),
        score=descent.nats(candidate) - descent.nats(pick),
        gain=candidate.gain,
    )
