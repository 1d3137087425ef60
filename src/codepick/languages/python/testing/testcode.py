"""Gets a test's source ready for the tester, without running it."""

import ast
import re
import sys
import textwrap
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from ....lazy import lazy
from ....sandbox.interpreter import Interpreter
from ....strings import unix_lines
from ...conventions import ENTRY_ALIAS, SUITE_FUNCTION
from .. import syntax
from ..functions.entry_point import solution_methods
from ..guest.proxy import UNAWAITED
from ..guest.test_runner import BY_PYTEST, LISTED, PACKAGE, SELECTED
from ..program import PythonPrograms, first_absent, imports_of, trusted_source
from ..source import Source, merge_imports
from .comparisons import marked_lines
from .coupling import SEEDED_MODULES, Coupling, coupling_of
from .discovery import guarded_checks, needs_pytest, suite_members
from .shortcut import Shortcut, find_shortcut
from .testers import Testers

_RUNS_ITSELF = re.compile(r"(?:unittest|pytest)\.main\(|(?:sys\.)?exit\((?:unittest|pytest)\.main")
_AWAITS = re.compile(r"await|async|anyio|trio|(?i:coroutine)|\.send\(|\brun\w*\(").search
_LONG_NUMBER = re.compile(r"(?<!\d)\d{640}").search
_PLAIN_DATA_MODULES = frozenset(
    "collections datetime decimal enum fractions pandas pathlib typing unittest uuid".split()
)


@dataclass(frozen=True)
class TestCode:
    __test__ = False

    source: str
    key: str
    prelude: str = ""
    aliases: list[str] = field(default_factory=list)
    """Module names under which the test imports the candidate."""
    homes: list[str] = field(default_factory=list)
    """The project's modules in which it looks for the entry point."""
    examined: frozenset[str] = frozenset()
    """The prompt's finished functions that it tests, and so takes from the candidate."""
    imports: tuple[str, ...] = ()
    self_contained: bool = True
    free: frozenset[str] = frozenset()
    """Names that only a candidate could supply."""
    mentions: frozenset[str] = frozenset()
    """The classes that it may be testing, and `seed` if it seeds a generator."""
    shortcut: Shortcut | None = None
    coupling: Coupling = Coupling()  # noqa: RUF009
    catches: bool = True
    """Whether the test may expect an exception, as a bare assert never does."""
    explained: bool = False
    """Whether its failures say what was compared. That takes time, which only grading spends."""
    absent: str | None = None
    """A package that it imports and that is not installed."""

    @property
    def preloaded(self) -> tuple[str, ...]:
        """What its tester imports beforehand. Self-contained tests have no slow imports."""
        return () if self.self_contained or self.absent else self.imports

    @property
    def is_seeded(self) -> bool:
        return not self.self_contained or not SEEDED_MODULES.isdisjoint(self.imports)

    @lazy
    def _marked(self) -> str:
        """A test with a shortcut is seldom run, so its comparison is marked only then."""
        source = trusted_source(self.source, "tests")
        return "\n".join(marked_lines(source, *source.survey.used))

    def request(self) -> dict[str, Any]:
        return {
            "source": self._marked if self.explained and self.shortcut else self.source,
            "prelude": self.prelude,
            "aliases": self.aliases,
            "homes": self.homes,
            "examined": self.examined,
            "mentions": self.mentions,
            "explained": self.explained,
            "seeded": self.is_seeded,
            "entry_alias": ENTRY_ALIAS,
            "suite_function": SUITE_FUNCTION,
        }


