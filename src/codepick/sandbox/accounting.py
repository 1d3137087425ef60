"""What another process has used so far. Zero where that cannot be read."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import time
from typing import Any

_PLATFORM: str = sys.platform
# `struct rusage_info_v0`, as twelve 64-bit words.
_WORDS, _USER_TIME, _SYSTEM_TIME, _FOOTPRINT = 12, 2, 3, 9


def cpu_seconds(pid: int) -> float:
    if _PLATFORM == "darwin":
        usage = _darwin_usage(pid)
        return float((usage[_USER_TIME] + usage[_SYSTEM_TIME]) * _darwin()[1])
    if _PLATFORM == "linux":
        with contextlib.suppress(OSError):
            return time.clock_gettime((~pid << 3) | 2)  # what clock_getcpuclockid returns
    return 0.0


def queued_seconds(pid: int) -> float:
    total = 0
    with contextlib.suppress(OSError, IndexError, ValueError):
        for task in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{task}/schedstat", "rb") as file:
                total += int(file.read().split()[1])
    return total / 1e9


def memory_bytes(pid: int) -> int:
    if _PLATFORM == "darwin":
        return _darwin_usage(pid)[_FOOTPRINT]
    with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return 0


@functools.cache
def _darwin() -> tuple[Any, float]:
    """The system library, and the seconds in one tick of its clock."""
    import ctypes

    library, ratio = ctypes.CDLL(None), (ctypes.c_uint32 * 2)()
    library.mach_timebase_info(ratio)
    return library, ratio[0] / ratio[1] / 1e9


def _darwin_usage(pid: int) -> list[int]:
    import ctypes

    usage = (ctypes.c_uint64 * _WORDS)()
    _darwin()[0].proc_pid_rusage(pid, 0, usage)
    return list(usage)
