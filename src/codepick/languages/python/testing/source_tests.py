"""Takes a Python function through tests that are source, whose own code reaches the verdict.

A test runs apart from the program, in a tester. `settle` decides those that make one call, for a
whole batch of replies at once, and `run` takes any other step by step. Where something was lost
between the two processes, the test runs again in the program's own.
"""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from ....errors import InputError
from ....lazy import lazy
from ....problem import CallInput, Reference
from ....sandbox import GARBLED, ChildReply, Failed, program_seconds
from ... import values
from ...base import FunctionCase, Harness, Host, Step, suite_limit
from ...cases import OUT_OF_TIME, Program, Result, failure
from ...values.calls import encode_arguments
from ...values.mismatch import explained
from ..functions.arguments import calls_in, literal_call
from ..functions.prompt import Prompt
from ..guest.lengths import FalseLengthError
from ..guest.lossy_copies import COMPARES, COPIED, KEPT, SIDE_EFFECT
from ..program import UNCLEAR_ANSWER, PythonProgram, PythonPrograms, checker_source, trusted_source
from ..source import TYPING_IMPORTS, USUAL_IMPORTS
from . import faulty_tests
from .coupling import shared_state
from .discovery import label_of
from .host import PythonHost
from .source_cases import CaseGroup, CodeCase
from .testcode import prepare, testers_for
from .testers import Finding, Operands, parse_operands

_PANDAS_SECONDS = 0.5
_MANY_STEPS = 1000
"""Beyond this many steps, a time-out may only be the cost of passing values to and fro."""
_ASYNC = re.compile(r"\basync(?:hronous|io)?\b|\bcoroutine\b", re.IGNORECASE).search
TESTS_LACK_MODULES = (
    "some tests import a package that is not installed, so no candidate passes them"
)
_FAILED_ASSERTIONS = ("AssertionError", "Failed")
_REFUSED = Result(
    "error",
    error="NotIsolated",
    message="the test needs the program's live objects, which the strict option refuses",
    isolated=False,
    refused=True,
)
_GARBLED = failure(GARBLED)
_SPENT = Failed("timeout", "its time budget is spent", OUT_OF_TIME)


