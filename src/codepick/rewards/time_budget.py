"""A time budget for each rollout, over all of its tests."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, cast

from ..evidence.executor import Executor
from ..kinds import open_kind
from ..kinds.base import Case, Program, ProgramRun, Result, Runner
from ..pipeline.engine import Engine
from ..problem import Problem

_SPENT = Result("timeout", message="its time budget is spent")
_LEAST_LIMIT = 0.005


@contextmanager
def rationed_bench(
    problem: Problem, engine: Engine, seconds: float, warn: Callable[[Sequence[str]], None]
) -> Iterator[Executor]:
    """The engine must have no cache, which would take a spent budget for a slow test."""
    with closing(Executor(open_kind(problem, engine.settings), engine)) as executor:
        if executor.kind.executes:
            executor.runner = cast(Any, _RationedRunner(executor.runner, seconds))
        yield executor
        warn(executor.warnings())


class _RationedRunner:
    def __init__(self, runner: Runner[Any], seconds: float) -> None:
        self._runner, self._seconds = runner, seconds
        self._left: dict[str, float] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._runner, name)

    def attempt(self, program: Program) -> ProgramRun[Any]:
        self._left.setdefault(program.key, self._seconds)
        return _RationedAttempt(self._runner.attempt(program), self._left, program.key)


class _RationedAttempt(ProgramRun[Case]):
    def __init__(self, attempt: ProgramRun[Any], left: dict[str, float], key: str) -> None:
        self._attempt, self._left, self._key = attempt, left, key
        self._started = False

    def results(self, cases: Sequence[Case], limit: float) -> Iterator[Result]:
        done = 0
        while done < len(cases) and (left := self._left[self._key]) >= _LEAST_LIMIT:
            # No more at once than could all run to their limit.
            size = max(int(left / limit), 1) if self._started else 1
            batch = cases[done : done + size]
            yield from self._charged(batch, min(limit, left))
            done += len(batch)
        yield from [_SPENT] * (len(cases) - done)

    def _charged(self, batch: Sequence[Case], limit: float) -> Iterator[Result]:
        """The first test's time is mostly our start-up, and any beyond the limit is not its own."""
        results, unpaid = self._attempt.results(batch, limit), 0.0
        for _ in batch:
            start = time.monotonic()
            result = next(results)
            unpaid += time.monotonic() - start if self._started else 0
            self._started = True
            charge = limit if result.status == "timeout" else min(unpaid, limit)
            self._left[self._key] -= charge
            unpaid = max(unpaid - charge, 0.0)
            yield result

    def close(self) -> None:
        self._attempt.close()
