"""From a job as the user wrote it to one that is checked and ready to send."""

import secrets
from dataclasses import dataclass
from typing import Any, Self

from skerry_shared.data.table import Table
from skerry_shared.protocol.jobs import Job, SeriesJob


@dataclass(frozen=True)
class PreparedJob:
    """A prepared job, with the table that it needs as its `data`."""

    job: Job
    table: Table  # all that the user gave

    @classmethod
    def of(cls, job: Job, table: Table) -> Self:
        seed = secrets.randbits(32) if job.seed is None else job.seed
        return cls(job.model_copy(update={"seed": seed}).prepared(table), table)


def prepare(job: Job) -> PreparedJob:
    job, table = arranged(job, read(job, job.data))
    return PreparedJob.of(job, table)


def read(job: Job, data: Any) -> Table:
    """`data` as this job reads it, in the order of its rows."""
    from skerry.tables import as_table, as_text  # the job commands read no tables

    if isinstance(data, Table):
        return data
    return job.text_table(lambda: as_text(data, job.encoding)) or as_table(data, job)


def arranged(job: Job, table: Table) -> tuple[Job, Table]:
    """The table in the order of time, if the job needs that, and the job with what was learnt of the time."""
    from skerry.tables import as_panel, at_uneven_times, in_time_order

    if not isinstance(job, SeriesJob):
        return job, table
    if not job.even_steps:
        table, time = at_uneven_times(table, job.time, getattr(job, "group", None))
        return job.model_copy(update={"time": time}), table
    if ids := getattr(job, "id", None):
        table = as_panel(table, ids, job.time, job.named_columns)
    else:
        table = in_time_order(table, job.time, job.named_columns)
    return job.model_copy(update={"timeline": table.timeline}), table
