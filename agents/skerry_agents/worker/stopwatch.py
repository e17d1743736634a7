"""A clock that stands still while Numba compiles for its job, so that compiling never spends a budget."""

import threading
import time
from functools import cache
from typing import Any
from weakref import WeakValueDictionary


class _Compiling:
    """How long any thread of one job has held or awaited Numba's compiler lock, which loading takes too.

    The job's other threads share the pause, since they may be waiting for the one that compiles.
    """

    def __init__(self) -> None:
        self.depth = 0
        self._since = 0.0
        self._total = 0.0

    def change(self, step: int) -> None:
        with _lock:
            now = time.monotonic()
            if self.depth:
                self._total += now - self._since
            self.depth += step
            self._since = now

    def seconds(self, now: float) -> float:
        with _lock:
            return self._total + (now - self._since if self.depth else 0.0)


class _Listener(threading.local):
    compiling: _Compiling | None = None  # that of the job on which this thread works

    def notify(self, event: Any) -> None:
        if self.compiling:
            self.compiling.change(1 if event.is_start else -1)


_lock = threading.Lock()
_by_job: WeakValueDictionary[str, _Compiling] = WeakValueDictionary()


@cache
def _listener() -> _Listener:
    from numba.core import event  # not before the first turn: a worker registers sooner without it

    event.Listener.register(_Listener)
    event.register("numba:compiler_lock", listener := _Listener())
    return listener


class Stopwatch:
    """Make it on the thread that does the work. Any thread may read it."""

    def __init__(self, job: str) -> None:
        with _lock:
            self._compiling = _listener().compiling = _by_job.setdefault(job, _Compiling())
        self._started = time.monotonic()
        self._compiled_before = self._compiling.seconds(self._started)

    @property
    def paused(self) -> bool:
        return self._compiling.depth > 0

    @property
    def compiled(self) -> float:
        return self._compiling.seconds(time.monotonic()) - self._compiled_before

    @property
    def seconds(self) -> float:
        return max(time.monotonic() - self._started - self.compiled, 0.0)
