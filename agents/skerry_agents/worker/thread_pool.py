"""The threads that take a worker's turns, each with a mailbox of its own for data and migrants."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

from skerry_agents.worker.job_cache import JobCache
from skerry_agents.worker.running_turn import RunningTurn
from skerry_shared.protocol.bus import Bus
from skerry_shared.protocol.messages.turns import Report, Turn, TurnId


class TurnPool:
    def __init__(self, bus: Bus, threads: int, cache: JobCache, on_report: Callable[[], None]) -> None:
        self._turns: dict[TurnId, RunningTurn] = {}
        self._waiting: SimpleQueue[RunningTurn | None] = SimpleQueue()
        self._reports: SimpleQueue[Report] = SimpleQueue()
        self._threads = [
            threading.Thread(target=self._work, args=(bus, cache, on_report), name="skerry-pool", daemon=True)
            for _ in range(threads)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def size(self) -> int:
        return len(self._threads)

    @property
    def compiling(self) -> bool:
        return any(running.compiling for running in self._turns.values())

    def start(self, turn: Turn) -> None:
        self._turns[turn.id] = RunningTurn(turn)
        self._waiting.put(self._turns[turn.id])

    def stop(self, turn: TurnId) -> None:
        self._turns[turn].revoke()

    def collect(self) -> list[Report]:
        """The reports of the turns that have ended since the last call."""
        for running in self._turns.values():
            running.enforce_budget()
        reports = [self._reports.get() for _ in range(self._reports.qsize())]
        for report in reports:
            del self._turns[report.turn]
        return reports

    def shut_down(self, timeout: float) -> None:
        """End the threads. One that is compiling cannot be interrupted, and is left to end by itself."""
        for running in list(self._turns.values()):
            running.revoke()
        for _ in self._threads:
            self._waiting.put(None)
        for thread in self._threads:
            thread.join(timeout / len(self._threads))

    def _work(self, bus: Bus, cache: JobCache, on_report: Callable[[], None]) -> None:
        mailbox = bus.open(patient=True)
        while running := self._waiting.get():
            self._reports.put(running.run(cache, mailbox))
            on_report()
        mailbox.close()
