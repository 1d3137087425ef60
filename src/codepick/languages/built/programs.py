"""A built language's functions and whole programs, as the kinds ask for them."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any
from weakref import WeakKeyDictionary

from ...cache.store import Cache
from ...errors import InputError, MissingToolError
from ...hashing import digest
from ...lazy import lazy
from ...problem import Sample, StdioTest, Task, Test
from ...sandbox import ChildReply, Failed, Limits
from ...sandbox.toolchains import Tools
from .. import language_named
from ..base import Functions, Programs, StdioPrograms, Stub
from ..cases import Flaws, Program, Result
from ..markdown import after_reasoning
from ..python.functions.generated_tests import stdio_tests_in
from . import literals, types
from .builder import Builder
from .extraction import BuiltExtractor, codes_in
from .language import BuiltLanguage, tools_of
from .names import declared
from .steps import failure_of
from .syntax import Function, ParsedSource, text_of

_LEAST_SECONDS = 0.1  # time is watched from outside, twenty times a second
_SINGLE_PRECISION = re.compile(r"\b(?:[fF]loat|float32|f32)\b").search
_READS = re.compile(
    r"\bcin\b|scanf|getchar|System\.in|IO\.readln|[sS]tdin|Scan\w*\(|readFileSync\(0"
).search
_MOST_INPUTS = 30
_examined = WeakKeyDictionary[Cache, dict[str, tuple[Tools, float]]]()


@dataclass(frozen=True)
class BuiltProgram(Program):
    found_flaws: Flaws = field(default_factory=Flaws)
    is_defined: bool = True

    @property
    def flaws(self) -> Flaws:
        return self.found_flaws


def _language_of(task: Task) -> BuiltLanguage:
    language = language_named(task.language)
    assert isinstance(language, BuiltLanguage)
    return language


def _current_tools(language: BuiltLanguage, cache: Cache) -> Tools:
    """Each call examines them anew. One that lives long spends a twentieth of its time on that."""
    known = _examined.setdefault(cache, {})
    if (started := time.monotonic()) > known.get(language.name, (None, 0.0))[1]:
        tools = tools_of(language)
        _ = tools.identity
        known[language.name] = tools, started + 20 * (time.monotonic() - started)
    return known[language.name][0]


class BuiltPrograms(Programs):
    @lazy
    def language(self) -> BuiltLanguage:
        return _language_of(self.task)

    @lazy
    def builder(self) -> Builder:
        tools = _current_tools(self.language, self.cache)
        return Builder(tools, self.settings, self.sandbox, self.cache)

    def check_setup(self) -> None:
        _ = self.builder

    def limits(self, seconds: float) -> Limits:
        memory, language = self.settings.memory, self.language
        room = memory + language.runtime_memory
        return Limits(seconds, room, stack=memory, start=language.start_seconds)

    def least_limit(self, program: Program) -> float:
        return _LEAST_SECONDS + self.language.start_seconds / 4

    def require_libraries(self, failures: Iterable[Result | Failed], given: str) -> None:
        """One that the task itself asks for is missing from this machine, by no one's fault."""
        for failure in failures:
            if found := re.search(self.language.missing_library, failure.message or ""):
                imported = rf"\b(?:include|import|use|require)\b.*{re.escape(found[1])}"
                used = self.language.implied_libraries.get(found[1], "(?!)")
                if re.search(f"{imported}|{used}", given):
                    raise MissingToolError(f"the task needs {found[1]}, which is not installed")


class BuiltStdio(BuiltPrograms, StdioPrograms):
    @staticmethod
    def are_meant(task: Task) -> bool:
        reading = sum(bool(_READS(sample.text)) for sample in task.samples)
        return not _language_of(task).functions or 2 * reading >= max(len(task.samples), 1)

    @property
    def identity(self) -> object:
        return self.builder.identity

    def extract(self, reply: str) -> Program:
        codes = codes_in(reply, self.language)
        with_main = [code for code in codes if re.search(r"\bmain\s*\(", code)]
        code = ([code for code in codes if _READS(code)] or with_main or codes)[-1]
        key, parses = self.language.shape(code)
        name = self.language.name
        return Program(code, digest(name, key), parses, language=name)

    def run(self, program: Program, limit: float, streams: Sequence[int]) -> Failed | None:
        built = self.builder.build(self.language.recipes(self.builder, program.code, None))
        if isinstance(built, Failed):
            return built
        return failure_of(self.builder.run(built, self.limits(limit), streams=streams))

    def tests_in(self, reply: str, most: int, *, chat: bool) -> list[Test]:
        tests: Sequence[StdioTest] = stdio_tests_in(reply, most, chat=chat)
        return list(tests)


