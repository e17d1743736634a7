"""When a worker starts child processes, and in which process each turn runs.

Threads start at once and share their data, but they wait for each other's interpreter lock. So turns begin on
threads, and processes start once the waiting has cost as much as they will. A short job never starts one.
"""

import logging
import threading
import time
from collections.abc import Callable

from skerry_agents.worker import machine
from skerry_agents.worker.processes.process import RemoteTurn, WorkerProcess
from skerry_agents.worker.running_turn import LeasedTurn, RunningTurn
from skerry_shared.limits import MIB
from skerry_shared.protocol.messages.blobs import Blob
from skerry_shared.protocol.messages.turns import Turn
from skerry_shared.runtime import has_interpreter

log = logging.getLogger(__name__)

MOST_THREADS = 8  # that one interpreter can feed, when each holds its lock for an eighth of the time
START_SECONDS = 0.7  # of one core, to start a process and load its kernels
LOADED_BYTES_A_SECOND = 50 * MIB  # of a table, that a process takes in and builds its problem from
SAMPLE_SECONDS = 0.1
LEAST_IDLE_CORES = 0.1  # with fewer, threads wait for other programs, and so would processes
LARGE_TABLE_BYTES = 8 * MIB

PROCESS_BYTES = 128 * MIB  # for the interpreter, Numba, the kernels and small tables
TABLE_COPIES = 4  # the table, and what a problem derives from it
MEMORY_SHARE = 0.5  # of what is free; the rest is for the searches' own work, and for other programs


class ProcessPool:
    """It serves `cores` turns at a time: `first_cores` at once, and all once it has called `on_growth`."""

    def __init__(self, cores: int, on_growth: Callable[[], None] = lambda: None) -> None:
        self.first_cores = min(cores, MOST_THREADS)
        # On many cores, this process has enough to do with the messages.
        self._wanted = cores if cores > MOST_THREADS else cores - 1
        self._on_growth = on_growth
        self._unused = cores - self.first_cores
        self._processes: list[WorkerProcess] = []
        self._here: set[RunningTurn] = set()
        self._data_here: Blob | None = None
        self._kinds: set[str] = set()
        self._spare_bytes: int | None = None
        self._requested = False
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._supervisor = threading.Thread(target=self._supervise, name="skerry-processes", daemon=True)
        if self._wanted:
            self._supervisor.start()

    @property
    def processes(self) -> list[WorkerProcess]:
        return [process for process in self._processes if not process.ended]

    def start(self) -> None:
        """Start the processes now, for work that is known to be large."""
        self._requested = self._spare_bytes is None

    def place(self, turn: Turn) -> LeasedTurn:
        """The turn, to run in the process that has fewest. Give it to `release` when it has ended."""
        data = turn.spec.data
        kinds = {spec.kind for spec in (turn.spec, turn.parent) if spec}
        if turn.stage is not None and data.size >= LARGE_TABLE_BYTES:  # its parts are mostly Python
            self.start()
        with self._lock:
            self._kinds |= kinds
            able = [one for one in self._processes if one.ready and kinds <= one.kinds]
            room = self._room()
            able = [one for one in able if one.data == data or _bytes(data) - _bytes(one.data) <= room]
            best = min(able, key=lambda one: (len(one.turns), one.data != data), default=None)
            # A whole job's conclusion is best where its kernels are loaded and its parts' results are.
            belongs_here = not (turn.checkpoint or turn.parent) and self._data_here == data
            if best and len(best.turns) < len(self._here) + (not belongs_here):
                return best.accept(turn)
            self._here.add(running := RunningTurn(turn))
            self._data_here = data
            return running

    def release(self, turn: LeasedTurn) -> None:
        with self._lock:
            if isinstance(turn, RemoteTurn):
                del turn.process.turns[turn.channel]
            self._here.discard(turn)

    def close(self) -> None:
        self._closed.set()
        if self._wanted:
            self._supervisor.join()
        for process in self._processes:
            process.kill()
        for process in self._processes:
            process.join()

    def _supervise(self) -> None:
        patience = 1.0
        while self._await_need(patience):
            self._start()
            self._requested = False
            self._use_all_cores()
            if not self.processes:  # none can start here
                return
            patience *= 4  # those that die, as for want of memory, are replaced ever less eagerly

    def _await_need(self, patience: float) -> bool:
        """Wait until the missing processes would have paid `patience` times. False if it closes first."""
        lost = 0.0  # core-seconds
        sampled_at, used = time.monotonic(), time.process_time()
        while not (self._requested or self._closed.wait(SAMPLE_SECONDS)):
            before, used_before = sampled_at, used
            sampled_at, used = time.monotonic(), time.process_time()
            with self._lock:
                working = sum(running.working for running in self._here)
                size = self._data_here.size if self._data_here else 0
            # Threads share a large table, and kernels on so many rows may leave them the lock.
            if working >= self.first_cores and size >= LARGE_TABLE_BYTES:
                self._use_all_cores()
            wanted = working + self._unused * (working >= self.first_cores)
            if wanted > 1 and (missing := self._wanted - len(self.processes)):
                lost += max(wanted * (sampled_at - before) - (used - used_before), 0)
                if lost >= patience * missing * (START_SECONDS + size / LOADED_BYTES_A_SECOND):
                    if self._unused or machine.idle_cores(SAMPLE_SECONDS) >= LEAST_IDLE_CORES:
                        break
                    lost = 0.0
        return not self._closed.is_set()

    def _use_all_cores(self) -> None:
        if self._unused and not self._closed.is_set():
            self._unused = 0
            self._on_growth()

    def _start(self) -> None:
        """Start as many as memory allows, and wait until they are ready. Threads stand in for the rest."""
        if not has_interpreter():
            return
        if self._spare_bytes is None:
            self._spare_bytes = int(MEMORY_SHARE * machine.free_bytes())
        with self._lock:
            self._processes, kinds = self.processes, list(self._kinds)
            affordable = self._room() // (PROCESS_BYTES + _bytes(self._data_here))
        try:
            for _ in range(min(self._wanted - len(self._processes), affordable)):
                if not self._closed.is_set():
                    self._processes.append(WorkerProcess(kinds))
        except OSError as error:
            log.warning("A worker process could not be started (%s); threads do its work", error)
        while not (all(one.ready for one in self.processes) or self._closed.wait(SAMPLE_SECONDS / 4)):
            pass
        machine.give_way([process.pid for process in self.processes])

    def _room(self) -> int:
        taken = sum(PROCESS_BYTES + _bytes(process.data) for process in self.processes)
        return (self._spare_bytes or 0) - taken


def _bytes(table: Blob | None) -> int:
    return TABLE_COPIES * table.size if table else 0
