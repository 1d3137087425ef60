"""A Python program, with what the sandbox needs to know before it runs."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Container
from dataclasses import dataclass, replace
from types import CodeType

from ...errors import InputError
from ...hashing import digest
from ...kinds.base import Flaws, Kind, Program
from ...lazy import lazy
from ...sandbox.interpreter import Interpreter
from ...sandbox.project import Project
from . import endless_loops, syntax
from .context import read_context
from .lint import lint
from .source import TYPING_IMPORTS, USUAL_IMPORTS, Source

IMPORT_SECONDS = 30.0
"""CPU time for a program's imports, which is not charged to its tests."""
_IMPORT = re.compile(r"^(?:from|import) +(\w[\w.]*)", re.MULTILINE)


@dataclass(frozen=True)
class PythonProgram(Program):
    imports: tuple[str, ...] = ()
    plain: bool = True
    names: frozenset[str] = frozenset()
    """What it defines at the top level."""
    absent: tuple[str, int] | None = None
    """The first package that it always imports and that seems not to be installed, and the line."""
    portable: bool = False
    """It is for another version of Python, so travels as text."""
    linted: Flaws | None = None

    @property
    def flaws(self) -> Flaws:
        return self.linted or Flaws(broken=not self.portable)

    def compiled(self) -> CodeType | bytes | str:
        """What the sandbox is sent. If it does not compile, the reply that says why."""
        return self.code.encode(errors="replace") if self.portable else syntax.bytecode(self.code)

    @property
    def may_start_threads(self) -> bool:
        """Some packages start one as they are imported."""
        packages = {name.partition(".")[0] for name in self.imports}
        return not (self.plain and packages <= sys.stdlib_module_names)


class PythonKind(Kind):
    language = "python"
    keys_ignore_layout = True

    @lazy
    def interpreter(self) -> Interpreter:
        return self.settings.interpreter()

    @property
    def project(self) -> Project | None:
        return self.interpreter.project

    @lazy
    def usual_imports(self) -> dict[str, str]:
        """For each name that code may use without importing it, the import that it means."""
        files = read_context(self.settings.context)
        shown = (f for f in files if self.interpreter.can_import(f.module.partition(".")[0]))
        own = {name: f"from {file.module} import {name}" for file in shown for name in file.names}
        own.pop(self.task.entry_point, None)
        return USUAL_IMPORTS | own if own else USUAL_IMPORTS

    @lazy
    def setup(self) -> Source:
        return trusted_source(self.task.setup, "setup")

    def finish(self, source: Source | None, fallback: str) -> PythonProgram:
        """Add the missing imports. Text that does not parse stays as it is, to fail as it is."""
        setup = self.setup.survey
        if source is None:
            key = digest("unparsed", fallback)
            if self.interpreter.runs_our_bytecode:
                return PythonProgram(fallback, key, parses=False)
            # Another Python may have syntax that this one lacks.
            imports = sorted({*_IMPORT.findall(fallback), *setup.imports})
            return PythonProgram(fallback, key, False, tuple(imports), plain=False, portable=True)
        known = self.usual_imports if self.settings.repair else TYPING_IMPORTS
        if not ("*" in setup.bound and "typing" in setup.imports):
            source = source.with_imports(known, setup.bound)
        found = source.survey
        return PythonProgram(
            source.text,
            found.key,
            imports=tuple(sorted({*imports_of(source), *imports_of(self.setup)})),
            plain=found.plain and setup.plain,
            names=frozenset(source.names),
            absent=first_absent(source, self.interpreter),
            portable=not self.interpreter.runs_our_bytecode,
            linted=lint(source, self.task.entry_point, setup.bound),
        )

    def watched(self, program: Program) -> Program | None:
        code = endless_loops.watched(program.code)
        return replace(program, code=code, key=digest("watched", program.key)) if code else None

    def own_line(self, line: int, ran: str, own: str) -> int:
        return syntax.own_line(line, ran, own)


def imports_of(source: Source) -> tuple[str, ...]:
    """Its modules, and what it takes from those outside the standard library: maybe more."""
    modules = source.survey.imports
    if all(name.partition(".")[0] in sys.stdlib_module_names for name in modules):
        return modules
    members = (
        f"{node.module}.{alias.name}"
        for node in ast.walk(source.tree)
        if isinstance(node, ast.ImportFrom) and node.module and not node.level
        if node.module.partition(".")[0] not in sys.stdlib_module_names
        for alias in node.names
        if alias.name != "*"
    )
    return (*modules, *members)


def first_absent(
    source: Source, interpreter: Interpreter, provided: Container[str] = ()
) -> tuple[str, int] | None:
    if syntax.STATELESS_MODULES.issuperset(source.survey.imports):
        return None
    for statement in source.tree.body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for name in syntax.survey(statement).imports:
                package = name.partition(".")[0]
                if package and package not in provided and not interpreter.can_import(package):
                    return package, statement.lineno
    return None


def checker_source(text: str) -> Source:
    source = trusted_source(text, "compare.checker")
    takes = {s.name: s.args for s in source.tree.body if isinstance(s, ast.FunctionDef)}.get(
        "check"
    )
    if "check" not in source.names or (takes and len(takes.args) != 3 and not takes.vararg):
        raise InputError("compare.checker: it must define check(input, expected, actual)")
    return trusted_source(f"{text}\n__checker__ = check", "compare.checker")


def trusted_source(text: str, field: str) -> Source:
    """Source that the problem gives, whose faults are therefore the problem's."""
    tree = syntax.try_parse(text)
    if isinstance(tree, SyntaxError):
        raise InputError(f"{field}: not valid Python, at line {tree.lineno or 1}: {tree.msg}")
    return Source(text, tree)
