"""Tests that are Python source, each reduced where possible to one call and a way to judge it."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from functools import partial

from ....hashing import digest
from ....sandbox.guest.codec import dumps_call
from ....sandbox.judges import Finding, Judges
from ...cases import size_of
from ...harness import FunctionCase
from .step_tree import StepTree
from .testcode import TestCode

NO_ARGUMENTS = dumps_call([], {})


@dataclass(eq=False)
class CodeCase(FunctionCase):
    """A test whose own code reaches the verdict."""

    test: TestCode = field(kw_only=True)
    suite: Suite = field(kw_only=True)
    plan: Finding = field(default=Finding("live"))
    """What the test does up to its first step."""
    steps: StepTree = field(default_factory=StepTree)


class Suite:
    """Tests that share judges. They are planned together, when the first is needed."""

    def __init__(self, judges: Judges, entry: str) -> None:
        self.judges, self._entry = judges, entry
        self._cases: dict[str, CodeCase] = {}
        self._lock = threading.Lock()
        self._planned = False

    def add(self, test: TestCode, label: str) -> CodeCase:
        key = digest("code", test.key, test.prelude)
        if key not in self._cases:
            size = size_of(test.source.partition("==")[0])
            self._cases[key] = CodeCase(key, partial(str, label), size, test=test, suite=self)
        return self._cases[key]

    def plan(self) -> None:
        with self._lock:
            if self._planned:
                return
            apart = [case for case in self._cases.values() if not case.test.beside]
            findings = self.judges.replay([(case.test.request(), None) for case in apart])
            for case, finding in zip(apart, findings, strict=True):
                case.plan, case.step = finding, finding.step
                if finding.word == "pass":
                    # It calls nothing, but a program that cannot even be loaded passes no test.
                    case.step = ("get", self._entry, NO_ARGUMENTS)
            self._planned = True
