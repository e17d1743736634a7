"""An open job as clients see it: its progress, and the summary in its result."""

import math

from skerry_agents.cluster.job import OpenJob
from skerry_shared.evolution.population import NOBODY, Population
from skerry_shared.evolution.survival import on_front
from skerry_shared.protocol.messages.blobs import Blob
from skerry_shared.protocol.messages.commands import Ending, Progress
from skerry_shared.protocol.results import Highlight, Summary

MAX_HISTORIES = 256  # islands that a result describes; it must fit in a message


def progress_of(job: OpenJob, *, ended: bool = False, compiling: bool = False) -> Progress:
    state = job.state
    members = [job, *job.parts.values()]
    best = next((one.state.improvements[-1] for one in members if one.state.improvements), None)
    workers = set().union(*(one.state.workers for one in members))
    shown = state.outcome if ended or state.outcome == "cancelled" else None
    return Progress(
        id=job.id,
        kind=job.spec.kind,
        status=shown or ("running" if workers else "queued"),
        ended=ended,
        submitted=state.submitted,
        seconds=state.seconds,
        time_limit=job.job.seconds if math.isfinite(job.job.seconds) else None,
        evaluations=job.evaluations,
        workers=len(workers),
        compiling=compiling,
        best=best and Highlight(text=best.text, error=best.error),
        failure=state.failure,
        parts=state.stages.planned,
        parts_started=state.stages.started,
        parts_ended=state.stages.started - len(job.parts),
        interims=job.interim.count,
    )


def ending_of(job: OpenJob, findings: Blob | None) -> Ending:
    state = job.state
    islands = [one.history for one in job.islands(job.archipelagos)]
    winner = state.improvements[-1].island if state.improvements else NOBODY
    islands.sort(key=lambda one: (one.number != winner, -one.evaluations))
    described = [one for one in islands[:MAX_HISTORIES] if one.evaluations]
    summary = Summary(
        id=job.id,
        kind=job.spec.kind,
        status=state.outcome or "running",
        seconds=state.seconds,
        evaluations=job.evaluations,
        workers=len(state.workers),
        failure=state.failure,
        bad_input=state.bad_input,
        notes=job.spec.notes,
        job=job.spec.job,
        improvements=state.improvements,
        winner=None if winner == NOBODY else winner,
        islands=sorted(described, key=lambda one: one.number),
    )
    part = job.spec.part.name if job.spec.part else None
    traits = Population.unpack(state.champions).traits
    front = traits[["size", "cost"]][on_front(traits)].tolist()
    return Ending(summary=summary, findings=findings, data=job.spec.data, part=part, front=front)
