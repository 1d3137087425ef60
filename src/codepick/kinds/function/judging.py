"""codepick's side of the judge: the confined process that runs test code."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ...errors import InputError
from ...sandbox import Ending, Process, Sandbox, Service
from ..python.program import IMPORT_SECONDS
from ..python.source import Source
from ..python.syntax import STATELESS_MODULES
from .testcode import TestCode

Finding = list[Any]
"""One of: pass; fail, type, message, line; raised, reply; step, step; live; garbled; ended."""

_SERVICE = Service("judge", ("typing", "math", "re", "string", "random", "copy", "collections"))
_LEAST_SECONDS = 1.0
_BATCH = 2000


class Judges:
    """Lends judges for one set of tests, so that generated tests never meet the hidden ones."""

    def __init__(
        self,
        sandbox: Sandbox,
        entry: str,
        helpers: Source,
        tests: Iterable[TestCode],
        timeout: float,
    ) -> None:
        tests = list(tests)
        self._sandbox = sandbox
        self._limit = max(timeout, _LEAST_SECONDS)
        imports = {name for test in tests for name in test.imports} | {*helpers.survey.imports}
        self._spec: dict[str, Any] = {
            "entry": entry,
            "helpers": helpers.text,
            "shared": sorted(helpers.names),
            "imports": sorted(imports),
            "plain": all(test.plain for test in tests) and imports <= STATELESS_MODULES,
            "import_seconds": IMPORT_SECONDS,
        }
        self._idle: list[Process] = []
        self._lock = threading.Lock()

    @contextmanager
    def _judge(self) -> Iterator[Process]:
        with self._lock:
            judge = self._idle.pop() if self._idle else None
        new = judge is None
        if judge is None:
            spec = self._spec
            judge = self._sandbox.start(
                _SERVICE, imports=spec["imports"], threads=not spec["plain"]
            )
        try:
            if new and (ending := judge.ask(self._spec, IMPORT_SECONDS)[1]):
                raise InputError(f"the tests' imports failed: {ending.detail}")
            yield judge
        except BaseException:
            judge.close()
            raise
        if judge.usable:
            with self._lock:
                self._idle.append(judge)
        else:
            judge.close()

    def replay(self, runs: Sequence[tuple[dict[str, Any], list[str]]]) -> list[Finding]:
        """What each test does when its first steps get the given replies."""
        findings: list[Finding] = []
        while len(findings) < len(runs):
            batch = list(runs[len(findings) : len(findings) + _BATCH])
            with self._judge() as judge:
                lines, ending = judge.ask((self._limit, batch), self._limit, tests=len(batch))
                findings += map(_finding, lines)
                if len(lines) < len(batch) and (ending or not lines):
                    findings.append(_ended(ending))
                    judge.close()
        return findings

    def drive(self, test: dict[str, Any], perform: Callable[[list[Any]], str | None]) -> Finding:
        """Run a test, and `perform` each of its steps. A reply of None abandons it."""
        with self._judge() as judge:
            request: object = (self._limit, [(test, None)])
            while True:
                lines, ending = judge.ask(request, self._limit, resume=type(request) is not tuple)
                if ending or not lines:
                    judge.close()
                    return _ended(ending)
                finding = _finding(lines[0])
                if finding[0] != "step":
                    return finding
                request = perform(finding[1])

    def close(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for judge in idle:
            judge.close()


def _ended(ending: Ending | None) -> Finding:
    return ["ended", ending.status, ending.detail] if ending else ["garbled"]


_SHAPES: dict[str, tuple[Any, ...]] = {
    "pass": (),
    "fail": (str, str, int | None),
    "raised": (str,),
    "step": (list,),
    "live": (),
    "abandoned": (),
    "broken": (str, str),
}


def _fits(fields: list[Any], shape: tuple[Any, ...]) -> bool:
    return len(fields) == len(shape) and all(map(isinstance, fields, shape))


def _finding(line: bytes) -> Finding:
    try:
        word, *fields = finding = json.loads(line)
        sound = _fits(fields, _SHAPES[word])
    except (ValueError, TypeError, KeyError, RecursionError):
        sound = False
    if not sound or (word == "step" and not _fits(fields[0], (str, str | int, str))):
        return ["garbled"]
    if word == "broken":
        raise InputError(f"the prompt's own code, or `setup`, fails with {': '.join(fields)}")
    return list(finding)
