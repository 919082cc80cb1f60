"""Reuse freed memory in a process that has been told to hand it straight back.

Dask starts its workers with `MALLOC_TRIM_THRESHOLD_` set, so glibc maps fresh pages for every array above 128 kB.
Faulting them in took two fifths of a scan's time.
"""

import contextlib
import ctypes
import os
import platform
from collections.abc import Iterator

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_IS_GLIBC = platform.libc_ver()[0] == "glibc"


@contextlib.contextmanager
def reusing_memory() -> Iterator[None]:
    """Within this block, up to 32 MB of freed arrays is kept. The process's own settings hold again afterwards."""
    trim, mmap = os.environ.get("MALLOC_TRIM_THRESHOLD_", ""), os.environ.get("MALLOC_MMAP_THRESHOLD_", "131072")
    if not (_IS_GLIBC and trim.isdecimal() and mmap.isdecimal() and int(trim) < 1 << 25):
        yield
        return
    _set_thresholds(1 << 25, 1 << 23)
    try:
        yield
    finally:
        _set_thresholds(int(trim), int(mmap))


def _set_thresholds(trim: int, mmap: int) -> None:
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_TRIM_THRESHOLD, trim)
    mallopt(_M_MMAP_THRESHOLD, mmap)
