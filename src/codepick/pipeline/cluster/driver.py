"""Hands problems to the cluster, a bounded number at a time, and yields results in order."""

import logging
import os
import secrets
import signal
import socket
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, Generic, TypeVar, cast
from urllib.parse import urlsplit

from ...errors import CodepickError, InputError, SandboxError, SetupError, cause_of, needs_extra
from ...formats.pool_files import Entry
from ...results import Failure
from ...settings import PoolSettings, Settings
from ...version import __version__
from . import node
from .file_transfer import FileSender

R = TypeVar("R")

_PATHS = "python path context ranker calibration demos templates replies cache_dir".split()
_RETRIES = 5
_AHEAD_FOR_EACH_CPU = 8
_LEAST_AHEAD = 32
_RECOUNT_SECONDS = 5
# A task has one CPU. A second program fills the time that the first spends waiting.
_WORKERS_IN_A_TASK = 2
_CONNECT_SECONDS = 10


def on_cluster(
    todo: Iterable[Entry | Failure], settings: PoolSettings, handle: node.Handle[R]
) -> Iterator[R | Failure]:
    job = node.Job(secrets.token_hex(8), __version__, _for_nodes(settings), handle)
    return _streamed(settings.ray or "auto", todo, job)


def _for_nodes(settings: Settings) -> Settings:
    if settings.budget:
        raise InputError("a budget of tokens cannot be kept across a Ray cluster")
    return settings.but(
        **{name: _absolute(getattr(settings, name)) for name in _PATHS},
        # As given, each is also a pattern of names.
        hide=(*settings.hide, *map(_absolute, settings.hide)),
        workers=settings.workers or _WORKERS_IN_A_TASK,
        on_usage=None,
    )


def _absolute(value: object) -> object:
    """A node has another working directory."""
    if isinstance(value, str | Path):
        return type(value)(os.path.abspath(value)) if os.path.exists(value) else value
    return tuple(map(_absolute, value)) if isinstance(value, tuple) else value


def _in_place(entry: Entry | Failure) -> Entry | Failure:
    """A repository is not sent, since its environment must be on each node too."""
    if isinstance(entry, Failure) or not entry.problem.repository:
        return entry
    folder = {"repository": entry.problem.repository.absolute()}
    return entry._replace(problem=entry.problem.model_copy(update=folder))


def _streamed(
    address: str, todo: Iterable[Entry | Failure], job: node.Job[R]
) -> Iterator[R | Failure]:
    with connected(address) as (ray, is_ours):
        tasks = _Tasks(ray, job)
        try:
            for entry in todo:
                tasks.add(_in_place(entry))
                while tasks.is_full() or tasks.first_is_done():
                    yield tasks.take()
            while tasks.pending:
                yield tasks.take()
        finally:
            # Leaving the cluster ends them too, and cancelling one as it ends can crash Ray.
            if not is_ours:
                tasks.cancel()


class _Tasks(Generic[R]):
    def __init__(self, ray: Any, job: node.Job[R]) -> None:
        self._ray, self._sender, self._version = ray, FileSender(ray), job.version
        try:
            self._job = ray.put(job)
        except TypeError as error:
            raise InputError(
                f"an option cannot be sent to the nodes ({error}): give models by name"
            ) from None
        how = ray.remote(num_cpus=1, max_retries=_RETRIES, retry_exceptions=[SandboxError])
        self._task = how(node.run)
        self.pending: deque[tuple[Entry, Any] | Failure] = deque()
        self._window, self._recount_at = 0, 0.0

    def add(self, entry: Entry | Failure) -> None:
        if isinstance(entry, Failure):
            self.pending.append(entry)
            return
        try:
            task = self._task.remote(self._job, entry, self._sender.stored_files(entry.problem))
        except (CodepickError, TypeError) as error:
            self.pending.append(entry.failure(f"it cannot be sent to the nodes: {error}"))
        else:
            self.pending.append((entry, task))

    def is_full(self) -> bool:
        """Tasks that wait are what makes an autoscaler add nodes, and the window grows with it."""
        if time.monotonic() > self._recount_at:
            cpus = int(self._ray.cluster_resources().get("CPU", 0))
            self._window = _LEAST_AHEAD + _AHEAD_FOR_EACH_CPU * cpus
            self._recount_at = time.monotonic() + _RECOUNT_SECONDS
        return len(self.pending) >= self._window

    def first_is_done(self) -> bool:
        if not self.pending:
            return False
        first = self.pending[0]
        return isinstance(first, Failure) or bool(self._ray.wait([first[1]], timeout=0)[0])

    def take(self) -> R | Failure:
        first = self.pending[0]
        result = first if isinstance(first, Failure) else self._result(*first)
        self.pending.popleft()
        return result

    def _result(self, entry: Entry, task: Any) -> R | Failure:
        errors = self._ray.exceptions
        try:
            return cast("R | Failure", self._ray.get(task))
        except errors.RayTaskError as error:
            if isinstance(error.cause, SetupError):
                raise error.cause from None
            if "No module named 'codepick" in str(error):
                raise SetupError(f"install codepick {self._version} on every node") from None
            return entry.failure(cause_of(error.cause))
        except errors.RayError as error:
            return entry.failure(f"Ray lost this problem: {str(error).strip().splitlines()[0]}")

    def cancel(self) -> None:
        for item in self.pending:
            if not isinstance(item, Failure):
                self._ray.cancel(item[1])


@contextmanager
def connected(address: str) -> Iterator[tuple[Any, bool]]:
    """The module `ray`, and whether the connection is ours. The caller's own is left open."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise SetupError(needs_extra("a cluster needs", "ray")) from None
    if ray.is_initialized():
        yield ray, False
        return
    on_termination = signal.getsignal(signal.SIGTERM)
    own = {"include_dashboard": False} if address == "local" else {}
    try:
        if address not in ("auto", "local"):
            _knock(address)
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **own)
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        raise SetupError(f"cannot join the Ray cluster at {address}: {error}") from None
    try:
        # Ray has just put its own in place.
        if on_termination is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_termination)
        yield ray, True
    finally:
        # It prints the repeated messages that it has held back.
        with redirect_stdout(sys.stderr):
            ray.shutdown()


def _knock(address: str) -> None:
    """Ray would go on trying a wrong address for many minutes."""
    parts = urlsplit(address if "://" in address else f"//{address}")
    if not parts.hostname or not parts.port:
        raise ValueError("an address is HOST:PORT, ray://HOST:PORT, auto or local")
    socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
