"""The cores and memory that this process may use, container limits included."""

import functools
import math
import os
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")

# Asking the system takes longer than a small fit, and no machine lacks this much.
_ALWAYS_FITS = 1 << 26


def _cgroup_numbers(*names: str) -> list[int]:
    """The numbers in the first of these cgroup files (version 2, then 1) that exists; none means no limit."""
    for name in names:
        if (CGROUP / name).is_file():
            return [int(word) for word in (CGROUP / name).read_text().split() if word.isdecimal()]
    return []


@functools.cache
def _core_quota() -> float:
    numbers = _cgroup_numbers("cpu.max", "cpu/cpu.cfs_quota_us") + _cgroup_numbers("cpu/cpu.cfs_period_us")
    return math.ceil(numbers[0] / numbers[1]) if len(numbers) == 2 else math.inf


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(min(cores, _core_quota()))


def free_memory() -> int:
    """The bytes that this process could still allocate."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    # A cgroup's own count of use includes page cache that it would give up, so subtract only what we hold.
    room = [limit - used.rss for limit in _cgroup_numbers("memory.max", "memory/memory.limit_in_bytes")]
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room.append(limit - used.vms)
    return max(min([psutil.virtual_memory().available, *room]), 0)


def fits_in_memory(n_bytes: int) -> bool:
    return n_bytes <= _ALWAYS_FITS or n_bytes <= 0.8 * free_memory()


def require_memory(n_bytes: int, what: str, instead: str) -> None:
    """Refuse an allocation that would not fit, before it is made."""
    if not fits_in_memory(n_bytes):
        raise MemoryError(
            f"{what} would take {n_bytes / 1e9:,.1f} GB, and {free_memory() / 1e9:,.1f} GB is free. {instead}"
        )
