"""The threads that take a worker's turns, each with a mailbox of its own for data and migrants."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

from skerry_agents.worker.job_cache import JobCache
from skerry_agents.worker.processes.pool import ProcessPool
from skerry_agents.worker.running_turn import LeasedTurn, RunningTurn
from skerry_shared.protocol.bus import Bus
from skerry_shared.protocol.messages.turns import Report, Turn, TurnId


class TurnPool:
    def __init__(
        self, bus: Bus, threads: int, cache: JobCache, processes: ProcessPool, on_report: Callable[[], None]
    ) -> None:
        self.size = threads
        self._bus, self._cache, self._processes, self._on_report = bus, cache, processes, on_report
        self._turns: dict[TurnId, LeasedTurn] = {}
        self._waiting: SimpleQueue[LeasedTurn | None] = SimpleQueue()
        self._reports: SimpleQueue[tuple[LeasedTurn, Report]] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        for _ in range(threads):
            self._add_thread()

    @property
    def compiling(self) -> bool:
        return any(running.compiling for running in self._turns.values())

    def start(self, turn: Turn) -> None:
        self._turns[turn.id] = self._processes.place(turn)
        self._waiting.put(self._turns[turn.id])

    def stop(self, turn: TurnId) -> None:
        self._turns[turn].revoke()

    def collect(self) -> list[Report]:
        """The reports of the turns that have ended or hung since the last call."""
        ended = [self._reports.get() for _ in range(self._reports.qsize())]
        reports = {
            report.turn: report for running, report in ended if self._turns.get(report.turn) is running
        }
        for turn, running in self._turns.items():
            running.enforce_budget()
            if turn not in reports and running.has_hung():
                running.abandon()
                if isinstance(running, RunningTurn):  # Python cannot end its thread
                    self._add_thread()
                reports[turn] = Report(turn=turn, hung=True)
        for turn in reports:
            self._processes.release(self._turns.pop(turn))
        return list(reports.values())

    def shut_down(self, timeout: float) -> None:
        """End the threads. One that is compiling cannot be interrupted, and is left to end by itself."""
        for running in list(self._turns.values()):
            running.revoke()
        for _ in self._threads:
            self._waiting.put(None)
        for thread in self._threads:
            thread.join(timeout / len(self._threads))

    def _add_thread(self) -> None:
        self._threads.append(threading.Thread(target=self._work, name="skerry-turn", daemon=True))
        self._threads[-1].start()

    def _work(self) -> None:
        mailbox = self._bus.open(patient=True)
        while running := self._waiting.get():
            self._reports.put((running, running.run(self._cache, mailbox)))
            self._on_report()
        mailbox.close()
