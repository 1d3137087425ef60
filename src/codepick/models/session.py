"""What one call to codepick shares among its requests to models: prompts, replies and a budget."""

import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from ..cache.store import Cache
from ..errors import BudgetError, CancelledError, UnusableModelError
from ..settings import Settings
from .demonstrations import Demonstrations
from .local_model import LocalModel
from .prompts import Prompts
from .protocol import Model, Usage
from .reply_store import ReplyStore, default_path

T = TypeVar("T")

_POLL_SECONDS = 0.1
_BYTES_A_TOKEN = 3


class Session:
    def __init__(self, settings: Settings, cache: Cache, cancelled: threading.Event) -> None:
        self.settings = settings
        self.cancelled, self.cache = cancelled, cache
        self.prompts, self.demonstrations = Prompts(settings), Demonstrations(settings)
        self.meter = UsageMeter(settings.budget, settings.on_usage)
        saved = default_path() if settings.replies is True else settings.replies
        self.store = ReplyStore(Path(saved).expanduser() if saved else None)
        self.most_replies: dict[str, int] = {}
        """How many one request gets, for each model that has given fewer than it was asked for."""
        self._in_flight = threading.Semaphore(settings.concurrency)
        self._locks: weakref.WeakValueDictionary[str, threading.Lock]
        self._locks = weakref.WeakValueDictionary()
        self._lock = threading.Lock()
        self._fatal: UnusableModelError | None = None

    def lock(self, key: str) -> threading.Lock:
        """Keeps two problems with one prompt from both paying for it."""
        with self._lock:
            return self._locks.setdefault(key, threading.Lock())

    def each(self, model: Model, work: Callable[[T], object], items: Sequence[T]) -> None:
        """Make a request for each item. After a failure, only those in flight are finished."""
        waiting, failures = deque(items), list[BaseException]()

        def serve() -> None:
            while True:
                with self._in_flight:
                    with self._lock:
                        if not waiting or failures or self._fatal or self.cancelled.is_set():
                            return
                        item = waiting.popleft()
                    try:
                        work(item)
                    except Exception as error:
                        failures.append(error)
                        if isinstance(error, UnusableModelError):
                            self._fatal = error

        if isinstance(model, LocalModel):
            serve()
        else:
            # Daemons, so that Ctrl-C need not wait for a slow server.
            count = min(len(items), self.settings.concurrency)
            threads = [threading.Thread(target=serve, daemon=True) for _ in range(count)]
            for thread in threads:
                thread.start()
            for thread in threads:
                while thread.is_alive() and not self.cancelled.is_set():
                    thread.join(_POLL_SECONDS)
        if self.cancelled.is_set():
            raise CancelledError
        if failure := self._fatal or next(iter(failures), None):
            raise failure


def estimate_tokens(text: str) -> int:
    """On the high side for code and for English."""
    return -(-len(text.encode(errors="replace")) // _BYTES_A_TOKEN)


class UsageMeter:
    def __init__(self, budget: int | None, report: Callable[[Usage], object] | None) -> None:
        self.usage = Usage()
        self._budget, self._report = budget, report
        self._reserved = 0
        self._changed = threading.Condition()

    def add(self, usage: Usage) -> None:
        with self._changed:
            self.usage += usage
            if self._report:
                self._report(self.usage)

    @contextmanager
    def reserve(self, prompt: int, each: int, wanted: int) -> Iterator[int]:
        """How many of the wanted replies fit, even if they and all in flight run to full length."""
        held = 0
        with self._changed:
            while self._budget is not None:
                left = self._budget - self.usage.total_tokens
                if (fitting := (left - self._reserved - prompt) // each) > 0:
                    wanted = min(wanted, fitting)
                    held = prompt + each * wanted
                    self._reserved += held
                    break
                if not self._reserved:
                    raise BudgetError(
                        f"what is left of the budget of {self._budget} tokens does not cover "
                        "another request: raise --budget, or lower --max-tokens"
                    )
                self._changed.wait()
        try:
            yield wanted
        finally:
            with self._changed:
                self._reserved -= held
                self._changed.notify_all()
