"""What one call to codepick holds while it works: threads, a sandbox and the cache."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, TypeVar

from ..cache.store import Cache, open_cache
from ..evidence.conditions import conditions, open_sandbox
from ..lazy import lazy
from ..sandbox import CancelledError
from ..settings import Settings

if TYPE_CHECKING:
    from ..models.session import Session

T = TypeVar("T")
R = TypeVar("R")

_READ_AHEAD = 64  # so that one slow problem does not leave the other cores idle


class Engine:
    def __init__(self, settings: Settings, *, within: Engine | None = None) -> None:
        """One `within` another shares its threads and cache, but is cancelled on its own."""
        self.settings = settings
        self._warnings: list[str] = []
        self._lock = threading.Lock()
        self._models: Session | None = None
        self.sandbox = open_sandbox(settings)
        self._is_guest = within is not None
        if within:
            self.cache: Cache = within.cache
            self._programs: ThreadPoolExecutor = within._programs
            self._problems: ThreadPoolExecutor = within._problems
            return
        warn = self._warnings.append
        self.cache = open_cache(settings.cache_dir, warn) if settings.cache else Cache(None, warn)
        self._programs = ThreadPoolExecutor(settings.workers, "codepick-program")
        # One more than can run, so that the next problem is being parsed meanwhile.
        self._problems = ThreadPoolExecutor(settings.workers + 1, "codepick-problem")

    @lazy
    def conditions(self) -> str:
        """All besides the time limit that could make the same code give another result."""
        return conditions(self.settings)

    @property
    def models(self) -> Session:
        """Made on demand, since most calls use no language model."""
        from ..models.session import Session

        with self._lock:
            if self._models is None:
                self._models = Session(self.settings, self.cache, self.sandbox.cancelled)
            return self._models

    def take_warnings(self) -> list[str]:
        with self._lock:
            taken = self._warnings[:]
            del self._warnings[: len(taken)]
        return taken

    def each(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Run sandbox work, no more of it at once than there are workers."""
        todo, done = deque(enumerate(items)), dict[int, R]()

        # A thread goes on to the next item by itself, since waking one for each is dear.
        def drain() -> None:
            try:
                while taken := _take(todo):
                    if self.sandbox.cancelled.is_set():
                        raise CancelledError
                    done[taken[0]] = work(taken[1])
            finally:
                todo.clear()

        threads = min(len(items), self.settings.workers)
        futures = [self._programs.submit(drain) for _ in range(threads)]
        wait(futures, return_when="FIRST_COMPLETED")
        started = [future for future in futures if not future.cancel()]
        wait(started)
        for future in started:
            future.result()
        return [done[at] for at in range(len(items))]

    def submit(self, work: Callable[[], R]) -> Future[R]:
        """Work on one problem, once it is its turn."""
        return self._problems.submit(work)

    def stream(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Work on several problems at once and yield in order, holding only a few in memory."""
        pending: deque[Future[R]] = deque()
        window = 4 * self.settings.workers + _READ_AHEAD
        for item in items:
            pending.append(self._problems.submit(work, item))
            while pending and (len(pending) >= window or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def close(self) -> None:
        self.sandbox.cancelled.set()
        if self._is_guest:
            self.sandbox.close()
            return
        self._problems.shutdown(wait=False, cancel_futures=True)
        self._programs.shutdown()
        self._problems.shutdown()
        self.sandbox.close()
        self.cache.close()

    def __enter__(self) -> Engine:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _take(queue: deque[T]) -> T | None:
    try:
        return queue.popleft()
    except IndexError:
        return None
