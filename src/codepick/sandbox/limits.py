"""Limits that are checked from outside, where no program can stop them, and the usable cores."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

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


def usable_cores() -> int:
    """A container often sees all of its host's cores, and may use only a few."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([allowed or 1, *quotas(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))])


def quotas(membership: Path, mount: Path) -> Iterator[int]:
    """The cores that this process's cgroup, and each one above it, may use."""
    for line in _read(membership).splitlines():
        controllers, _, group = line.partition(":")[2].partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        top = mount / "cpu" if controllers else mount
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        own = PurePosixPath(group.lstrip("/"))
        for part in (own, *own.parents):
            fields = " ".join(_read(top / part / name) for name in names).split()
            # No quota is "max", or -1 in version 1.
            if len(fields) == 2 and all(field.isdigit() and int(field) for field in fields):
                yield math.ceil(int(fields[0]) / int(fields[1]))


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except (OSError, ValueError):
        return ""
