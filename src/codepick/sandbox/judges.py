"""codepick's side of the judge: the confined process that runs test code."""

from __future__ import annotations

import itertools
import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ..errors import InputError
from ..languages.python.program import IMPORT_SECONDS, PythonKind
from ..languages.python.source import Source
from ..languages.python.testing.testcode import TestCode
from ..languages.values import libraries_in
from . import Ending, Process, ReusePool, Sandbox, Service

Finding = list[Any]
"""One of: pass; fail, type, message, line, compared; raised, reply; step, step; live; garbled;
ended."""
Run = tuple[dict[str, Any], list[str]]
"""A test, and the replies to its first steps."""

_SERVICE = Service("judge", ("typing", "math", "re", "string", "random", "copy", "collections"))
_LEAST_SECONDS = 1.0
_BATCH = 2000


class Judges:
    """Judges for tests that need the same imports as `like`.

    Each set of tests has its own, so that generated tests never meet the hidden ones.
    """

    def __init__(self, sandbox: Sandbox, kind: PythonKind, helpers: Source, like: TestCode) -> None:
        self._sandbox = sandbox
        self._limit = max(kind.settings.timeout, _LEAST_SECONDS)
        self._spec: dict[str, Any] = {
            "entry": kind.task.entry_point or "_",
            "helpers": helpers.text,
            "shared": sorted(helpers.names),
            "imports": like.preloaded,
            "plain": like.plain,
            "import_seconds": IMPORT_SECONDS,
        }
        own = {name.partition(".")[0] for name in like.preloaded}
        self._own = own | {"numpy"} if "pandas" in own else own
        self._pools: dict[frozenset[str], ReusePool[Process]] = {}

    def _pool(self, libraries: frozenset[str]) -> ReusePool[Process]:
        """Judges that have these too: a test may get a DataFrame, and not import pandas."""
        if libraries not in self._pools:
            self._pools.setdefault(libraries, ReusePool(partial(self._start, libraries)))
        return self._pools[libraries]

    def _start(self, libraries: frozenset[str]) -> Process:
        spec = self._spec
        if libraries:
            spec = spec | {"imports": (*spec["imports"], *sorted(libraries)), "plain": False}
        judge = self._sandbox.start(_SERVICE, imports=spec["imports"], threads=not spec["plain"])
        with judge.closed_on_error():
            if ending := judge.ask(spec, IMPORT_SECONDS)[1]:
                raise InputError(f"the tests' imports failed: {ending.detail}")
        return judge

    def replay(self, runs: Sequence[Run]) -> list[Finding]:
        """What each test does when its first steps get the given replies."""
        needs = [libraries_in("".join(replies)) - self._own for _, replies in runs]
        findings: list[Finding] = [[]] * len(runs)
        for libraries in set(needs):
            places = [at for at, need in enumerate(needs) if need == libraries]
            found = self._replay([runs[at] for at in places], self._pool(libraries))
            for at, finding in zip(places, found, strict=True):
                findings[at] = finding
        return findings

    def _replay(self, runs: list[Run], reuse_pool: ReusePool[Process]) -> list[Finding]:
        findings: list[Finding] = []
        while len(findings) < len(runs):
            batch = runs[len(findings) : len(findings) + _BATCH]
            with reuse_pool.borrow() as judge:
                lines, ending = judge.ask((self._limit, batch), self._limit, tests=len(batch))
                findings += map(_finding, lines)
                if len(lines) < len(batch) and (ending or not lines):
                    findings.append(_ended(ending))
                    judge.close()
        return findings

    def drive(self, test: dict[str, Any], perform: Callable[[list[Any]], str | None]) -> Finding:
        """Run a test, and `perform` each of its steps. A reply of None abandons it."""
        replies: list[str | None] = []
        while True:
            libraries = libraries_in("".join(filter(None, replies))) - self._own
            if finding := self._drive(test, perform, replies, libraries):
                return finding

    def _drive(
        self,
        test: dict[str, Any],
        perform: Callable[[list[Any]], str | None],
        replies: list[str | None],
        libraries: frozenset[str],
    ) -> Finding | None:
        """None if the test must start again, in a judge that can read the latest reply."""
        with self._pool(libraries).borrow() as judge:
            request: object = (self._limit, [(test, None)])
            for done in itertools.count():
                lines, ending = judge.ask(request, self._limit, resume=done > 0)
                if ending or not lines:
                    judge.close()
                    return _ended(ending)
                finding = _finding(lines[0])
                if finding[0] != "step":
                    return finding
                if done == len(replies):
                    replies.append(perform(finding[1]))
                request = replies[done]
                if not libraries_in(replies[done] or "") - self._own <= libraries:
                    break
            judge.close()
            return None

    def close(self) -> None:
        for reuse_pool in list(self._pools.values()):
            reuse_pool.close()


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
