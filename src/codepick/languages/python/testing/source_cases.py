"""A function's tests and inputs, each reduced where possible to one call and a way to judge it."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from ....errors import InputError
from ....hashing import digest
from ....kinds.base import Case, Result, size_of
from ....problem import CallInput, CallTest
from ....sandbox.guest import object_codec
from ....sandbox.guest.codec import UnencodableError, dumps, dumps_call
from ....sandbox.judges import Finding, Judges
from .step_tree import StepTree
from .testcode import TestCode

Step = tuple[str, str | int, str]
"""An operation, its target, and its encoded arguments."""
Judged = Literal["value", "arguments", "both", "either"]
"""What is compared. "either" is the value or, if there is none, the first changeable argument."""

NO_ARGUMENTS = dumps_call([], {})


@dataclass(eq=False)
class FunctionCase(Case):
    step: Step | None = None
    """The first thing that is asked of the candidate."""
    known: dict[str, Result | None] = field(default_factory=dict)
    """The result for each reply to that step. None where the test goes on to ask more."""


@dataclass(eq=False)
class ValueCase(FunctionCase):
    """A call whose value is compared by codepick itself, or only recorded."""

    expected: Callable[[], str | None] | None = None
    """Gives the encoded value, which a reference solution may have to compute first."""
    loose: bool = False
    explained: bool = True
    judged: Judged = "value"


@dataclass(eq=False)
class CodeCase(FunctionCase):
    """A test whose own code reaches the verdict."""

    test: TestCode = field(kw_only=True)
    suite: Suite = field(kw_only=True)
    plan: Finding = field(default_factory=lambda: ["live"])
    """What the test does up to its first step."""
    course: StepTree = field(default_factory=StepTree)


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
            findings = self.judges.replay([(case.test.request(), []) for case in apart])
            for case, finding in zip(apart, findings, strict=True):
                case.plan = finding
                if finding[0] == "step":
                    case.step = tuple(finding[1])
                elif finding[0] == "pass":
                    # It calls nothing, but a program that cannot even be loaded passes no test.
                    case.step = ("get", self._entry, NO_ARGUMENTS)
            self._planned = True


def encode_arguments(call: CallInput | CallTest) -> str:
    return encode_given([call.args, call.kwargs or None])


def encode_given(value: Any) -> str:
    try:
        return dumps(value, partial(object_codec.by_value, shared=object_codec.Everything()))
    except UnencodableError as error:
        raise InputError(
            f"a {error} object cannot be sent to a program; write that test as Python source"
        ) from None


def argument_values(encoded: list[Any]) -> list[Any]:
    args, kwargs = encoded
    return [*args, *(kwargs["dict"][1] if kwargs else ())]
