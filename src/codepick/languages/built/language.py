"""What a built language declares. The rest of this package does all else for it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from typing import ClassVar, NamedTuple

import tree_sitter

from ...errors import MissingToolError
from ...sandbox.toolchains import Tools, tools_named
from ..base import Language
from ..cases import Program, Result
from . import names
from .builder import COMPILE_ERROR, Builder, Recipe
from .syntax import Function, Operator, ParsedSource, below, text_of

_READ_INTO = re.compile(
    r"\b(\w+)(?:\[\w*\]){0,2} ?= ?(?:\w+\.parse\w+\()?\w+\.(?:next|read)\w*\("
    r"|(?<=[\w\]])(?<!int)(?<!long) ?>> ?([a-zA-Z]\w*)(?=[\[; >])|[(,] ?&(\w+)"
)
_FAULTS = {
    "syntax-error": f"{COMPILE_ERROR}|SyntaxError",
    "name-error": "ReferenceError",
    "index-error": "OutOfBounds|out_of_range|out of (?:bounds|range)",
    "eof-error": "NoSuchElement|EOF",
    "type-error": "TypeError|NullPointer|ClassCast|nil pointer",
    "value-error": "NumberFormat|IllegalArgument|InputMismatch|invalid_argument|RangeError|Parse",
}


class Steps(NamedTuple):
    """What a function's program is built to do."""

    entry: str
    function: Function | None
    takes_calls: bool
    tests: Sequence[str]
    given: Collection[str]
    """The names that the task itself declares, which its tests may rely on."""
    private_operators: Collection[str] = ()


class BuiltLanguage(Language):
    keys_ignore_layout, isolates_tests, comment = True, False, "//"
    large_size, needs_toolchain = 100_000, True
    comments = re.compile(r"//.*|(?s:/\*.*?\*/)")
    grammar: ClassVar[tree_sitter.Language]
    needs: ClassVar[dict[str, str]]
    """The tools that the language needs, each with the Debian package that has it."""
    also_reads: ClassVar[tuple[str, ...]] = ()
    """Other languages that its fences may be marked as."""
    start_seconds: ClassVar[float] = 0.0
    runtime_memory: ClassVar[int] = 0
    """What its runtime holds before a program does anything."""
    imports: ClassVar[tuple[str, ...]] = ()
    """The types of the nodes that bring in libraries."""
    missing_library: ClassVar[str] = "(?!)"
    """A pattern that finds a missing library's name in the compiler's complaint."""
    implied_libraries: ClassVar[dict[str, str]] = {}
    """The libraries that a test may use without an import, each with the pattern of a use."""
    name_clash: ClassVar[str] = "(?!)"
    """Finds a complaint that a library of ours may have caused, by having a program's name."""
    call_note: ClassVar[str] = ""
    """A statement that tells the driver that the function has been called, if it needs one."""
    inside_notes: ClassVar[tuple[str, str]] = "", ""
    """What opens and closes a function's body, to tell the driver for how long it runs."""
    watches_constants: ClassVar[bool] = False
    """Whether those may also stand in a function that the compiler may run."""
    operator_note: ClassVar[str] = ""
    """A statement that fails the test unless such a function is running.

    It is formatted with the operator's parameter and the types of all such operators.
    """

    def recipes(self, builder: Builder, code: str, steps: Steps | None) -> Iterable[Recipe]:
        """A recipe for each standard that the code may be in. Without `steps`, it is run whole."""
        raise NotImplementedError

    def functions_in(self, source: ParsedSource) -> list[Function]:
        """The source's functions that can be called from outside."""
        return []

    def entries_in(self, source: ParsedSource, named: Collection[str]) -> list[Function]:
        """The functions that a test may call, if these are the words of the task and its tests."""
        return [
            function
            for function in self.functions_in(source)
            if function.name.rpartition("::")[2].removeprefix(names.OWN) in named
        ]

    def operators_in(self, source: ParsedSource) -> Iterable[Operator]:
        return ()

    def demonstrations(self, source: ParsedSource, entry: str) -> Iterable[tree_sitter.Node]:
        return (found.node for found in self.functions_in(source) if found.name == "main" != entry)

    def completed(self, source: ParsedSource) -> ParsedSource:
        """A function with the imports and the wrapping that its graders supply."""
        return source

    def repeats(self, node: tree_sitter.Node, imported: str) -> bool:
        """Whether an import of the prompt's is not needed beside these."""
        return text_of(node).strip() in imported

    def argument_types(self, function: Function) -> list[tuple[str, str]]:
        return function.parameters

    def examine(self, tools: Tools) -> None:
        """Asks the programs what they are, where they really lie and which libraries they have."""
        raise NotImplementedError

    def parse(self, text: str) -> ParsedSource:
        return ParsedSource(text, self.grammar)

    def shape(self, code: str) -> tuple[str, bool]:
        """A key that is equal for equal trees, and whether it parses."""
        source = self.parse(code)
        return source.key, source.parses

    def find(self, source: ParsedSource, name: str) -> Function | None:
        return next((f for f in self.functions_in(source) if f.name == name), None)

    def names_in(self, source: ParsedSource) -> set[str]:
        """Those that it declares, and that a test beside it could mistake for a library's."""
        return {name for node in source.root.named_children for name in names.declared(node)}

    def members(self, node: tree_sitter.Node) -> set[tuple[str, str]]:
        """What a top-level node adds to a type that is declared apart: the type, and the name."""
        return set()

    def tokens(self, code: str) -> list[str]:
        return self.parse(code).words

    def words(self, program: Program) -> tuple[str, ...]:
        return tuple(super().tokens(self.comments.sub("", program.code)))

    def uncommented(self, code: str) -> str:
        source = self.parse(code)
        comments = below(source.root, "comment", "line_comment", "block_comment")
        return re.sub(r"\n\s*\n", "\n", source.without(comments).slice(0, source.root.end_byte))

    def names_read(self, code: str) -> list[str]:
        return ["".join(found) for found in _READ_INTO.findall(self.comments.sub("", code))]

    def fault(self, result: Result, entry_point: str) -> str:
        found = (fault for fault, signs in _FAULTS.items() if re.search(signs, result.cause))
        return next(found, "other-error")

    def own_line(self, line: int, ran: str, own: str) -> int:
        pairs = (
            () if ran == own else zip(self.parse(ran).tokens, self.parse(own).tokens, strict=False)
        )
        return next(
            (b.start_point.row + 1 for a, b in pairs if a.start_point.row + 1 == line), line
        )


def tools_of(language: BuiltLanguage) -> Tools:
    tools = tools_named(language.needs)
    for program, package in language.needs.items():
        if program not in tools.found:
            hint = f"install the package `{package}`" if package else "install it"
            raise MissingToolError(
                f"{language.title} needs {program}, which is not on PATH: {hint}"
            )
    language.examine(tools)
    return tools
