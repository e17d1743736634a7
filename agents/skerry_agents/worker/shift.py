"""One turn from start to report, on the thread that takes it."""

import logging
import time

import numpy as np

from skerry_agents.problems import problem_class
from skerry_agents.problems.contract import Flag, SearchOutcome
from skerry_agents.worker.search import Search
from skerry_agents.worker.stopwatch import Stopwatch
from skerry_agents.worker.workshop import Bench, Workshop
from skerry_shared.blas import single_threaded_blas
from skerry_shared.errors import InputError, SkerryError, UnreachableError
from skerry_shared.protocol.bus import Mailbox
from skerry_shared.protocol.link import Link
from skerry_shared.protocol.messages.blobs import Blob
from skerry_shared.protocol.messages.envelope import CLUSTER
from skerry_shared.protocol.messages.turns import Report, Turn

log = logging.getLogger(__name__)

NOTICEABLE_COMPILE = 1.5  # seconds; loading cached kernels takes less
FULL_DISK_PAUSE = 1.0


class Shift:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self._stopwatch: Stopwatch | None = None
        self._stop: Flag = np.zeros(1, np.uint8)
        self._revoked = False

    def revoke(self) -> None:
        self._revoked = True
        self._stop[0] = 1

    def enforce_budget(self) -> None:
        """Called from another thread, to interrupt kernels that are running when the job's time ends."""
        if self._stopwatch and self._stopwatch.seconds >= self.turn.remaining:
            self._stop[0] = 1

    @property
    def compiling(self) -> bool:
        return self._stopwatch is not None and self._stopwatch.compiled > NOTICEABLE_COMPILE

    def run(self, workshop: Workshop, mailbox: Mailbox) -> Report:
        """The turn's report. A failure is the job's, and never the worker's."""
        turn = self.turn
        try:
            return self._take_turn(workshop, mailbox)
        except UnreachableError:
            return Report(turn=turn.id)
        except SkerryError as error:
            return Report(turn=turn.id, failure=str(error)[:2_000], bad_input=isinstance(error, InputError))
        except Exception as error:
            log.exception("Job %s failed", turn.id.job)
            return Report(
                turn=turn.id, failure=f"{type(error).__name__}: {' '.join(str(error).split())}"[:2_000]
            )

    def _take_turn(self, workshop: Workshop, mailbox: Mailbox) -> Report:
        turn = self.turn
        link = Link(mailbox, CLUSTER, give_up=lambda _: self._revoked)
        problem_class(turn.spec.kind)  # neither importing nor fetching is searching
        table = workshop.table(turn.spec, link)
        with single_threaded_blas():
            self._stopwatch = stopwatch = Stopwatch(turn.id.job)
            bench = workshop.bench(turn.id.job, turn.spec, table)
            if turn.checkpoint is None:
                return self._conclude(bench, link, stopwatch)
            return Search(turn, turn.checkpoint, bench, mailbox, self._stop, lambda: stopwatch.seconds).run()

    def _conclude(self, bench: Bench, link: Link, stopwatch: Stopwatch) -> Report:
        champions = bench.vetted(self.turn.champions)
        parts = {part.summary.id: link.result(part) for part in self.turn.parts}
        rng = np.random.default_rng([bench.job.seed or 0, *b"conclusion"])
        closing = SearchOutcome(champions if len(champions) else bench.starters, parts, rng, self._stop)
        found = bench.problem.conclude(closing)
        findings = found.model_dump_json().encode()
        seconds, blob = stopwatch.seconds, Blob.of(findings)
        try:
            link.upload(blob, findings)
        except SkerryError:  # the cluster's disk is full, which is no fault of the job: hand the turn back
            time.sleep(FULL_DISK_PAUSE)
            return Report(turn=self.turn.id)
        return Report(turn=self.turn.id, seconds=seconds, findings=blob, holds=found.holds)
