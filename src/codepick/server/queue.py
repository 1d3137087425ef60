"""Requests' work, on one engine: so many at once, so many waiting, each cancelled by itself."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from ..evidence.engine import Engine
from ..problem import Problem
from ..recall import Work, recalled
from .gate import log
from .metrics import Metrics
from .responses import refusal

R = TypeVar("R")


class Queue:
    def __init__(self, engine: Engine, longest: int, metrics: Metrics) -> None:
        self._engine, self._longest, self._metrics = engine, longest, metrics
        self._length = 0
        metrics.queued.set_function(lambda: self._length)

    @contextmanager
    def place(self) -> Iterator[None]:
        """Taken before anything is paid for."""
        if self._length >= self._longest:
            message = f"{self._longest} requests are under way already (--max-queue); try again"
            raise refusal(429, message, {"Retry-After": "1"})
        self._length += 1
        try:
            yield
        finally:
            self._length -= 1

    async def run(self, work: Work[R], problem: Callable[[], Problem]) -> R:
        """The problem is made off the event loop too, since a large one takes a while."""
        engine = Engine(self._engine.settings, within=self._engine)

        def job() -> R:
            with engine:
                made = problem()
                self._metrics.candidates.inc(len(made.candidates))
                return recalled(work, made, engine)

        try:
            return await asyncio.wrap_future(self._engine.submit(job))
        finally:
            engine.sandbox.cancelled.set()
            for warning in self._engine.take_warnings():
                log.warning("%s", warning)
