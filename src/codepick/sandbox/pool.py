"""The process's warm workers, shared by all calls and threads."""

from __future__ import annotations

import atexit
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ..errors import NoSandboxError
from .interpreter import is_installed
from .process import Process
from .stock import ProcessStock
from .watch import FILE_BYTES
from .worker import CHOICES, Worker

# Imported once in a worker of their own, since each takes longer than most tests do.
_HEAVY = {
    "asyncio": (),
    "matplotlib": ("pyplot",),
    "networkx": (),
    "numpy": ("linalg", "random"),
    "pandas": (),
    "pytest": (),
    "scipy": ("integrate", "linalg", "optimize", "signal", "spatial", "special", "stats"),
    "sklearn": (),
    "sympy": (),
    "torch": (),
    "unittest": ("mock",),
}
_BRINGS_NUMPY = {"matplotlib", "pandas", "scipy", "sklearn", "torch"}
_HEAVY_PARTS = {f"{package}.{part}" for package, parts in _HEAVY.items() for part in parts}


@dataclass(frozen=True)
class Service:
    """A module of `codepick.guest` that children run, and what its workers import beforehand."""

    module: str
    preload: tuple[str, ...] = ()


_Flavour = tuple[Service, bool, int | None, frozenset[str]]


class _Workers:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[tuple[_Flavour, Worker]] = []
        self._all: weakref.WeakSet[Worker] = weakref.WeakSet()

    def take(self, flavour: _Flavour) -> Worker:
        while worker := self._take_idle(flavour):
            if worker.alive:
                return worker
            worker.close()
        service, confine, landlock_version, _ = flavour
        worker = Worker(
            {
                "service": service.module,
                "preload": service.preload,
                "confine": confine,
                "landlock_version": landlock_version,
                "file_bytes": FILE_BYTES,
            }
        )
        self._all.add(worker)
        return worker

    def _take_idle(self, flavour: _Flavour) -> Worker | None:
        with self._lock:
            for index in reversed(range(len(self._idle))):
                if self._idle[index][0] == flavour:
                    return self._idle.pop(index)[1]
        return None

    def give_back(self, flavour: _Flavour, worker: Worker, most_heavy: int) -> None:
        surplus = None
        with self._lock:
            self._idle.append((flavour, worker))
            if flavour[3]:
                heavy = [index for index, (other, _) in enumerate(self._idle) if other[3]]
                if len(heavy) > most_heavy:
                    surplus = self._idle.pop(heavy[0])[1]
        if surplus:
            surplus.close()

    def close(self) -> None:
        workers = list(self._all)
        for worker in workers:
            worker.disconnect()
        for worker in workers:
            worker.close()

    def forget(self) -> None:
        """After a fork the workers are still the parent's, and must see it go when it goes."""
        for worker in list(self._all):
            worker.disconnect()
        self._lock, self._idle, self._all = threading.Lock(), [], weakref.WeakSet()


_workers = _Workers()
atexit.register(_workers.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.forget)


class Sandbox:
    """One caller's way to the workers. Cancelling it ends that caller's children only."""

    def __init__(
        self, *, confine: bool, memory: int, workers: int, landlock_version: int | None = None
    ) -> None:
        self._confine, self._memory, self._landlock_version = confine, memory, landlock_version
        self._most_heavy = 2 * workers + 2
        self._most_stocks = workers + 1  # as many as there are problems under way
        self.cancelled = threading.Event()
        self.landlock: int | None = None
        self._stocks: dict[str, ProcessStock] = {}
        self._lock = threading.Lock()

    def stock(self, key: str, start: Callable[[], Process]) -> ProcessStock:
        """Children that keep no state, and so may serve several problems. The latest few stay."""
        with self._lock:
            found = self._stocks.pop(key) if key in self._stocks else ProcessStock(start)
            self._stocks[key] = found
            if len(self._stocks) > self._most_stocks:
                self._stocks.pop(next(iter(self._stocks))).close()
        return found

    def close(self) -> None:
        with self._lock:
            while self._stocks:
                self._stocks.popitem()[1].close()

    def start(
        self,
        service: Service,
        *,
        imports: Iterable[str] = (),
        threads: bool = False,
        readable: Sequence[str] = (),
        streams: Sequence[int] = (),
    ) -> Process:
        """A new child. `streams` become its standard input and output."""
        if os.name != "posix":
            raise NoSandboxError("programs cannot be run on Windows itself. Use codepick in WSL 2.")
        if self._confine and sys.platform != "linux":
            raise NoSandboxError(f"programs cannot be confined on {sys.platform}. {CHOICES}")
        heavy = [name for name in imports if _is_heavy(name)]
        packages = frozenset(name.partition(".")[0] for name in heavy)
        if packages & _BRINGS_NUMPY:
            packages |= {"numpy"}
        flavour = (service, self._confine, self._landlock_version, packages)
        worker = _workers.take(flavour)
        self.landlock = worker.landlock
        order = {
            "memory": self._memory,
            "threads": threads,
            "readable": list(readable),
            # Only names from the list: the worker imports them outside Landlock.
            "preload": sorted(packages | {name for name in heavy if name in _HEAVY_PARTS}),
        }
        return Process(
            worker,
            order,
            list(streams),
            self.cancelled,
            lambda used: _workers.give_back(flavour, used, self._most_heavy),
        )


def _is_heavy(module: str) -> bool:
    package = module.partition(".")[0]
    return package in _HEAVY and is_installed(package)
