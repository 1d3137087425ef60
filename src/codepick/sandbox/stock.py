"""Children that serve many requests, lent to one thread at a time."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .process import Process


class ProcessStock:
    def __init__(self, start: Callable[[], Process]) -> None:
        self._start = start
        self._idle: list[Process] = []
        self._lock = threading.Lock()
        self._closed = False

    @contextmanager
    def borrow(self) -> Iterator[Process]:
        with self._lock:
            process = self._idle.pop() if self._idle else None
        process = process or self._start()
        with process.closed_on_error():
            yield process
        with self._lock:
            if process.usable and not self._closed:
                self._idle.append(process)
                return
        process.close()

    def close(self) -> None:
        with self._lock:
            idle, self._idle, self._closed = self._idle, [], True
        for process in idle:
            process.close()
