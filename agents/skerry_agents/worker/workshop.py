"""What a worker's threads share: the data and the problems of its recent jobs."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from skerry_agents.problems import problem_class
from skerry_agents.problems.contract import Problem, SearchProblem
from skerry_shared.data.table import Table
from skerry_shared.evolution.island_settings import IslandConfig
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.roles import Role, UntypedRole
from skerry_shared.evolution.survival import fittest
from skerry_shared.limits import MAX_BLOB_BYTES, MAX_OPEN_JOBS
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.link import Link
from skerry_shared.protocol.messages.commands import Spec

Item = TypeVar("Item")

BENCHES_AT_HAND = 16


class Bench:
    """One job, ready to be worked on."""

    def __init__(self, job: Job, problem: Problem[Any]) -> None:
        self.job = job
        self.problem = problem
        self.starters = (
            fittest(problem.initial_solutions()) if isinstance(problem, SearchProblem) else Population.empty()
        )

    @cached_property
    def search(self) -> SearchProblem[Any, Any]:
        return cast(SearchProblem[Any, Any], self.problem)

    @cached_property
    def roles(self) -> Sequence[Role[IslandConfig]]:
        return self.search.roles() or [UntypedRole(choices) for choices in self.job.roles()]

    def vetted(self, packed: bytes) -> Population:
        """A population from the bus, less whatever the kernels could not safely be given."""
        population = Population.unpack(packed)
        if not len(population) or population.genomes.shape[1] != self.starters.genomes.shape[1]:
            return Population.empty()
        return population[self.search.well_formed(population.genomes)]


@dataclass
class _Slot(Generic[Item]):
    weight: int
    item: Item | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class Shelf(Generic[Item]):
    """The most recently used items. Of several threads that want a missing one, one makes it."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._slots: dict[Hashable, _Slot[Item]] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, weight: int, make: Callable[[], Item]) -> Item:
        with self._lock:
            slot = self._slots[key] = self._slots.pop(key, _Slot(weight))
            while (
                len(self._slots) > self._most or sum(s.weight for s in self._slots.values()) > MAX_BLOB_BYTES
            ):
                del self._slots[next(iter(self._slots))]
        with slot.lock:
            if slot.item is None:
                slot.item = make()
            return slot.item


class Workshop:
    def __init__(self) -> None:
        self._tables: Shelf[Table] = Shelf(MAX_OPEN_JOBS)  # jobs take turns, so any fewer would all miss
        self._benches: Shelf[Bench] = Shelf(BENCHES_AT_HAND)

    def table(self, spec: Spec, link: Link) -> Table:
        return self._tables.get(spec.data, spec.data.size, lambda: Table.unpack(link.download(spec.data)))

    def bench(self, job_id: str, spec: Spec, table: Table) -> Bench:
        """Two jobs never share a problem, even if they are alike, so neither can depend on the other."""

        def build() -> Bench:
            job = spec.load()
            return Bench(job, problem_class(spec.kind)(job, table))

        return self._benches.get((job_id, spec.model_dump_json()), spec.data.size, build)
