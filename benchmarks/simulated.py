"""Any number of workers on one core: the real islands, bank and job logic, each worker on its own CPU clock.

The worker whose clock is furthest behind takes the next step. Messages arrive at once, so the figures leave
out the network, and the migration agent's time is charged to nobody.
"""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skerry.preparing import prepare
from skerry_agents.cluster.job import OpenJob
from skerry_agents.cluster.job_state import JobState
from skerry_agents.migration.agent import MigrationAgent
from skerry_agents.problems import problem_class
from skerry_agents.problems.contract import SearchOutcome
from skerry_agents.runner import deliver
from skerry_agents.worker.islands.search import Search
from skerry_agents.worker.job_cache import LoadedJob
from skerry_shared.evolution.population import Population
from skerry_shared.protocol.findings import Findings
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.messages.blobs import Blob
from skerry_shared.protocol.messages.commands import JobSpec
from skerry_shared.protocol.messages.turns import Turn, TurnId


@dataclass(frozen=True)
class Outcome:
    findings: Findings
    found_after: float  # seconds until the last improvement
    seconds: float  # this and the next two are those of the worker that got furthest
    evaluations: int
    generations: int


class Worker:
    """One archipelago with its clock. It is also its own mailbox."""

    address = "worker"

    def __init__(self, number: int, job: OpenJob, loaded: LoadedJob, bank: MigrationAgent) -> None:
        self.seconds = 0.0
        self._number, self._job, self._loaded, self._bank = number, job, loaded, bank
        self._inbox: deque[bytes] = deque()
        self._search: Search | None = None
        job.found(number)

    def step(self) -> Population:
        """Take a step, and return the champions that this worker knows of."""
        self.resume_clock()
        search = self._search = self._search or self._new_turn()
        if not search.step() or self._in_turn() >= self._turn_seconds:
            self.report()
        self.seconds = time.thread_time() - self._zero
        return search.champions

    def resume_clock(self) -> None:
        self._zero = time.thread_time() - self.seconds

    def report(self) -> None:
        if self._search:
            report = self._search.report()
            now = max(self._began + report.seconds, self._job.counted_until)
            self._job.absorb(report, report.checkpoint, now)
            self._search = None

    def send(self, address: str, body: bytes) -> None:
        start = time.thread_time()
        self._inbox.extend(post.encode(address) for post in deliver(self._bank, body, 0.0))
        self._zero += time.thread_time() - start

    def receive(self, timeout: float) -> bytes | None:
        return self._inbox.popleft() if self._inbox else None

    def _new_turn(self) -> Search:
        job, archipelago = self._job, self._job.archipelagos[self._number]
        self._began, self._turn_seconds = self.seconds, job.turn_seconds
        turn = Turn(
            id=TurnId(job.id, self._number, archipelago.turn),
            spec=job.spec,
            champions=job.state.champions,
            seconds=self._turn_seconds,
            remaining=job.search_seconds_left,
        )
        return Search(turn, archipelago.checkpoint, self._loaded, self, np.zeros(1, np.uint8), self._in_turn)

    def _in_turn(self) -> float:
        return time.thread_time() - self._zero - self._began


def simulate(job: Job, workers: int = 1, until: Callable[[Findings], object] | None = None) -> Outcome:
    """Run `job` to its end, or `until` its best is accepted. Compile first: these clocks never pause."""
    prepared = prepare(job)
    spec = JobSpec.of(prepared.job, Blob.of(prepared.job.data.pack()))
    open_job = OpenJob(spec, JobState(id="simulated", submitted=0))
    loaded = LoadedJob(open_job.job, problem_class(spec.kind).of(open_job.job, prepared.job.data))

    def concluded(champions: Population) -> Findings:
        return loaded.problem.conclude(
            SearchOutcome(champions, {}, np.random.default_rng(0), np.zeros(1, np.uint8))
        )

    bank = MigrationAgent()
    pool = [Worker(number, open_job, loaded, bank) for number in range(workers)]
    record = np.inf
    while open_job.state.outcome is None:
        last = min(pool, key=lambda worker: worker.seconds)
        champions = last.step()
        if until and champions.cost[0] < record:
            record = champions.cost[0]
            if until(concluded(champions)):
                break
    for worker in pool:
        worker.resume_clock()
        worker.report()
    islands = [[one.history for one in each.checkpoint.islands] for each in open_job.archipelagos.values()]
    return Outcome(
        concluded(loaded.validated(open_job.state.champions)),
        found_after=open_job.state.improvements[-1].seconds,
        seconds=last.seconds,
        evaluations=max(sum(one.evaluations for one in each) for each in islands),
        generations=max(one.generations for each in islands for one in each),
    )
