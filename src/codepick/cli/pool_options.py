"""The flags of the commands that work through a pool."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Annotated

from ..api.options import PoolOptions
from . import console
from .options import Command, adds_options, flag, with_options

_SCALE = "Large pools"


def _scale(
    shard: Annotated[
        str | None, flag(_SCALE, "Take every Nth problem, from position I (0 up).", metavar="I/N")
    ] = None,
    ray: Annotated[
        str | None, flag(_SCALE, "A Ray cluster: HOST:PORT, auto or local.", metavar="ADDRESS")
    ] = None,
) -> PoolOptions:
    return PoolOptions(shard=shard, ray=ray)


@contextmanager
def _apart_from_ray(scale: PoolOptions) -> Iterator[PoolOptions]:
    """Ray prints news of its nodes on standard output."""
    with console.results_only() if scale["ray"] else nullcontext():
        yield scale


def with_pool_options(command: Command) -> Command:
    return with_options(adds_options(_scale, _apart_from_ray)(command))
