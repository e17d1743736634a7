"""Parts: the jobs into which a composite job divides. Those of one stage run side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

from skerry_shared.protocol.jobs import Job

MAX_STAGE_PARTS = 1_000


@dataclass(frozen=True)
class Part:
    """A job on some of its parent's table. It is given without data or a time limit, and unprepared."""

    name: str  # under which the parent gets its result
    job: Job
    columns: Sequence[str] | None = None  # all
    rows: range | None = None  # all
    weight: float = 1.0  # its claim on the stage's time, beside those of the other parts


@dataclass(frozen=True)
class Stage:
    parts: Sequence[Part]
    share: float = 1.0  # of the seconds that the job has left for its parts
