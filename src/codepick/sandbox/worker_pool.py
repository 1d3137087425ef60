"""The process's warm workers, shared by all calls and threads."""

from __future__ import annotations

import atexit
import copy
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from ..errors import CancelledError, NoSandboxError
from ..hashing import digest
from ..settings import Settings
from . import inherited, mechanisms
from .attempts import attempt, retried
from .interpreter import Interpreter, inodes, interpreter_for, own_interpreter
from .launch import UnavailableError
from .limits import MOST_TASKS, Space
from .machine import usual_workers
from .mechanisms import Mechanism
from .process import Process
from .reuse import Reusable, ReusePool
from .turns import Turns
from .worker import Worker

T = TypeVar("T")
R = TypeVar("R")
L = TypeVar("L", bound=Reusable)

# Raise this when a fix changes what a run returns, so that results from before it are not reused.
_HARNESS_REVISION = 6
_STAMP = "installed files"
# Imported once in a worker of their own, since each takes longer than most tests do.
_HEAVY = {
    "asyncio": (),
    "matplotlib": ("pyplot",),
    "networkx": (),
    "numpy": ("linalg", "random", "testing"),
    "pandas": ("testing",),
    "pyarrow": (),
    "pydantic": ("main",),
    "pytest": (),
    "requests": (),
    "scipy": ("integrate", "linalg", "optimize", "signal", "spatial", "special", "stats"),
    "seaborn": (),
    "sklearn": (),
    "sqlalchemy": ("orm",),
    "statsmodels": ("api",),
    "sympy": (),
    "torch": (),
    "unittest": ("mock",),
    "xarray": (),
}
_BRINGS_PANDAS = {"seaborn", "statsmodels", "xarray"}
_BRINGS_NUMPY = {"matplotlib", "pandas", "scipy", "sklearn", "torch"}
_HEAVY_PARTS = {f"{package}.{part}" for package, parts in _HEAVY.items() for part in parts}


@dataclass(frozen=True)
class Service(Generic[R]):
    """What a worker's children run, and what the worker imports beforehand."""

    module: str
    """Its path below `codepick`, in a `guest` package. It defines `serve` and `warm_up`, and
    `warm_up_library` if its workers import any."""
    parse: Callable[[bytes], R]
    preload: tuple[str, ...] = ()
    runs_python: bool = True
    """Whether children run Python programs, and so need the user's interpreter and project."""

    @property
    def name(self) -> str:
        return self.module.rpartition(".")[2].removesuffix("_service")


class _WorkerKey(NamedTuple):
    """Workers of one key are interchangeable."""

    service: Service[Any]
    mode: str
    landlock_version: int | None
    interpreter: str
    packages: frozenset[str]
    files: tuple[tuple[str, int], ...]
    space: Space | None
    """For a worker whose children may start processes."""

    @property
    def is_special(self) -> bool:
        """There can be any number of such keys, so only the latest few workers are kept."""
        return bool(self.packages or self.interpreter or self.files)


class _Workers:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[tuple[_WorkerKey, Worker]] = []
        self._all: weakref.WeakSet[Worker] = weakref.WeakSet()

    def take(self, key: _WorkerKey, start: Callable[[], Worker]) -> Worker:
        while worker := self._take_idle(key):
            if worker.alive:
                return worker
            worker.close()
        return self.add(start())

    def add(self, worker: Worker) -> Worker:
        self._all.add(worker)
        return worker

    def _take_idle(self, key: _WorkerKey) -> Worker | None:
        with self._lock:
            for index in reversed(range(len(self._idle))):
                if self._idle[index][0] == key:
                    return self._idle.pop(index)[1]
        return None

    def give_back(self, key: _WorkerKey, worker: Worker, most_heavy: int) -> None:
        surplus = None
        with self._lock:
            self._idle.append((key, worker))
            if key.is_special:
                heavy = [at for at, (other, _) in enumerate(self._idle) if other.is_special]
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
_working: dict[tuple[str, bool], Mechanism] = {}
"""The mechanism that has passed its self-check, by mode and by whether it confines a tree."""
_without_trees: set[str] = set()
atexit.register(_workers.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.forget)


