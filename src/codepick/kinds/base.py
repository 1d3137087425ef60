"""What a kind of program must provide. Methods see only what comes out of these."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from ..problem import Input, KindName, Problem, Reference, Task, Test
from ..sandbox import Sandbox
from ..sandbox.project import Project
from ..settings import Settings

Status = Literal["pass", "wrong", "error", "timeout", "memory", "crash"]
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

ENDLESS = "EndlessLoop"
_SOLUTION_SECONDS = 20.0
_WORDS = re.compile(r"\w+|[^\w\s]").findall


class Flaws(NamedTuple):
    broken: bool = False
    """It does not parse, uses a name that nothing defines, or has an empty or constant body."""
    ignores_argument: bool = False
    """It never reads one of its arguments."""


class Oddities(NamedTuple):
    empty: bool = False
    nulls: bool = False
    repeats: bool = False
    """Some of a query's first rows are the same, as after a join on too little."""


@dataclass(frozen=True)
class Program:
    """A candidate's runnable code. Programs with equal keys behave alike, and run once."""

    code: str
    key: str
    parses: bool = True

    @property
    def flaws(self) -> Flaws:
        return Flaws(broken=not self.parses)


class Result(NamedTuple):
    """What one program did on one case. On an input, `pass` means that it gave a value."""

    status: Status
    value: str | None = None
    """For people to read, so perhaps shortened."""
    behaviour: str | None = None
    """Equal for values that agree. None where there is no value, or it cannot be compared."""
    error: str | None = None
    message: str | None = None
    line: int | None = None
    isolated: bool = True
    expected: str | None = None
    """On a wrong result, what was wanted in place of `value`, if that is known."""
    mismatch: Mismatch | None = None


@dataclass(eq=False)
class Case:
    """A test, or an input with no expected value. Equal keys mean equal results."""

    key: str
    label: Callable[[], str]
    """Describes it for people. Few labels are ever read, so they are made on demand."""
    size: int
    """Small cases are run first, since they are likeliest to be quick and valid."""


CaseT = TypeVar("CaseT", bound=Case)


def size_of(text: str) -> int:
    """A guess at how much work an input means: its length, and how large its numbers are."""
    numbers = re.findall(r"\d{1,3}", text[:1000])
    return len(text) + sum(min(int(number), 50) for number in numbers)


class ProgramRun(ABC, Generic[CaseT]):
    """One program being tried, by one thread."""

    @abstractmethod
    def results(self, cases: Sequence[CaseT], limit: float) -> Iterator[Result]:
        """One result a case, in order. Nothing runs past a time-out until more is asked for."""

    def close(self) -> None:
        """End whatever is still running."""


class Runner(ABC, Generic[CaseT]):
    """Runs the programs of one task, from several threads at once."""

    def __init__(self, task: Task, sandbox: Sandbox, settings: Settings) -> None:
        self.task, self.sandbox, self.settings = task, sandbox, settings
        self.warnings: list[str] = []

    @property
    @abstractmethod
    def context(self) -> object:
        """All that a result depends on, besides the program, the case and the limits."""

    @abstractmethod
    def attempt(self, program: Program) -> ProgramRun[CaseT]: ...

    @property
    def solution_limit(self) -> float:
        """A slow reference must not turn into an error of the problem."""
        return max(self.settings.timeout, _SOLUTION_SECONDS)

    @property
    def tells_apart(self) -> bool:
        """False where right and wrong programs are bound to give the same results."""
        return True

    def least_limit(self, program: Program) -> float:
        """Under a shorter time limit than this, even its quick runs would be cut off."""
        return 0.0

    def tests(self, tests: Sequence[Test]) -> list[CaseT]:
        return []

    def examples(self, tests: Sequence[Test]) -> list[CaseT]:
        """The trusted tests. A fault in those that were given is the problem's."""
        return self.tests(tests)

    def blame_tests(self, failures: Iterable[Result], reference: Reference | None) -> None:
        """None passed the reference, or else the examples. Raises `InputError` if none could."""

    @abstractmethod
    def inputs(self, inputs: Sequence[Input]) -> list[CaseT]: ...

    @abstractmethod
    def reference(self, reference: Reference) -> list[CaseT]:
        """The cases that a correct program passes."""

    def found_inputs(self, tests: Sequence[Test]) -> list[CaseT]:
        """The inputs that these tests use."""
        return []

    def invented_inputs(self, known: Sequence[CaseT], count: int) -> list[CaseT]:
        """More inputs like the known ones, or from nothing where there are none."""
        return []

    def subjects(self, cases: Sequence[CaseT]) -> list[Hashable]:
        """Equal for tests that ask about the same call, and so may contradict each other."""
        return [case.key for case in cases]

    def echo(self, case: CaseT) -> set[str]:
        """The behaviours of a program that only hands this input back."""
        return set()

    def close(self) -> None:
        """End whatever is still running."""


