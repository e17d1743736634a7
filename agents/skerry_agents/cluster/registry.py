"""The open jobs, with every change to them written through to the store."""

import logging
import math
import time
from typing import NamedTuple

from skerry_agents.cluster.job import HURRIED_CONCLUSION, INTERIM_SHARE, OpenJob
from skerry_agents.cluster.job_state import JobState
from skerry_agents.cluster.store import Store
from skerry_agents.cluster.summaries import ending_of, progress_of
from skerry_shared.errors import InputError, SkerryError
from skerry_shared.limits import MAX_OPEN_JOBS
from skerry_shared.protocol.messages.blobs import Blob
from skerry_shared.protocol.messages.commands import Ending, JobSpec, Progress, Submit
from skerry_shared.protocol.messages.turns import CONCLUSION, INTERIM, Report, StageSpec, Turn, TurnId

log = logging.getLogger(__name__)

MAX_HANGS = 2  # once may be the fault of a machine


class Pace(NamedTuple):
    """What the size of the cluster means for a turn."""

    cluster_threads: int
    job_threads: int  # that a job can expect
    seconds: float  # that a search should last, at least, before it sends a checkpoint


class JobRegistry:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.jobs = store.open_jobs()

    def reload(self) -> None:
        """Go back to what the store holds, after a transaction has failed."""
        self.jobs = self.store.open_jobs()

    def roots(self) -> list[OpenJob]:
        return [job for job in self.jobs.values() if job.parent is None]

    def knows(self, submit: Submit) -> bool:
        """Whether this submission is a repeat of one already accepted."""
        spec = self.store.spec(submit.job)
        if spec and spec != submit.spec:
            raise InputError(f"another job already has the id {submit.job!r}; choose a new one")
        if spec is None and self.store.was_deleted(submit.job):
            raise InputError(f"job {submit.job} was deleted; choose a new id")
        if spec is None and len(self.roots()) >= MAX_OPEN_JOBS:
            raise SkerryError(f"the cluster has {MAX_OPEN_JOBS:,} open jobs, its limit; wait or cancel some")
        return spec is not None

    def admit(self, job_id: str, spec: JobSpec, parent: OpenJob | None = None) -> OpenJob:
        job = self.jobs[job_id] = OpenJob(spec, JobState(id=job_id, submitted=time.time()), parent)
        self.store.put_spec(job_id, spec)
        self.store.open(job)
        if parent:
            parent.parts[job_id] = job
        else:
            log.info("Accepted %s job %s", spec.kind, job_id)
        return job

    def start_part(self, parent: OpenJob, threads: int) -> OpenJob:
        """Open the next waiting part, with a time limit that suits a job on so many `threads`."""
        stages = parent.state.stages
        part_id = f"{parent.id}.{stages.started}"
        spec = self.store.spec(part_id)
        if spec is None or spec.part is None:
            raise SkerryError(f"the store has lost part {part_id}; cancel its job")
        if math.isfinite(parent.job.seconds):
            promised = sum(max(part.seconds_left, 0) for part in parent.parts.values())
            seconds = stages.start(spec.part.weight, parent.stage_seconds_left, threads, promised)
            spec = spec.model_copy(update={"job": spec.job | {"time_limit": seconds}})
        else:
            stages.started += 1
        part = self.admit(part_id, spec, parent)
        self.store.save(parent)
        return part

    def expecting(self, turn: TurnId) -> OpenJob | None:
        job = self.jobs.get(turn.job)
        return job if job and job.expects(turn) else None

    def turn(self, turn: TurnId, pace: Pace) -> Turn:
        """All that a worker needs to take `turn`."""
        job, checkpoint = self.jobs[turn.job], None
        if turn.archipelago == INTERIM:
            seconds = remaining = HURRIED_CONCLUSION
            job.interim.champions = job.state.champions
        elif turn.archipelago == CONCLUSION:
            seconds = remaining = job.conclusion_seconds
            if not job.state.concluding:
                job.state.concluding = True
                self.store.save(job)
        else:
            if turn.archipelago not in job.archipelagos:
                job.found(turn.archipelago)
                self.store.save(job)
            remaining = job.search_seconds_left
            seconds = min(
                job.turn_seconds if job.job.generations else max(job.turn_seconds, pace.seconds), remaining
            )
            checkpoint = job.archipelagos[turn.archipelago].checkpoint
        may_plan = turn.archipelago == CONCLUSION and job.state.outcome is None
        return Turn(
            id=turn,
            spec=job.spec,
            champions=job.state.champions,
            seconds=seconds,
            remaining=remaining,
            checkpoint=checkpoint,
            archipelagos=max(len(job.archipelagos), job.archipelagos_on(pace.job_threads)),
            cluster_threads=max(pace.cluster_threads, 1),
            parent=job.parent.spec if job.parent else None,
            parts=job.state.stages.started,
            stage=job.state.stages.count if may_plan else None,
        )

    def accept(self, report: Report, worker: str, now: float) -> None:
        job = self.expecting(report.turn)
        if job is None:
            return
        job.state.workers.add(worker)
        job.state.hangs += report.hung
        if report.hung and job.state.hangs >= MAX_HANGS:
            report = report.model_copy(update={"failure": "the search hung twice; try another --seed"})
        if report.turn.archipelago == INTERIM:
            self._accept_interim(job, report, now)
            return
        if report.failure:
            log.info("Job %s failed on %s: %r", job.id, worker, report.failure)
            job.state.bad_input |= report.bad_input
            job.fail(report.failure, now)
        if report.turn.archipelago == CONCLUSION:
            self._accept_conclusion(job, report, now)
            return
        if report.checkpoint:
            job.absorb(report, report.checkpoint, now)
        self.store.save(job)

    def note(self, bulletin: Report, now: float) -> None:
        job = self.expecting(bulletin.turn)
        if job and job.searching and job.note(bulletin, now):
            self.store.save(job)

    def _accept_interim(self, job: OpenJob, report: Report, now: float) -> None:
        """One that failed costs the job nothing: the search may yet find what can be written up."""
        job.interim.wanted = False
        job.interim.count += 1
        if report.findings and self.store.holds(report.findings):
            self._release_interim(job, report.findings)
            self.store.claim(job.id, report.findings)
            job.interim.findings = report.findings
            job.interim.not_before = job.state.seconds + report.seconds / INTERIM_SHARE
            job.count(report, now)
            self.store.save(job)

    def _release_interim(self, job: OpenJob, successor: Blob | None) -> None:
        if job.interim.findings and job.interim.findings != successor:
            self.store.release(job.id, job.interim.findings)

    def _accept_conclusion(self, job: OpenJob, report: Report, now: float) -> None:
        if report.failure or (report.findings and self.store.holds(report.findings)):
            job.count(report, now)
            stages = job.state.stages
            job.close("solved" if 0 < stages.planned == stages.solved else "finished", now)
            if job.state.outcome == "solved" and not report.holds:
                job.state.outcome = "finished"
            self.end(job, report.findings)
            return
        if report.stage:  # or else it was handed back, or its findings were lost
            job.count(report, now)
            self._add_stage(job, report.stage)
        job.state.conclusions += 1
        self.store.save(job)

    def _add_stage(self, job: OpenJob, stage: StageSpec) -> None:
        parts = [(spec, spec.part.weight) for spec in stage.parts if spec.part]
        for number, (spec, _) in enumerate(parts, job.state.stages.planned):
            self.store.put_spec(f"{job.id}.{number}", spec)
        deadline = job.state.seconds + stage.share * job.search_seconds_left
        job.state.stages.add([weight for _, weight in parts], deadline)

    def cancel(self, job_id: str, now: float) -> None:
        _refuse_part(job_id)
        if job := self.jobs.get(job_id):
            job.cancel(now)
            self.store.save(job)

    def cancel_orphans(self, now: float) -> None:
        """Stop the parts of jobs that were cancelled or have failed."""
        for job in self.jobs.values():
            if job.root.aborted and not job.aborted:
                job.cancel(now)
                self.store.save(job)

    def end(self, job: OpenJob, findings: Blob | None) -> None:
        del self.jobs[job.id]
        self._release_interim(job, findings)
        self.store.end(progress_of(job, ended=True), ending_of(job, findings))
        if parent := job.parent:
            del parent.parts[job.id]
            parent.state.evaluations += sum(job.under_way.values())
            parent.state.stages.found += findings is not None
            parent.state.stages.solved += job.state.outcome == "solved"
            self.store.save(parent)
        else:
            log.info("Job %s ended as %s after %.2f s", job.id, job.state.outcome, job.state.seconds)

    def progress(self, job_id: str, compiling: set[str]) -> Progress:
        """How a job stands. `compiling` names the jobs whose workers are compiling."""
        job = self.jobs.get(job_id)
        if job is None:
            return self.store.final_progress(job_id)
        return progress_of(job, compiling=not compiling.isdisjoint([job_id, *job.parts]))

    def refresh_interim(self, job_id: str) -> None:
        if job := self.jobs.get(job_id):
            for member in (job, *job.parts.values()):
                member.interim.wanted = True

    def interim(self, job_id: str) -> Ending:
        job = self.jobs.get(job_id)
        return ending_of(job, job.interim.findings) if job else self.store.ending(job_id)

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
