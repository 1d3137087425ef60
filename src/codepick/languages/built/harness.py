"""Takes a built function through calls and tests. They share one build wherever they can."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

from ...hashing import digest
from ...problem import CallInput, Reference
from ...sandbox import ChildReply, Failed
from ...sandbox.replies import Returned
from ...strings import shorten, unix_lines
from ..base import FunctionCase, Harness, Host, Step, suite_limit
from ..cases import Program, Result, failure, size_of
from ..conventions import names_for, without_function_end
from ..values.calls import encode_arguments
from . import literals
from .builder import Built, Recipe
from .language import Steps
from .names import OWN, declared, free_words, renamed
from .operators import private_operators, watching
from .steps import call_step, take_steps, test_step
from .syntax import ParsedSource

if TYPE_CHECKING:
    from .programs import BuiltFunctions

Parts = tuple[str, ...]
"""The tests that a program is built with. The empty one stands for calls."""
_CALLS = ""
_NEVER_RAN = "NoTestRan"


@dataclass(eq=False)
class _SourceCase(FunctionCase):
    source: str = ""
    parts: Parts = ()


class _Host(Host):
    def __init__(self, harness: BuiltHarness, program: Program) -> None:
        self._harness, self.program = harness, program

    def calls(self, steps: Sequence[Step], limit: float) -> list[ChildReply]:
        return self._harness.replies(self.program, _CALLS, self._harness.visible, steps, limit)

    def close(self) -> None:
        """No process outlives its steps."""


class BuiltHarness(Harness):
    def __init__(self, programs: BuiltFunctions) -> None:
        super().__init__(programs.task)
        self._programs, self._entry = programs, programs.task.entry_point
        given = [*self.task.examples, *self.task.tests]
        self.visible: Parts = (_CALLS, *dict.fromkeys(t for t in given if isinstance(t, str) and t))
        self._built_alone: set[str] = set()
        """The parts that did not build with a program that does build, and would spoil the rest."""

    @property
    def context(self) -> object:
        return self._programs.builder.identity, self._entry, self.task.compare

    def host(self, program: Program) -> Host:
        return _Host(self, program)

    def least_limit(self, program: Program) -> float:
        return self._programs.least_limit(program)

    def calls(self, texts: Sequence[str]) -> list[Step | None]:
        found = (literals.calls_in(text, self._entry) for text in texts)
        return [self.call(encode_arguments(calls[0])) if calls else None for calls in found]

    def calls_in(self, test: str) -> list[CallInput | str]:
        return list(literals.calls_in(test, self._entry))

    def tests(self, sources: Sequence[str], *, explain: bool) -> list[FunctionCase]:
        parts = self.visible if {*sources} <= {*self.visible} else tuple(dict.fromkeys(sources))
        return [
            _SourceCase(
                digest("source", text),
                partial(_label, text, self._entry),
                size_of(text),
                source=text or ";",
                parts=parts,
            )
            for text in sources
        ]

    def run(self, host: Host, case: FunctionCase, limit: float, budget: float | None) -> Result:
        assert isinstance(host, _Host) and isinstance(case, _SourceCase)
        limit = suite_limit(case.source, limit, budget)
        [reply] = self.replies(host.program, case.source, case.parts, (), limit)
        if not isinstance(reply, Failed):
            if reply == Returned.of("false") and self._must_call(host.program, case.source):
                said = f"the test ended without calling {self._entry}"
                return Result("error", error=_NEVER_RAN, message=said)
            return Result("pass", isolated=False)
        if reply.error == "AssertionError":
            return failure(reply)._replace(status="wrong", mismatch="other-output")
        return failure(reply)

    def _must_call(self, program: Program, test: str) -> bool:
        """Whether the test must call the function, as against testing something else in the
        program.

        A function whose calls cannot be observed is exempt too.
        """
        language = self._programs.language
        source, words = language.parse(program.code), language.parse(test).words
        if (function := language.find(source, self._entry)) and function.is_constant:
            return False
        if function and {(self._entry, "("), ("candidate", "(")} & set(pairwise(words)):
            return True
        names = {self._entry, *(f.name for f in language.functions_in(source))}
        names.update(name for node in source.root.named_children for name in declared(node))
        return (names - {"main"}).isdisjoint(words)

    def replies(
        self, program: Program, part: str, parts: Parts, calls: Sequence[Step], limit: float
    ) -> list[ChildReply]:
        built, parts = self._build_for(program, part, parts)
        if isinstance(built, Failed):
            found: list[ChildReply] = [built] * max(len(calls), 1)
        else:
            tests = [each for each in parts if each != _CALLS]
            steps = [call_step(call[2]) for call in calls] or [test_step(tests.index(part))]
            limits = self._programs.limits(limit + built.runner_seconds * (not calls))
            found = take_steps(self._programs.builder, built, steps, limits)
        failures = [reply for reply in found[:1] if isinstance(reply, Failed)]
        self._programs.require_libraries(failures, f"{self.task.prompt}\n{self.task.setup}")
        return [_within(reply, program.code.count("\n")) for reply in found]

    def _build_for(self, program: Program, part: str, parts: Parts) -> tuple[Built | Failed, Parts]:
        together = tuple(each for each in parts if each not in self._built_alone)
        if part in together and len(together) > 1:
            if not isinstance(built := self._build(program, together), Failed):
                return built, together
            if isinstance(bare := self._build(program, ()), Failed):
                return bare, ()
            if isinstance(self._build(program, (part,)), Failed):
                self._built_alone.add(part)
        return self._build(program, (part,)), (part,)

    def _build(self, program: Program, parts: Parts) -> Built | Failed:
        language, builder = self._programs.language, self._programs.builder
        source = language.parse(program.code)
        texts = [without_function_end(unix_lines(test)) for test in parts if test != _CALLS]
        tests, takes_calls = list(map(language.parse, texts)), _CALLS in parts
        built = builder.build(self._recipes(source, tests, takes_calls, set()))
        if isinstance(built, Failed) and re.search(language.name_clash, built.message):
            everything = language.names_in(source) - {"main"}
            again = builder.build(self._recipes(source, tests, takes_calls, everything))
            return again if isinstance(again, Built) else built
        return built

    def _recipes(
        self,
        source: ParsedSource,
        tests: Sequence[ParsedSource],
        takes_calls: bool,
        apart: set[str],
    ) -> Iterator[Recipe]:
        """A name in a test means the library's, and the program's only if it cannot build so.

        The names that are `apart` are renamed in both, which keeps them from every library's.
        """
        language, given = self._programs.language, self._programs.given_names
        function = language.find(source, self._entry)
        asked_for = {
            self._entry,
            "main",
            *given,
            *re.findall(r"\w+", function.owner if function else ""),
        }
        borrowed = {name for test in tests for name in free_words(test) - language.names_in(test)}
        entry = OWN * (self._entry in apart) + self._entry
        doubtful = (language.names_in(source) & borrowed) - asked_for
        named = {self._entry, *given, *re.findall(r"\w+", self.task.prompt)}
        named.update(*(test.words for test in tests))
        for hidden in [doubtful, set[str]()] if doubtful else [doubtful]:
            own = renamed(source, hidden | apart, OWN)
            private = private_operators(language, own, self._programs.given, named)
            if tests and language.call_note:
                functions = (f for f in language.functions_in(own) if f.name == entry)
                bodies = (f.body for f in functions if f.body and not f.is_constant)
                notes = [(body.start_byte + 1, language.call_note) for body in bodies]
                own = own.edited([*notes, *watching(language, own, private, named)])
            texts = [renamed(test, apart - hidden, OWN).text for test in tests]
            operators = sorted({each.name for each in private})
            steps = Steps(entry, language.find(own, entry), takes_calls, texts, given, operators)
            yield from language.recipes(self._programs.builder, own.text, steps)

    def blame(self, failures: Iterable[Result], reference: Reference | None) -> None:
        tests = reference.tests if reference else self.task.examples
        self._programs.require_libraries(failures, "\n".join(map(str, tests)))


def _label(test: str, entry: str) -> str:
    calls = [f"{name}(" for name in names_for(entry)]
    lines = [line.strip() for line in test.split("\n") if any(call in line for call in calls)]
    return shorten(lines[0] + " ..." * (len(lines) > 1) if lines else " ".join(test.split()))


def _within(reply: ChildReply, lines: int) -> ChildReply:
    """A line beyond the program's own is a test's or a driver's."""
    if isinstance(reply, Failed) and ((reply.line or 0) > lines or OWN in reply.message):
        line = reply.line if (reply.line or 0) <= lines else None
        return Failed(reply.status, reply.message.replace(OWN, ""), reply.error or "", line)
    return reply