class PythonHarness(Harness):
    def __init__(
        self, programs: PythonPrograms, prompt: Prompt, observe: Callable[[ChildReply], Result]
    ) -> None:
        super().__init__(programs.task)
        self._programs, self._observe, self._entry = programs, observe, programs.task.entry_point
        text = f"{programs.setup.text}\n{prompt.helpers()}"
        self._helpers = trusted_source(text, "setup").with_imports(TYPING_IMPORTS)
        self._prompt, self._state = prompt, shared_state(self._helpers)
        self._is_async = bool(_ASYNC(prompt.text))
        self._strict = programs.settings.strict
        self._groups: list[CaseGroup] = []
        self._passes_frames = False

    @property
    def context(self) -> object:
        usual = self._programs.usual_imports
        shown = sorted(usual.items() - USUAL_IMPORTS.items()) if usual is not USUAL_IMPORTS else []
        given = self._entry, self.task.setup, self.task.compare
        declared = self._prompt.returns_value(), self._is_async, shown
        return given, declared, self._helpers.text, self._strict

    def host(self, program: Program) -> PythonHost:
        assert isinstance(program, PythonProgram)
        return PythonHost(self._programs.sandbox, program, self._told_to_hosts)

    @lazy
    def _told_to_hosts(self) -> dict[str, Any]:
        defined = {s.name for s in self._helpers.tree.body if isinstance(s, ast.ClassDef)}
        classes = sorted(defined - {self._entry}) if self._strict else []
        return {
            "entry": self._entry,
            "setup": self.task.setup,
            "shared": sorted(self._helpers.names),
            "classes": classes,
            "helpers": self._helpers.text if classes else "",
        }

    def least_limit(self, program: Program) -> float:
        assert isinstance(program, PythonProgram)
        imports = self._programs.interpreter.with_indirect(program.imports)
        return _PANDAS_SECONDS if self._passes_frames or "pandas" in imports else 0.0

    def close(self) -> None:
        for group in self._groups:
            group.testers.close()

    def call(self, arguments: str) -> Step:
        self._passes_frames |= '{"pd.' in arguments
        return super().call(arguments)

    def calls(self, texts: Sequence[str]) -> list[Step | None]:
        """A call whose arguments are not all literals is evaluated by a tester."""
        literal = [literal_call(text, self._entry) for text in texts]
        cases = self._cases([text for text, call in zip(texts, literal, strict=True) if not call])
        self.plan(cases)
        planned = (s if (s := case.plan.step) and s[0] == "call" else None for case in cases)
        return [self.call(encode_arguments(call)) if call else next(planned) for call in literal]

    def calls_in(self, test: str) -> list[CallInput | str]:
        return calls_in(test, self._entry)

    def with_checker(self, step: Step, expected: str) -> str:
        """The user's checker is test code like any other, so it runs in a tester."""
        return (
            f"_args, _kwargs = __decode__({step[2]!r})\n"
            f"_actual = {self._entry}(*_args, **_kwargs or {{}})\n"
            f"assert __checker__(__decode__({step[2]!r})[0], __decode__({expected!r}), _actual)"
        )

    def tests(self, sources: Sequence[str], *, explain: bool) -> list[FunctionCase]:
        return list(self._cases(list(map(faulty_tests.with_assert, sources)), explain=explain))

    def _cases(self, sources: Sequence[str], *, explain: bool = False) -> list[CodeCase]:
        text, programs = self.task.compare.checker, self._programs
        checker = checker_source(text) if text and sources else None
        groups: dict[object, CaseGroup] = {}
        cases: dict[str, CodeCase] = {}
        for source in dict.fromkeys(sources):
            prelude = checker if "__checker__" in source else None
            test = prepare(
                source,
                programs,
                self._helpers,
                self._state,
                prelude,
                explain=explain,
                is_async=self._is_async,
                owner=self._prompt.owner,
            )
            self._passes_frames |= "pandas" in test.imports
            if test.absent:
                self.warnings.append(TESTS_LACK_MODULES)
            if (needs := (test.self_contained, test.preloaded, test.is_seeded)) not in groups:
                groups[needs] = CaseGroup(
                    testers_for(test, programs, self._helpers), self._entry, strict=self._strict
                )
                self._groups.append(groups[needs])
            cases[source] = groups[needs].add(test, label_of(source))
        return [cases[source] for source in sources]

    def plan(self, cases: Sequence[FunctionCase]) -> None:
        for group in {case.group for case in cases if type(case) is CodeCase}:
            group.plan()

    def require_fair(self, cases: Sequence[FunctionCase], reference: Reference | None) -> None:
        if reference:
            faulty_tests.require_checks(reference.tests, self._entry, "reference.tests")
            self.plan(cases)
            own = [case for case in cases if isinstance(case, CodeCase)]
            faulty_tests.require_fair(own, self._programs, reference)
        else:
            given = self.task.examples
            tests = [faulty_tests.with_assert(t) if isinstance(t, str) else t for t in given]
            faulty_tests.require_parsing(tests, "examples")
            faulty_tests.require_checks(tests, self._entry, "examples")

    def blame(self, failures: Iterable[Result], reference: Reference | None) -> None:
        faulty_tests.blame(failures, self._programs, reference)

    def settle(
        self, program: Program, answered: Sequence[tuple[FunctionCase, ChildReply | None]]
    ) -> list[Result | None]:
        assert isinstance(program, PythonProgram)
        results: list[Result | None] = []
        for_testers: dict[CaseGroup, list[tuple[int, CodeCase, ChildReply]]] = {}
        for case, reply in answered:
            assert isinstance(case, CodeCase)
            test, result = case.test, None
            if (
                self._is_coupled(case, program)
                or (result := case.known.get(reply))
                or reply in case.known
            ):
                pass
            elif isinstance(reply, Failed) and not (
                case.plan.step and test.catches and reply.catchable
            ):
                result = case.remember(reply, self._observe(reply))
            elif not (reply and case.plan.step):
                result = case.remember(reply, self._conclude(case.plan, None))
            elif finding := test.shortcut and test.shortcut.finding(reply):
                result = case.remember(reply, self._settled(case, finding, reply))
            else:
                for_testers.setdefault(case.group, []).append((len(results), case, reply))
            results.append(result)
        for group, asked in for_testers.items():
            findings = group.testers.replay([(c.test.request(), reply) for _, c, reply in asked])
            for (at, case, reply), finding in zip(asked, findings, strict=True):
                results[at] = case.remember(reply, self._settled(case, finding, reply))
        return results

    def _is_coupled(self, case: CodeCase, program: PythonProgram) -> bool:
        """Whether it is known, before the program runs, that the test cannot stay apart."""
        if case.plan.word == "in-process" or not case.test.free.isdisjoint(program.names):
            return True
        if self._strict:
            return not case.test.coupling.steered.isdisjoint(program.used)
        return case.test.coupling.couples(program) and not case.is_idle

    def _settled(self, case: CodeCase, finding: Finding, reply: ChildReply) -> Result | None:
        in_doubt = self._is_in_doubt(case, finding, reply.notes)
        return None if in_doubt else self._conclude(finding, reply)

    def _is_in_doubt(self, case: CodeCase, finding: Finding, notes: Collection[str]) -> bool:
        """Whether a run in the program's process might differ. The strict option never asks."""
        if self._strict or finding.error == FalseLengthError.__name__:
            return False
        if finding.word == "garbled":
            return finding.in_doubt
        if case.test.shortcut:
            return COMPARES in notes
        if finding.in_doubt or finding.word == "ended":
            return True
        return (
            COPIED in notes
            or KEPT in notes
            or (SIDE_EFFECT in notes and case.test.coupling.sees_side_effects)
        )

    def _conclude(self, finding: Finding, last: ChildReply | None) -> Result | None:
        """Turns a tester's finding into a result, or None if the test is not over."""
        word, _, error, message, line, compared, raised, _ = finding
        if word in ("step", "in-process"):
            return None
        if word == "raised" and isinstance(raised, Failed):
            return self._observe(raised)
        if word == "ended":
            message = f"the test itself did not finish: {message}"
            cause = OUT_OF_TIME if error == "timeout" else None
            return Result("wrong", error=cause, message=message, mismatch="other-output")
        if word not in ("pass", "fail"):
            return _GARBLED
        _require_plain_answer(error, message)
        seen = self._observe(last) if last else Result("error")
        if word == "pass":
            return Result("pass", seen.value, seen.behaviour)
        if error == "UnsupportedTestError" and not last:
            self.warnings.append(f"a test could not be run: {message}")
        failed = Result(
            "wrong" if last or error in _FAILED_ASSERTIONS else "error",
            seen.value,
            seen.behaviour,
            error,
            f"line {line} of the test" + (f": {message}" if message else "") if line else message,
        )
        return _with_comparison(failed, compared)

    def run(self, host: Host, case: FunctionCase, limit: float, budget: float | None) -> Result:
        """Runs a test of several steps, or one that may need more than plain values."""
        assert isinstance(host, PythonHost) and isinstance(case, CodeCase)
        whole = suite_limit(case.test.source, limit, budget)
        if self._is_coupled(case, host.program):
            return self._run_in_process(host, case, whole)
        apart, in_doubt = self._run_apart(host, case, limit, budget)
        if apart and not in_doubt:
            return apart
        beside = self._run_in_process(host, case, whole)
        if apart is None:
            return beside
        # Where both fail, the program has forged nothing.
        return beside._replace(
            value=beside.value or apart.value,
            behaviour=apart.behaviour,
            isolated=apart.status != "pass" and beside.status != "pass",
        )

    def _run_apart(
        self, host: PythonHost, case: CodeCase, limit: float, budget: float | None
    ) -> tuple[Result | None, bool]:
        """Runs the test in a tester. It gives the result, if any, and whether that is in doubt."""
        last: ChildReply | None = None
        notes, count = set[str](), 0
        end, allowed = budget and program_seconds() + budget, limit

        def perform(step: Step) -> ChildReply | None:
            nonlocal last, count, allowed
            # What the program holds on to matters only if it is asked again.
            notes.update(last.notes if last else (), [COPIED] * (step[0] == "get"))
            anew, count = bool(end) and step[0] == "call", count + 1
            if end and anew:
                allowed = min(limit, end - program_seconds())
            last = host.step(step, allowed, first=not last, anew=anew) if allowed > 0 else _SPENT
            return None if _ends_the_test(last) else last

        finding = case.group.testers.drive(case.test.request(), case.steps, perform)
        notes.update([SIDE_EFFECT] * host.end_test(limit), {*(last.notes if last else ())} - {KEPT})
        if last and _ends_the_test(last):
            result = self._observe(last)
            if end and result.status == "timeout" and (allowed < limit or count > _MANY_STEPS):
                result = failure(_SPENT)
            if count > _MANY_STEPS:
                notes.add(COPIED)
            elif result.status != "error":
                return result, False
        elif finding.word == "in-process":
            return None, True
        else:
            result = self._conclude(finding, last) or _GARBLED
        return result, self._is_in_doubt(case, finding, notes)

    @lazy
    def _prompts_helpers(self) -> str:
        source = trusted_source(self._prompt.helpers(), "prompt")
        return source.with_imports(TYPING_IMPORTS, self._programs.setup.survey.bound).text

    def _run_in_process(self, host: PythonHost, case: CodeCase, limit: float) -> Result:
        if self._strict:
            return _REFUSED
        failed = host.run_in_process(case.test, self._prompts_helpers, limit)
        if failed is None:
            return Result("pass", isolated=False)
        result = failure(failed)._replace(isolated=False)
        if result.status == "error" and result.line is None:
            _require_plain_answer(result.error, result.message)
            if result.error not in ("NameError", "ModuleNotFoundError", "SyntaxError"):
                return _with_comparison(
                    result._replace(status="wrong"), parse_operands(failed.detail)
                )
        return result


def _require_plain_answer(error: str | None, message: str | None) -> None:
    if error == UNCLEAR_ANSWER:
        raise InputError(f"compare.checker: {message}")


def _with_comparison(result: Result, compared: Operands | None) -> Result:
    if result.status != "wrong":
        return result
    if compared:
        return explained(result._replace(value=values.show(compared[0])), *compared)
    tripped_on_none = result.value == "None" and result.error not in _FAILED_ASSERTIONS
    return result._replace(mismatch="none-returned" if tripped_on_none else "other-output")


def _ends_the_test(reply: ChildReply) -> bool:
    return isinstance(reply, Failed) and not reply.catchable
