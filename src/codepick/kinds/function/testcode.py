"""Gets a test's source ready for the judge, without running it."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from ...guest.suites import CANDIDATE, PACKAGE, SELECTED
from ...sandbox.interpreter import is_installed
from ..python import syntax
from ..python.program import first_absent
from ..python.source import USUAL_IMPORTS, Source, merge_imports
from ..replies import unix_lines

# These watch or change the process that the candidate runs in.
_NEEDS_ONE_PROCESS = re.compile(
    r"\b(?:redirect_std(?:out|err)|capsys|monkeypatch|tmp_path|tempfile|mock|inspect|"
    r"sys\.std(?:in|out|err)|assertWarns|assertLogs|pytest\.warns)\b|(?<![\w.])open\("
)
_RUNS_ITSELF = re.compile(r"(?:unittest|pytest)\.main\(|(?:sys\.)?exit\((?:unittest|pytest)\.main")
SEEDED_MODULES = frozenset({"random", "decimal"})


@dataclass(frozen=True)
class TestCode:
    __test__ = False

    source: str
    key: str
    prelude: str = ""
    aliases: list[str] = field(default_factory=list)
    """Module names under which the test imports the candidate."""
    imports: tuple[str, ...] = ()
    plain: bool = True
    free: frozenset[str] = frozenset()
    """Names that only a candidate could supply."""
    beside: bool = False
    catches: bool = True
    """It may be waiting for an exception. A bare assert is not."""

    absent: str | None = None
    """A package that it imports and that is not installed."""

    @property
    def preloaded(self) -> tuple[str, ...]:
        """What its judge imports beforehand. Plain tests have no slow imports, and share one."""
        return () if self.plain or self.absent else self.imports

    def request(self, borrowed: Container[str] = ()) -> dict[str, Any]:
        taken = "".join(f"\n{n} = {CANDIDATE}.{n}" for n in sorted(self.free) if n in borrowed)
        return {
            "source": self.source,
            "prelude": self.prelude + taken,
            "aliases": self.aliases,
            "seeded": not self.plain or not SEEDED_MODULES.isdisjoint(self.imports),
        }


def prepare(text: str, entry: str, helpers: Source, checker: Source | None = None) -> TestCode:
    text = unix_lines(text)
    source = Source.of(text) or Source.of(textwrap.dedent(text))
    if source is None:
        return TestCode(text, text)
    found = source.survey
    text, preamble = source.text, [checker.text] if checker else []
    only_asserts = all(isinstance(statement, ast.Assert) for statement in source.tree.body)
    if not only_asserts:
        text, selected = _blank_runners(source), suite_members(source)
        if SELECTED in source.names:
            pass
        elif selected:
            text += f"\n{SELECTED} = {selected!r}\n"
        elif any(map(syntax.is_main_guard, source.tree.body)):
            preamble.append("__name__ = '__main__'")
    free = found.undefined - helpers.names - {entry, "__decode__", "__checker__"}
    if "candidate" in free:
        preamble.append(f"candidate = {entry}")
    assumed = merge_imports(USUAL_IMPORTS[name] for name in free & USUAL_IMPORTS.keys())
    extras = [helpers, checker, Source.of("\n".join(assumed)) if assumed else None]
    surveys = [found, *(extra.survey for extra in extras if extra)]
    aliases = _aliases(source, entry) if found.imports else []
    imports = {name for part in surveys for name in part.imports if not name.startswith(".")}
    absent = None if found.plain else first_absent(source, provided=aliases)
    return TestCode(
        text,
        found.key,
        # The missing import goes first, so that no slow one is waited for in vain.
        prelude=f"import {absent[0]}" if absent else "\n".join([*assumed, *preamble]),
        aliases=aliases,
        imports=tuple(sorted(imports.difference(aliases))),
        plain=all(part.plain for part in surveys),
        free=free - USUAL_IMPORTS.keys() - {"candidate"},
        beside=not found.plain and _NEEDS_ONE_PROCESS.search(text) is not None,
        absent=absent[0] if absent else None,
        catches=not only_asserts or "lambda" in text or not found.used.isdisjoint(helpers.names),
    )


def _blank_runners(source: Source) -> str:
    """An unguarded `unittest.main()` would find no tests here, and exit."""
    lines = list(source.lines)
    for statement in source.tree.body:
        if isinstance(statement, ast.Expr) and _RUNS_ITSELF.match(source.statement_text(statement)):
            for number in syntax.line_span(statement):
                lines[number] = ""
    return "\n".join(lines)


def suite_members(source: Source) -> list[str]:
    """The `check` function, test functions and test methods that the source does not call."""
    body = [s for s in source.tree.body if not syntax.is_main_guard(s)]
    called = {name for statement in body for name in syntax.survey(statement).used}
    functions = ast.FunctionDef | ast.AsyncFunctionDef
    members: list[str] = []
    inherited: dict[str, list[str]] = {}
    for statement in body:
        if isinstance(statement, functions) and statement.name not in called:
            is_suite = statement.name == "check" and len(statement.args.args) == 1
            decorators = "".join(map(ast.dump, statement.decorator_list))
            if is_suite or (statement.name.startswith("test") and "fixture" not in decorators):
                members.append(statement.name)
        elif isinstance(statement, ast.ClassDef):
            bases = [getattr(base, "id", getattr(base, "attr", "")) for base in statement.bases]
            methods = inherited[statement.name] = [
                *(method for base in bases for method in inherited.get(base, [])),
                *(m.name for m in statement.body if isinstance(m, functions)),
            ]
            if statement.name.startswith("Test") or any("Test" in base for base in bases):
                members += (f"{statement.name}.{m}" for m in methods if m.startswith("test"))
    return list(dict.fromkeys(members))


def _aliases(source: Source, entry: str) -> list[str]:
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
    paths = [module.split(".") for module in modules if not is_installed(module.split(".")[0])]
    return sorted({".".join(path[: end + 1]) for path in paths for end in range(len(path))})
