"""One turn from start to report, on the thread that takes it."""

import logging
import time
from abc import ABC, abstractmethod

import numpy as np

from skerry_agents.problems import problem_class
from skerry_agents.problems.contract import CompositeProblem, Flag, SearchOutcome
from skerry_agents.worker.islands.search import Search
from skerry_agents.worker.job_cache import JobCache, LoadedJob
from skerry_agents.worker.parts import stage_spec
from skerry_agents.worker.stopwatch import Stopwatch
from skerry_agents.worker.watchdog import Watchdog
from skerry_shared.blas import single_threaded_blas
from skerry_shared.errors import InputError, SkerryError, UnreachableError
from skerry_shared.protocol.bus import Mailbox
from skerry_shared.protocol.findings import Findings
from skerry_shared.protocol.messages.blobs import Blob
from skerry_shared.protocol.messages.commands import Ending, GetInterim
from skerry_shared.protocol.messages.envelope import CLUSTER
from skerry_shared.protocol.messages.turns import CONCLUSION, Report, StageSpec, Turn
from skerry_shared.protocol.results import Result
from skerry_shared.protocol.rpc import RpcClient

log = logging.getLogger(__name__)

NOTICEABLE_COMPILE = 0.4  # seconds; loading cached kernels takes less
FULL_DISK_PAUSE = 1.0


class LeasedTurn(ABC):
    """One thread runs it, in this process or by way of another, and the worker's agent watches it."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self._revoked = False

    @property
    @abstractmethod
    def compiling(self) -> bool: ...

    def revoke(self) -> None:
        self._revoked = True

    def enforce_budget(self) -> None:  # noqa: B027
        """Interrupt the kernels that are running here when the job's time ends."""

    @abstractmethod
    def has_hung(self) -> bool: ...

    @abstractmethod
    def abandon(self) -> None:
        """Give up on a turn that has hung."""

    def run(self, cache: JobCache, mailbox: Mailbox) -> Report:
        """The turn's report. A failure is the job's, and never the worker's."""
        turn = self.turn
        try:
            return self._take_turn(cache, mailbox)
        except UnreachableError:
            return Report(turn=turn.id)
        except SkerryError as error:
            return Report(turn=turn.id, failure=str(error)[:2_000], bad_input=isinstance(error, InputError))
        except Exception as error:
            log.exception("Job %s failed", turn.id.job)
            return Report(
                turn=turn.id, failure=f"{type(error).__name__}: {' '.join(str(error).split())}"[:2_000]
            )

    @abstractmethod
    def _take_turn(self, cache: JobCache, mailbox: Mailbox) -> Report: ...

    def _rpc(self, mailbox: Mailbox) -> RpcClient:
        return RpcClient(mailbox, CLUSTER, give_up=lambda _: self._revoked)


class RunningTurn(LeasedTurn):
    """A turn in this process."""

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._stopwatch: Stopwatch | None = None
        self._stop: Flag = np.zeros(1, np.uint8)
        self._has_its_problem = False
        self._watchdog = Watchdog(turn.spec.data.size)

    @property
    def compiling(self) -> bool:
        return (clock := self._stopwatch) is not None and clock.compiled > NOTICEABLE_COMPILE

    @property
    def working(self) -> bool:
        """Whether it would keep a core busy. It may instead await the data, the problem or a kernel."""
        return self._has_its_problem and (clock := self._stopwatch) is not None and not clock.paused

    def revoke(self) -> None:
        super().revoke()
        self._stop[0] = 1

    def enforce_budget(self) -> None:
        if (clock := self._stopwatch) and clock.seconds >= self.turn.remaining:
            self._stop[0] = 1

    def has_hung(self) -> bool:
        searching, stopped = self.turn.checkpoint is not None, bool(self._stop[0])
        clock = self._stopwatch
        return clock is not None and self._watchdog.has_expired(
            clock.seconds, searching=searching, stopped=stopped
        )

    def abandon(self) -> None:
        job = self.turn.id.job
        log.error("A turn of job %s has hung, and keeps a core until this worker is restarted", job)
        self.revoke()

    def _take_turn(self, cache: JobCache, mailbox: Mailbox) -> Report:
        turn = self.turn
        rpc = self._rpc(mailbox)
        for spec in filter(None, (turn.spec, turn.parent)):
            problem_class(spec.kind)  # neither importing nor fetching is searching
        table = cache.table(turn.spec.data, rpc.download)
        with single_threaded_blas():
            self._stopwatch = stopwatch = Stopwatch(turn.id.job.partition(".")[0])
            loaded = cache.loaded(turn, table)
            self._has_its_problem = True
            if turn.checkpoint:

                def clock() -> float:
                    self._watchdog.feed()  # the search looks at the clock after each generation
                    return stopwatch.seconds

                return Search(turn, turn.checkpoint, loaded, mailbox, self._stop, clock).run()
            endings = [rpc.request(GetInterim(job=f"{turn.id.job}.{n}"), Ending) for n in range(turn.parts)]
            found = conclusion(turn, loaded, {str(one.part): rpc.result(one) for one in endings}, self._stop)
        seconds, self._stopwatch = stopwatch.seconds, None  # sending is not searching, and cannot hang
        if isinstance(found, StageSpec):
            return Report(turn=turn.id, seconds=seconds, stage=found)
        if turn.id.archipelago == CONCLUSION:
            cache.forget(turn)
        content = found.model_dump_json().encode()
        try:
            rpc.upload(blob := Blob.of(content), content)
        except SkerryError:  # the cluster's disk is full, which is no fault of the job: hand the turn back
            time.sleep(FULL_DISK_PAUSE)
            return Report(turn=turn.id)
        return Report(
            turn=turn.id,
            seconds=seconds,
            evaluations=loaded.problem.evaluations,
            findings=blob,
            holds=found.holds,
        )


def conclusion(turn: Turn, loaded: LoadedJob, parts: dict[str, Result], stop: Flag) -> StageSpec | Findings:
    """The job's next stage, if it has one and may run it, or else its findings."""
    problem = loaded.problem
    if isinstance(problem, CompositeProblem) and turn.stage is not None:
        if turn.parent:
            raise TypeError("a part may have no parts of its own")
        if stage := problem.plan(turn.stage, parts):
            return stage_spec(problem, stage, turn.spec.data)
    champions = loaded.validated(turn.champions)
    rng = np.random.default_rng([loaded.job.seed or 0, *b"conclusion"])
    champions = champions if len(champions) else loaded.initial_solutions
    return problem.conclude(SearchOutcome(champions, parts, rng, stop, turn.remaining))