class StepwiseRunner(Runner[CaseT]):
    """A runner whose cases share nothing, so that it only has to say how one is run."""

    @abstractmethod
    def result(self, program: Program, case: CaseT, limit: float) -> Result: ...

    def attempt(self, program: Program) -> ProgramRun[CaseT]:
        return _Stepwise(self, program)


class _Stepwise(ProgramRun[CaseT]):
    def __init__(self, runner: StepwiseRunner[CaseT], program: Program) -> None:
        self._runner, self._program = runner, program

    def results(self, cases: Sequence[CaseT], limit: float) -> Iterator[Result]:
        return (self._runner.result(self._program, case, limit) for case in cases)


class Kind(ABC):
    """A language and a way of running it, bound to one task."""

    name: ClassVar[KindName]
    language: ClassVar[str]
    executes: ClassVar[bool] = True
    rules: ClassVar[tuple[str, ...]] = ()
    test_forms: ClassVar[tuple[type, ...]] = ()
    keys_ignore_layout: ClassVar[bool] = False
    nothing: ClassVar[str | None] = "None"
    """How a result shows that the program left no value."""

    def __init__(self, task: Task, settings: Settings) -> None:
        self.task, self.settings = task, settings

    @property
    def project(self) -> Project | None:
        """The user's files that its programs can read."""
        return None

    @property
    def is_live(self) -> bool:
        """Whether results depend on something that may change unseen."""
        return False

    @classmethod
    def entry_point(cls, problem: Problem) -> str:
        """The given one, or the one that the problem implies."""
        return ""

    @abstractmethod
    def extract(self, text: str) -> Program: ...

    @abstractmethod
    def runner(self, sandbox: Sandbox) -> Runner[Any]: ...

    def prompt_examples(self) -> list[Test]:
        """The worked examples that the prompt states."""
        return []

    def tokens(self, code: str) -> list[str]:
        return _WORDS(code)

    def words(self, program: Program) -> tuple[str, ...]:
        """Its text, less the differences that mean nothing."""
        return tuple(_WORDS(program.code.rstrip("; \n")))

    def oddities(self, result: Result) -> Oddities:
        """What makes a value suspect, whatever the right one is."""
        return Oddities(empty=result.value in ("None", "''"))

    def grade_unrun(self, programs: Sequence[Program], reference: Reference) -> list[Status]:
        """Verdicts for a kind that does not execute."""
        raise NotImplementedError

    def overlaps(self, programs: Sequence[Program], solution: str) -> list[list[float]] | None:
        """Each program's BLEU statistics, for a kind that is measured by its text."""
        return None

    def watched(self, program: Program) -> Program | None:
        """A variant that fails with `ENDLESS` where it can prove that the original never ends."""
        return None

    def own_line(self, line: int, ran: str, own: str) -> int:
        """A line of `ran`, in the numbering of another text with the same key."""
        return line
