"""One function candidate being taken through its cases."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ...languages import values
from ...languages.python.program import PythonProgram
from ...languages.python.testing.host import Host
from ...languages.python.testing.source_cases import CodeCase, FunctionCase, Step, ValueCase
from ...languages.python.testing.step_tree import StepTree
from ...languages.values.mismatch import explained
from ...sandbox import replies as outcomes
from ...sandbox.judges import Finding
from ..base import ProgramRun, Result

if TYPE_CHECKING:
    from .runner import FunctionRunner

_FAILED_ASSERTIONS = ("AssertionError", "Failed")
_REFUSED = Result(
    "error",
    error="NotIsolated",
    message="the test needs the program's live objects, which the strict option refuses",
    isolated=False,
)


class FunctionRun(ProgramRun[FunctionCase]):
    def __init__(
        self, runner: FunctionRunner, program: PythonProgram, host: Host, memory: outcomes.Replies
    ) -> None:
        self._runner, self._program, self._host, self._memory = runner, program, host, memory

    def close(self) -> None:
        self._host.close()

    def results(self, cases: Sequence[FunctionCase], limit: float) -> Iterator[Result]:
        for suite in {case.suite for case in cases if isinstance(case, CodeCase)}:
            suite.plan()
        replies: dict[Step, str] = {}
        done = 0
        while done < len(cases):
            ready = self._call(cases[done:], replies, limit)
            for case, result in zip(ready, self._judge(ready, replies), strict=True):
                yield result or self._converse(case, limit)
            done += len(ready)

    def replies(self, steps: Sequence[Step], limit: float) -> list[str]:
        found: list[str] = []
        while len(found) < len(steps):
            found += self._host.calls([list(step) for step in steps[len(found) :]], limit)
        return found

    def _call(
        self, cases: Sequence[FunctionCase], replies: dict[Step, str], limit: float
    ) -> Sequence[FunctionCase]:
        """Get replies in one batch, and return the leading cases that now have theirs."""
        wanted: dict[Step, None] = {}
        for case in cases:
            step = case.step
            if step and step not in replies and step not in wanted:
                known = self._memory.get(step, limit)
                if known is None:
                    wanted[step] = None
                    continue
                replies[step] = known
                if outcomes.is_timeout(known):
                    break
        if wanted:
            got = self._host.calls([list(step) for step in wanted], limit)
            for step, reply in zip(wanted, got, strict=False):
                replies[step] = reply
                self._memory.put(step, limit, reply)
        for index, case in enumerate(cases):
            if case.step and case.step not in replies:
                return cases[:index]
        return cases

    def _judge(
        self, cases: Sequence[FunctionCase], replies: dict[Step, str]
    ) -> list[Result | None]:
        """The results that the first replies settle."""
        results: list[Result | None] = []
        open_questions: dict[Any, list[tuple[int, CodeCase, str]]] = {}
        for case in cases:
            reply = replies[case.step] if case.step else ""
            result = None
            if type(case) is CodeCase and not case.test.free.isdisjoint(self._program.names):
                pass
            elif reply in case.known:
                result = case.known[reply]
            elif isinstance(case, ValueCase):
                result = _remember(case, reply, self._runner.compare(case, reply))
            elif isinstance(case, CodeCase):
                may_pass = case.test.catches or reply.startswith('["ok"')
                shortcut = case.test.shortcut if case.plan[0] == "step" else None
                if finding := shortcut and shortcut.finding(reply, explain=case.test.explained):
                    result = _remember(case, reply, self._conclude(finding, reply))
                elif case.plan[0] == "step" and may_pass and not _ends_the_test(reply):
                    open_questions.setdefault(case.suite, []).append((len(results), case, reply))
                else:
                    result = _remember(case, reply, self._without_judge(case, reply))
            results.append(result)
        for suite, questions in open_questions.items():
            runs = [(case.test.request(), [reply]) for _, case, reply in questions]
            for (at, case, reply), finding in zip(
                questions, suite.judges.replay(runs), strict=True
            ):
                results[at] = _remember(case, reply, self._conclude(finding, reply))
        return results

    def _without_judge(self, case: CodeCase, reply: str) -> Result | None:
        if reply and not reply.startswith('["ok"'):
            return self._runner.observe(reply)
        return self._conclude(case.plan, "")

    def _conclude(self, finding: Finding, last_reply: str) -> Result | None:
        word = finding[0]
        if word in ("step", "live"):
            return None
        if word == "raised":
            raised = self._runner.observe(finding[1])
            return outcomes.GARBLED if raised.status == "pass" else raised
        if word == "garbled":
            return outcomes.GARBLED
        if word == "ended":
            message = f"the test itself did not finish: {finding[2]}"
            return Result("wrong", message=message, mismatch="other-output")
        seen = self._runner.observe(last_reply) if last_reply else Result("error")
        if word == "pass":
            return Result("pass", seen.value, seen.behaviour)
        _, error, message, line, compared = finding
        if error == "UnsupportedTestError" and not last_reply:
            self._runner.warnings.append(f"a test could not be run: {message}")
        failed = Result(
            "wrong" if last_reply or error in _FAILED_ASSERTIONS else "error",
            seen.value,
            seen.behaviour,
            error,
            f"line {line} of the test" + (f": {message}" if message else "") if line else message,
        )
        return _with_comparison(failed, compared)

    def _converse(self, case: FunctionCase, limit: float) -> Result:
        """A test of several steps, or one that needs more of the program than its function."""
        assert isinstance(case, CodeCase)
        borrowed = case.test.free & self._program.names
        if (borrowed or case.plan == ["live"]) and self._runner.settings.strict:
            return _REFUSED
        if case.plan == ["live"]:
            return self._beside(case, limit)
        replies: list[str] = []

        def perform(step: list[Any]) -> str | None:
            replies.append(self._host.step(step, limit, first=not replies))
            return None if _ends_the_test(replies[-1]) else replies[-1]

        # Only this program's test borrows these names, so its course says nothing of another's.
        course = StepTree() if borrowed else case.course
        finding = course.follow(
            perform, partial(case.suite.judges.drive, case.test.request(borrowed))
        )
        self._host.end_test(limit)
        last = replies[-1] if replies else ""
        if _ends_the_test(last):
            return self._runner.observe(last)
        if finding == ["live"]:
            return _REFUSED if self._runner.settings.strict else self._beside(case, limit)
        result = finding != ["abandoned"] and self._conclude(finding, last)
        return (result or outcomes.GARBLED)._replace(isolated=not borrowed)

    def _beside(self, case: CodeCase, limit: float) -> Result:
        reply = self._host.run_beside(case.test, self._runner.helpers.text, limit)
        outcome, _, compared = reply.partition("\t")
        result = self._runner.observe(outcome)._replace(value=None, behaviour=None, isolated=False)
        if result.status == "error" and result.line is None and result.error in _FAILED_ASSERTIONS:
            return _with_comparison(result._replace(status="wrong"), compared)
        return result


def _with_comparison(result: Result, compared: str | None) -> Result:
    """`compared` holds the two sides of the comparison that failed, where they are known."""
    if result.status != "wrong":
        return result
    if compared:
        with contextlib.suppress(*values.MALFORMED):
            actual, expected = json.loads(compared)
            return explained(result._replace(value=values.show(actual)), actual, expected)
    tripped_on_none = result.value == "None" and result.error not in _FAILED_ASSERTIONS
    return result._replace(mismatch="none-returned" if tripped_on_none else "other-output")


def _ends_the_test(reply: str) -> bool:
    """Whether the program failed in a way that no test may catch, as by not loading at all."""
    if reply.startswith('["error"'):
        return outcomes.did_not_load(reply)
    return bool(reply) and not reply.startswith('["ok"')


def _remember(case: FunctionCase, reply: str, result: Result | None) -> Result | None:
    if len(reply) <= outcomes.LARGEST_KEPT_REPLY:
        case.known[reply] = result
    return result
