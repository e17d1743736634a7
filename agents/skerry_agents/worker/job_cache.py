"""What a worker's threads share: the tables and the problems of its recent jobs."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from skerry_agents.problems import problem_class
from skerry_agents.problems.contract import CompositeProblem, Problem, SearchProblem
from skerry_agents.worker.lru_cache import LruCache
from skerry_agents.worker.parts import prepared_part
from skerry_shared.data.table import Table
from skerry_shared.evolution.island_settings import IslandConfig
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.roles import Role
from skerry_shared.evolution.survival import fittest
from skerry_shared.limits import MAX_BLOB_BYTES, MAX_OPEN_JOBS
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.messages.blobs import Blob
from skerry_shared.protocol.messages.commands import JobSpec
from skerry_shared.protocol.messages.turns import Turn

SPARE_PROBLEMS = 16  # beyond one for each thread


class LoadedJob:
    """One job, ready to be worked on."""

    def __init__(self, job: Job, problem: Problem[Any]) -> None:
        self.job = job
        self.problem = problem
        self.initial_solutions = (
            fittest(problem.initial_solutions()) if isinstance(problem, SearchProblem) else Population.empty()
        )

    @cached_property
    def search(self) -> SearchProblem[Any, Any]:
        if not isinstance(self.problem, SearchProblem):
            raise TypeError(f"a {self.job.kind} job has islands, but its problem is no search")
        return self.problem

    @cached_property
    def roles(self) -> Sequence[Role[IslandConfig]]:
        return self.search.roles()

    def validated(self, packed: bytes) -> Population:
        """A population from the bus, less whatever the kernels could not safely be given."""
        population = Population.unpack(packed)
        if not len(population) or population.genomes.shape[1] != self.initial_solutions.genomes.shape[1]:
            return Population.empty()
        return population[self.search.well_formed(population.genomes)]


class JobCache:
    """Two jobs never share a problem, even if they are alike, so neither can depend on the other."""

    def __init__(self, threads: int = 1, max_bytes: int = MAX_BLOB_BYTES) -> None:
        # Jobs take turns, so with room for fewer tables all would miss. A table is a view of its bytes.
        self._packed: LruCache[bytearray] = LruCache(MAX_OPEN_JOBS, max_bytes)
        self._tables: LruCache[Table] = LruCache(MAX_OPEN_JOBS, max_bytes)
        self._jobs: LruCache[LoadedJob] = LruCache(SPARE_PROBLEMS + threads, max_bytes)

    def packed(self, data: Blob, fetch: Callable[[Blob], bytearray]) -> bytearray:
        return self._packed.get(data, data.size, lambda: fetch(data))

    def table(self, data: Blob, fetch: Callable[[Blob], bytearray]) -> Table:
        return self._tables.get(data, data.size, lambda: Table.unpack(self.packed(data, fetch)))

    def loaded(self, turn: Turn, table: Table) -> LoadedJob:
        if turn.parent is None:
            return self._whole(turn.id.job, turn.spec, table)
        parent = self._whole(turn.id.job.partition(".")[0], turn.parent, table)

        def build() -> LoadedJob:
            job = prepared_part(parent.problem, turn.spec)
            assert isinstance(parent.problem, CompositeProblem)
            return LoadedJob(job, parent.problem.part_problem(job))

        return self._jobs.get(_key(turn.id.job, turn.spec), 0, build)  # its parent has counted the table

    def forget(self, turn: Turn) -> None:
        self._jobs.discard(_key(turn.id.job, turn.spec))

    def _whole(self, job_id: str, spec: JobSpec, table: Table) -> LoadedJob:
        def build() -> LoadedJob:
            job = spec.load()
            return LoadedJob(job, problem_class(spec.kind).of(job, table))

        return self._jobs.get(_key(job_id, spec), spec.data.size, build)


def _key(job_id: str, spec: JobSpec) -> tuple[str, str]:
    return job_id, spec.model_dump_json()  # the id of a deleted job may come again
