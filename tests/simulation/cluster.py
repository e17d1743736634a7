"""A simulated cluster: the four real agents, with workers that run the real island loop on the toy kind."""

from collections import deque

import numpy as np

from skerry_agents.cluster.agent import ClusterAgent
from skerry_agents.migration.agent import MigrationAgent
from skerry_agents.user import UserAgent
from skerry_agents.worker.agent import WorkerAgent
from skerry_agents.worker.islands.search import Search
from skerry_agents.worker.job_cache import JobCache
from skerry_agents.worker.running_turn import conclusion
from skerry_shared.data.table import Table
from skerry_shared.protocol.messages.blobs import Blob, GetChunk, PutChunk
from skerry_shared.protocol.messages.commands import GetInterim
from skerry_shared.protocol.messages.envelope import CLUSTER, MIGRATION, USER, Refused
from skerry_shared.protocol.messages.turns import USUAL_TURN, Report, StageSpec
from skerry_shared.protocol.results import Result
from tests.simulation.world import Caller, Disk, Process

GLANCE = 0.1  # how soon a turn notices that it was told to stop


class Cluster:
    def __init__(self, world, threads):
        self.world, self.disk = world, Disk()
        self.services = {}
        self.workers = []
        for address in (USER, CLUSTER, MIGRATION):
            self.start_service(address)
        for count in threads:
            self.start_worker(count)

    def start_service(self, address):
        kinds = {USER: UserAgent, CLUSTER: lambda: ClusterAgent(self.disk), MIGRATION: MigrationAgent}
        self.services[address] = Process(self.world, address, kinds[address]())

    def start_worker(self, threads):
        self.workers.append(Worker(self, threads))

    def living_workers(self):
        return [worker for worker in self.workers if worker.alive and not worker.leaving]

    def kill(self, process, downtime=1.0):
        """Kill a process, and start it again as a restart policy would."""
        if process.alive:
            process.alive = False
            if isinstance(process, Worker):
                if not process.leaving:
                    self.world.after(downtime, self.start_worker, process.size)
            else:
                self.world.after(downtime, self.start_service, process.address)

    def replace(self, worker):
        worker.leaving = True
        self.start_worker(worker.size)


class Worker(Process):
    """A worker agent together with its executor."""

    compiling = False

    def __init__(self, cluster, threads):
        name = cluster.world.unique("worker")
        super().__init__(cluster.world, name, WorkerAgent(name, self))
        self.size = threads
        self.running = {}  # whether each turn has been told to stop
        self._cluster = cluster
        self._reports = []
        self._cache = JobCache()
        self._tables = {}
        self._mailbox = ThreadMailbox(self)

    def start(self, turn):
        assert turn.id not in self.running
        assert len(self.running) < self.size
        self.running[turn.id] = False
        Caller(self.world, CLUSTER, self._run(turn), awake=lambda: self.connected)

    def stop(self, turn):
        self.running[turn] = True

    def collect(self):
        reports, self._reports = self._reports, []
        for report in reports:
            del self.running[report.turn]
        return reports

    def _run(self, turn):
        yield 0.01
        report = yield from self._work(turn)
        self._reports.append(report)
        self.tick()

    def _work(self, turn):
        data = turn.spec.data
        if data not in self._tables:
            chunk = yield GetChunk(blob=data, index=0)
            if isinstance(chunk, Refused):
                return Report(turn=turn.id, failure=chunk.reason)
            self._tables[data] = Table.unpack(bytearray(chunk.content))
        loaded = self._cache.loaded(turn, self._tables[data])
        if self.running[turn.id] and self.world.random.random() < 0.5:  # as if stopped while fetching
            return Report(turn=turn.id)
        if getattr(loaded.job, "fault", None) == "crash" and loaded.job.has_islands:
            self._cluster.kill(self)
            return Report(turn=turn.id)
        try:
            return (
                yield from self._search(turn, loaded) if turn.checkpoint else self._conclude(turn, loaded)
            )
        except ZeroDivisionError as error:
            return Report(turn=turn.id, failure=str(error))

    def _search(self, turn, loaded):
        """Let the turn's time pass. Its steps take none, and are few."""
        began, stop = self.world.now, np.zeros(1, np.uint8)
        search = Search(turn, turn.checkpoint, loaded, self._mailbox, stop, lambda: self.world.now - began)
        going_on, stepped = search.step(), began
        while self.world.now - began < turn.seconds and not self.running[turn.id]:
            yield GLANCE
            if going_on and self.world.now - stepped > USUAL_TURN and turn.seconds > USUAL_TURN:
                going_on, stepped = search.step(), self.world.now
        if self.running[turn.id]:  # so that a turn that is cut short differs from a whole one
            search.step()
            stop[0] = 1
        return search.report()

    def _conclude(self, turn, loaded):
        parts = {}
        for number in range(turn.parts):
            ending = yield GetInterim(job=f"{turn.id.job}.{number}")
            if isinstance(ending, Refused):
                return Report(turn=turn.id, failure=ending.reason)
            chunk = (yield GetChunk(blob=ending.findings, index=0)) if ending.findings else None
            if isinstance(chunk, Refused):
                return Report(turn=turn.id, failure=chunk.reason)
            parts[ending.part] = Result.of(ending.summary, chunk and chunk.content)
        found = conclusion(turn, loaded, parts, np.zeros(1, np.uint8))
        if isinstance(found, StageSpec):
            return Report(turn=turn.id, stage=found)
        findings = found.model_dump_json().encode()
        yield PutChunk(blob=Blob.of(findings), index=0, content=findings)
        return Report(turn=turn.id, findings=Blob.of(findings))


class ThreadMailbox:
    """The mailbox of a worker's searches."""

    def __init__(self, worker):
        self.address = worker.world.unique("port")
        self._worker = worker
        self._inbox = deque()
        worker.world.listeners[self.address] = self._inbox.append

    def send(self, address, body):
        if self._worker.connected:
            self._worker.world.send(address, body)

    def receive(self, timeout):
        return self._inbox.popleft() if self._inbox else None
