"""The library's calls on whole pools. They stream, so memory does not grow with the pool."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar, Unpack

from . import pipeline
from .errors import CodepickError, SetupError
from .evidence.engine import Engine
from .formats.pool import Entry, Pool, entries
from .methods import parse_method
from .problem import Problem
from .results import Failure, Grading, Ranking
from .sandbox import CancelledError
from .settings import Options, Settings

R = TypeVar("R")


class PoolOptions(Options, total=False):
    """Keyword arguments of every call on a pool."""


def settings_of(options: PoolOptions) -> Settings:
    return Settings.of(options)


def over_pool(
    pool: Pool, options: PoolOptions, work: Callable[[Problem, Engine], R]
) -> Iterator[R | Failure]:
    """Results in the pool's order. One problem's trouble is a `Failure`, and the rest go on."""
    return _streamed(pool, settings_of(options), work)


def _streamed(
    pool: Pool, settings: Settings, work: Callable[[Problem, Engine], R]
) -> Iterator[R | Failure]:
    with Engine(settings) as engine:

        def handle(entry: Entry | Failure) -> R | Failure:
            if isinstance(entry, Failure):
                return entry
            try:
                return work(entry.problem, engine)
            except (SetupError, CancelledError):
                raise
            except CodepickError as error:
                cause = str(error)
            except Exception as error:
                cause = f"codepick itself failed, with {type(error).__name__}: {error}"
            return Failure(id=entry.problem.id, error=f"{entry.origin}: {cause}")

        yield from engine.stream(handle, entries(pool))


def rank_pool(
    pool: Pool, method: str = "auto", **options: Unpack[PoolOptions]
) -> Iterator[Ranking | Failure]:
    """Rank each problem of a file, or of any iterable, as the results are asked for."""
    chosen = parse_method(method)
    return over_pool(pool, options, partial(pipeline.rank_problem, name=method, method=chosen))


def check_pool(pool: Pool, **options: Unpack[PoolOptions]) -> Iterator[Grading | Failure]:
    """Grade each problem of a file, or of any iterable, by its `reference`."""
    return over_pool(pool, options, pipeline.check_problem)
