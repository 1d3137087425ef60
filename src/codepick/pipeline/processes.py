"""Whole problems, spread over several processes. One Python process keeps only a few cores busy.

Each is a fresh interpreter that imports codepick alone, so the caller needs no main guard.
"""

import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from io import BytesIO
from itertools import count
from typing import IO, Any, Generic, TypeVar

from ..databases import QueryCallback
from ..errors import SandboxError
from ..formats.pool_files import Entry
from ..methods.fault_aware import Trained
from ..results import Failure
from ..sandbox import machine
from .cluster import node
from .engine import Engine, tune_interpreter

R = TypeVar("R")

_WORKERS_EACH = 2
_LEAST_WORKERS = 6
_LARGE_PROBLEM = 1000
"""Candidates. Such a problem stays in the first process, whose workers are all of them."""
_AHEAD_FOR_EACH = 16
_OWN_BYTES = 512 << 20
_START = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    f"from {__name__} import serve; serve()"
)


def count_for(engine: Engine, job: node.Job[Any]) -> int:
    """It is 0 where a model or the caller's own code would have to go with the job."""
    settings, workers = engine.settings, engine.sandbox.workers
    if (
        workers < _LEAST_WORKERS
        or settings.ranker
        or (settings.scorer, settings.judge) != (None, None)
    ):
        return 0
    if not (sys.executable and _pickled(job)):
        return 0
    room = machine.memory_budget() // (settings.memory + _OWN_BYTES)
    helpers = min(workers // _WORKERS_EACH, room)
    return helpers if helpers > 1 else 0


def _pickled(value: object) -> bytes | None:
    class Pickler(pickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            if getattr(part, "__module__", "") == "__main__" or isinstance(
                part, Trained | QueryCallback
            ):
                raise pickle.PicklingError
            return NotImplemented

    with suppress(pickle.PicklingError, TypeError, AttributeError, RecursionError):
        Pickler(stream := BytesIO()).dump(value)
        return stream.getvalue()
    return None


def _bare(entry: Entry) -> Entry:
    """Its `meta` stays here, since another process may not know the caller's classes."""
    return entry._replace(problem=entry.problem.model_copy(update={"meta": None}))


def with_helpers(
    todo: Iterable[Entry | Failure], engine: Engine, job: node.Job[R], helpers: int
) -> Iterator[R | Failure]:
    """The first process only reads, hands out, and yields in order."""
    each, spare = divmod(engine.sandbox.workers, helpers)
    with ExitStack() as stack:
        team = [
            stack.enter_context(closing(_Helper(job, each + (number < spare), helpers)))
            for number in range(helpers)
        ]
        pending: deque[Future[R | Failure]] = deque()
        for entry in todo:
            is_light = (
                not isinstance(entry, Failure) and len(entry.problem.candidates) < _LARGE_PROBLEM
            )
            if is_light and isinstance(entry, Entry) and (packed := _pickled(_bare(entry))):
                pending.append(_hand_out(team, entry, packed))
            else:
                pending.append(engine.submit(partial(job.handle, entry, engine)))
            while pending and (len(pending) >= _AHEAD_FOR_EACH * helpers or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _hand_out(team: "list[_Helper[R]]", entry: Entry, packed: bytes) -> Future[R | Failure]:
    """To the least busy, once one has room. A slow problem then holds up few others."""
    while (helper := min(team, key=lambda each: each.load)).load >= 1:
        _Helper.finished.wait(0.1)
        _Helper.finished.clear()
    return helper.submit(entry, packed)


class _Helper(Generic[R]):
    finished = threading.Event()

    def __init__(self, job: node.Job[R], workers: int, sharers: int) -> None:
        self._opening, self._workers = (job, workers, sharers), workers
        self._under_way: dict[int, tuple[Entry, Future[R | Failure]]] = {}
        self._numbers, self._lock = count(), threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def load(self) -> float:
        return len(self._under_way) / (self._workers + 1)

    def submit(self, entry: Entry, packed: bytes) -> Future[R | Failure]:
        future: Future[R | Failure] = Future()
        with self._lock:
            self._under_way[number := next(self._numbers)] = entry, future
            messages: list[object] = [] if self._process else [sys.path, self._opening]
            process = self._process = self._process or self._start()
        with suppress(OSError):  # its reader reports that it has gone
            for message in (*messages, (number, packed)):
                _send(process.stdin, message)
        return future

    def _start(self) -> subprocess.Popen[bytes]:
        # Ctrl-C is the first process's to handle. A helper ends when its input closes.
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START], start_new_session=True, **pipes
        )
        threading.Thread(target=self._read, args=[process], daemon=True).start()
        return process

    def _read(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        with process.stdout, suppress(EOFError, pickle.UnpicklingError):
            while True:
                number, result, error = pickle.load(process.stdout)
                entry, future = self._under_way.pop(number)
                if hasattr(result, "meta"):
                    result = replace(result, meta=entry.problem.meta)
                future.set_exception(error) if error else future.set_result(result)
                self.finished.set()
        cause = f"the process that had it ended with status {process.wait()}; was memory short?"
        with self._lock:
            lost, self._under_way, self._process = self._under_way, {}, None
        for entry, future in lost.values():
            future.set_result(entry.failure(cause))
        self.finished.set()

    def close(self) -> None:
        if (process := self._process) and process.stdin:
            with suppress(OSError):
                process.stdin.close()
            process.wait()


def _send(stream: IO[bytes] | None, message: object) -> None:
    assert stream
    stream.write(pickle.dumps(message))
    stream.flush()


def serve() -> None:
    requests, replies, lock = sys.stdin.buffer, sys.stdout.buffer, threading.Lock()
    sys.stdout = sys.stderr
    job, workers, machine.sharers = pickle.load(requests)
    tune_interpreter()

    def answer(number: int, packed: bytes) -> None:
        try:
            reply = pickle.dumps((number, job.handle(pickle.loads(packed), engine), None))
        except Exception as error:
            reply = _pickled((number, None, error)) or pickle.dumps(
                (number, None, SandboxError(str(error)))
            )
        with lock, suppress(OSError):
            replies.write(reply)
            replies.flush()

    with Engine(job.settings.but(workers=workers)) as engine, suppress(EOFError):
        while True:
            engine.submit(partial(answer, *pickle.load(requests)))
