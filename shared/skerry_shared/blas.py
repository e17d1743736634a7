"""Holds BLAS to one thread: a worker has only its own core, and more threads would round differently."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

LONGEST_START = 5.0  # seconds; a library that cannot be limited must not hold up the search

_lock = threading.Lock()
_process_limit = ExitStack()
_holders = 0


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """OpenBLAS has one limit for the process, which lasts while any thread is inside. MKL's is per thread."""
    global _holders
    with _lock:
        blas = _libraries(len(sys.modules))
        if not _holders:
            _process_limit.enter_context(_limited_on_another_thread(blas))
        _holders += 1
    try:
        with blas.limit(limits=1):
            yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _process_limit.close()


@lru_cache(maxsize=1)
def _libraries(modules: int) -> Any:
    """Sought again after any import, which may have loaded another, as SciPy's does."""
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _limited_on_another_thread(blas: Any) -> Iterator[None]:
    """Only the thread that set the process's limit can lift it, and the first one in may leave first."""
    limited, released = threading.Event(), threading.Event()

    def keep() -> None:
        with blas.limit(limits=1):
            limited.set()
            released.wait()

    keeper = threading.Thread(target=keep, name="skerry-blas", daemon=True)
    keeper.start()
    limited.wait(LONGEST_START)
    try:
        yield
    finally:
        released.set()
        keeper.join()
