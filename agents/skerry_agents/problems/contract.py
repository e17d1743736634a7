"""What a kind of model brings to the island engine.

Each island sees the data in its own way (a sample of rows, a transformed target, an alphabet), through a
`Searcher`. Costs on different views cannot be compared, so whatever leaves an island is scored again on the
job's common view. The best on that view are the champions, from which the `Problem` concludes.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.table import Table
from skerry_shared.evolution.island_settings import IslandConfig
from skerry_shared.evolution.population import Population
from skerry_shared.protocol.findings import Findings
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.results import Highlight, Result

Flag: TypeAlias = NDArray[np.uint8]
"""One byte that another thread sets to ask for a stop. Kernels can read it without the interpreter."""


@dataclass(frozen=True)
class IslandContext:
    """All that a searcher may depend on, so that it can be built again on any worker."""

    config: IslandConfig
    epoch: int  # how often the island has regenerated
    rng: np.random.Generator  # the same stream whenever this epoch of this island is built
    stop: Flag
    patron: Population  # one chromosome of the common view to build on, or none


@dataclass(frozen=True)
class SearchOutcome:
    champions: Population  # best first
    parts: Sequence[Result]
    rng: np.random.Generator
    stop: Flag  # set when time is up: skip what is optional, but still return sound findings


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
        """Those of `natives` that are worth sending out, as the common view scores them."""
        return natives


class Problem(ABC):
    """A prepared job with its data. A worker builds it once, and its threads share it."""

    def __init__(self, job: Job, table: Table) -> None:  # noqa: B027
        """Do here the work that every island would otherwise repeat."""

    @classmethod
    @abstractmethod
    def warm_up_jobs(cls) -> Iterator[Job]:
        """Tiny jobs, with their data and a budget of generations, that between them call every kernel."""

    @abstractmethod
    def conclude(self, closing: SearchOutcome) -> Findings: ...


class SearchProblem(Problem):
    """A problem that islands work on. Only a job that concludes from its parts alone needs none."""

    @abstractmethod
    def initial_solutions(self) -> Population:
        """At least one chromosome on the common view: the user's own models, and plain baselines."""

    @abstractmethod
    def searcher(self, view: IslandContext) -> Searcher:
        """Built for each turn and epoch, so it must be cheap, and keep nothing that changes its output."""

    @abstractmethod
    def well_formed(self, genomes: NDArray[np.uint8]) -> NDArray[np.bool_]:
        """Which rows of the right width, sent over the bus, are safe to give to unchecked kernels."""

    @abstractmethod
    def solved(self, champions: Population, quiet: int) -> bool:
        """Whether the job may end. Its last progress was `quiet` generations ago, on this core's islands."""

    @abstractmethod
    def highlight(self, champions: Population) -> Highlight:
        """The first of `champions` in a line, for live progress and the history of improvements."""
