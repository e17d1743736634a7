"""What this machine has to spare. psutil is imported late, since an easy job ends before it is needed."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # by controller, in cgroups v2 and v1


def idle_cores(seconds: float) -> float:
    """Of the whole machine, over the next `seconds`."""
    import psutil

    return float(psutil.cpu_count() * (1 - psutil.cpu_percent(seconds) / 100))


def free_bytes() -> int:
    import psutil

    used = psutil.Process().memory_info().rss
    return int(min([psutil.virtual_memory().available, *(limit - used for limit in _memory_limits())]))


def give_way(pids: Collection[int]) -> None:
    """Give these processes the lowest priority if they outnumber the cores, lest they starve this one."""
    import psutil
    from joblib import cpu_count

    for pid in pids if len(pids) > cpu_count() else ():
        with suppress(psutil.Error):  # it has just ended
            psutil.Process(pid).nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))


def _memory_limits() -> Iterator[int]:
    """Those of a container or a batch job, which psutil does not see: of our cgroup, and each above it."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controller, path = line.split(":", 2)
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents) if controller in LIMIT_FILES else ():
            with suppress(OSError, ValueError):  # a container sees only its own, and "max" is no limit
                yield int((CGROUPS / controller / folder / LIMIT_FILES[controller]).read_text())
