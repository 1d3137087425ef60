"""Verdicts from the reference. Every test gets the full limit, and the first failure decides."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from ..errors import InputError
from ..evidence.executor import Executor
from ..hashing import digest, plain_data
from ..kinds.base import Case, Program, ProgramRun, Result
from ..problem import Reference
from ..results import Verdict
from .feedback import fault_of, feedback_on

_FIRST_BATCH, _GROWTH, _LARGEST_BATCH = 4, 4, 256


class Grader:
    def __init__(self, executor: Executor, reference: Reference | None) -> None:
        if reference is None or reference == Reference():
            raise InputError(
                "there is nothing to grade by: add `reference` with its `tests`, `answer`, "
                "`solution` or `labels`"
            )
        self._executor, self._reference = executor, reference
        self._unsaved: dict[str, Any] = {}
        self._cases: Sequence[Case] | None = None
        self._lock = threading.Lock()
        self._context = self._identify() if self.runs_programs and executor.cache.enabled else None
        self._graded = self._recalled()

    @property
    def runs_programs(self) -> bool:
        return self._reference.labels is None and self._executor.kind.executes

    def _identify(self) -> str | None:
        """What verdicts are cached under, or None where no key could tell two references apart."""
        task, timeout = self._executor.task, self._executor.engine.settings.timeout
        # A reference that is only a solution is run on the visible inputs.
        visible = task.prompt, task.tests, task.examples, task.inputs, task.compare
        own_cases = self._reference.tests or self._reference.inputs
        given = task.compare if own_cases else visible
        try:
            content = plain_data((self._reference, given))
        except (TypeError, RecursionError):
            return None
        return digest("verdict", self._executor.context, content, timeout)

    def verdicts(self) -> list[Verdict]:
        executor = self._executor
        if self._reference.labels is not None:
            return [Verdict(status="pass" if ok else "wrong") for ok in self._reference.labels]
        if not executor.kind.executes:
            statuses = executor.kind.grade_unrun(executor.candidates, self._reference)
            return [Verdict(status=status) for status in statuses]
        try:
            todo = [program for program in executor.programs if program.key not in self._graded]
            executor.engine.each(self._grade_alone, todo)
        finally:
            executor.cache.put(self._unsaved)
        results = [self._graded[program.key][2] for program in executor.programs]
        if all(result.status != "pass" for result in results):
            executor.runner.blame_tests(results, self._reference)
        return [self._verdict(program) for program in executor.candidates]

    def _recalled(self) -> dict[str, tuple[str, int | None, Result]]:
        programs = self._executor.programs if self._context else []
        keys = {digest(self._context, program.key): program.key for program in programs}
        stored = self._executor.cache.get_many(list(keys))
        return {
            keys[key]: (code, test, Result(*fields)) for key, (code, test, fields) in stored.items()
        }

    def _grade_alone(self, program: Program) -> None:
        with closing(self._executor.runner.attempt(program)) as attempt:
            self._grade(program, attempt)

    def grade_in(self, program: Program, attempt: ProgramRun[Any]) -> None:
        """Use a process that has just finished giving its evidence."""
        if program.key not in self._graded:
            self._grade(program, attempt)

    def _grade(self, program: Program, attempt: ProgramRun[Any]) -> None:
        graded = self._graded[program.key] = program.code, *self._first_failure(attempt)
        if self._context:
            self._unsaved[digest(self._context, program.key)] = graded

    def _first_failure(self, attempt: ProgramRun[Any]) -> tuple[int | None, Result]:
        with self._lock:
            if self._cases is None:
                self._cases = self._executor.runner.reference(self._reference)
        limit = self._executor.engine.settings.timeout
        start, size, isolated = 0, _FIRST_BATCH, True
        while batch := self._cases[start : start + size]:
            for index, result in enumerate(attempt.results(batch, limit), start):
                if result.status != "pass":
                    return index, result
                isolated &= result.isolated
            start, size = start + size, min(size * _GROWTH, _LARGEST_BATCH)
        return None, Result("pass", isolated=isolated)

    def _verdict(self, program: Program) -> Verdict:
        ran, test, result = self._graded[program.key]
        self._executor.notice(program, result)
        kind = self._executor.kind
        if result.line:
            result = result._replace(line=kind.own_line(result.line, ran, program.code))
        return Verdict(
            status=result.status,
            test=test,
            value=result.value,
            expected=result.expected,
            error=result.error,
            message=result.message,
            line=result.line,
            fault=fault_of(result, kind.task.entry_point, kind.language),
            feedback=feedback_on(result, program.code),
            isolated=result.isolated,
        )
