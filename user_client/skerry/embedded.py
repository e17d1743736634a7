"""The four agents on threads of this process, for one machine. Long turns move to child processes."""

import os
import threading

from skerry_agents.cluster.agent import ClusterAgent
from skerry_agents.cluster.store import Store
from skerry_agents.migration.agent import MigrationAgent
from skerry_agents.runner import TICK, Agent, serve
from skerry_agents.user import UserAgent
from skerry_agents.worker.agent import WorkerAgent
from skerry_agents.worker.job_cache import JobCache
from skerry_agents.worker.processes.pool import ProcessPool
from skerry_agents.worker.thread_pool import TurnPool
from skerry_shared.errors import InputError
from skerry_shared.limits import MAX_WORKERS
from skerry_shared.protocol.bus import Mailbox
from skerry_shared.protocol.bus.local import LocalBus
from skerry_shared.protocol.messages.envelope import CLUSTER, MIGRATION, USER

# Of the workers that join later. Their processes watch the clock, and each tick here takes the lock.
SLOW_TICK = 0.5


def worker_count(workers: int | None) -> int:
    """As scikit-learn counts: -1, the default, is every core that may be used, and -2 all but one."""
    if workers is not None and not 0 < abs(workers) <= MAX_WORKERS:
        raise InputError(f"workers must be between 1 and {MAX_WORKERS:,}, or -1 for all cores, not {workers}")
    if workers is not None and workers > 0:
        return workers
    import multiprocessing

    from joblib import cpu_count  # it honours a container's quota

    cores: int = cpu_count()
    share = os.environ.get("OMP_NUM_THREADS", "")  # how joblib divides the cores among its processes
    if multiprocessing.parent_process() and share.isdecimal():
        cores = min(cores, int(share))
    return min(max(cores + 1 + (workers or -1), 1), MAX_WORKERS)


class EmbeddedCluster:
    def __init__(self, workers: int | None = None) -> None:
        workers = worker_count(workers)
        self.bus = LocalBus()
        self._closed = False
        self._store = Store()
        self._served: list[tuple[threading.Thread, Mailbox]] = []
        self._pools: list[TurnPool] = []
        self._serve(UserAgent(), self.bus.open(USER))
        self._serve(ClusterAgent(self._store), self.bus.open(CLUSTER))
        self._serve(MigrationAgent(), self.bus.open(MIGRATION))
        self._cache = JobCache(workers)
        self.processes = ProcessPool(workers, on_growth=lambda: self._grow_to(workers, SLOW_TICK))
        self._grow_to(self.processes.first_cores, TICK)

    def close(self) -> None:
        self._closed = True
        self.processes.close()
        for _, mailbox in self._served:
            mailbox.wake()
        for thread, _ in self._served:
            thread.join()
        for pool in self._pools:
            pool.shut_down(timeout=0.1 / len(self._pools))
        self._store.close()

    def _grow_to(self, workers: int, tick: float) -> None:
        for number in range(len(self._pools), workers):
            mailbox = self.bus.open()
            self._pools.append(TurnPool(self.bus, 1, self._cache, self.processes, mailbox.wake))
            self._serve(WorkerAgent(f"embedded-{number + 1}", self._pools[-1]), mailbox, tick)

    def _serve(self, agent: Agent, mailbox: Mailbox, tick: float = TICK) -> None:
        # The jobs end with the process, so there is nothing to hand back.
        arguments = (agent, mailbox, lambda: self._closed, 0.0, tick)
        thread = threading.Thread(target=serve, args=arguments, name="skerry-agent", daemon=True)
        thread.start()
        self._served.append((thread, mailbox))
