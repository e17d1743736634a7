"""What a client asks of the user agent, and the cluster agent's answers."""

import json
import re
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue

from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.kinds import job_class
from skerry_shared.protocol.messages.blobs import Blob
from skerry_shared.protocol.messages.envelope import Message
from skerry_shared.protocol.results import Highlight, Outcome, Summary
from skerry_shared.record import Record

_JOB_ID = r"^[A-Za-z0-9_.-]{1,64}$"

JobId = Annotated[str, Field(pattern=_JOB_ID)]


def is_job_id(text: str) -> bool:
    return re.fullmatch(_JOB_ID, text) is not None


class PartSpec(Record):
    """How a worker makes a part again from its parent."""

    name: str
    job: dict[str, JsonValue]  # before it was prepared
    columns: list[str] | None
    rows: tuple[int, int, int] | None  # start, stop and step
    weight: float = Field(gt=0, allow_inf_nan=False)


class JobSpec(Record):
    """A prepared job as it travels."""

    kind: str
    job: dict[str, JsonValue]
    data: Blob  # for a part, that of its parent
    notes: list[str] = []
    part: PartSpec | None = None

    @classmethod
    def of(cls, job: Job, data: Blob, part: PartSpec | None = None) -> Self:
        options = json.loads(job.model_dump_json())
        return cls(kind=job.kind, job=options, data=data, notes=list(job.data.notes), part=part)

    def load(self) -> Job:
        return job_class(self.kind)(**self.job)


class Submit(Message):
    """Answered by `Wanted` until the cluster holds the data, then by `Progress` once the job is stored."""

    job: str = Field(pattern=r"^[A-Za-z0-9_-]{1,48}$")  # a dot marks the id of a part
    spec: JobSpec


class Wanted(Message):
    pass


class GetProgress(Message):
    job: JobId
    wait: float = Field(default=0, ge=0, le=10)  # hold the answer this long, unless the job ends sooner


class Cancel(Message):
    job: JobId


class Progress(Message):
    id: str
    kind: str
    status: Literal["queued", "running"] | Outcome
    ended: bool  # the result is ready; a cancelled job still needs a moment to write up its best model
    submitted: float  # Unix time
    seconds: float
    time_limit: float | None
    evaluations: int
    workers: int
    compiling: bool = False
    best: Highlight | None = None
    failure: str | None = None
    parts: int = 0  # planned so far
    parts_started: int = 0
    parts_ended: int = 0
    interims: int = 0  # it changes whenever `GetInterim` has newer findings


class GetResult(Message):
    job: JobId


class GetInterim(Message):
    """Answered by an `Ending` with the latest findings of a job, whether or not it has ended."""

    job: JobId


class RefreshInterim(Message):
    """Asks that a worker write up the best model so far. Answered by `Done` at once."""

    job: JobId


class Ending(Message):
    summary: Summary
    findings: Blob | None
    data: Blob
    part: str | None = None  # the name that its parent gave it
    front: list[tuple[int, float]] = []  # the sizes and costs on the champions' Pareto front


class Delete(Message):
    job: JobId


class ListJobs(Message):
    """Answered a page at a time, oldest first."""

    after: int = Field(default=0, ge=0, lt=2**63)


class JobPage(Message):
    jobs: list[Progress]
    next: int | None


class ListWorkers(Message):
    pass


class WorkerInfo(Record):
    id: str
    threads: int
    busy: int  # threads
    jobs: list[str]
    evaluations: int


class WorkerList(Message):
    workers: list[WorkerInfo]
