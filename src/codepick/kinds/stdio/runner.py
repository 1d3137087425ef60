"""Runs a program once for each input, and compares what it printed."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial

from ...errors import InputError
from ...hashing import digest
from ...languages.markdown import unix_lines
from ...languages.python import whole_programs
from ...languages.python.program import PythonKind, PythonProgram, checker_source
from ...languages.python.testing.testcode import prepare
from ...languages.values import shorten
from ...problem import Input, Reference, StdioTest, Test
from ...sandbox import FILE_BYTES, Sandbox, anonymous_file
from ...sandbox import replies as outcomes
from ...sandbox.guest.faults import ended
from ...sandbox.judges import Judges
from ..base import Case, Program, Result, StepwiseRunner, size_of
from . import invention
from .comparing import OutputRule, mismatch

_FLOODED = ended("memory", f"it printed over {FILE_BYTES >> 20} MB")


@dataclass(eq=False)
class StdioCase(Case):
    input: str
    accepted: Sequence[str] | None


def _label(given: str, accepted: Sequence[str] | None) -> str:
    shown = f"input {shorten(given.strip(), 80)!r}"
    return f"{shown} -> {shorten(accepted[0].strip(), 40)!r}" if accepted else shown


class StdioRunner(StepwiseRunner[StdioCase]):
    def __init__(self, kind: PythonKind, sandbox: Sandbox) -> None:
        super().__init__(kind.task, sandbox, kind.settings)
        self._kind, self._rule = kind, OutputRule(kind.task.compare)
        self._replies: defaultdict[str, outcomes.Replies] = defaultdict(outcomes.Replies)
        self._judges: Judges | None = None
        if checker := kind.task.compare.checker:
            self._check = prepare("pass", kind, kind.setup, checker_source(checker))
            self._judges = Judges(sandbox, kind, kind.setup, self._check)

    @property
    def context(self) -> object:
        return self.task.setup, self.task.compare

    def close(self) -> None:
        if self._judges:
            self._judges.close()

    def _case(self, given: str, accepted: Sequence[str] | None = None) -> StdioCase:
        given = unix_lines(given)
        label = partial(_label, given, accepted)
        return StdioCase(digest(given, accepted), label, size_of(given), given, accepted)

    def tests(self, tests: Sequence[Test]) -> list[StdioCase]:
        return [self._case(t.input, t.output) for t in tests if isinstance(t, StdioTest)]

    def inputs(self, inputs: Sequence[Input]) -> list[StdioCase]:
        for index, given in enumerate(inputs):
            if not isinstance(given, str):
                raise InputError(f"inputs[{index}]: a standard input is text, not a list")
        return [self._case(str(given)) for given in inputs]

    def found_inputs(self, tests: Sequence[Test]) -> list[StdioCase]:
        return [self._case(case.input) for case in self.tests(tests)]

    def invented_inputs(self, known: Sequence[StdioCase], count: int) -> list[StdioCase]:
        seeds = [case.input for case in known]
        return list(map(self._case, invention.invent(seeds, count, self.settings.seed)))

    def subjects(self, cases: Sequence[StdioCase]) -> list[Hashable]:
        return [case.input for case in cases]

    def echo(self, case: StdioCase) -> set[str]:
        return {self._rule.behaviour(case.input)}

    def reference(self, reference: Reference) -> list[StdioCase]:
        cases = self.tests(reference.tests)
        if cases and not reference.inputs:
            return cases
        if not reference.solution:
            raise InputError("reference: a stdio program needs `tests`, `labels` or a `solution`")
        visible = [*self._kind.prompt_examples(), *self.task.examples, *self.task.tests]
        given = self.inputs(reference.inputs or self.task.inputs)
        given += [] if reference.inputs else self.found_inputs(visible)
        solution = self._kind.extract(reference.solution)
        problem = "there are no inputs; add `reference.inputs` or `tests`"
        for text in dict.fromkeys(case.input for case in given):
            fields = outcomes.read(self._reply(solution, text, self.solution_limit))
            if isinstance(fields, Result):
                problem = outcomes.cause(fields)
            else:
                cases.append(self._case(text, fields))
        if not cases:
            raise InputError(f"reference.solution gives no output to compare with: {problem}")
        return cases

    def _reply(self, program: Program, given: str, limit: float) -> str:
        assert isinstance(program, PythonProgram)
        reply = self._replies[program.key].get(given, limit)
        if reply is not None:
            return reply
        streams = [anonymous_file(given.encode(errors="replace")), anonymous_file()]
        try:
            reply = whole_programs.run_whole(
                self.sandbox, program, self.task.setup, limit, streams=streams
            )
            size = os.fstat(streams[1]).st_size
            if size >= FILE_BYTES:
                reply = _FLOODED
            elif not isinstance(outcomes.read(reply), Result):
                reply = json.dumps(["ok", os.pread(streams[1], size, 0).decode(errors="replace")])
        finally:
            for stream in streams:
                os.close(stream)
        self._replies[program.key].put(given, limit, reply)
        return reply

    def result(self, program: Program, case: StdioCase, limit: float) -> Result:
        fields = outcomes.read(self._reply(program, case.input, limit))
        if isinstance(fields, Result):
            return fields
        [printed] = fields
        result = Result("pass", repr(shorten(printed.strip())), self._rule.behaviour(printed))
        if case.accepted is None or any(self._accepts(case, e, printed) for e in case.accepted):
            return result
        expected = repr(shorten(case.accepted[0].strip()))
        wrong = result._replace(status="wrong", message=f"expected {expected}", expected=expected)
        return wrong._replace(mismatch=mismatch(printed, case.accepted[0]))

    def _accepts(self, case: StdioCase, expected: str, printed: str) -> bool:
        if self._judges is None:
            return self._rule.matches(printed, expected)
        source = f"assert __checker__({case.input!r}, {expected!r}, {printed!r})"
        [finding] = self._judges.replay([(self._check.request() | {"source": source}, [])])
        if finding[:2] in (["fail", "NameError"], ["fail", "ModuleNotFoundError"]):
            raise InputError(f"compare.checker fails with {finding[1]}: {finding[2]}")
        return finding == ["pass"]
