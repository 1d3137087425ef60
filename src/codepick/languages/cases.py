"""A program, a case that it is run on, and what it did there."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from enum import IntFlag
from random import Random
from typing import Any, Literal, NamedTuple, get_args

from ..results import Status
from ..sandbox import Failed

Mismatch = Literal[
    "none-returned",
    "empty-output",
    "wrong-type",
    "wrong-length",
    "small-integer-gap",
    "large-integer-gap",
    "small-string-gap",
    "large-string-gap",
    "other-output",
]
"""How a wrong result differs from the expected one: CodeRanker's intent errors."""
EXECUTION_FAULTS = (
    "name-error",
    "value-error",
    "eof-error",
    "type-error",
    "index-error",
    "key-error",
    "syntax-error",
    "timeout",
    "function-not-found",
    "other-error",
)
INTENT_FAULTS: tuple[str, ...] = get_args(Mismatch)
ENDLESS = "EndlessLoop"
OUT_OF_TIME = "OutOfTime"
"""The error where time ran out that is not the program's own limit for one test, as a budget is."""
_MOST_KEPT_REPLIES = 400


class Flaws(NamedTuple):
    broken: bool = False
    """It does not parse, uses a name that nothing defines, or has an empty or constant body."""
    ignores_argument: bool = False
    """It never reads one of its arguments."""


@dataclass(frozen=True)
class Program:
    """A candidate's runnable code. Programs with equal keys behave alike, and run once."""

    code: str
    key: str
    parses: bool = True
    language: str = field(default="", kw_only=True)
    """The program's language, if that may differ from the task's."""
    fault: str = field(default="", kw_only=True)
    """Why a change to other code cannot be applied."""

    @property
    def flaws(self) -> Flaws:
        return Flaws(broken=not self.parses)

    def is_empty(self, function: str | None) -> bool:
        return not self.code.strip()

    def syntax_error(self) -> Result | None:
        """What running it would give, where a parser here can tell."""
        return None

    def uses_setup(self, setup: str) -> bool:
        """False where it reads none of the data that `setup` gives it, or puts its own in place."""
        return True

    def watched(self) -> Program | None:
        """A variant that fails with `ENDLESS` where it can prove that this one never ends."""
        return None

    def mutant(self, rng: Random, *, subtle: bool) -> str | None:
        """A variant of its code that stops early or, if `subtle`, may have one token changed."""
        return None


class Oddity(IntFlag):
    """What makes a value suspect, whatever the right one is."""

    EMPTY = 1
    NULLS = 2
    REPEATS = 4
    """Some of a query's first rows are the same, as after a join on too little."""


class Result(NamedTuple):
    """What one program did on one case. On an input, `pass` means that it gave a value."""

    status: Status
    value: str | None = None
    """The value as people read it, which may be shortened."""
    behaviour: str | None = None
    """Equal for values that agree. None where there is no value, or it cannot be compared."""
    error: str | None = None
    message: str | None = None
    line: int | None = None
    isolated: bool = True
    expected: str | None = None
    """On a wrong result, what was wanted in place of `value`, if that is known."""
    mismatch: Mismatch | None = None
    oddities: int = 0
    """The flags of `Oddity` that a query's rows have."""
    refused: bool = False
    """Whether the test was not run, since it cannot be isolated."""

    @property
    def cause(self) -> str:
        return ": ".join(filter(None, [self.error, self.message]))

    @property
    def was_finished(self) -> bool:
        return self not in (NOT_RUN, CUT_SHORT)

    def in_words(self) -> str:
        """For a model to read."""
        if self.status == "pass":
            return self.value or "passes"
        if self.status == "wrong" and self.value and self.expected:
            return f"gives {self.value}, where {self.expected} is expected"
        said = {"timeout": "takes too long", "memory": "uses too much memory"}.get(self.status)
        parts = [
            said or "fails",
            self.line and f"in line {self.line}",
            self.value and f"with {self.value}",
        ]
        return ": ".join(filter(None, [" ".join(p for p in parts if type(p) is str), self.cause]))


NOT_RUN = Result("error", error="not run")
CUT_SHORT = Result("timeout", message="cut short, since finishing would not put it in the lead")
NEVER_ENDS = Result("timeout", message="one of its loops repeats itself for ever")


def failure(reply: Failed) -> Result:
    return Result(reply.status, error=reply.error, message=reply.message, line=reply.line)


@dataclass(eq=False)
class Case:
    """A test, or an input with no expected value. Equal keys mean equal results."""

    key: str
    label: Callable[[], str]
    """Describes it for people. Few labels are ever read, so they are made on demand."""
    size: int
    """Small cases are run first, since they are likeliest to be quick and valid."""
    echoes: Callable[[], set[str]] = field(default=set, kw_only=True)
    """Gives the behaviours of a program that only hands this input back."""

    def in_full(self) -> str:
        """For a model to read."""
        return self.label()

    @property
    def is_run(self) -> bool:
        """False for one whose results only stand for the programs' text."""
        return True

    @property
    def is_idle(self) -> bool:
        """Whether the test is skipped or never calls the program, and so earns no credit."""
        return False


def size_of(text: str) -> int:
    """A guess at how much work an input means: its length, and how large its numbers are."""
    numbers = re.findall(r"\d{1,3}", text[:1000])
    return len(text) + sum(min(int(number), 50) for number in numbers)


class ReplyMemory:
    """What programs replied to each input, so that no table runs one on the same input twice."""

    def __init__(self, earlier: ReplyMemory | None = None) -> None:
        """`earlier` is read too, and never written."""
        self._known: defaultdict[str, dict[Hashable, tuple[float, Any]]] = defaultdict(dict)
        self._earlier = earlier

    def get(self, program: str, given: Hashable, limit: float) -> Any:
        """A reply answers for longer limits too, unless it is a time-out."""
        if known := self._known[program].get(given):
            ran_under, reply = known
            timed_out = type(reply) is Failed and reply.status == "timeout"
            if ran_under == limit or (ran_under < limit and not timed_out):
                return reply
        return self._earlier.get(program, given, limit) if self._earlier else None

    def put(self, program: str, given: Hashable, limit: float, reply: object) -> None:
        if len(known := self._known[program]) < _MOST_KEPT_REPLIES:
            known[given] = limit, reply
