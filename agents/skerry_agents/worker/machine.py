"""The cores and the memory that this process may use. A container or a batch job limits both by cgroups."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def usable_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([allowed, *(math.ceil(quota / period) for quota, period in quotas)])


def idle_cores(seconds: float) -> float:
    """Of the whole machine, over the next `seconds`."""
    import psutil  # an easy job ends before it is needed

    return float(psutil.cpu_count() * (1 - psutil.cpu_percent(seconds) / 100))


def free_bytes() -> int:
    import psutil

    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    used = psutil.Process().memory_info().rss
    return int(min([psutil.virtual_memory().available, *(limit - used for (limit,) in limits)]))


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in these files, for our cgroup and each above it. Only cgroups v1 names a `controller`."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, path = line.split(":", 2)
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents) if controller in controllers.split(",") else ():
            with suppress(OSError, ValueError):  # a container sees only its own, and "max" is no limit
                texts = [(CGROUPS / controller / folder / name).read_text() for name in files]
                if (numbers := [int(word) for word in " ".join(texts).split()]) and min(numbers) > 0:
                    yield numbers
