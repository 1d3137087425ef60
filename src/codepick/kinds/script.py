"""Python scripts that leave their answer in a variable, as written for word problems."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..languages import values
from ..languages.python import whole_programs
from ..languages.python.program import PythonKind, PythonProgram
from ..languages.values.mismatch import classify
from ..problem import Input, Problem, Reference
from ..sandbox import Sandbox
from ..sandbox import replies as outcomes
from ..sandbox.guest.codec import UnencodableError, dumps
from . import answers
from .base import Case, Program, Result, StepwiseRunner

_TEXTUAL = ("date", "datetime", "time", "Path", "UUID")
USUAL_VARIABLE = "answer"
_USUAL_VARIABLES = (USUAL_VARIABLE, "ans", "result", "final_answer", "solution")
_BODIES = re.compile(r"^((?:def|class) .*)(?:\n(?:[ \t].*)?)*", re.MULTILINE)


def _sets(variable: str) -> re.Pattern[str]:
    return re.compile(rf"^[ \t]*(?:{variable}\s*(?::[^=\n]+)?=[^=]|def {variable}\()", re.MULTILINE)


def _usual_variables_in(text: str) -> list[str]:
    """A function's own count only where there is no other."""
    outside = _BODIES.sub(r"\1\n", text)
    found = ([n for n in _USUAL_VARIABLES if _sets(n).search(part)] for part in (outside, text))
    return next(filter(None, found), [])


class ScriptKind(PythonKind):
    name = "script"

    @classmethod
    def entry_point(cls, problem: Problem) -> str:
        if problem.entry_point:
            if not problem.entry_point.isidentifier():
                raise InputError(f"entry_point: {problem.entry_point!r} is not a Python name")
            return problem.entry_point
        uses = Counter(name for c in problem.candidates for name in _usual_variables_in(c.text))
        if not uses:
            raise InputError("cannot tell which variable holds the answer: add `entry_point`")
        return max(_USUAL_VARIABLES, key=uses.__getitem__)

    def extract(self, text: str) -> PythonProgram:
        return self.finish(*whole_programs.extract(text, [_sets(self.task.entry_point).search]))

    def runner(self, sandbox: Sandbox) -> ScriptRunner:
        whole_programs.check_setup(sandbox, self)
        return ScriptRunner(self, sandbox)


@dataclass(eq=False)
class ScriptCase(Case):
    shown: str | None = None
    """The expected value as people read it. None where any value will do."""
    expected: Any = None
    in_order: bool = False
    """A solution's list is meant as it stands, where an answer's is a set."""


class ScriptRunner(StepwiseRunner[ScriptCase]):
    def __init__(self, kind: ScriptKind, sandbox: Sandbox) -> None:
        super().__init__(kind.task, sandbox, kind.settings)
        self._kind, self._tolerance = kind, answers.Tolerance(kind.task.compare)
        self._replies = outcomes.Replies()

    @property
    def context(self) -> object:
        return self.task.entry_point, self.task.setup, self.task.compare

    def inputs(self, inputs: Sequence[Input]) -> list[ScriptCase]:
        return [ScriptCase("value", lambda: self.task.entry_point, 0)]

    def reference(self, reference: Reference) -> list[ScriptCase]:
        if reference.answer is not None:
            try:
                encoded = json.loads(dumps(reference.answer))
            except UnencodableError as error:
                raise InputError(f"reference.answer: a {error} is no number or text") from None
        elif reference.solution:
            solution = self._kind.extract(reference.solution)
            fields = outcomes.read(self._reply(solution, self.solution_limit))
            if isinstance(fields, Result):
                raise InputError(f"reference.solution fails: {outcomes.cause(fields)}")
            encoded = fields[0]
        else:
            raise InputError("reference: a script needs an `answer`, `labels` or a `solution`")
        shown, in_order = values.show(encoded), reference.answer is None
        return [
            ScriptCase("answer", lambda: f"expected {shown}", 0, shown, _plain(encoded), in_order)
        ]

    def _reply(self, program: Program, limit: float) -> str:
        assert isinstance(program, PythonProgram)
        reply = self._replies.get(program.key, limit)
        if reply is None:
            variable = self.task.entry_point
            reply = whole_programs.run_whole(
                self.sandbox, program, self.task.setup, limit, variable=variable
            )
            self._replies.put(program.key, limit, reply)
        return reply

    def result(self, program: Program, case: ScriptCase, limit: float) -> Result:
        fields = outcomes.read(self._reply(program, limit))
        if isinstance(fields, Result):
            return fields
        try:
            value = _plain(fields[0])
            right = case.shown is None or self._matches(value, case)
        except values.MALFORMED:
            return outcomes.GARBLED
        # None is what a script leaves when it has no answer, so two of them do not agree.
        behaviour = None if value is None else self._behaviour(value)
        result = Result("pass", values.show(fields[0]), behaviour)
        if right:
            return result
        found = classify(_coarse(value), _coarse(case.expected))
        wrong = result._replace(status="wrong", message=case.label())
        return wrong._replace(expected=case.shown, mismatch=found)

    def _behaviour(self, value: Any) -> str | None:
        how = self.task.compare
        if how.atol is None and how.rtol is None:
            return values.behaviour(_coarse(value))
        return values.behaviour(_read(value), how)

    def _matches(self, value: Any, case: ScriptCase) -> bool:
        expected, within = case.expected, self._tolerance
        is_set = _is_flat(expected) and (expected[0] == "set" or not case.in_order)
        if is_set and (_is_flat(value) or type(value) is not list):
            items = value[1:] if _is_flat(value) else [value]
            return answers.same_items(items, expected[1:], within)
        if list in (type(value), type(expected)):
            return values.is_close(value, expected, within.atol, self.task.compare.rtol or 0.0)
        numbers = answers.as_number(value), answers.as_number(expected)
        if numbers[0] is None or numbers[1] is None:
            return value is not None and str(value).strip() == str(expected).strip()
        return within.accepts(numbers[0], numbers[1])


def _plain(encoded: Any) -> Any:
    """The value's normal form, with a date or a path as its text."""
    form = values.normal(encoded, loose=True)
    return form[1] if type(form) is list and form[0] in _TEXTUAL else form


def _is_flat(form: Any) -> bool:
    return (
        type(form) is list
        and form[0] in ("list", "set")
        and list not in map(type, form)
        and len(form) > 1
    )


def _read(value: Any) -> Any:
    number = answers.as_number(value)
    if number is None:
        return value.strip() if isinstance(value, str) else value
    return number


def _coarse(value: Any) -> Any:
    return round(read, 6) if type(read := _read(value)) is float else read
