"""The open jobs, with every change to them written through to the store."""

import logging
import time

from skerry_agents.cluster.job import JobState, OpenJob
from skerry_agents.cluster.store import Specs, Store
from skerry_shared.errors import InputError, SkerryError
from skerry_shared.limits import MAX_OPEN_JOBS
from skerry_shared.protocol.messages.commands import Ending, Progress, Spec, Submit
from skerry_shared.protocol.messages.turns import CONCLUSION, Report, Turn, TurnId

log = logging.getLogger(__name__)


class Ledger:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.jobs = store.open_jobs()

    def reload(self) -> None:
        """Go back to what the store holds, after a transaction has failed."""
        self.jobs = self.store.open_jobs()

    def knows(self, submit: Submit) -> bool:
        """Whether this submission is a repeat of one already accepted."""
        specs = self.store.specs(submit.job)
        if specs and specs != Specs(spec=submit.spec, parts=submit.parts):
            raise InputError(f"another job already has the id {submit.job!r}; choose a new one")
        if specs is None and self.store.was_deleted(submit.job):
            raise InputError(f"job {submit.job} was deleted; choose a new id")
        if specs is None and len(self.jobs) >= MAX_OPEN_JOBS:
            raise SkerryError(f"the cluster has {MAX_OPEN_JOBS:,} open jobs, its limit; wait or cancel some")
        return specs is not None

    def admit(self, job_id: str, spec: Spec, parts: list[Spec]) -> None:
        job = OpenJob(spec, parts, JobState(id=job_id, submitted=time.time()))
        self.store.add(job)
        if not parts and job.state.outcome is None:
            job.found(0)
            self.store.save(job, 0)
        self.jobs[job_id] = job
        log.info("Accepted %s job %s", spec.kind, job_id)
        if parts and job.state.outcome is None:
            self.admit(f"{job_id}.0", parts[0], [])

    def running_part(self, job: OpenJob) -> OpenJob | None:
        return self.jobs.get(f"{job.id}.{job.state.parts_ended}")

    def expecting(self, turn: TurnId) -> OpenJob | None:
        job = self.jobs.get(turn.job)
        return job if job and job.expects(turn) else None

    def turn(self, turn: TurnId) -> Turn:
        """All that a worker needs to take `turn`."""
        job = self.jobs[turn.job]
        if turn.archipelago == CONCLUSION:
            seconds = remaining = job.conclusion_seconds
            checkpoint = None
            if not job.state.concluding:
                job.state.concluding = True
                self.store.save(job)
        else:
            if turn.archipelago not in job.archipelagos:
                job.found(turn.archipelago)
                self.store.save(job, turn.archipelago)
            seconds, remaining = job.turn_seconds, job.search_seconds_left
            checkpoint = job.archipelagos[turn.archipelago].checkpoint
        return Turn(
            id=turn,
            spec=job.spec,
            champions=job.state.champions,
            seconds=seconds,
            remaining=remaining,
            checkpoint=checkpoint,
            parts=[self.store.ending(f"{job.id}.{part}") for part in range(job.state.parts_ended)],
        )

    def accept(self, report: Report, worker: str, now: float) -> None:
        job = self.expecting(report.turn)
        if job is None:
            return
        job.state.workers.add(worker)
        concluding = report.turn.archipelago == CONCLUSION
        if report.failure:
            log.info("Job %s failed on %s: %r", job.id, worker, report.failure)
            job.state.bad_input |= report.bad_input
            job.fail(report.failure, now)
        if concluding and (report.failure or (report.findings and self.store.holds(report.findings))):
            job.count(report, now)
            if job.state.outcome == "solved" and not report.holds:
                job.state.outcome = "finished"
            self.end(job, report, now)
        elif concluding:  # handed back, or its findings were lost
            job.state.conclusions += 1
            self.store.save(job)
        elif report.checkpoint:
            try:
                job.absorb(report, report.checkpoint, now)
            except Exception:  # to refuse the report would have the worker repeat it for ever
                log.exception("Job %s cannot use the islands of %s", job.id, worker)
                job.fail("a worker reported islands that do not fit the job; run one release on all", now)
            self.store.save(job, report.turn.archipelago)
        else:
            self.store.save(job)

    def cancel(self, job_id: str, now: float) -> None:
        _refuse_part(job_id)
        if job := self.jobs.get(job_id):
            for target in filter(None, (job, self.running_part(job))):
                target.cancel(now)
                self.store.save(target)

    def end(self, job: OpenJob, report: Report | None, now: float) -> None:
        del self.jobs[job.id]
        self.store.end(job.progress(ended=True), job.ending(report))
        log.info("Job %s ended as %s after %.2f s", job.id, job.state.outcome, job.state.seconds)
        if owner := self.jobs.get(job.id.rpartition(".")[0]):
            owner.add_part(job.state)
            done = owner.state.parts_ended
            if done == len(owner.parts):
                owner.close("finished", now)
            self.store.save(owner)
            if owner.state.outcome is None:
                self.admit(f"{owner.id}.{done}", owner.parts[done], [])

    def progress(self, job_id: str, compiling: set[str]) -> Progress:
        """How a job stands. `compiling` names the jobs whose workers are compiling."""
        job = self.jobs.get(job_id)
        if job is None:
            return self.store.final_progress(job_id)
        progress = job.progress(compiling=job_id in compiling)
        if part := self.running_part(job):
            workers = job.state.workers | part.state.workers
            live = {
                "status": "running" if workers and progress.status == "queued" else progress.status,
                "seconds": progress.seconds + part.state.seconds,
                "evaluations": progress.evaluations + part.state.evaluations,
                "workers": len(workers),
                "compiling": part.id in compiling,
                "best": part.progress().best,
            }
            return progress.model_copy(update=live)
        return progress

    def ending(self, job_id: str) -> Ending:
        if job_id in self.jobs:
            raise InputError(f"job {job_id} has not ended; `skerry watch {job_id}` waits for it")
        return self.store.ending(job_id)

    def delete(self, job_id: str) -> None:
        _refuse_part(job_id)
        if job_id in self.jobs:
            raise InputError(f"job {job_id} has not ended; cancel it first")
        if not self.store.was_deleted(job_id):
            self.store.final_progress(job_id)  # refuses an unknown id
            self.store.delete(job_id)


def _refuse_part(job_id: str) -> None:
    owner, dot, _ = job_id.partition(".")
    if dot:
        raise InputError(f"{job_id} names only a part of a job; give {owner}")
