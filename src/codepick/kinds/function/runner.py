"""Turns a function task's tests, inputs and reference into cases, and compares their values."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any

from ...errors import InputError
from ...hashing import digest
from ...languages import values
from ...languages.python.program import PythonProgram, checker_source, trusted_source
from ...languages.python.source import TYPING_IMPORTS, USUAL_IMPORTS
from ...languages.python.testing import faulty_tests, testcode
from ...languages.python.testing.discovery import label_of
from ...languages.python.testing.host import Host
from ...languages.python.testing.source_cases import (
    CodeCase,
    FunctionCase,
    Step,
    Suite,
    ValueCase,
    argument_values,
    encode_arguments,
    encode_given,
)
from ...languages.values.effects import Effects, asks_for_changes
from ...languages.values.mismatch import explained
from ...problem import CallInput, CallTest, Input, Reference, Test
from ...sandbox import Sandbox
from ...sandbox import replies as outcomes
from ...sandbox.judges import Judges
from ..base import Program, Result, Runner, size_of
from . import invention
from .attempt import FunctionRun
from .solution import ReferenceValues

if TYPE_CHECKING:
    from . import FunctionKind

_PANDAS_SECONDS = 0.5
_ASYNC = re.compile(r"\basync(?:hronous|io)?\b|\bcoroutine\b", re.IGNORECASE).search
TESTS_LACK_MODULES = (
    "some tests import a package that is not installed, so no candidate passes them"
)


class FunctionRunner(Runner[FunctionCase]):
    def __init__(self, kind: FunctionKind, sandbox: Sandbox) -> None:
        super().__init__(kind.task, sandbox, kind.settings)
        self._kind, self._entry = kind, kind.task.entry_point
        text = f"{kind.setup.text}\n{kind.prompt.helpers()}"
        self.helpers = trusted_source(text, "setup").with_imports(TYPING_IMPORTS)
        self._memories: defaultdict[str, outcomes.Replies] = defaultdict(outcomes.Replies)
        self._observed: dict[str, Result] = {}
        self._suites: list[Suite] = []
        self._passes_frames = False
        self._in_place = asks_for_changes(kind.prompt)
        self._is_async = _ASYNC(kind.prompt.text) is not None

    @property
    def context(self) -> object:
        usual = self._kind.usual_imports
        shown = sorted(usual.items() - USUAL_IMPORTS.items()) if usual is not USUAL_IMPORTS else []
        reading = self._in_place, self._is_async, shown, self.task.objects
        given = self._entry, self.task.setup, self.task.compare
        return given, reading, self.helpers.text, self.settings.strict

    def attempt(self, program: Program) -> FunctionRun:
        assert isinstance(program, PythonProgram)
        shared = sorted(self.helpers.names)
        host = Host(self.sandbox, program, self._entry, self.task.setup, shared)
        return FunctionRun(self, program, host, self._memories[program.key])

    def least_limit(self, program: Program) -> float:
        assert isinstance(program, PythonProgram)
        imports = self._kind.interpreter.with_indirect(program.imports)
        return _PANDAS_SECONDS if self._passes_frames or "pandas" in imports else 0.0

    def close(self) -> None:
        for suite in self._suites:
            suite.judges.close()

    def tests(self, tests: Sequence[Test], *, explain: bool = False) -> list[FunctionCase]:
        cases: list[FunctionCase | None] = []
        written: list[tuple[str, str]] = []
        for test in tests:
            if isinstance(test, CallTest):
                step, expected = self._step(encode_arguments(test)), encode_given(test.expected)
                if not self.task.compare.checker:
                    cases.append(self._value_case(step, expected, explain))
                    continue
                written.append(self._checked(step, expected))
            else:
                source = faulty_tests.with_assert(str(test))
                written.append((source, label_of(source)))
            cases.append(None)
        coded = iter(self._coded(written, explain=explain))
        return [case or next(coded) for case in cases]

    def _step(self, arguments: str) -> Step:
        self._passes_frames |= '{"pd.' in arguments
        return "call", self._entry, arguments

    def _value_case(self, step: Step, expected: str, explain: bool) -> ValueCase:
        key, value = digest("value", step, expected, self.task.compare), partial(str, expected)
        label = partial(self._label, step, value)
        case = ValueCase(key, label, size_of(step[2]), step, expected=value, loose=True)
        case.explained = explain
        case.judged = "either" if self._in_place and expected != "null" else "value"
        return case

    def _label(self, step: Step, expected: Callable[[], str | None] | None = None) -> str:
        call = values.show_call(self._entry, step[2])
        value = expected and expected()
        return f"{call} == {values.show(json.loads(value))}" if value else call

    def _checked(self, step: Step, expected: str) -> tuple[str, str]:
        """The user's checker is test code like any other, so it runs in a judge."""
        source = (
            f"_args, _kwargs = __decode__({step[2]!r})\n"
            f"_actual = {self._entry}(*_args, **_kwargs or {{}})\n"
            f"assert __checker__(__decode__({step[2]!r})[0], __decode__({expected!r}), _actual)"
        )
        return source, self._label(step, partial(str, expected))

    def _coded(
        self, written: Sequence[tuple[str, str]], *, explain: bool = False
    ) -> list[CodeCase]:
        """Cases for these sources and labels."""
        checker = self.task.compare.checker
        checking = checker_source(checker) if checker else None
        suites: dict[object, Suite] = {}
        cases: dict[str, CodeCase] = {}
        for source, label in written:
            if source not in cases:
                prelude = checking if "__checker__" in source else None
                test = testcode.prepare(
                    source,
                    self._kind,
                    self.helpers,
                    prelude,
                    explain=explain,
                    is_async=self._is_async,
                )
                self._passes_frames |= "pandas" in test.imports
                if test.absent:
                    self.warnings.append(TESTS_LACK_MODULES)
                if (needs := (test.plain, test.preloaded)) not in suites:
                    judges = Judges(self.sandbox, self._kind, self.helpers, test)
                    suites[needs] = Suite(judges, self._entry)
                    self._suites.append(suites[needs])
                cases[source] = suites[needs].add(test, label)
        return [cases[source] for source, _ in written]

    def _steps(self, inputs: Sequence[Input]) -> list[Step | None]:
        """A call that is not all literals is worked out by a judge. None where that fails."""
        steps = [
            self._step(encode_arguments(item))
            if isinstance(item, CallInput)
            else self._literal(item)
            for item in inputs
        ]
        rest = [(str(item), "") for item, step in zip(inputs, steps, strict=True) if step is None]
        if rest:
            cases = self._coded(rest)
            for case in cases:
                case.suite.plan()
            planned = (c.step if c.step and c.step[0] == "call" else None for c in cases)
            steps = [step or next(planned) for step in steps]
        return steps

    def _literal(self, text: str) -> Step | None:
        call = invention.literal_call(text, self._entry)
        return self._step(encode_arguments(call)) if call else None

    def _given_steps(self, inputs: Sequence[Input], field: str) -> list[Step]:
        steps = self._steps(inputs)
        if None in steps:
            index = steps.index(None)
            raise InputError(
                f"{field}[{index}]: expected a call with plain values, such as "
                f"{self._entry}(1, [2]), not {values.shorten(str(inputs[index]), 60)!r}"
            )
        return [step for step in steps if step]

    def _input_case(self, step: Step) -> FunctionCase:
        return ValueCase(digest("input", step), partial(self._label, step), size_of(step[2]), step)

    def inputs(self, inputs: Sequence[Input]) -> list[FunctionCase]:
        return list(map(self._input_case, self._given_steps(inputs, "inputs")))

    def found_inputs(self, tests: Sequence[Test]) -> list[FunctionCase]:
        calls: list[Input] = []
        for test in dict.fromkeys(test for test in tests if isinstance(test, str)):
            calls += invention.calls_in(test, self._entry)
        calls += (CallInput(args=t.args, kwargs=t.kwargs) for t in tests if isinstance(t, CallTest))
        return [self._input_case(step) for step in dict.fromkeys(self._steps(calls)) if step]

    def invented_inputs(self, known: Sequence[FunctionCase], count: int) -> list[FunctionCase]:
        seeds = [case.step[2] for case in known if case.step]
        seeds = [seed for seed in seeds if "pandas" not in values.libraries_in(seed)]
        signature = None if seeds else self._kind.signature()
        made = invention.invent(seeds, signature, count, self.settings.seed)
        return [self._input_case(self._step(arguments)) for arguments in made]

    def subjects(self, cases: Sequence[FunctionCase]) -> list[Hashable]:
        for case in cases:
            if isinstance(case, CodeCase):
                case.suite.plan()
        return [case.step or case.key for case in cases]

    def echo(self, case: FunctionCase) -> set[str]:
        given = argument_values(json.loads(case.step[2])) if case.step else []
        return set(filter(None, (values.behaviour(value, self.task.compare) for value in given)))

    def reference(self, reference: Reference) -> list[FunctionCase]:
        faulty_tests.require_checks(reference.tests, self._entry, "reference.tests")
        cases = self.tests(reference.tests, explain=True)
        self._validate([case for case in cases if isinstance(case, CodeCase)], reference)
        if reference.inputs or not cases:
            cases += self._from_solution(reference)
        return cases

    def examples(self, tests: Sequence[Test]) -> list[FunctionCase]:
        meant = [
            faulty_tests.with_assert(t) if isinstance(t, str) else t for t in self.task.examples
        ]
        faulty_tests.require_parsing(meant, "examples")
        faulty_tests.require_checks(meant, self._entry, "examples")
        return self.tests(tests)

    def blame_tests(self, failures: Iterable[Result], reference: Reference | None) -> None:
        faulty_tests.blame(failures, self._kind, reference)

    def _validate(self, cases: list[CodeCase], reference: Reference) -> None:
        """A hidden test that no program could pass, or fail, is the problem's fault."""
        for case in cases:
            case.suite.plan()
            if case.plan[0] in ("fail", "ended") and case.plan[1] != "NameError":
                cause = ": ".join(filter(None, case.plan[1:3]))
                if not case.test.free:
                    self.blame_tests(
                        [Result("error", error=case.plan[1], message=cause)], reference
                    )
                    shown = values.shorten(" ".join(case.label().split()), 60)
                    raise InputError(
                        f"reference.tests: {shown!r} fails before it calls the program ({cause})"
                    )
        if cases and sum(case.plan == ["pass"] for case in cases) == len(reference.tests):
            raise InputError(f"reference.tests: no test calls {self._entry}, so all would pass")

    def _from_solution(self, reference: Reference) -> list[FunctionCase]:
        if not reference.solution:
            raise InputError("reference: a function needs `tests`, `labels` or a `solution`")
        steps = self._given_steps(reference.inputs, "reference.inputs")
        if not steps:
            visible = [*self._kind.prompt_examples(), *self.task.examples, *self.task.tests]
            found = [*self.inputs(self.task.inputs), *self.found_inputs(visible)]
            steps = list(dict.fromkeys(case.step for case in found if case.step))
        run = partial(self._replies_of, self._kind.extract(reference.solution))
        checked = bool(self.task.compare.checker)
        solution = ReferenceValues(run, steps, in_place=self._in_place, values_only=checked)
        if not any(solution.value(index) for index in range(len(steps))):
            cause = solution.failure or "there are no inputs; add `reference.inputs` or `tests`"
            raise InputError(f"reference.solution gives no value to compare with: {cause}")
        if checked:
            pairs = ((step, solution.value(index)) for index, step in enumerate(steps))
            written = [self._checked(step, value) for step, value in pairs if value]
            return list(self._coded(written, explain=True))
        # Grading neither sorts nor caches single cases, so they need no size and no key.
        return [
            ValueCase(
                "",
                partial(self._label, step),
                0,
                step,
                expected=partial(solution.value, at),
                judged=solution.judged,
            )
            for at, step in enumerate(steps)
        ]

    def _replies_of(self, solution: Program, steps: Sequence[Step]) -> list[str]:
        with closing(self.attempt(solution)) as attempt:
            return attempt.replies(steps, self.solution_limit)

    def observe(self, reply: str) -> Result:
        """What a reply says, with nothing to compare it to."""
        result = self._observed.get(reply)
        if result is None:
            fields = outcomes.read(reply)
            if isinstance(fields, Result):
                result = fields
            else:
                result = Effects.of(fields).result(self.task.compare, in_place=self._in_place)
            if len(reply) <= outcomes.LARGEST_KEPT_REPLY:
                self._observed[reply] = result
        return result

    def compare(self, case: ValueCase, reply: str) -> Result:
        if case.expected is None:
            return self.observe(reply)
        expected = case.expected()
        if expected is None:
            return Result("pass")  # the solution refuses this input, so it tests nothing
        is_same = case.judged in ("value", "either") and reply == f'["ok",{expected}]'
        if is_same and len(reply) > outcomes.LARGEST_KEPT_REPLY:
            return Result("pass", "<a large value>")
        seen = self.observe(reply)
        if seen.status != "pass" or is_same:
            return seen
        try:
            actual, wanted = (
                _compared(case, Effects.of(json.loads(reply)[1:])),
                json.loads(expected),
            )
        except (*values.MALFORMED, StopIteration):
            return outcomes.GARBLED
        if self._matches(actual, wanted, loose=case.loose):
            return seen
        wrong = seen._replace(status="wrong", message=f"expected {values.show(wanted)}")
        return explained(wrong, actual, wanted, loose=case.loose) if case.explained else wrong

    def _matches(self, actual: Any, expected: Any, *, loose: bool) -> bool:
        how = self.task.compare
        try:
            forms = [values.normal(value, loose=loose) for value in (actual, expected)]
            if how.rule:
                forms = [values.unordered(form, distinct=how.rule == "set") for form in forms]
            return values.is_close(forms[0], forms[1], how.atol or 0.0, how.rtol or 0.0)
        except values.MALFORMED:
            return False


def _compared(case: ValueCase, effects: Effects) -> Any:
    assert case.step
    if case.judged in ("arguments", "both"):
        return effects.outcome(case.step[2], with_value=case.judged == "both")
    if case.judged == "either" and effects.value is None:
        return next(iter(effects.containers(case.step[2])), None)
    return effects.value
