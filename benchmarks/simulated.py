"""A cluster of any size on one core: the real agents and islands, each on a clock of its own CPU time.

A message takes as long as it does through the broker, and an agent does one thing at a time, so queues form
as they would. Each worker builds the problem for itself. The clocks do not pause while Numba compiles, so
call `warm_up` first.
"""

import heapq
import itertools
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skerry.client import run
from skerry.preparing import prepare
from skerry_agents.cluster.agent import ClusterAgent
from skerry_agents.cluster.store import Store
from skerry_agents.migration.agent import MigrationAgent
from skerry_agents.problems import problem_class
from skerry_agents.problems.contract import SearchOutcome
from skerry_agents.runner import TICK, Agent, deliver
from skerry_agents.worker.agent import WorkerAgent
from skerry_agents.worker.islands.search import Search
from skerry_agents.worker.job_cache import LoadedJob
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.survival import fittest
from skerry_shared.protocol.findings import Findings
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.messages.blobs import Blob, PutChunk
from skerry_shared.protocol.messages.commands import JobSpec, Submit
from skerry_shared.protocol.messages.envelope import CLUSTER, MIGRATION, Message, Post
from skerry_shared.protocol.messages.turns import CONCLUSION, Report, Turn, TurnId
from skerry_shared.protocol.results import Highlight

LATENCY, BYTES_PER_SECOND = 1e-3, 100e6  # one way through the broker
CONCLUSION_SECONDS = 8.0  # for a kind that would go on searching in its conclusion
BETTER = 1e-3  # the fall in cost after which a best model is judged again


class Trial(NamedTuple):
    job: Callable[..., Job]  # takes `time_limit` and `cooperation`
    score: Callable[[Findings], float]  # true or false, where an answer is right or wrong
    promising: Callable[[Highlight], bool] = lambda best: True  # whether it is worth concluding and judging


class Outcome(NamedTuple):
    findings: Findings
    found_after: float  # seconds from submitting until a worker held the best model
    seconds: float
    evaluations: int  # this and the next are those of the worker that got furthest
    generations: int


class Network:
    def __init__(self) -> None:
        self.now = 0.0
        self.listeners: dict[str, Callable[[bytes], None]] = {}
        self._events: list[tuple[float, int, Callable[[], None]]] = []
        self._serials = itertools.count()

    def at(self, when: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._events, (when, next(self._serials), action))

    def send(self, when: float, address: str, body: bytes) -> None:
        if listener := self.listeners.get(address):
            self.at(when + LATENCY + len(body) / BYTES_PER_SECOND, lambda: listener(body))

    def advance(self) -> None:
        self.now, _, action = heapq.heappop(self._events)
        action()


class Core:
    """Runs an agent. What it is asked to do waits for what it was asked before."""

    def __init__(self, network: Network, address: str, agent: Agent) -> None:
        self.network, self._address, self._agent = network, address, agent
        self._free_at = self._offset = 0.0
        network.listeners[address] = lambda raw: self.do(lambda: self._post(deliver(agent, raw, self.now)))
        network.at(0.0, self._beat)

    @property
    def now(self) -> float:
        return time.thread_time() + self._offset

    def do(self, action: Callable[[], None]) -> None:
        self._offset = max(self.network.now, self._free_at) - time.thread_time()
        action()
        self._post(self._agent.tick(self.now))
        self._free_at = self.now

    def soon(self, action: Callable[[], None]) -> None:
        self.network.at(self.now, lambda: self.do(action))

    def _beat(self) -> None:
        self.do(lambda: None)
        self.network.at(self._free_at + TICK, self._beat)

    def _post(self, posts: list[Post]) -> None:
        for post in posts:
            body = post.encode(self._address)
            self.network.send(self.now, post.address, body)


