"""What a worker does to itself once, and to each child before any untrusted code runs."""

from __future__ import annotations

import _thread
import contextlib
import mmap
import os
import resource
import signal
import socket
import sys
from typing import Any

from .folders import empty
from .proc import machine_tasks, proc_field

SPARE_TASKS = 256
_SIGKILL = int(signal.SIGKILL)


def cap(kind: int, value: int) -> None:
    hard = resource.getrlimit(kind)[1]
    if hard != resource.RLIM_INFINITY:
        value = min(value, hard)
    resource.setrlimit(kind, (value, value))


def cap_new_tasks(count: int) -> None:
    """The kernel counts all of the user's tasks, which are at most all of the machine's."""
    if (tasks := machine_tasks()) is not None:
        cap(resource.RLIMIT_NPROC, tasks + count)


def _fits_in(address_space: int) -> bool:
    """Whether one more page can be mapped under this limit, as it can if limits do not work."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    try:
        resource.setrlimit(resource.RLIMIT_AS, (address_space, before[1]))
    except (ValueError, OSError):
        return True
    try:
        mmap.mmap(-1, mmap.PAGESIZE).close()
    except (OSError, MemoryError):
        return False
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
    return True


def _address_space() -> int:
    if pages := proc_field("/proc/self/statm", 0):
        return int(pages) * mmap.PAGESIZE
    size = 0
    for bit in reversed(range(20, 44)):
        size += 0 if _fits_in(size + (1 << bit)) else 1 << bit
    return size


class ResourceLimited:
    """Resource limits alone, through portable calls."""

    version: int | None = None
    open_files, is_tree = 64, False

    def __init__(self, settings: dict[str, Any]) -> None:
        self.pid, self._scratch = os.getpid(), settings["scratch"]
        cap(resource.RLIMIT_CORE, 0)
        cap(resource.RLIMIT_FSIZE, settings["file_bytes"])
        cap(resource.RLIMIT_NOFILE, self.open_files)
        self._inherited = [
            (hard, option)
            for kind, option in ((resource.RLIMIT_AS, "v"), (resource.RLIMIT_DATA, "d"))
            if (hard := resource.getrlimit(kind)[1]) != resource.RLIM_INFINITY
        ]
        self.caps_memory = not _fits_in(mmap.PAGESIZE)
        """False on macOS, where codepick watches a child's memory instead."""
        self.measure()

    def measure(self) -> None:
        """The worker's own address space, preloaded libraries included, is not charged."""
        self._baseline = _address_space() if self.caps_memory else 0

    def fork(self, order: dict[str, Any]) -> int:
        return os.fork()

    def wait_for(self, descriptor: int) -> None:
        """Attend to the child, if it needs that, until there is something to read."""

    def offer_ports(self, ports: list[int], relay: socket.socket) -> None:
        """In a child that has a loopback of its own, make these lead to the machine's."""

    def enter(self, order: dict[str, Any]) -> None:
        os.setsid()
        self._limit(order)

    def reap(self, child: int, *, has_ended: bool) -> None:
        """End the child, unless it has been waited for, and all that it started."""
        if not has_ended:
            with contextlib.suppress(PermissionError):  # macOS refuses to signal one that has ended
                os.kill(child, _SIGKILL)
        self._kill_the_rest(child)
        with contextlib.suppress(ChildProcessError):
            while True:
                os.wait()

    def tidy(self) -> None:
        if os.listdir(self._scratch):
            empty(self._scratch)

    def leave(self) -> None:
        with contextlib.suppress(OSError):
            self.tidy()
            os.rmdir(self._scratch)

    def _kill_the_rest(self, child: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child, _SIGKILL)

    def _address_space_for(self, order: dict[str, Any]) -> int:
        """Only here is it known how much of an inherited limit the preloaded libraries take."""
        size: int = self._baseline + order["memory"]
        for hard, option in self._inherited:
            if hard < size or not all(name in sys.modules for name in order.get("preload", ())):
                raise OSError(f"`ulimit -{option} {hard >> 10}` leaves too little for its imports")
        return size

    def _limit(self, order: dict[str, Any]) -> None:
        if self.caps_memory:
            size = self._address_space_for(order)
            resource.setrlimit(resource.RLIMIT_AS, (size, size))
        # On macOS this limit counts processes, and not threads.
        if not order["threads"] or sys.platform == "darwin":
            resource.setrlimit(resource.RLIMIT_NPROC, (0, 0))
        else:
            cap_new_tasks(SPARE_TASKS)


class Filtered(ResourceLimited):
    """Limits and seccomp."""

    def __init__(self, settings: dict[str, Any]) -> None:
        from . import libc, seccomp

        super().__init__(settings)
        self._seccomp, self._bare_fork = seccomp, libc.fork
        self._die_with_worker = libc.prepared("prctl", libc.PR_SET_PDEATHSIG, _SIGKILL)
        if os.getuid() == 0:
            # The kernel exempts root's real user id from the task limit. File access follows
            # the effective id, which stays.
            with contextlib.suppress(OSError):
                os.setresuid(libc.NOBODY, -1, -1)
                # Or access(2), which SQLite relies on, would answer for the new real id.
                libc.prctl(libc.PR_SET_SECUREBITS, libc.SECBIT_NO_SETUID_FIXUP)
        libc.drop_capabilities()
        libc.prctl(libc.PR_SET_NO_NEW_PRIVS, 1)
        seccomp.confine_worker()

    def fork(self, order: dict[str, Any]) -> int:
        """Python's hooks after a fork touch half of all the pages that a short program does.

        They serve threads, and seed generators that are seeded again anyway.
        """
        if order.get("threads", True) or _thread._count() or (child := self._bare_fork()) < 0:
            return os.fork()
        return int(child)

    def enter(self, order: dict[str, Any]) -> None:
        self._die_with_worker()
        self._limit(order)
        self._seccomp.confine_child()

    def reap(self, child: int, *, has_ended: bool) -> None:
        """It cannot have started any other process."""
        if not has_ended:
            os.kill(child, _SIGKILL)
            os.waitpid(child, 0)


class Landlocked(Filtered):
    """Limits, seccomp and Landlock."""

    version: int

    def __init__(self, settings: dict[str, Any]) -> None:
        from . import landlock

        self._landlock = landlock
        available = landlock.version()
        self.version = min(available, settings["landlock_version"] or available)
        self._readable, self._listable = settings["readable"], settings["listable"]
        self._writable = [settings["scratch"], os.devnull]
        self._rules = self._ruleset([])
        self._enforce = landlock.enforcer(self._rules)
        super().__init__(settings)
        self._always_filter = (
            self.version < landlock.SIGNAL_SCOPE_VERSION or not _task_limit_holds()
        )

    def _ruleset(self, more: list[str]) -> int:
        readable = [*self._readable, *more]
        return self._landlock.ruleset(self.version, readable, self._listable, self._writable)

    def enter(self, order: dict[str, Any]) -> None:
        self._die_with_worker()
        self._limit(order)
        if order["readable"]:
            rules = self._ruleset(order["readable"])
            self._landlock.enforcer(rules)()
            os.close(rules)
        else:
            self._enforce()
        os.close(self._rules)
        # Without threads, a task limit of zero stops forks and Landlock stops signals.
        # A repeat must also tell a SIGKILL of its own from one from outside.
        if order["threads"] or order["is_repeat"] or self._always_filter:
            self._seccomp.confine_child()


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
