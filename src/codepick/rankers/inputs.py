"""What a ranker reads of each candidate. Training and ranking both get it from here."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, NamedTuple

from ..kinds.base import Result
from .listing import Listing, listing_of

if TYPE_CHECKING:
    from ..evidence.gathering import Gatherer
    from .hyperparameters import HParams

_SHOWN_CALLS = 3
_LONGEST_CALL, _LONGEST_VALUE = 80, 300


class RankerInput(NamedTuple):
    language: str
    task: str
    lines: tuple[str, ...]
    results: tuple[str, ...] = ()


def ranker_inputs(gatherer: Gatherer, hparams: HParams) -> list[tuple[RankerInput, Listing]]:
    """A gatherer holds no reference, so none can reach a ranker."""
    executor, kind = gatherer.executor, gatherer.executor.kind
    codes = [program.code for program in executor.candidates]
    listings = {code: listing_of(code, kind, comments=hparams.comments) for code in set(codes)}
    results = _results(gatherer) if hparams.reads_results else [()] * len(codes)
    return [
        (
            RankerInput(kind.language, kind.task.prompt.strip(), listings[code].lines, gave),
            listings[code],
        )
        for code, gave in zip(codes, results, strict=True)
    ]


def _results(gatherer: Gatherer) -> list[tuple[str, ...]]:
    table, executor = gatherer.outputs(None), gatherer.executor
    if not table:
        return [()] * len(table.rows)
    given = {case.key for case in executor.runner.inputs(executor.task.inputs)}
    shown = sorted(range(len(table.cases)), key=lambda i: table.cases[i].key not in given)
    calls = {i: f"{table.cases[i].label()[:_LONGEST_CALL]} -> " for i in shown[:_SHOWN_CALLS]}
    if executor.kind.name in ("script", "sql"):
        calls = dict.fromkeys(calls, "")
    typed = executor.kind.name in ("function", "script")
    return [tuple(call + _told(row[i], typed) for i, call in calls.items()) for row in table.rows]


def _told(result: Result, typed: bool) -> str:
    if result.status != "pass":
        cause = filter(None, ["ERROR", result.error or result.status, result.message])
        return " ".join(cause)[:_LONGEST_VALUE]
    text = result.value or ""
    return (_with_type(text) if typed else text)[:_LONGEST_VALUE]


def _with_type(text: str) -> str:
    """Numbers that agree as results read alike: 3, 3.0 and 2.9999999999 are all `int=3`."""
    try:
        value = ast.literal_eval(text)
        if type(value) is float and abs(value) < 1e15:
            value = round(value, 6)
            value = int(value) if value.is_integer() else value
            text = repr(value)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text
    return f"{type(value).__name__}={text}"
