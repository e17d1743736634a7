"""Who works on what, and for how long."""

import logging
import random
from collections import defaultdict

from skerry_agents.cluster.job import MAX_STRIKES, OpenJob
from skerry_agents.cluster.leases import Leases, Worker
from skerry_agents.cluster.registry import JobRegistry, Pace
from skerry_shared.errors import SkerryError
from skerry_shared.limits import MAX_WORKERS
from skerry_shared.protocol.messages.commands import WorkerInfo
from skerry_shared.protocol.messages.envelope import Post
from skerry_shared.protocol.messages.turns import CONCLUSION, INTERIM, Orders, Sync, TurnId

log = logging.getLogger(__name__)

LEASE_SECONDS = 10.0  # of silence, after which a worker is taken for dead
OVERDUE_SECONDS = 2.0  # of waiting for its heartbeat, after which it is given nothing new
REORDER_SECONDS = 1.5  # a heartbeat sooner after an order may only have crossed it
LAST_REPORTS_SECONDS = 0.25  # how long a closed job waits for its stopped turns
FIRST_REPORT_SECONDS = 0.7  # the same, when it has no champions yet
UNATTENDED_SECONDS = 5.0  # how long a cancelled or failed job waits for a worker to write up its best

# For the whole cluster. Turns and the pauses between heartbeats grow with it, to keep to these.
CHECKPOINTS_PER_SECOND = 20
HEARTBEATS_PER_SECOND = 300
SLOWEST_HEARTBEAT = 3  # seconds; two in a row may be lost within a lease


