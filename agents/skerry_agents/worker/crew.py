"""The threads that take a worker's turns, each with a mailbox of its own for data and migrants."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

from skerry_agents.worker.shift import Shift
from skerry_agents.worker.workshop import Workshop
from skerry_shared.protocol.bus import Bus
from skerry_shared.protocol.messages.turns import Report, Turn, TurnId


class Crew:
    def __init__(self, bus: Bus, threads: int, workshop: Workshop, on_report: Callable[[], None]) -> None:
        self._shifts: dict[TurnId, Shift] = {}
        self._waiting: SimpleQueue[Shift | None] = SimpleQueue()
        self._reports: SimpleQueue[Report] = SimpleQueue()
        self._threads = [
            threading.Thread(
                target=self._work, args=(bus, workshop, on_report), name="skerry-crew", daemon=True
            )
            for _ in range(threads)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def size(self) -> int:
        return len(self._threads)

    @property
    def compiling(self) -> bool:
        return any(shift.compiling for shift in self._shifts.values())

    def start(self, turn: Turn) -> None:
        self._shifts[turn.id] = Shift(turn)
        self._waiting.put(self._shifts[turn.id])

    def stop(self, turn: TurnId) -> None:
        self._shifts[turn].revoke()

    def collect(self) -> list[Report]:
        """The reports of the turns that have ended since the last call."""
        for shift in self._shifts.values():
            shift.enforce_budget()
        reports = [self._reports.get() for _ in range(self._reports.qsize())]
        for report in reports:
            del self._shifts[report.turn]
        return reports

    def disband(self, timeout: float) -> None:
        """End the threads. One that is compiling cannot be interrupted, and is left to end by itself."""
        for shift in list(self._shifts.values()):
            shift.revoke()
        for _ in self._threads:
            self._waiting.put(None)
        for thread in self._threads:
            thread.join(timeout / len(self._threads))

    def _work(self, bus: Bus, workshop: Workshop, on_report: Callable[[], None]) -> None:
        mailbox = bus.open(patient=True)
        while shift := self._waiting.get():
            self._reports.put(shift.run(workshop, mailbox))
            on_report()
        mailbox.close()
