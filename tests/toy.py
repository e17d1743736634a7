"""Whole kinds of job in one file, about the straight line through a table. No agent knows of them."""

import os
from typing import ClassVar, Literal

import numpy as np

from skerry_agents.problems import PROBLEMS
from skerry_agents.problems.contract import CompositeProblem, Problem, Searcher, SearchProblem
from skerry_agents.worker.job_cache import LoadedJob
from skerry_shared.data.table import Table
from skerry_shared.evolution.island_settings import IslandConfig
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.roles import Role
from skerry_shared.protocol.findings import Findings
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.kinds import KINDS, Kind
from skerry_shared.protocol.parts import Part, Stage
from skerry_shared.protocol.results import Highlight


class LineFindings(Findings):
    slope: float
    intercept: float
    error: float

    def predictions(self, table=None, horizon=None):
        return {"y": self.slope * table.columns["x"] + self.intercept}


class LineJob(Job[LineFindings]):
    kind: ClassVar[str] = "line"

    start: tuple[float, float] = (0.0, 0.0)
    fault: Literal["none", "breeding", "concluding", "crash"] = "none"

    def prepared(self, table):
        return self.model_copy(update={"data": table.only(["x", "y"]).complete_rows()})

    def continuing(self, findings):
        return self.model_copy(update={"start": (findings.slope, findings.intercept)})


class LineConfig(IslandConfig):
    reach: float


class LineProblem(SearchProblem[LineJob, LineConfig]):
    def __init__(self, job, table):
        super().__init__(job, table)
        self.x, self.y = table.columns["x"], table.columns["y"]

    def roles(self):
        explorer = LineConfig(capacity=24, founders=8, brood=16, patience=6, reach=1.0)
        exploiter = explorer.model_copy(
            update={"reach": 0.3, "restart_immigrants": 4, "immigrants": 2, "carried_over": 2}
        )
        return [Role(explorer, patience=[12], reach=[3.0]), Role(exploiter, patience=[12], reach=[0.1])]

    @classmethod
    def warm_up_jobs(cls):
        yield line_job(generations=3)

    def scored(self, lines, **traits):
        errors = np.sqrt(np.mean((lines[:, :1] * self.x + lines[:, 1:] - self.y) ** 2, axis=1))
        keys = lines.view(np.uint64) @ np.array([1, 0x9E3779B97F4A7C15], np.uint64)
        descriptors = np.pad(lines, ((0, 0), (0, 6)))
        niches = (keys % np.uint64(1009)).astype(np.int32)
        return Population.of(
            lines,
            {"error": errors},
            cost=np.log(errors + 1e-300),
            key=keys,
            niche=niches,
            descriptor=descriptors,
            **traits,
        )

    def initial_solutions(self):
        return self.scored(np.array([self.job.start]))

    def searcher(self, view):
        return LineSearcher(self, view.config.reach, view.state)

    def well_formed(self, genomes):
        return np.isfinite(genomes.view(np.float64)).all(axis=1)

    def solved(self, champions, quiet):
        return (
            self.job.tolerance is not None and np.exp(champions.cost[0]) < self.job.tolerance * self.y.std()
        )

    def highlight(self, champions):
        slope, intercept = champions.genes(np.float64)[0]
        return Highlight(text=f"{slope:.4g}*x + {intercept:.4g}", error=champions.metric("error")[0])

    def conclude(self, closing):
        if self.job.fault == "concluding":
            raise ZeroDivisionError("asked to fail while concluding")
        slope, intercept = closing.champions.genes(np.float64)[0]
        return LineFindings(slope=slope, intercept=intercept, error=closing.champions.metric("error")[0])


class LineSearcher(Searcher):
    def __init__(self, problem, reach, state):
        self.problem, self.reach, self.state = problem, reach, state

    def initialise(self, count, rng):
        self.evaluations += count
        return self.problem.scored(rng.normal(0, 5, (count, 2)))

    def breed(self, parents, mates, mutation_scale, rng):
        if self.problem.job.fault == "breeding":
            raise ZeroDivisionError("asked to fail while breeding")
        if self.problem.job.fault == "crash":
            os._exit(1)
        self.evaluations += len(parents)
        reach = self.reach * np.exp(parents.cost)[:, None]
        lines = parents.genes(np.float64) + reach * rng.standard_normal((len(parents), 2))
        return self.problem.scored(lines, parent=np.arange(len(parents)))


class CheckJob(LineJob):
    """A plain computation: the error of a given line."""

    kind: ClassVar[str] = "check"
    has_islands: ClassVar[bool] = False


class CheckProblem(Problem[CheckJob]):
    @classmethod
    def warm_up_jobs(cls):
        yield line_job(CheckJob, generations=1)

    def conclude(self, outcome):
        self.evaluations = 1
        slope, intercept = self.job.start
        errors = slope * self.table.columns["x"] + intercept - self.table.columns["y"]
        return LineFindings(slope=slope, intercept=intercept, error=np.abs(errors).max())


class StagedJob(LineJob):
    """First `searches` on interleaved rows, then `checks` of the first one's line, each on one row."""

    kind: ClassVar[str] = "staged"
    has_islands: ClassVar[bool] = False

    searches: int = 2
    checks: int = 2


class StagedProblem(CompositeProblem[StagedJob]):
    @classmethod
    def warm_up_jobs(cls):
        yield line_job(StagedJob, generations=3)

    def plan(self, stage, earlier):
        job, rows = self.job, self.table.rows
        if stage == 0:
            search = LineJob(start=job.start, fault=job.fault)
            parts = [Part(f"search {n}", search, rows=range(n % 2, rows, 2)) for n in range(job.searches)]
            return Stage(parts, share=0.9)
        first = earlier["search 0"].found(LineFindings)
        check = CheckJob(start=(first.slope, first.intercept))
        parts = [
            Part(f"check {n}", check, ["x", "y"], range(n % rows, n % rows + 1)) for n in range(job.checks)
        ]
        return Stage(parts) if stage == 1 else None

    def conclude(self, outcome):
        found = [part.findings for part in outcome.parts.values() if part.findings]
        return found[0].model_copy(update={"error": max(one.error for one in found)})


def line_job(kind=LineJob, **options):
    x = np.linspace(-1, 1, 20)
    return kind(data={"x": x, "y": 3 * x - 2}, **options)


def loaded_line(**options):
    job = line_job(seed=0, **options)
    job = job.prepared(Table(job.data))
    return LoadedJob(job, LineProblem(job, job.data))


for name in ("Line", "Check", "Staged"):
    KINDS[name.lower()] = Kind(f"{__name__}:{name}Job", f"{__name__}:LineFindings")
    PROBLEMS[name.lower()] = f"{__name__}:{name}Problem"
