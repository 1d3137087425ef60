"""codepick's side of the judge: the confined process that runs test code."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Any

from ...errors import InputError
from ...sandbox import Ending, Process, ProcessStock, Sandbox, Service
from ..python.program import IMPORT_SECONDS
from ..python.source import Source
from .testcode import TestCode

Finding = list[Any]
"""One of: pass; fail, type, message, line, compared; raised, reply; step, step; live; garbled;
ended."""

_SERVICE = Service("judge", ("typing", "math", "re", "string", "random", "copy", "collections"))
_LEAST_SECONDS = 1.0
_BATCH = 2000


class Judges:
    """Judges for tests that need the same imports as `like`.

    Each set of tests has its own, so that generated tests never meet the hidden ones.
    """

    def __init__(
        self, sandbox: Sandbox, entry: str, helpers: Source, like: TestCode, timeout: float
    ) -> None:
        self._sandbox = sandbox
        self._limit = max(timeout, _LEAST_SECONDS)
        self._spec: dict[str, Any] = {
            "entry": entry,
            "helpers": helpers.text,
            "shared": sorted(helpers.names),
            "imports": like.preloaded,
            "plain": like.plain,
            "import_seconds": IMPORT_SECONDS,
        }
        self._stock = ProcessStock(self._start)

    def _start(self) -> Process:
        spec = self._spec
        judge = self._sandbox.start(_SERVICE, imports=spec["imports"], threads=not spec["plain"])
        with judge.closed_on_error():
            if ending := judge.ask(spec, IMPORT_SECONDS)[1]:
                raise InputError(f"the tests' imports failed: {ending.detail}")
        return judge

    def replay(self, runs: Sequence[tuple[dict[str, Any], list[str]]]) -> list[Finding]:
        """What each test does when its first steps get the given replies."""
        findings: list[Finding] = []
        while len(findings) < len(runs):
            batch = list(runs[len(findings) : len(findings) + _BATCH])
            with self._stock.borrow() as judge:
                lines, ending = judge.ask((self._limit, batch), self._limit, tests=len(batch))
                findings += map(_finding, lines)
                if len(lines) < len(batch) and (ending or not lines):
                    findings.append(_ended(ending))
                    judge.close()
        return findings

    def drive(self, test: dict[str, Any], perform: Callable[[list[Any]], str | None]) -> Finding:
        """Run a test, and `perform` each of its steps. A reply of None abandons it."""
        with self._stock.borrow() as judge:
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
        self._stock.close()


def _ended(ending: Ending | None) -> Finding:
    return ["ended", ending.status, ending.detail] if ending else ["garbled"]


_SHAPES: dict[str, tuple[Any, ...]] = {
    "pass": (),
    "fail": (str, str, int | None, str | None),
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
