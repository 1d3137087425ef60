"""Compares methods on a pool that has references."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Unpack

from . import pipeline
from .errors import InputError
from .evaluation.scoreboard import Scoreboard
from .formats.pool import Pool
from .methods import parse_method
from .pools import PoolOptions, over_pool, settings_of
from .results import Evaluation

USUAL_KS = (1, 2, 10)


def evaluate(
    pool: Pool,
    methods: str | Iterable[str] = "auto",
    *,
    k: Iterable[int] = (),
    progress: Callable[[], object] | None = None,
    **options: Unpack[PoolOptions],
) -> Evaluation:
    """Compare methods on a pool that has references. `k` adds to the usual 1, 2 and 10.

    `progress` is called once for each problem that is finished.
    """
    given = methods.split(",") if isinstance(methods, str) else methods
    names = [name.strip() for name in given if name.strip()]
    chosen = {name: parse_method(name).expected() for name in names if name != "oracle"}
    ks = sorted({*USUAL_KS, *k})
    if ks[0] < 1:
        raise InputError(f"k must be 1 or more, not {ks[0]}")
    settings, board = settings_of(options), Scoreboard([n for n in names if n != "oracle"])
    for result in over_pool(
        pool,
        options,
        partial(pipeline.measure_problem, methods=chosen, ks=ks),
    ):
        board.add(result)
        if progress:
            progress()
    return board.evaluation(settings.seed, settings.signature())
