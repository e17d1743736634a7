"""Who works on what. Leases live in memory: a restarted cluster agent adopts the turns that workers hold."""

import logging
from collections import defaultdict
from dataclasses import dataclass, field

from skerry_agents.cluster.job import MAX_STRIKES, OpenJob
from skerry_agents.cluster.registry import JobRegistry
from skerry_shared.errors import SkerryError
from skerry_shared.limits import MAX_WORKERS
from skerry_shared.protocol.messages.commands import WorkerInfo
from skerry_shared.protocol.messages.envelope import Post
from skerry_shared.protocol.messages.turns import CONCLUSION, INTERIM, Orders, Sync, TurnId

log = logging.getLogger(__name__)

LEASE_SECONDS = 10.0  # of silence, after which a worker is taken for dead
FRESH_SECONDS = 3.0  # of silence, after which it is given nothing new
REORDER_SECONDS = 1.5  # a heartbeat sooner after an order may only have crossed it
LAST_REPORTS_SECONDS = 0.25  # how long a closed job waits for its stopped turns
FIRST_REPORT_SECONDS = 0.7  # the same, when it has no champions yet
UNATTENDED_SECONDS = 5.0  # how long a cancelled or failed job waits for a worker to write up its best


@dataclass
class Lease:
    since: float
    ordered: float
    told_to_stop: bool = False


@dataclass
class Worker:
    address: str
    threads: int
    heard: float
    compiling: bool = False
    evaluations: int = 0
    leases: dict[TurnId, Lease] = field(default_factory=dict)


