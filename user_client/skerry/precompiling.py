"""On a first run, other processes compile the kernels that the job will need next.

Numba compiles on one core, and only when a kernel is called. The processes share the kernel cache.
"""

import subprocess
import sys
from contextlib import suppress

from skerry_agents.worker.machine import free_bytes
from skerry_shared.limits import MIB
from skerry_shared.runtime import has_interpreter

ROOM = 1024 * MIB  # that must be free for each process, which takes under half of it
_BREEDING = ("-c", "import skerry_agents.problems.formula.warm_up as w; w.compile_breeding()")
_KIND = ("-m", "skerry", "compile")

# For the kinds that compile longest: Python's arguments in each process.
LATER: dict[str, list[tuple[str, ...]]] = {
    "formula": [_BREEDING],
    "dynamics": [_BREEDING, (*_KIND, "formula")],
    "discover": [_BREEDING, (*_KIND, "lsystem"), (*_KIND, "forecast")],
}


class Precompiler:
    def __init__(self) -> None:
        self._processes: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}

    def start(self, kind: str) -> None:
        """Each process is started once. Whatever it fails to compile, the job compiles itself."""
        if not has_interpreter():
            return
        for arguments in LATER.get(kind, [])[: max(free_bytes() // ROOM, 0)]:
            if arguments not in self._processes:
                with suppress(OSError):  # such as a limit on processes
                    self._processes[arguments] = subprocess.Popen(
                        [sys.executable, "-P", *arguments],
                        stdin=subprocess.DEVNULL,
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL,
                    )

    def close(self) -> None:
        for process in self._processes.values():
            process.kill()
            process.wait()