def prepare(
    text: str,
    programs: PythonPrograms,
    helpers: Source,
    state: frozenset[str],
    checker: Source | None = None,
    *,
    explain: bool = False,
    is_async: bool = False,
    owner: str | None = None,
) -> TestCode:
    """`owner` is the prompt's class of which the entry point is a method."""
    entry, interpreter, usual = (
        programs.task.entry_point or "_",
        programs.interpreter,
        programs.usual_imports,
    )
    text = unix_lines(text)
    source = Source.of(text) or Source.of(textwrap.dedent(text))
    if source and _LONG_NUMBER(text):
        source = _with_long_integers_in_hex(source)
    if source is None:
        return TestCode(text, text)
    source = _without_idle_imports(source, interpreter)
    if programs.settings.strict and owner == "Solution":
        source = _without_instance(source, entry)
    found = source.survey
    is_simple = found.used == {entry} and source.text.count(entry) == 1
    shortcut = find_shortcut(source, explain=explain) if is_simple else None
    lines = marked_lines(source, entry) if explain and not shortcut else source.lines
    text, preamble = "\n".join(lines), [checker.text] if checker else []
    by_pytest = False
    only_asserts = all(isinstance(statement, ast.Assert) for statement in source.tree.body)
    if not only_asserts:
        text, selected = _blank_runners(source, lines), suite_members(source)
        is_part = SELECTED in source.names
        if not is_part or text.endswith(f"= {selected[-1:]!r}\n"):
            defined = [s.name for s in source.tree.body if isinstance(s, syntax.Function)]
            preamble.append(f"{LISTED} = {[*selected, *defined]!r}")
        if selected and not is_part:
            text += f"\n{SELECTED} = {selected!r}\n"
        if by_pytest := needs_pytest(source, selected):
            preamble.append(f"{BY_PYTEST} = True")
        guarded = guarded_checks(source) and (not is_part or text.endswith("= []\n"))
        if guarded or not selected:
            preamble.append("__name__ = '__main__'")
    free = found.undefined - helpers.names - {entry, "__decode__", "__checker__", "__file__"}
    if programs.settings.strict and free:
        asked = {name for name in free - usual.keys() if _asks_for(programs.task.prompt, name)}
        asked |= free & {"Solution"} if entry in solution_methods(source) else set()
        free -= (asked := asked - {ENTRY_ALIAS})
        preamble += (f"{name} = __member__({name!r})" for name in sorted(asked))
    if ENTRY_ALIAS in free:
        preamble.append(f"{ENTRY_ALIAS} = {entry}")
    assumed = merge_imports(usual[name] for name in free if name in usual)
    extras = [helpers, checker, Source.of("\n".join(assumed)) if assumed else None]
    extras.append(Source.of("import pytest") if by_pytest else None)
    extras.append(Source.of("import asyncio; asyncio") if "await" in text else None)
    parts = [source, *filter(None, extras)]
    aliases, homes = _aliases(source, entry, interpreter) if found.imports else ([], [])
    imports = {name for part in parts for name in imports_of(part) if not name.startswith(".")}
    absent = first_absent(source, interpreter, provided=aliases)
    mentions = _class_names(source, helpers, entry, usual) | {*re.findall(r"\.(seed)\(", text)}
    unimported = [name for part in parts[1:] if part is not helpers for name in part.survey.imports]
    coupling = coupling_of(source, helpers, state, unimported, {*aliases, *interpreter.packages})
    if is_async and not _AWAITS(text):
        mentions.add(UNAWAITED)
    return TestCode(
        text,
        found.key,
        # The missing import goes first, so that no slow one is waited for in vain.
        prelude=f"import {absent[0]}" if absent else "\n".join([*assumed, *preamble]),
        aliases=aliases,
        homes=homes,
        examined=_examined(source, helpers, entry) - programs.setup.names
        if aliases
        else frozenset(),
        imports=tuple(sorted(name for name in imports if name.partition(".")[0] not in aliases)),
        self_contained=all(part.survey.self_contained for part in parts),
        free=frozenset(name for name in free if name not in usual) - {ENTRY_ALIAS},
        mentions=frozenset(mentions),
        shortcut=shortcut,
        explained=explain,
        coupling=coupling,
        absent=absent[0] if absent else None,
        catches=not only_asserts or "lambda" in text or not found.used.isdisjoint(helpers.names),
    )


def _without_instance(source: Source, entry: str) -> Source:
    """`Solution().f` becomes `f`, so that a test of one such call is known to be plain."""
    call = f"Solution().{entry}("
    if source.survey.used == {"Solution"} and source.text.count("Solution") == 1:
        plain = Source.of(source.text.replace(call, f"{entry}("))
        if plain and plain.survey.used == {entry} and find_shortcut(plain, explain=False):
            return plain
    return source


def _examined(source: Source, helpers: Source, entry: str) -> frozenset[str]:
    """The helpers that have a test of their own, as against those that only judge the entry."""
    functions = {s.name for s in helpers.tree.body if isinstance(s, syntax.Function)}
    nodes = ast.walk(source.tree) if functions else ()
    tests = (n for n in nodes if isinstance(n, syntax.Function) and n.name.startswith("test"))
    uses = (syntax.survey(test).used for test in tests)
    return frozenset(name for used in uses if entry not in used for name in used & functions)


def _asks_for(prompt: str, name: str) -> bool:
    """Whether the task names it as code, so that a test may take it from the program.

    A helper that only a program supplies could be written to pass the test.
    """
    as_code = rf"\b{name}\b" if name[0].isupper() else rf"`{name}`|\b{name}\("
    return len(name) > 1 and re.search(as_code, prompt) is not None


