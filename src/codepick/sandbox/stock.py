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

    @contextmanager
    def borrow(self) -> Iterator[Process]:
        with self._lock:
            process = self._idle.pop() if self._idle else None
        process = process or self._start()
        with process.closed_on_error():
            yield process
        if process.usable:
            with self._lock:
                self._idle.append(process)
        else:
            process.close()

    def close(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for process in idle:
            process.close()
