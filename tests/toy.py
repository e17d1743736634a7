"""A whole kind of model in one file: the straight line through a table. No agent knows of it."""

import os
from typing import ClassVar, Literal

import numpy as np

from skerry_agents.problems import PROBLEMS
from skerry_agents.problems.contract import Searcher, SearchProblem
from skerry_agents.worker.workshop import Bench
from skerry_shared.data.table import Table
from skerry_shared.evolution.island_settings import IslandConfig
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.roles import Role
from skerry_shared.protocol.findings import Findings
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.kinds import KINDS, Kind
from skerry_shared.protocol.results import Highlight


class LineFindings(Findings):
    slope: float
    intercept: float
    error: float

    def predictions(self, table=None, horizon=None):
        return {"y": self.slope * table.columns["x"] + self.intercept}


class LineJob(Job):
    kind: ClassVar[str] = "line"

    start: tuple[float, float] = (0.0, 0.0)
    fault: Literal["none", "breeding", "concluding", "crash"] = "none"

    def prepared(self, table):
        return self.model_copy(update={"data": table.only(["x", "y"]).complete_rows()})

    def roles(self):
        return ()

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
        exploiter = explorer.model_copy(update={"reach": 0.3, "recruits": 4, "immigrants": 2, "heirs": 2})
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
        return LineFindings(slope=slope, intercept=intercept, error=np.exp(closing.champions.cost[0]))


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


def line_job(**options):
    x = np.linspace(-1, 1, 20)
    return LineJob(data={"x": x, "y": 3 * x - 2}, **options)


def loaded_line(**options):
    job = line_job(seed=0, **options)
    job = job.prepared(Table(job.data))
    return Bench(job, LineProblem(job, job.data))


KINDS["line"] = Kind(f"{__name__}:LineJob", f"{__name__}:LineFindings")
PROBLEMS["line"] = f"{__name__}:LineProblem"
