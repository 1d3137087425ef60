"""The library's calls on whole pools. They stream, so memory does not grow with the pool."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import TypeVar, Unpack, cast

from ..errors import InputError
from ..formats.pool_files import Entry, Pool, entries
from ..methods import parse_method
from ..results import Failure, Grading, Ranking
from ..settings import Options, Settings
from . import one_problem
from .engine import Engine
from .handling import handle
from .result_cache import Work

R = TypeVar("R")


class PoolOptions(Options, total=False):
    """Keyword arguments of every call on a pool."""

    shard: str | None
    """"I/N" takes every Nth problem, starting at position I, which counts from 0."""
    ray: str | None
    """The address of a Ray cluster to work on, or "auto" for the one that is running."""


def _for_each_problem(options: PoolOptions) -> Options:
    return cast(Options, {name: v for name, v in options.items() if name not in ("shard", "ray")})


def settings_of(options: PoolOptions) -> Settings:
    return Settings.of(_for_each_problem(options))


def over_pool(pool: Pool, options: PoolOptions, work: Work[R]) -> Iterator[R | Failure]:
    """Results in the pool's order. One problem's trouble is a `Failure`, and the rest go on.

    `work` is a module's function or a `partial` of one, so that it can be sent and recalled.
    """
    settings = settings_of(options)
    index, count = parse_shard(options.get("shard"))
    todo = entries(pool, index, count)
    if address := options.get("ray"):
        from .cluster import on_cluster

        return on_cluster(address, todo, _for_each_problem(options), work)
    return _streamed(todo, settings, work)


def parse_shard(shard: str | None) -> tuple[int, int]:
    if shard is None:
        return 0, 1
    match = re.fullmatch(r" *(\d{1,9}) */ *(\d{1,9}) *", str(shard))
    if not match or int(match[1]) >= int(match[2]):
        raise InputError(f"shard must be I/N with I from 0 to N - 1, as in 0/4, not {shard!r}")
    return int(match[1]), int(match[2])


def _streamed(
    todo: Iterator[Entry | Failure], settings: Settings, work: Work[R]
) -> Iterator[R | Failure]:
    with Engine(settings) as engine:
        yield from engine.stream(lambda entry: handle(entry, engine, work), todo)


def rank_pool(
    pool: Pool, method: str = "auto", **options: Unpack[PoolOptions]
) -> Iterator[Ranking | Failure]:
    """Rank each problem of a file, or of any iterable, as the results are asked for."""
    chosen = parse_method(method)
    return over_pool(pool, options, partial(one_problem.rank_problem, name=method, method=chosen))


def check_pool(pool: Pool, **options: Unpack[PoolOptions]) -> Iterator[Grading | Failure]:
    """Grade each problem of a file, or of any iterable, by its `reference`."""
    return over_pool(pool, options, one_problem.check_problem)