class Sandbox:
    """One caller's way to the workers. Cancelling it ends that caller's children only."""

    def __init__(
        self,
        settings: Settings,
        *,
        hidden: Sequence[str] = (),
        within: Sandbox | None = None,
        landlock_version: int | None = None,
    ) -> None:
        """One `within` another shares its workers and its view of the user's project.

        `hidden` is more to leave out of that project. `landlock_version` is the newest to use, so
        that an older kernel can be tried.
        """
        self._settings, self._landlock_version = settings, landlock_version
        self._mode, self._memory = settings.sandbox, settings.memory
        self.workers: int = (
            within.workers if within else settings.workers or usual_workers(self._memory)
        )
        self.interpreter: Callable[[], Interpreter] = (
            within.interpreter if within else interpreter_for(settings, hidden)
        )
        self._threads = ThreadPoolExecutor(self.workers, "codepick-program")
        self._turns: Turns = within._turns if within else Turns(self.workers)
        self._most_heavy = 2 * self.workers + 2
        self._most_pools = self.workers + 1  # as many as there are problems under way
        self.cancelled = threading.Event()
        caller = self._turns.caller(self.cancelled)
        self._turn = partial(self._turns.taken_by, caller) if within else nullcontext
        self._installed = ""
        """The state of the installed files when a result first depended on them."""
        self._latest: dict[bool, Worker] = {}
        self._pools: dict[str, ReusePool[Any]] = {}
        self._lock = threading.Lock()

    @property
    def identity(self) -> str:
        """All that could make the same code give another result, but for the time limit and for
        the installed files, which `stamped` adds where they matter.
        """
        python = self.interpreter().identity if self._settings.cache else ""
        return digest(_HARNESS_REVISION, python, self._memory, self._mode, inherited.identity())

    def with_memory(self, memory: int) -> Sandbox:
        """The same one, for children with another limit. It is closed with this one."""
        other = copy.copy(self)
        other._memory = memory
        return other

    def stamped(self, entries: Mapping[str, Any]) -> Mapping[str, Any]:
        """Results to store, each with the state of the installed files if any run may use them."""
        if not self._installed:
            return entries
        return {key: {_STAMP: self._installed, "entry": each} for key, each in entries.items()}

    def still_valid(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the `stamped` results whose files have not changed."""
        valid = dict(stored)
        for key, each in stored.items():
            if isinstance(each, dict) and _STAMP in each:
                valid[key] = each["entry"]
                if each[_STAMP] != self._use_installed(self.interpreter()):
                    del valid[key]
        return valid

    def _use_installed(self, interpreter: Interpreter) -> str:
        """Notes that results now depend on the installed files, and gives their state."""
        if self._settings.cache and not self._installed:
            self._installed = interpreter.installed_files
        return self._installed

    def each(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Do work that starts children, no more of it at once than there are workers."""
        work = retried(work)

        def in_turn(item: T) -> R:
            if self.cancelled.is_set():
                raise CancelledError
            with self._turn():
                return work(item)

        futures = [self._threads.submit(in_turn, item) for item in items]
        wait(futures, return_when="FIRST_EXCEPTION")
        wait(started := [future for future in futures if not future.cancel()])
        return [future.result() for future in started]

    def mechanism(self, *, tree: bool = False) -> str:
        """What confined the latest Python program or, with `tree`, the latest process tree."""
        if (worker := self._latest.get(tree)) is None:
            return ""
        return worker.mechanism.description.replace("Landlock", f"Landlock {worker.landlock}")

    def reuse_pool(self, key: str, start: Callable[[], L]) -> ReusePool[L]:
        """A pool of things that keep no state, and so may serve several problems.

        Only the latest few pools stay open.
        """
        with self._lock:
            found = self._pools.pop(key) if key in self._pools else ReusePool(start)
            self._pools[key] = found
            if len(self._pools) > self._most_pools:
                self._pools.pop(next(iter(self._pools))).close()
        return found

    def close(self) -> None:
        self.cancelled.set()
        self._threads.shutdown()
        with self._lock:
            while self._pools:
                self._pools.popitem()[1].close()

    def start(
        self,
        service: Service[R],
        *,
        imports: Iterable[str] = (),
        threads: bool = False,
        processes: bool = False,
        readable: Sequence[str] = (),
    ) -> Process[R]:
        """A new child. It may start `processes` if this machine can confine those."""
        how = {"memory": self._memory, "processes": MOST_TASKS, "address_space": True}
        if processes and self._mode not in _without_trees:
            try:
                return self.fork(service, how | {"threads": True}, imports, (), (), Space())
            except NoSandboxError:
                if (self._mode, True) in _working:
                    raise
                _without_trees.add(self._mode)
        return self.fork(service, how | {"threads": threads or processes}, imports, readable, ())

    @property
    def may_have_namespaces(self) -> bool:
        return mechanisms.NAMESPACES in _to_try(self._mode, tree=True)

    def keep_worker(
        self, service: Service[Any], readable: Sequence[str], space: Space, own: dict[str, Any]
    ) -> Worker:
        """Starts a worker for process trees that no other caller gets.

        `own` says what it mounts.
        """
        key = _WorkerKey(service, self._mode, self._landlock_version, "", frozenset(), (), space)
        return _workers.add(_start_worker(key, own_interpreter(), readable, own))

    def fork(
        self,
        service: Service[R],
        limits: dict[str, Any],
        imports: Iterable[str],
        readable: Sequence[str],
        streams: Sequence[int],
        space: Space | None = None,
        kept: Worker | None = None,
    ) -> Process[R]:
        """Forks a child. With `space` to write in, the child is the first process of a tree."""
        interpreter = self.interpreter() if service.runs_python else own_interpreter()
        heavy = [
            name for name in interpreter.with_indirect(imports) if _is_heavy(name, interpreter)
        ]
        packages = frozenset(name.partition(".")[0] for name in heavy)
        if packages & _BRINGS_PANDAS:
            packages |= {"pandas"}
        if packages & _BRINGS_NUMPY:
            packages |= {"numpy"}
        # Until it is known which mechanism works, it may be one that fixes a worker's files.
        usual = _working.get((self._mode, False))
        given = [*readable, space.folder] if space and space.folder else readable
        files = inodes(given) if given and (space or usual is None or usual.wrap) else ()
        version = self._landlock_version
        # Only a child that keeps to the standard library's plain modules has no threads.
        may_use_installed = (limits["threads"] or packages) and service.name != "command"
        installed = self._use_installed(interpreter) if may_use_installed else ""
        # A worker that has imported a package goes on with it as it was then.
        python = interpreter.key + (installed if packages else "")
        key = _WorkerKey(service, self._mode, version, python, packages, files, space)
        inherited.require_room(limits, space)
        worker = kept or _workers.take(key, lambda: _start_worker(key, interpreter, readable))
        self._latest[space is not None] = worker
        if files and not (space or worker.mechanism.wrap):
            key = key._replace(files=())
        order = limits | {
            "readable": list(readable),
            "is_repeat": attempt.is_repeat,
            # Only names from the list: the worker imports them outside Landlock.
            "preload": sorted(packages | {name for name in heavy if name in _HEAVY_PARTS}),
        }
        return Process(
            worker,
            order,
            service.parse,
            list(streams),
            self.cancelled,
            lambda used: None if kept else _workers.give_back(key, used, self._most_heavy),
            limits.get("output", 0),
        )


def _to_try(mode: str, *, tree: bool) -> list[Mechanism]:
    return [known] if (known := _working.get((mode, tree))) else mechanisms.to_try(mode, tree=tree)


def _start_worker(
    key: _WorkerKey,
    interpreter: Interpreter,
    readable: Sequence[str],
    own: dict[str, Any] | None = None,
) -> Worker:
    settings = {
        **(own or {}),
        "service": key.service.name,
        "module": key.service.module,
        "preload": key.service.preload,
        "landlock_version": key.landlock_version,
    }
    tree, causes = key.space is not None, []
    usual = _to_try(key.mode, tree=tree)
    for mechanism in [mechanisms.NAMESPACES] if settings.get("overlays") else usual:
        try:
            worker = Worker(mechanism, interpreter, readable, settings, key.space)
        except UnavailableError as error:
            causes.append(f"{mechanism.name}: {error}")
        else:
            _working[key.mode, tree] = mechanism
            return worker
    raise mechanisms.refusal(causes, "commands" if tree else "programs")


def _is_heavy(module: str, interpreter: Interpreter) -> bool:
    package = module.partition(".")[0]
    return package in _HEAVY and interpreter.has_library(package)
