"""Parts as they travel: a planned stage as specs, and a spec as a prepared job on its share of the table."""

import json
from dataclasses import replace
from typing import Any

from skerry_agents.problems.contract import CompositeProblem, Problem
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.kinds import job_class
from skerry_shared.protocol.messages.blobs import Blob
from skerry_shared.protocol.messages.commands import JobSpec, PartSpec
from skerry_shared.protocol.messages.turns import StageSpec
from skerry_shared.protocol.parts import Part, Stage

INHERITED = ("generations", "seed", "cooperation")


def stage_spec(parent: CompositeProblem[Any], stage: Stage, data: Blob) -> StageSpec:
    return StageSpec(parts=[_spec(parent, part, data) for part in stage.parts], share=stage.share)


def prepared_part(parent: Problem[Any], spec: JobSpec) -> Job:
    if not (isinstance(parent, CompositeProblem) and spec.part):
        raise TypeError(f"a {parent.job.kind} job has no parts")
    rows = range(*spec.part.rows) if spec.part.rows else None
    job = job_class(spec.kind)(**spec.part.job)
    prepared = job.prepared(parent.part_table(Part(spec.part.name, job, spec.part.columns, rows)))
    return prepared.model_copy(update={"time_limit": spec.job["time_limit"]})


def _spec(parent: CompositeProblem[Any], part: Part, data: Blob) -> JobSpec:
    own = part.job.model_dump(exclude_defaults=True, include=set(INHERITED))
    inherited = {name: getattr(parent.job, name) for name in INHERITED if name not in own}
    job = part.job.model_copy(update={**inherited, "time_limit": None})
    recipe = PartSpec(
        name=part.name,
        job=json.loads(job.model_dump_json()),
        columns=None if part.columns is None else list(part.columns),
        rows=None if part.rows is None else (part.rows.start, part.rows.stop, part.rows.step),
        weight=part.weight,
    )
    return JobSpec.of(job.prepared(parent.part_table(replace(part, job=job))), data, recipe)
