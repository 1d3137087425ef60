"""What a worker does to itself once, and to each child before any untrusted code runs."""

from __future__ import annotations

import contextlib
import os
import resource
import signal
from typing import Any

OPEN_FILES = 64
SPARE_TASKS = 256
_SIGKILL = int(signal.SIGKILL)
_NOBODY = 65534
_SIGNAL_SCOPE_VERSION = 6


def _cap(kind: int, value: int) -> None:
    hard = resource.getrlimit(kind)[1]
    if hard != resource.RLIM_INFINITY:
        value = min(value, hard)
    resource.setrlimit(kind, (value, value))


def _proc_field(path: str, index: int) -> str | None:
    try:
        with open(path) as file:
            return file.read().split()[index]
    except (OSError, IndexError):
        return None


class Limits:
    """Resource limits alone, through portable calls."""

    def __init__(self, settings: dict[str, Any]) -> None:
        _cap(resource.RLIMIT_CORE, 0)
        _cap(resource.RLIMIT_FSIZE, settings["file_bytes"])
        _cap(resource.RLIMIT_NOFILE, OPEN_FILES)
        self.measure()

    def measure(self) -> None:
        """The worker's own address space, preloaded libraries included, is not charged."""
        pages = _proc_field("/proc/self/statm", 0)
        self._baseline = int(pages or 0) * resource.getpagesize()

    def enter(self, order: dict[str, Any]) -> None:
        os.setsid()
        self._limit(order)

    def kill(self, child: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child, _SIGKILL)
        os.kill(child, _SIGKILL)

    def _limit(self, order: dict[str, Any]) -> None:
        try:
            _cap(resource.RLIMIT_AS, self._baseline + order["memory"])
        except (ValueError, OSError):
            # macOS refuses address-space limits; `codepick doctor` reports the gap.
            if os.uname().sysname != "Darwin":
                raise
        if not order["threads"]:
            _cap(resource.RLIMIT_NPROC, 0)
        elif tasks := _proc_field("/proc/loadavg", 3):
            # The kernel counts all of the user's tasks, which are at most all of the machine's.
            _cap(resource.RLIMIT_NPROC, int(tasks.split("/")[1]) + SPARE_TASKS)


class Confinement(Limits):
    """Limits, Landlock and seccomp."""

    def __init__(self, settings: dict[str, Any]) -> None:
        from . import landlock, libc, seccomp

        super().__init__(settings)
        self._landlock, self._seccomp = landlock, seccomp
        available = landlock.version()
        self.version = min(available, settings.get("landlock_version") or available)
        self._readable = landlock.interpreter_paths()
        self._writable = [settings["scratch"], os.devnull]
        self._rules = landlock.ruleset(self.version, self._readable, self._writable)
        self._enforce = landlock.enforcer(self._rules)
        self._die_with_worker = libc.prepared("prctl", libc.PR_SET_PDEATHSIG, _SIGKILL)
        if os.getuid() == 0:
            # The kernel exempts root's real user id from the task limit. File access follows
            # the effective id, which stays.
            with contextlib.suppress(OSError):
                os.setresuid(_NOBODY, -1, -1)
                # Or access(2), which SQLite relies on, would answer for the new real id.
                libc.prctl(libc.PR_SET_SECUREBITS, libc.SECBIT_NO_SETUID_FIXUP)
        libc.drop_capabilities()
        libc.prctl(libc.PR_SET_NO_NEW_PRIVS, 1)
        seccomp.confine_worker()
        self._always_filter = self.version < _SIGNAL_SCOPE_VERSION or not _task_limit_holds()

    def enter(self, order: dict[str, Any]) -> None:
        self._die_with_worker()
        self._limit(order)
        if order["readable"]:
            readable = [*self._readable, *order["readable"]]
            rules = self._landlock.ruleset(self.version, readable, self._writable)
            self._landlock.enforcer(rules)()
            os.close(rules)
        else:
            self._enforce()
        os.close(self._rules)
        # Without threads, a task limit of zero stops forks and Landlock stops signals.
        if order["threads"] or self._always_filter:
            self._seccomp.confine_child()

    def kill(self, child: int) -> None:
        """It cannot have started any other process."""
        os.kill(child, _SIGKILL)


def _task_limit_holds() -> bool:
    before = resource.getrlimit(resource.RLIMIT_NPROC)
    resource.setrlimit(resource.RLIMIT_NPROC, (0, before[1]))
    try:
        child = os.fork()
    except BlockingIOError:
        return True
    finally:
        resource.setrlimit(resource.RLIMIT_NPROC, before)
    if child == 0:
        os._exit(0)
    os.waitpid(child, 0)
    return False
