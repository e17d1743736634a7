"""Submit jobs and follow them. The command line and the estimators come through here too."""

import math
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, Self

from skerry.preparing import PreparedJob, prepare
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError, SkerryError, UnreachableError
from skerry_shared.protocol.bus import Bus, Mailbox, connect
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.messages.blobs import Blob
from skerry_shared.protocol.messages.commands import (
    Cancel,
    Delete,
    Ending,
    GetInterim,
    GetProgress,
    GetResult,
    JobPage,
    JobSpec,
    ListJobs,
    ListWorkers,
    Progress,
    RefreshInterim,
    Submit,
    Wanted,
    WorkerInfo,
    WorkerList,
    is_job_id,
)
from skerry_shared.protocol.messages.envelope import USER, Done
from skerry_shared.protocol.results import Result
from skerry_shared.protocol.rpc import RpcClient

FIRST_CONTACT_SECONDS = 10.0
OUTAGE_SECONDS = 90.0  # long enough for a broker to restart
WATCH_SECONDS = 0.25
LONGEST_INTERIM_SECONDS = 30.0
SAVING_SHARE = 0.05  # of the time, at most, goes to saving large interim findings


class Client:
    """A connection to the cluster at `url`, or else to one of its own with `workers` threads.

    Threads may share it. Jobs on a cluster outlive it; embedded ones end when it closes.
    """

    def __init__(self, url: str | None = None, workers: int | None = None) -> None:
        self._resources = ExitStack()
        self._on_compiling: Callable[[str], None] = lambda kind: None
        self._bus: Bus = connect(url) if url else self._embed(workers)
        self._idle = [self._open_mailbox(patient=False)]
        self._answered = not url
        self.outage_seconds = OUTAGE_SECONDS  # that a request waits for a cluster that has answered before
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed = True
        self._resources.close()

    def submit(self, job: Job) -> "JobHandle":
        """Check and send a job. When this returns, the cluster has stored it."""
        return self.send(prepare(job))

    def send(self, prepared: PreparedJob) -> "JobHandle":
        """Send a job that has already been prepared."""
        content = prepared.job.data.pack()
        submit = Submit(job=secrets.token_hex(6), spec=JobSpec.of(prepared.job, Blob.of(content)))
        with self.rpc() as rpc:
            if isinstance(rpc.request(submit, Progress, Wanted), Wanted):
                rpc.upload(submit.spec.data, content)
                if isinstance(rpc.request(submit, Progress, Wanted), Wanted):
                    raise SkerryError("the cluster did not keep the job's data; submit it again")
        return JobHandle(self, submit.job)

    def resume(self, earlier: "str | Result", data: Any = None, **budget: Any) -> "JobHandle":
        """A new job that goes on from a job of this cluster, or from a saved result and its `data`.

        `budget` may hold `time_limit`, `generations`, `tolerance`, `seed`, `cooperation` and reading options.
        """
        return self.send(self.prepare_resumed(earlier, data, **budget))

    def prepare_resumed(self, earlier: "str | Result", data: Any = None, **budget: Any) -> PreparedJob:
        result = self.job(earlier).result() if isinstance(earlier, str) else earlier
        job = result.continued(data=data, **budget)
        if data is not None:
            return prepare(job)
        with self.rpc() as rpc:
            ending = rpc.request(GetResult(job=result.id), Ending)
            return PreparedJob.of(job, Table.unpack(rpc.download(ending.data)))

    def job(self, job_id: str) -> "JobHandle":
        if not is_job_id(job_id):
            raise InputError(f"{job_id[:80]!r} is not a job's id; `skerry jobs` lists them")
        return JobHandle(self, job_id)

    def jobs(self) -> list[Progress]:
        """Every job that the cluster holds, oldest first."""
        with self.rpc() as rpc:
            pages = [rpc.request(ListJobs(), JobPage)]
            while (after := pages[-1].next) is not None:
                pages.append(rpc.request(ListJobs(after=after), JobPage))
        return [job for page in pages for job in page.jobs]

    def workers(self) -> list[WorkerInfo]:
        with self.rpc() as rpc:
            return rpc.request(ListWorkers(), WorkerList).workers

    @contextmanager
    def rpc(self, deadline: float | None = None) -> Iterator[RpcClient]:
        """A line to the user agent for one thread. With a `deadline`, it waits out any outage until then."""

        def give_up(waited: float) -> bool:
            if self._closed:
                raise SkerryError("this client is closed; open a new one")
            if not (self._answered or rpc.answered):
                return waited > FIRST_CONTACT_SECONDS
            if deadline is None:
                return waited > self.outage_seconds
            return time.monotonic() > deadline and waited > 2 * WATCH_SECONDS

        try:
            mailbox = self._idle.pop()
        except IndexError:
            # The URL is known to be good, so this may be an outage.
            mailbox = self._open_mailbox(patient=True)
        rpc = RpcClient(mailbox, USER, give_up)
        try:
            yield rpc
        finally:
            self._answered |= rpc.answered
            self._idle.append(mailbox)

    def _open_mailbox(self, patient: bool) -> Mailbox:
        mailbox = self._bus.open(patient=patient)
        self._resources.callback(mailbox.close)
        return mailbox

    def _embed(self, workers: int | None) -> Bus:
        from skerry.embedded import EmbeddedCluster, worker_count  # the job commands never need the agents
        from skerry.precompiling import Precompiler

        cluster = EmbeddedCluster(workers)
        self._resources.callback(cluster.close)
        if worker_count(workers) > 1:
            self._on_compiling = self._resources.enter_context(closing(Precompiler())).start
        return cluster.bus


