"""The flags of the commands that work through a pool."""

from __future__ import annotations

import functools
from contextlib import nullcontext
from typing import Annotated, Any

from ..pools import PoolOptions
from . import console
from .options import Command, expands, flag, with_options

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


def with_pool_options(command: Command) -> Command:
    """Like `with_options`, and adds these flags to the command's `options` too."""

    @functools.wraps(command)
    def scaled(*, options: PoolOptions, scale: PoolOptions, **given: Any) -> None:
        # Ray prints news of its nodes on standard output.
        with console.results_only() if scale["ray"] else nullcontext():
            command(options=options | scale, **given)

    return with_options(expands("scale", _scale)(scaled))