class Scheduler:
    def __init__(self, registry: JobRegistry) -> None:
        self._registry = registry
        self._workers: dict[str, Worker] = {}
        self._leases = Leases()
        self._threads = 0
        self._attended_at = 0.0  # when a worker was last heard
        self._random = random.Random(0)

    def knows(self, worker: str) -> bool:
        return worker in self._workers

    def sync(self, sync: Sync, address: str, now: float) -> list[Post]:
        """Take a worker's report and bring its leases into line with what it holds."""
        worker = self._register(sync, address, now)
        report, held = sync.report, dict.fromkeys(sync.held)
        if report:
            worker.evaluations += report.evaluations if self._registry.expecting(report.turn) else 0
            self._registry.accept(report, worker.name, now)
            self._leases.release(report.turn, worker)
            held.pop(report.turn, None)
        stop = [turn for turn in held if not self._adopt(worker, turn, now)]
        starts = []
        for turn in [turn for turn in worker.leases if turn not in held]:  # the order may have been lost
            job = self._registry.expecting(turn)
            if not job or not worker.threads or _should_stop(job, turn):
                self._leases.release(turn, worker)
            elif now - worker.leases[turn].ordered > REORDER_SECONDS:
                worker.leases[turn].ordered = now
                starts.append(self._order(turn, worker))
        dismissed = not worker.threads and not held
        if dismissed:
            self._remove(worker)
            log.info("Worker %s left", worker.name)
        heartbeat = min(1 + len(self._workers) // HEARTBEATS_PER_SECOND, SLOWEST_HEARTBEAT)
        if not (stop or report or dismissed or heartbeat != worker.heartbeat):
            return starts
        orders = Orders(stop=stop, settled=report and report.turn, dismissed=dismissed, heartbeat=heartbeat)
        return [Post(address, orders), *starts]

    def pardon(self, now: float) -> None:
        """Forgive every silence: it was the cluster agent that was away."""
        self._attended_at = now
        for worker in self._workers.values():
            worker.heard = now

    def drop_silent(self, now: float) -> None:
        for worker in [one for one in self._workers.values() if now - one.heard > LEASE_SECONDS]:
            leases = list(worker.leases.values())
            log.warning("Worker %s is silent; %d of its turns go to others", worker.name, len(leases))
            self._remove(worker)
            for lease in leases:
                if job := self._registry.expecting(lease.turn):
                    job.strike(lease.since, now)
                    self._registry.store.save(job)

    def plan(self, now: float) -> list[Post]:
        """Stop the turns of closed jobs, end those with nothing to conclude, and fill the free threads."""
        self._registry.cancel_orphans(now)
        posts = self._stops()
        for job in reversed(list(self._registry.jobs.values())):  # parts before their parents
            if self._beyond_concluding(job, now) and self._ready_to_conclude(job, now):
                self._registry.end(job, None)
        for worker in [one for one in self._workers.values() if len(one.leases) < one.threads]:
            while self._has_room(worker, now):
                turn = self._next_turn(now)
                if turn is None:
                    return posts
                if worker.leases and self._is_suspect(turn):
                    break  # its other turns end soon, and would share the blame for a crash
                posts.append(self._order(turn, worker))
                self._leases.grant(turn, worker, now)
                job = self._registry.jobs[turn.job]
                job.served_at = job.root.served_at = now
        return posts

    def compiling(self) -> set[str]:
        return {turn.job for worker in self._workers.values() if worker.compiling for turn in worker.leases}

    def roster(self) -> list[WorkerInfo]:
        return [
            WorkerInfo(
                id=worker.name,
                threads=worker.threads,
                busy=len(worker.leases),
                jobs=sorted({turn.job.partition(".")[0] for turn in worker.leases}),
                evaluations=worker.evaluations,
            )
            for worker in self._workers.values()
        ]

    def _register(self, sync: Sync, address: str, now: float) -> Worker:
        if sync.worker not in self._workers:
            if len(self._workers) >= MAX_WORKERS:
                raise SkerryError(
                    f"the cluster has {MAX_WORKERS:,} workers, its limit; give each more --threads"
                )
            log.info("Worker %s joined", sync.worker)
            self._workers[sync.worker] = Worker(sync.worker)
        worker = self._workers[sync.worker]
        self._threads += sync.threads - worker.threads
        worker.address, worker.threads = address, sync.threads
        worker.compiling, worker.heartbeat = sync.compiling, sync.heartbeat
        worker.heard = self._attended_at = now
        return worker

    def _remove(self, worker: Worker) -> None:
        del self._workers[worker.name]
        self._threads -= worker.threads
        for turn in list(worker.leases):
            self._leases.release(turn, worker)

    def _adopt(self, worker: Worker, turn: TurnId, now: float) -> bool:
        """Whether the worker should go on with `turn`. It gets the lease if no other has it."""
        job = self._registry.expecting(turn)
        if job is None:
            return False
        if turn not in worker.leases:
            if turn.archipelago in self._leases.of(turn.job):
                return False
            self._leases.grant(turn, worker, now)
        job.state.workers.add(worker.name)
        return not _should_stop(job, turn)

    def _order(self, turn: TurnId, worker: Worker) -> Post:
        # Turns that begin together must not end together: a new job waits for the next free thread.
        seconds = self._random.uniform(0, 2) * self._threads / CHECKPOINTS_PER_SECOND
        pace = Pace(self._threads, self._threads_for(self._registry.jobs[turn.job]), seconds)
        return Post(worker.address, Orders(start=self._registry.turn(turn, pace)))

    def _threads_for(self, job: OpenJob) -> int:
        """Its fair share. A part shares its parent's with the other parts that run or wait."""
        siblings = len(job.parent.parts) + job.parent.state.stages.waiting if job.parent else 1
        return max(self._threads // len(self._registry.roots()) // siblings, 1)

    def _has_room(self, worker: Worker, now: float) -> bool:
        free = len(worker.leases) < worker.threads and now - worker.heard < worker.heartbeat + OVERDUE_SECONDS
        return free and not any(map(self._is_suspect, worker.leases))

    def _is_suspect(self, turn: TurnId) -> bool:
        job = self._registry.jobs.get(turn.job)
        return job is not None and job.suspect

    def _stops(self) -> list[Post]:
        stops: defaultdict[Worker, list[TurnId]] = defaultdict(list)
        for job_id, leases in self._leases.by_job.items():
            job = self._registry.jobs.get(job_id)
            if job and job.searching:
                continue
            for lease in [lease for lease in leases.values() if not lease.told_to_stop]:
                if job is None or not job.expects(lease.turn) or _should_stop(job, lease.turn):
                    lease.told_to_stop = True
                    stops[lease.worker].append(lease.turn)
        return [Post(worker.address, Orders(stop=turns, for_good=True)) for worker, turns in stops.items()]

    def _ready_to_conclude(self, job: OpenJob, now: float) -> bool:
        """A job that used up its budget waits while reports keep coming: any may hold the best."""
        if not job.awaits_conclusion or CONCLUSION in (busy := self._leases.of(job.id)):
            return False
        patience = LAST_REPORTS_SECONDS if job.state.champions else FIRST_REPORT_SECONDS
        since = max(job.closed_at, job.counted_until) if job.state.outcome == "finished" else job.closed_at
        return not busy or now - since > patience

    def _beyond_concluding(self, job: OpenJob, now: float) -> bool:
        if not job.aborted:
            return False
        unattended = now - max(job.closed_at, self._attended_at) > UNATTENDED_SECONDS
        return not job.has_a_model or job.state.strikes > MAX_STRIKES or unattended

    def _next_turn(self, now: float) -> TurnId | None:
        """Findings if any are due; else a turn of the job with fewest running, and longest unserved."""
        busy = self._leases.of
        for job in self._registry.jobs.values():
            if self._ready_to_conclude(job, now) and _is_rested(job, now):
                return job.conclusion
        for job in self._registry.jobs.values():
            troubled = job.state.strikes or job.state.hangs
            if job.awaits_interim and not (troubled or INTERIM in busy(job.id) or CONCLUSION in busy(job.id)):
                return TurnId(job.id, INTERIM, job.interim.count)

        def load(root: OpenJob) -> tuple[int, float]:
            return sum(len(busy(member)) for member in (root.id, *root.parts)), root.served_at

        for root in sorted(self._registry.roots(), key=load):
            if root.state.stages.waiting and not root.aborted and all(map(busy, root.parts)):
                part = self._registry.start_part(root, self._threads_for(root))
                return part.next_search(()) if part.searching else part.conclusion
            for job in sorted(
                [root, *root.parts.values()], key=lambda job: (len(busy(job.id)), job.served_at)
            ):
                available = job.searching and _is_rested(job, now) and not (job.suspect and busy(job.id))
                if available and (turn := job.next_search(busy(job.id), self._threads_for(job))):
                    return turn
        return None


def _is_rested(job: OpenJob, now: float) -> bool:
    """A job on which workers die waits a second longer after each."""
    return now - job.struck_at >= job.state.strikes - 1


def _should_stop(job: OpenJob, turn: TurnId) -> bool:
    if turn.archipelago == CONCLUSION:
        return False
    return job.state.outcome is not None