class JobHandle:
    """A job that has been submitted: follow it, wait for it or stop it."""

    def __init__(self, client: Client, job_id: str) -> None:
        self._client = client
        self.id = job_id

    def __repr__(self) -> str:
        return f"<skerry job {self.id}>"

    def status(self) -> str:
        """One of queued, running, solved, finished, cancelled and failed."""
        return self.progress().status

    def progress(self) -> Progress:
        """The status, seconds, evaluations, workers and best model so far."""
        with self._client.rpc() as rpc:
            return rpc.request(GetProgress(job=self.id), Progress)

    def watch(self, timeout: float | None = None) -> Iterator[Progress]:
        """The progress, a few times a second until the job ends. It outlasts any outage of the cluster."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        overdue = TimeoutError(
            f"job {self.id} has not ended after {timeout} s; it goes on, so ask again later"
        )
        while True:
            wait = min(max(deadline - time.monotonic(), 0), WATCH_SECONDS)
            try:
                with self._client.rpc(deadline) as rpc:
                    progress = rpc.request(GetProgress(job=self.id, wait=wait), Progress)
            except UnreachableError:
                if time.monotonic() < deadline:
                    raise
                raise overdue from None
            if progress.compiling:
                self._client._on_compiling(progress.kind)
            yield progress
            if progress.ended:
                return
            if time.monotonic() >= deadline:
                raise overdue

    def result(self, timeout: float | None = None) -> Result:
        """Wait for the job to end, or raise TimeoutError."""
        for _ in self.watch(timeout):
            pass
        with self._client.rpc() as rpc:
            return rpc.result(rpc.request(GetResult(job=self.id), Ending))

    def cancel(self) -> Progress:
        """Stop the search. The result holds the best model so far."""
        with self._client.rpc() as rpc:
            return rpc.request(Cancel(job=self.id), Progress)

    def delete(self) -> None:
        """Remove an ended job, with its data and result, from the cluster."""
        with self._client.rpc() as rpc:
            rpc.request(Delete(job=self.id), Done)

    def finish(
        self, show: Callable[[Progress], None] = lambda _: None, keep: Callable[[Result], None] | None = None
    ) -> tuple[Result, bool]:
        """Wait for the result, and cancel the job on Ctrl-C. The flag tells whether that happened.

        `keep` is given the best so far: soon at first, and then less often.
        """
        try:
            for progress in self._with_interims(keep) if keep else self.watch():
                show(progress)
            return self.result(), False
        except KeyboardInterrupt:
            self.cancel()
            return self.result(), True

    def _with_interims(self, keep: Callable[[Result], None]) -> Iterator[Progress]:
        due, seen = 0.0, 0
        for progress in self.watch():
            # An outage is for `watch` to outlast, and the job's end takes its interim findings away.
            with suppress(SkerryError), self._client.rpc() as rpc:
                if progress.interims != seen and not progress.ended:
                    seen, start = progress.interims, time.monotonic()
                    if (result := rpc.result(rpc.request(GetInterim(job=self.id), Ending))).findings:
                        keep(result)
                    due = max(due, progress.seconds + (time.monotonic() - start) / SAVING_SHARE)
                if progress.seconds >= due and not progress.ended:
                    rpc.request(RefreshInterim(job=self.id), Done)
                    due = progress.seconds + min(max(2 * progress.seconds, 1), LONGEST_INTERIM_SECONDS)
            yield progress


def run(job: Job, url: str | None = None, workers: int | None = None) -> Result:
    """Run one job to its end. Ctrl-C ends it early with the best model so far, if there is one."""
    prepared = prepare(job)
    with Client(url, workers) as client:
        result, interrupted = client.send(prepared).finish()
    if interrupted and result.findings is None:
        raise KeyboardInterrupt
    return result
