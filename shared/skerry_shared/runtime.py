"""How skerry's own processes are set up: the command, and the children that it starts."""

import gc
import sys
import threading

BLAS_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# Between garbage collections. At the default of 700, imports spend a sixth of their time on them.
YOUNG_OBJECTS = 100_000
START_UP_SECONDS = 3.0


def has_interpreter() -> bool:
    """Whether `sys.executable` is Python. That of a bundled program would start the program again."""
    return bool(sys.executable) and not getattr(sys, "frozen", False)


def collect_seldom_at_first() -> None:
    """Only while the imports last, or a worker would keep the cycles of every job that it has ended."""
    back_to_usual = threading.Timer(START_UP_SECONDS, gc.set_threshold, gc.get_threshold())
    back_to_usual.daemon = True
    gc.set_threshold(YOUNG_OBJECTS)
    back_to_usual.start()