class Worker:
    """A worker's one thread, which takes a step at a time. It is also that thread's mailbox."""

    size, compiling = 1, False

    def __init__(self, name: str, cluster: "Cluster") -> None:
        self.address, self.evaluations, self.generations = f"{name}-thread", 0, 0
        self._cluster = cluster
        self._core = Core(cluster.network, name, WorkerAgent(name, self))
        self._inbox: deque[bytes] = deque()
        self._reports: list[Report] = []
        self._loaded: LoadedJob | None = None
        self._stop = np.zeros(1, np.uint8)
        cluster.network.listeners[self.address] = self._inbox.append

    def start(self, turn: Turn) -> None:
        if turn.id.archipelago == CONCLUSION:
            self._cluster.ended = True
            return
        began = self._core.now
        self._loaded, self._stop[0] = self._loaded or self._cluster.load(), 0

        def clock() -> float:
            return self._core.now - began

        search = Search(turn, turn.checkpoint, self._loaded, self, self._stop, clock)

        def step() -> None:
            going_on = search.step() and not search.over
            champions = search.champions
            self._cluster.network.at(self._core.now, lambda: self._cluster.notice(champions))
            self.evaluations, self.generations = search.evaluations, search.generations
            if going_on:
                self._core.soon(step)
            else:
                self._reports.append(search.report())

        self._core.soon(step)

    def stop(self, turn: TurnId) -> None:
        self._stop[0] = 1

    def collect(self) -> list[Report]:
        reports, self._reports = self._reports, []
        return reports

    def send(self, address: str, body: bytes) -> None:
        self._cluster.network.send(self._core.now, address, body)

    def receive(self, timeout: float) -> bytes | None:
        return self._inbox.popleft() if self._inbox else None


class Cluster:
    """One job on so many workers, with the best that any of them has held."""

    def __init__(self, job: Job, workers: int) -> None:
        self.network, self.ended = Network(), False
        self.champions, self.improved_at = Population.empty(), 0.0
        self._job = prepare(job).job
        Core(self.network, CLUSTER, ClusterAgent(Store()))
        Core(self.network, MIGRATION, MigrationAgent())
        self.workers = [Worker(f"worker-{number}", self) for number in range(workers)]
        content = self._job.data.pack()
        self._spec = JobSpec.of(self._job, blob := Blob.of(content))
        for index in range(blob.chunks):
            self._command(PutChunk(blob=blob, index=index, content=bytes(content[blob.span(index)])))
        while self.network.now < 1:  # the workers join
            self.network.advance()
        self.submitted_at = self.network.now
        self._command(Submit(job="simulated", spec=self._spec))

    def load(self) -> LoadedJob:
        job = self._spec.load()
        return LoadedJob(job, problem_class(job.kind).of(job, self._job.data))

    def notice(self, champions: Population) -> None:
        if not len(self.champions) or champions.cost[0] < self.champions.cost[0] - BETTER:
            self.champions, self.improved_at = fittest(self.champions + champions), self.network.now

    def _command(self, message: Message) -> None:
        self.network.send(self.network.now, CLUSTER, Post(CLUSTER, message).encode("client"))


def simulate(trial: Trial, workers: int = 1, *, until_right: bool = True, **options: object) -> Outcome:
    """Run the trial's job, with `options`, to its end or until its best is right."""
    cluster = Cluster(trial.job(**options), workers)
    problem, judged = cluster.load().search, cluster.champions

    def findings() -> Findings:
        rng, stop = np.random.default_rng(0), np.zeros(1, np.uint8)
        return problem.conclude(SearchOutcome(cluster.champions, {}, rng, stop, CONCLUSION_SECONDS))

    right = None
    while not (cluster.ended or right):
        cluster.network.advance()
        if until_right and cluster.champions is not judged:
            judged = cluster.champions
            if trial.promising(problem.highlight(judged)) and trial.score(found := findings()):
                right = found
    return Outcome(
        right or findings(),
        found_after=cluster.improved_at - cluster.submitted_at,
        seconds=cluster.network.now - cluster.submitted_at,
        evaluations=max(worker.evaluations for worker in cluster.workers),
        generations=max(worker.generations for worker in cluster.workers),
    )


def warm_up(kind: str) -> None:
    for job in problem_class(kind).warm_up_jobs():
        run(job, workers=1)
