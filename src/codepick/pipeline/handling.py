"""One problem of a pool, here or on a cluster's node. Its trouble does not stop the rest."""

from __future__ import annotations

import traceback
from typing import TypeVar

from ..errors import CodepickError, SetupError
from ..formats.pool_files import Entry
from ..results import Failure
from ..sandbox import CancelledError
from .engine import Engine
from .result_cache import Work, recalled

R = TypeVar("R")


def handle(
    entry: Entry | Failure, engine: Engine, work: Work[R], raising: tuple[type[Exception], ...] = ()
) -> R | Failure:
    if isinstance(entry, Failure):
        return entry
    try:
        return recalled(work, entry.problem, engine)
    except Exception as error:
        if isinstance(error, (SetupError, CancelledError, *raising)):
            raise
        return failure(entry, cause_of(error))


def cause_of(error: Exception) -> str:
    if isinstance(error, CodepickError):
        return str(error)
    *_, place = traceback.extract_tb(error.__traceback__) or [None]
    where = f", at {place.filename} line {place.lineno}" if place else ""
    return f"an unexpected {type(error).__name__}{where}: {error}"


def failure(entry: Entry, cause: str) -> Failure:
    return Failure(id=entry.problem.id, error=f"{entry.origin}: {cause}")
