"""What one call to codepick shares among its requests to models."""

from __future__ import annotations

import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from ..cache.store import Cache
from ..errors import CancelledError, UnusableModelError
from ..settings import Settings
from .demonstrations import Demonstrations
from .local_model import LocalModel
from .prompts import Prompts
from .protocol import Model
from .reply_store import ReplyStore, default_path
from .token_budget import UsageMeter

T = TypeVar("T")

_POLL_SECONDS = 0.1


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
