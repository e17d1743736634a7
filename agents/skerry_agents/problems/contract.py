"""What a kind of model brings to the engine: a search by islands, a plain computation, or stages of parts.

Each island sees the data in its own way (a sample of rows, a transformed target, an alphabet), through a
`Searcher`. Costs on different views cannot be compared, so whatever leaves an island is scored again on the
job's common view. The best on that view are the champions, from which the `Problem` concludes.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems import problem_class
from skerry_shared.data.table import Table
from skerry_shared.evolution.island_settings import IslandConfig
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.roles import Config, Role
from skerry_shared.evolution.searcher_state import SearcherState
from skerry_shared.evolution.share import Share
from skerry_shared.protocol.findings import Findings
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.parts import Part, Stage
from skerry_shared.protocol.results import Highlight, Result

AnyJob = TypeVar("AnyJob", bound=Job)
AnyConfig = TypeVar("AnyConfig", bound=IslandConfig)

Flag: TypeAlias = NDArray[np.uint8]
"""One byte that another thread sets to ask for a stop. Kernels can read it without the interpreter."""


@dataclass(frozen=True)
class IslandContext(Generic[Config]):
    """All that a searcher may depend on, so that it can be built again on any worker."""

    config: Config
    epoch: int  # how often the island has regenerated
    rng: np.random.Generator  # the same stream whenever this epoch of this island is built
    stop: Flag
    elite: Population  # one chromosome of the common view to build on, or none
    state: SearcherState = field(default_factory=SearcherState)  # all that a searcher may remember
    share: Share = field(default_factory=Share)


@dataclass(frozen=True)
class SearchOutcome:
    champions: Population  # best first
    parts: Mapping[str, Result]  # by name; one that never ran, as in a cancelled job, is missing
    rng: np.random.Generator
    stop: Flag  # set when time is up: skip what is optional, but still return sound findings
    seconds: float = math.inf  # from now until then


class Searcher(ABC):
    """One island's way of making and scoring chromosomes. A cost that is not finite discards one."""

    evaluations = 0  # candidates scored so far

    @abstractmethod
    def initialise(self, count: int, rng: np.random.Generator) -> Population:
        """About `count` newcomers."""

    @abstractmethod
    def breed(
        self, parents: Population, mates: Population, mutation_scale: float, rng: np.random.Generator
    ) -> Population:
        """Any number of children, each with the row of its `parent`.

        There is one mate for each parent. `mutation_scale` falls from 1 towards 0 as the fit improves,
        and scales how far a mutation reaches.
        """

    def adopt(self, immigrants: Population) -> Population:
        """Chromosomes of the common view as this view scores them, each with the row of its `parent`."""
        immigrants.traits["parent"] = np.arange(len(immigrants))
        return immigrants

    def export(self, natives: Population) -> Population:
        """Those of `natives`, all of them answers, that are worth sending out, on the common view."""
        return natives


class Problem(ABC, Generic[AnyJob]):
    """A prepared job with its data. A worker builds it once for each job, and its threads share it.

    It may cache what follows from the job and the table, and nothing that follows from the search. On its own
    it is a plain computation, which `conclude` does in one turn.
    """

    evaluations = 0  # candidates that a plain computation scored

    def __init__(self, job: AnyJob, table: Table) -> None:
        """Do here the work that every island would otherwise repeat."""
        self.job = job
        self.table = table

    @classmethod
    def of(cls, job: AnyJob, table: Table) -> "Problem[Any]":
        """The problem for this job. A kind whose jobs may or may not have parts chooses the class here."""
        return cls(job, table)

    @classmethod
    @abstractmethod
    def warm_up_jobs(cls) -> Iterator[Job]:
        """Tiny jobs, with their data and a budget of generations, that between them call every kernel."""

    @abstractmethod
    def conclude(self, outcome: SearchOutcome, /) -> Findings:
        """The findings. It is also called while the search goes on, for the best so far."""


class SearchProblem(Problem[AnyJob], Generic[AnyJob, AnyConfig]):
    """A problem that islands work on."""

    @abstractmethod
    def roles(self) -> Sequence[Role[AnyConfig]]:
        """The sorts of island that search. Each thread runs one island of each."""

    @abstractmethod
    def initial_solutions(self) -> Population:
        """At least one chromosome on the common view: the user's own models, and plain baselines."""

    @abstractmethod
    def searcher(self, view: IslandContext[AnyConfig]) -> Searcher:
        """Built for each turn and epoch, so it must be cheap, and remember only in `view.state`."""

    @abstractmethod
    def well_formed(self, genomes: NDArray[np.uint8]) -> NDArray[np.bool_]:
        """Which rows of the right width, sent over the bus, are safe to give to unchecked kernels."""

    @abstractmethod
    def solved(self, champions: Population, quiet: int) -> bool:
        """Whether the job may end. Its last progress was `quiet` generations ago, on this core's islands."""

    @abstractmethod
    def highlight(self, champions: Population) -> Highlight:
        """The first of `champions` in a line, for live progress and the history of improvements."""


class CompositeProblem(Problem[AnyJob]):
    """A problem that concludes from parts, which run in stages. A part has no parts of its own."""

    @abstractmethod
    def plan(self, stage: int, earlier: Mapping[str, Result]) -> Stage | None:
        """Stage 0, 1 and so on, given the results of the stages before it; None when there are no more."""

    def part_problem(self, job: Job) -> Problem[Any]:
        """The problem of a prepared part. Override it to give the parts on one worker something to share."""
        return problem_class(job.kind).of(job, job.data)

    def part_table(self, part: Part) -> Table:
        """The table that a part prepares itself from. Override it to work out columns on the worker."""
        table = self.table
        if part.columns is not None:
            labels = [name for name in part.columns if name not in table.columns]
            table = table.only([name for name in part.columns if name in table.columns], categories=labels)
        return (
            table if part.rows is None else table.take(slice(part.rows.start, part.rows.stop, part.rows.step))
        )
