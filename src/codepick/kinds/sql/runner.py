"""Runs a task's queries, and compares their rows with the reference by the chosen rule."""

import functools
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ...errors import InputError
from ...languages.cases import Case, Program, ReplyMemory, Result, failure
from ...problem import Input, Reference
from ...sandbox import Failed
from ...strings import shorten
from .. import answers
from ..base import Kind
from ..running import StepwiseRunner
from . import matching, ordering
from .backend import Backend, Row, Rows, show
from .database import NO_ROWS

_MOST_KEPT_ROWS = 500
_SPIDER_EDITS = re.compile(
    r"""('[^']*'|"[^"]*")|([<>!]) =|(\bDISTINCT\b)|YEAR\s*\(\s*CURDATE\s*\(\s*\)\s*\)""", re.I
)


@dataclass(eq=False)
class SqlCase(Case):
    accepts: Callable[[list[Row]], bool] | None = None
    expected: Sequence[Row] = ()


def _as_spider_runs_it(query: str) -> str:
    def edit(match: re.Match[str]) -> str:
        return match[1] or (match[2] and f"{match[2]}=") or ("" if match[3] else "2020")

    return _SPIDER_EDITS.sub(edit, query)


def _items(rows: Sequence[Row]) -> Sequence[object]:
    return rows[0] if len(rows) == 1 else [row[0] for row in rows]


class SqlRunner(StepwiseRunner[SqlCase]):
    def __init__(self, kind: Kind, backend: Backend, memory: ReplyMemory) -> None:
        super().__init__(kind.task, kind.settings, memory)
        self._kind, self._backend = kind, backend
        self._rule = kind.task.compare.rule
        self._tolerance = answers.ComputedTolerance(kind.task.compare)
        self.warnings += backend.warnings

    @property
    def context(self) -> object:
        return os.urandom(16) if self._kind.is_live else self._backend.identity

    @property
    def tells_apart(self) -> bool:
        return NO_ROWS not in self.warnings

    def inputs(self, inputs: Sequence[Input]) -> list[SqlCase]:
        return [SqlCase("rows", lambda: "result", 0)]

    def result(self, program: Program, case: SqlCase, limit: float) -> Result:
        spider = case.accepts and self._rule == "spider"
        query = _as_spider_runs_it(program.code) if spider else program.code
        found = self._query(query, limit)
        if isinstance(found, Failed):
            return failure(found)
        if case.accepts is None:
            return Result("pass", show(found.rows), matching.behaviour(found.rows))
        if case.accepts(found.rows):
            return Result("pass")
        wrong = Result("wrong", show(found.rows), message=case.label())
        how = matching.mismatch(found.rows, case.expected)
        return wrong._replace(expected=show(case.expected), mismatch=how)

    def reference(self, reference: Reference) -> list[SqlCase]:
        if reference.answer is not None:
            label = f"expected {shorten(repr(reference.answer), 200)}"
            gold = answers.gold_items(reference.answer)
            rows = [tuple(item) if isinstance(item, list | tuple) else (item,) for item in gold]
            return [SqlCase("answer", lambda: label, 0, self._by_answer(gold), rows)]
        if not reference.solution:
            raise InputError("reference: a query needs a `solution`, an `answer` or `labels`")
        query = self._kind.extract(reference.solution).code
        query = _as_spider_runs_it(query) if self._rule == "spider" else query
        found = self._run_trusted(query)
        if isinstance(found, Failed):
            raise InputError(f"reference.solution fails: {found.cause}")
        accepts = self._by_rule(query, found)
        return [SqlCase("solution", lambda: f"expected {show(found.rows)}", 0, accepts, found.rows)]

    def _by_answer(self, gold: list[Any]) -> Callable[[list[Row]], bool]:
        """A list of lists gives whole rows."""
        if all(isinstance(item, list | tuple) for item in gold):
            tiers = matching.any_order([tuple(row) for row in gold])
            return lambda rows: matching.matches(rows, tiers, self._tolerance)
        return lambda rows: answers.same_items(_items(rows), gold, self._tolerance)

    def _run_trusted(self, query: str) -> Rows | Failed:
        return self._query(query, self.solution_limit)

    def _query(self, query: str, limit: float) -> Rows | Failed:
        """Ranking and grading ask for the same rows."""
        found: Rows | Failed = self.memory.get(query, None, limit) or self._backend.query(
            query, limit
        )
        if isinstance(found, Failed) or len(found.rows) <= _MOST_KEPT_ROWS:
            self.memory.put(query, None, limit, found)
        return found

    def _by_rule(self, query: str, gold: Rows) -> Callable[[list[Row]], bool]:
        if self._rule == "bird":
            return lambda rows: set(rows) == set(gold.rows)
        if self._rule == "wikitq":
            return lambda rows: answers.same_items(_items(rows), _items(gold.rows), self._tolerance)
        if self._rule == "spider":
            order = matching.strict_order if ordering.SAYS_ORDER_BY(query) else matching.any_order
            return functools.partial(matching.matches, tiers=order(gold.rows), tolerance=None)

        @functools.cache
        def tiers() -> list[matching.Tier]:
            return ordering.allowed_orders(query, gold, self._backend.dialect, self._run_trusted)

        # Most results are settled by these two, without parsing the reference.
        return lambda rows: (
            rows == gold.rows
            or (len(rows) == len(gold.rows) and matching.matches(rows, tiers(), self._tolerance))
        )