class BuiltFunctions(BuiltPrograms, Functions):
    def __init__(self, task: Task, *arguments: Any) -> None:
        super().__init__(task, *arguments)
        self._extractor = BuiltExtractor(self.language, task.prompt, task.entry_point, task.setup)
        self._extracted: dict[str, Program] = {}
        how = task.compare
        if how.atol is None and how.rtol is None and (usual := self._usual):
            if _SINGLE_PRECISION(usual.returns):
                self.task = replace(
                    task, compare=how.model_copy(update={"atol": 1e-6, "rtol": 1e-5})
                )

    @staticmethod
    def entry_point(task: Task, tests: Sequence[str]) -> str:
        if task.entry_point:
            return re.split(r"\.|::", task.entry_point.strip())[-1]
        language, votes = _language_of(task), Counter[str]()
        prompt = language.parse(task.prompt)
        if prompt.depth > 0 and (own := language.functions_in(prompt.closed())):
            return own[-1].name
        for sample in task.samples:
            sources = [language.parse(code) for code in codes_in(sample.text, language)]
            functions = [f for s in sources for f in language.functions_in(s) if f.name != "main"]
            # A helper is called by another function, and the one that was asked for is not.
            bodies = {f.name: set(re.findall(r"\w+", text_of(f.body))) for f in functions}
            for name in bodies:
                votes[name] += 1 + all(
                    name not in bodies[other] for other in bodies if other != name
                )

        def is_named(name: str, text: str) -> bool:
            return bool(re.search(rf"\b{re.escape(name)}\b\s*[(`;]", text))

        def standing(name: str) -> tuple[bool, bool, int]:
            return is_named(name, "\n".join(tests)), is_named(name, task.prompt), votes[name]

        if not (name := max(sorted(votes), key=standing, default="")):
            raise InputError("cannot tell which function is wanted: add `entry_point`")
        return name

    @staticmethod
    def stated_name(task: Task, tests: Sequence[str]) -> str:
        names = set(re.findall(r"(?<![\w.])([a-zA-Z_]\w*)\(", task.prompt))
        return names.pop() if len(names) == 1 else ""

    def extract(self, reply: str) -> Program:
        if reply not in self._extracted:
            source = self._extractor.extract(reply)
            function = self.language.find(source, self.task.entry_point)
            self._extracted[reply] = BuiltProgram(
                source.text.strip("\n") + "\n",
                digest(self.language.name, source.key),
                source.parses,
                _flaws(source, function),
                function is not None,
                language=self.language.name,
            )
        return self._extracted[reply]

    @property
    def given(self) -> Sequence[ParsedSource]:
        """The code that the task itself supplies."""
        return self._extractor.given

    @lazy
    def given_names(self) -> set[str]:
        names = {n for s in self.given for node in s.root.named_children for n in declared(node)}
        return names.union(*map(self.language.names_in, self.given))

    def _functions(self) -> list[Function]:
        sources = (self.language.parse(self.extract(s.text).code) for s in self.task.samples)
        return [f for source in sources if (f := self.language.find(source, self.task.entry_point))]

    @lazy
    def _usual(self) -> Function | None:
        """The prompt's, or else one with the types that most candidates declare."""
        if self._extractor.declared:
            return self._extractor.declared
        shaped = [
            (repr([kind for _, kind in f.parameters]) + f.returns, f) for f in self._functions()
        ]
        votes = Counter(shape for shape, _ in shaped)
        return max(shaped, key=lambda pair: (votes[pair[0]], pair[0]))[1] if shaped else None

    def harness(self, observe: Callable[[ChildReply], Result]) -> Any:
        from .harness import BuiltHarness

        return BuiltHarness(self)

    def examples(self) -> list[Test]:
        return list(literals.examples_in(self.task.prompt, self.task.entry_point))

    def returns_value(self) -> bool | None:
        stub = self._extractor.declared
        return stub.returns != "void" if stub and stub.returns else None

    def random_calls(self) -> Callable[[Random], Any] | None:
        if (usual := self._usual) is None:
            return None
        shown = literals.calls_in(self.task.prompt, self.task.entry_point)
        parameters = self.language.argument_types(usual)
        hints = [
            types.hint_for(kind) if kind not in ("", "any") else self._by_use(at)
            for at, (_, kind) in enumerate(parameters)
        ]
        made = types.random_calls(hints)
        if not (shown := [call for call in shown if len(call.args) == len(hints)]):
            return made
        return lambda rng: (
            made(rng) if made and rng.random() < 0.5 else [rng.choice(shown).args, {}]
        )

    def _by_use(self, at: int) -> str:
        having = (f for f in self._functions() if at < len(f.parameters))
        votes = Counter(types.hint_from_use(f.parameters[at][0], text_of(f.body)) for f in having)
        return max(sorted(votes), key=votes.__getitem__, default="int")

    def stub(self) -> Stub | None:
        return self._extractor.stub()

    def signature(self, code: str | None) -> str:
        if code is None:
            return f"{self.task.entry_point}(...)"
        source = self.language.parse(code)
        found = self.language.find(source, self.task.entry_point)
        head = found and found.body and source.slice(found.node.start_byte, found.body.start_byte)
        return " ".join((head or "").split())

    def is_defined_by(self, program: Program) -> bool:
        return isinstance(program, BuiltProgram) and program.is_defined

    def renamed(self, reply: str) -> str:
        with suppress(InputError):
            if not self.is_defined_by(self.extract(reply)):
                alone = replace(self.task, entry_point="", prompt="", samples=[Sample(reply)])
                own = re.escape(self.entry_point(alone, []))
                return re.sub(rf"\b{own}\b(?!['\"])", self.task.entry_point, reply)
        return reply

    def tests_in(self, reply: str, most: int, *, chat: bool) -> list[Test]:
        return list(literals.examples_in(after_reasoning(reply), self.task.entry_point)[:most])

    def calls_in(self, replies: Iterable[str]) -> list[str]:
        name = self.task.entry_point
        calls = (call.args for reply in replies for call in literals.calls_in(reply, name))
        return list(dict.fromkeys(f"{name}({repr(args)[1:-1]})" for args in calls))[:_MOST_INPUTS]


def _flaws(source: ParsedSource, function: Function | None) -> Flaws:
    if not (function and function.body and source.parses):
        return Flaws(broken=True)
    inside = range(function.body.start_byte, function.body.end_byte)
    words = {text_of(token) for token in source.tokens if token.start_byte in inside}
    words.update(part for word in list(words) if "{" in word for part in re.findall(r"\w+", word))
    unread = [name not in words for name, _ in function.parameters if name.isidentifier()]
    return Flaws(broken=bool(unread) and all(unread), ignores_argument=any(unread))
