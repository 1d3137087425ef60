"""What one call to codepick shares among its requests to models."""

from __future__ import annotations

import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from math import fsum, isfinite
from pathlib import Path
from typing import NamedTuple, TypeVar

from ..cache.store import Cache
from ..errors import ModelError, UnusableModelError
from ..hashing import digest
from ..sandbox import CancelledError
from ..settings import Settings
from .local_model import LocalModel
from .prompts import Prompts
from .protocol import Model, Passage, Scored, Usage
from .reply_store import ReplyStore, default_path
from .token_budget import UsageMeter, estimate_tokens

T = TypeVar("T")

# Enough to fill batches, and few enough that an interrupted run loses little.
_SCORED_TOGETHER = 64
_POLL_SECONDS = 0.1


class Likelihood(NamedTuple):
    logprob: float
    token_count: int


class Session:
    def __init__(self, settings: Settings, cache: Cache, cancelled: threading.Event) -> None:
        own = self.settings = settings.models
        self.cancelled, self._cache = cancelled, cache
        self.prompts = Prompts(settings)
        self.meter = UsageMeter(own.budget, own.on_usage)
        saved = default_path() if own.replies is True else own.replies
        self.store = ReplyStore(Path(saved).expanduser() if saved else None)
        self.most_replies: dict[str, int] = {}
        """How many one request gets, for each model that has given fewer than it was asked for."""
        self._in_flight = threading.Semaphore(own.concurrency)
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

    def likelihoods(self, model: Model, passages: Sequence[Passage]) -> list[Likelihood]:
        """Each distinct passage is scored once. A server's scores are saved like its replies."""
        free = isinstance(model, LocalModel)
        keys = {p: digest("score", model.identity, p.context, p.text) for p in passages if p.text}
        known = {}
        for passage, key in keys.items():
            if saved := self._cache.get(key) if free else self.store.get(key).get(0):
                known[passage] = Likelihood(saved["logprob"], saved["token_count"])

        def score(group: Sequence[Passage]) -> None:
            size = sum(estimate_tokens(passage.context + passage.text) for passage in group)
            with self.meter.reserve(size, 1, 1):
                results = model.score(group)
                self.meter.add(
                    Usage(requests=1, prompt_tokens=sum(r.prompt_tokens for r in results))
                )
            found = {p: _summed(model, r) for p, r in zip(group, results, strict=True)}
            known.update(found)
            entries = {keys[passage]: value._asdict() for passage, value in found.items()}
            if free:
                self._cache.put(entries)
            else:
                for key, entry in entries.items():
                    self.store.put(key, {0: entry})

        missing = [passage for passage in keys if passage not in known]
        step = _SCORED_TOGETHER if free else 1
        self.each(model, score, [missing[at : at + step] for at in range(0, len(missing), step)])
        return [known[passage] if passage.text else Likelihood(0.0, 0) for passage in passages]


def _summed(model: Model, scored: Scored) -> Likelihood:
    if not all(map(isfinite, scored.logprobs)):
        raise ModelError(
            f"{model.name} gave log-probabilities that are not numbers: run it in float32"
        )
    return Likelihood(fsum(scored.logprobs), len(scored.logprobs))
