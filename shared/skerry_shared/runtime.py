"""How skerry's own processes are set up: the command, and the children that it starts."""

import sys

BLAS_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# Between garbage collections. At the default of 700, imports spend a sixth of their time on them.
YOUNG_OBJECTS = 100_000


def has_interpreter() -> bool:
    """Whether `sys.executable` is Python. That of a bundled program would start the program again."""
    return bool(sys.executable) and not getattr(sys, "frozen", False)
