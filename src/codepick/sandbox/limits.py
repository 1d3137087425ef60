"""Limits that are checked from outside, where a program cannot switch them off."""

from __future__ import annotations

import contextlib
import os

import psutil

FILE_BYTES = 64 << 20
"""The most that a child may write to any one file, its replies and its output included."""
DISK_BYTES = 128 << 20
DISK_ENTRIES = 2000
_WAITING_SLACK = 0.5
_CPU_SLACK = 0.05


def wall_limit(seconds: float) -> float:
    """Time that a test may take in all, sleeping included but not queueing for a core."""
    return 2 * seconds + _WAITING_SLACK


def cpu_seconds(pid: int) -> float:
    with contextlib.suppress(psutil.Error):
        times = psutil.Process(pid).cpu_times()
        return times.user + times.system
    return 0.0


def memory_bytes(pid: int) -> int:
    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).memory_info().rss
    return 0


def queued_seconds(pid: int) -> float:
    """Its wait for a core, which psutil does not report."""
    total = 0
    with contextlib.suppress(OSError, IndexError, ValueError):
        for task in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{task}/schedstat", "rb") as file:
                total += int(file.read().split()[1])
    return total / 1e9


class Stopwatch:
    """The time that one test has used.

    The clocks are first read at the first check, so a quick test costs no system call.
    """

    def __init__(self, pid: int, seconds: float) -> None:
        self._pid, self._seconds = pid, seconds
        self._start: tuple[float, float] | None = None
        self._waited = 0.0

    def overrun(self, waited: float) -> bool:
        """Whether the test is over its limits, after another wait of so many seconds."""
        now = cpu_seconds(self._pid), queued_seconds(self._pid)
        if self._start is None:
            self._start = now
            return False
        self._waited += waited
        cpu, queued = now[0] - self._start[0], now[1] - self._start[1]
        # The child's own timer is exact. This is for a program that has stopped it.
        over_cpu = cpu > 1.05 * self._seconds + _CPU_SLACK
        return over_cpu or self._waited - queued > wall_limit(self._seconds)


def disk_overrun(pid: int, scratch: str) -> bool:
    used = entries = 0
    folders = [scratch]
    while folders and entries <= DISK_ENTRIES:
        with contextlib.suppress(OSError), os.scandir(folders.pop()) as found:
            for entry in found:
                entries += 1
                if entries > DISK_ENTRIES:
                    break
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                else:
                    used += entry.stat(follow_symlinks=False).st_size
    with contextlib.suppress(OSError):
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            link = f"/proc/{pid}/fd/{descriptor}"
            with contextlib.suppress(OSError):
                target = os.readlink(link)
                if target.startswith(scratch) and target.endswith(" (deleted)"):
                    used += os.stat(link).st_size
    # A deleted file can also be held by a mapping, which does not show how large it is.
    with contextlib.suppress(OSError), open(f"/proc/{pid}/maps") as maps:
        held = {line.split()[4] for line in maps if scratch in line and "(deleted)" in line}
        used += len(held) * FILE_BYTES
    return used > DISK_BYTES or entries > DISK_ENTRIES