def _with_long_integers_in_hex(source: Source) -> Source:
    """The sandbox's Python has the usual limit on decimal digits."""
    lines = [line.encode() for line in source.lines]
    constants = (node for node in ast.walk(source.tree) if isinstance(node, ast.Constant))
    for node in sorted(constants, key=lambda node: -node.col_offset):
        if type(node.value) is int and node.value.bit_length() > 2000:
            line, written = lines[node.lineno - 1], hex(node.value).encode()
            lines[node.lineno - 1] = line[: node.col_offset] + written + line[node.end_col_offset :]
    return Source.of(b"\n".join(lines).decode()) or source


def _class_names(source: Source, helpers: Source, entry: str, usual: Container[str]) -> set[str]:
    """A candidate could give its object any name, so the test's own and the usual do not count."""
    names = {name for name in source.survey.used if name[0].isupper()}
    if not names:
        return names
    possible = {entry, "StopIteration"}
    possible.update(n for n in source.survey.undefined - helpers.names if n not in usual)
    possible.update(s.name for s in helpers.tree.body if isinstance(s, ast.ClassDef))
    for node in (*ast.walk(source.tree), *helpers.tree.body):
        if isinstance(node, ast.ImportFrom) and node.module not in _PLAIN_DATA_MODULES:
            possible.update(syntax.imported_names(node))
    return names & possible


def _without_idle_imports(source: Source, interpreter: Interpreter) -> Source:
    """A model's test often trails off into the imports of another file, some of them slow."""
    if syntax.STATELESS_MODULES.issuperset(source.survey.imports):
        return source
    lines = list(source.lines)
    for statement in source.tree.body:
        if isinstance(statement, ast.Import | ast.ImportFrom) and not statement.col_offset:
            packages = [name.partition(".")[0] for name in syntax.survey(statement).imports]
            idle = source.survey.used.isdisjoint(names := syntax.binds(statement))
            alone = "\n".join(lines[at] for at in syntax.line_span(statement)).count(";") == 0
            third_party = all(p and p not in sys.stdlib_module_names for p in packages)
            if (
                idle
                and alone
                and "*" not in names
                and third_party
                and all(map(interpreter.has_library, packages))
            ):
                for at in syntax.line_span(statement):
                    lines[at] = ""
    return Source.of("\n".join(lines)) or source


def _blank_runners(source: Source, lines: list[str]) -> str:
    """`unittest.main()` would find no tests here, and exit."""
    lines = list(lines)
    guards = [s for s in source.tree.body if isinstance(s, ast.If) and syntax.is_main_guard(s)]
    imports_main = re.search(r"from (?:unittest|pytest) import .*\bmain\b", source.text)
    for statement in [*source.tree.body, *(s for guard in guards for s in guard.body)]:
        text = source.statement_text(statement) if isinstance(statement, ast.Expr) else ""
        if _RUNS_ITSELF.match(text) or (imports_main and text.startswith("main(")):
            first, *rest = syntax.line_span(statement)
            lines[first] = lines[first][: statement.col_offset] + "pass"
            for number in rest:
                lines[number] = ""
    return "\n".join(lines)


def _aliases(source: Source, entry: str, interpreter: Interpreter) -> tuple[list[str], list[str]]:
    """The modules that it takes the candidate from: those that do not exist, and the project's."""
    nodes = list(ast.walk(source.tree))
    owners = {
        name
        for node in nodes
        if isinstance(node, ast.Attribute) and node.attr == entry
        for name in syntax.survey(node.value).used
    }
    modules: list[str] = []
    for node in nodes:
        if isinstance(node, ast.Import):
            named = zip(node.names, syntax.imported_names(node), strict=True)
            modules += (alias.name for alias, name in named if name in owners)
        elif isinstance(node, ast.ImportFrom):
            module = ".".join(filter(None, [PACKAGE if node.level else "", node.module]))
            for alias in node.names:
                if alias.name in (entry, "*", "Solution"):
                    modules.append(module)
                elif (alias.asname or alias.name) in owners:
                    modules.append(f"{module}.{alias.name}")
    paths = [module.split(".") for module in modules]
    unreal = [path for path in paths if not interpreter.can_import(path[0])]
    aliases = {".".join(path[: end + 1]) for path in unreal for end in range(len(path))}
    homes = {".".join(path) for path in paths if path[0] in interpreter.packages}
    return sorted(aliases), sorted(homes)


def testers_for(test: TestCode, programs: PythonPrograms, helpers: Source) -> Testers:
    """Makes the testers for all tests that need the same imports as this one."""
    return Testers(
        programs.sandbox,
        programs.settings.timeout,
        test.preloaded,
        entry=programs.task.entry_point or "_",
        helpers=helpers.text,
        shared=sorted(helpers.names),
        self_contained=test.self_contained,
        seeded=test.is_seeded,
        strict=programs.settings.strict,
    )