class Scheduler:
    def __init__(self, registry: JobRegistry) -> None:
        self._registry = registry
        self.workers: dict[str, Worker] = {}
        self._attended_at = 0.0  # when a worker was last heard

    def sync(self, sync: Sync, address: str, now: float) -> list[Post]:
        """Take a worker's report and bring its leases into line with what it holds."""
        worker = self._register(sync, address, now)
        report = sync.report
        if report:
            worker.evaluations += report.evaluations if self._registry.expecting(report.turn) else 0
            self._registry.accept(report, sync.worker, now)
            worker.leases.pop(report.turn, None)
        held = [turn for turn in sync.held if not (report and turn == report.turn)]
        stop = [turn for turn in held if not self._adopt(sync.worker, turn, now)]
        unheard = [turn for turn in worker.leases if turn not in held]  # the order may have been lost
        starts = []
        for turn in unheard:
            job = self._registry.expecting(turn)
            if not job or not sync.threads or _should_stop(job, turn):
                del worker.leases[turn]
            elif now - worker.leases[turn].ordered > REORDER_SECONDS:
                worker.leases[turn].ordered = now
                starts.append(
                    Post(address, Orders(start=self._registry.turn(turn, self._threads_for_each())))
                )
        dismissed = not sync.threads and not held
        if dismissed:
            del self.workers[sync.worker]
            log.info("Worker %s left", sync.worker)
        return [
            Post(address, Orders(stop=stop, settled=report and report.turn, dismissed=dismissed)),
            *starts,
        ]

    def pardon(self, now: float) -> None:
        """Forgive every silence: it was the cluster agent that was away."""
        self._attended_at = now
        for worker in self.workers.values():
            worker.heard = now

    def drop_silent(self, now: float) -> None:
        for name, worker in list(self.workers.items()):
            if now - worker.heard > LEASE_SECONDS:
                log.warning("Worker %s is silent; %d of its turns go to others", name, len(worker.leases))
                del self.workers[name]
                for turn, lease in worker.leases.items():
                    if job := self._registry.expecting(turn):
                        job.strike(lease.since, now)
                        self._registry.store.save(job)

    def plan(self, now: float) -> list[Post]:
        """Stop the turns of closed jobs, end those with nothing to conclude, and fill the free threads."""
        self._registry.cancel_orphans(now)
        posts = self._stops()
        busy = self._busy()
        for job in reversed(list(self._registry.jobs.values())):  # parts before their parents
            if self._ready_to_conclude(job, busy[job.id], now) and self._beyond_concluding(job, now):
                self._registry.end(job, None)
        for worker in self.workers.values():
            while self._has_room(worker, now):
                turn = self._next_turn(busy, now)
                if turn is None:
                    return posts
                if worker.leases and self._is_suspect(turn):
                    break  # its other turns end soon, and would share the blame for a crash
                posts.append(
                    Post(worker.address, Orders(start=self._registry.turn(turn, self._threads_for_each())))
                )
                worker.leases[turn] = Lease(now, now)
                busy[turn.job].add(turn.archipelago)
                job = self._registry.jobs[turn.job]
                job.served_at = job.root.served_at = now
        return posts

    def compiling(self) -> set[str]:
        return {turn.job for worker in self.workers.values() if worker.compiling for turn in worker.leases}

    def roster(self) -> list[WorkerInfo]:
        return [
            WorkerInfo(
                id=name,
                threads=worker.threads,
                busy=len(worker.leases),
                jobs=sorted({turn.job.partition(".")[0] for turn in worker.leases}),
                evaluations=worker.evaluations,
            )
            for name, worker in self.workers.items()
        ]

    def _register(self, sync: Sync, address: str, now: float) -> Worker:
        if sync.worker not in self.workers:
            if len(self.workers) >= MAX_WORKERS:
                raise SkerryError(
                    f"the cluster has {MAX_WORKERS:,} workers, its limit; give each more --threads"
                )
            log.info("Worker %s joined", sync.worker)
        worker = self.workers.setdefault(sync.worker, Worker(address, sync.threads, now))
        worker.address, worker.threads, worker.compiling = address, sync.threads, sync.compiling
        worker.heard = self._attended_at = now
        return worker

    def _adopt(self, name: str, turn: TurnId, now: float) -> bool:
        """Whether the worker should go on with `turn`. It gets the lease if no other has it."""
        job, leases = self._registry.expecting(turn), self.workers[name].leases
        if job is None:
            return False
        if turn not in leases:
            if any(turn in other.leases for other in self.workers.values()):
                return False
            leases[turn] = Lease(now, now)
        job.state.workers.add(name)
        return not _should_stop(job, turn)

    def _threads_for_each(self) -> int:
        return max(sum(worker.threads for worker in self.workers.values()) // len(self._registry.roots()), 1)

    def _has_room(self, worker: Worker, now: float) -> bool:
        free = len(worker.leases) < worker.threads and now - worker.heard < FRESH_SECONDS
        return free and not any(map(self._is_suspect, worker.leases))

    def _is_suspect(self, turn: TurnId) -> bool:
        job = self._registry.jobs.get(turn.job)
        return job is not None and job.suspect

    def _stops(self) -> list[Post]:
        posts = []
        for worker in self.workers.values():
            for turn, lease in worker.leases.items():
                job = self._registry.expecting(turn)
                if not lease.told_to_stop and (job is None or _should_stop(job, turn)):
                    lease.told_to_stop = True
                    posts.append(Post(worker.address, Orders(stop=[turn])))
        return posts

    def _busy(self) -> defaultdict[str, set[int]]:
        """The leased archipelagos of each job."""
        busy = defaultdict(set)
        for worker in self.workers.values():
            for turn in worker.leases:
                busy[turn.job].add(turn.archipelago)
        return busy

    def _ready_to_conclude(self, job: OpenJob, busy: set[int], now: float) -> bool:
        if not job.awaits_conclusion or CONCLUSION in busy:
            return False
        patience = LAST_REPORTS_SECONDS if job.state.champions else FIRST_REPORT_SECONDS
        return not busy or now - job.closed_at > patience

    def _beyond_concluding(self, job: OpenJob, now: float) -> bool:
        if not job.aborted:
            return False
        unattended = now - max(job.closed_at, self._attended_at) > UNATTENDED_SECONDS
        return not job.has_a_model or job.state.strikes > MAX_STRIKES or unattended

    def _next_turn(self, busy: defaultdict[str, set[int]], now: float) -> TurnId | None:
        """Findings if any are due; else a turn of the job with fewest running, and longest unserved."""
        for job in self._registry.jobs.values():
            if _is_rested(job, now) and self._ready_to_conclude(job, busy[job.id], now):
                return job.conclusion
        for job in self._registry.jobs.values():
            if (
                job.awaits_interim
                and not (job.state.strikes or job.state.hangs)
                and not busy[job.id] & {INTERIM, CONCLUSION}
            ):
                return TurnId(job.id, INTERIM, job.interim.count)

        def load(root: OpenJob) -> tuple[int, float]:
            return sum(len(busy[member]) for member in (root.id, *root.parts)), root.served_at

        for root in sorted(self._registry.roots(), key=load):
            if root.state.stages.waiting and not root.aborted and all(busy[part] for part in root.parts):
                part = self._registry.start_part(root, self._threads_for_each())
                return part.next_search(set()) if part.searching else part.conclusion
            for job in sorted(
                [root, *root.parts.values()], key=lambda job: (len(busy[job.id]), job.served_at)
            ):
                available = job.searching and _is_rested(job, now) and not (job.suspect and busy[job.id])
                if available and (turn := job.next_search(busy[job.id])):
                    return turn
        return None


def _is_rested(job: OpenJob, now: float) -> bool:
    """A job on which workers die waits a second longer after each."""
    return now - job.struck_at >= job.state.strikes - 1


def _should_stop(job: OpenJob, turn: TurnId) -> bool:
    if turn.archipelago == CONCLUSION:
        return False
    return job.state.outcome is not None
