"""What looks wrong with a program or its result, without knowing the right answer."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from .base import Kind, Program, Result
from .python import syntax
from .python.program import PythonKind

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_NUMBER = re.compile(r"(?<![\w.])\d{1,30}(?:,\d{3}){0,9}(?:\.\d+)?|\.\d+")
_QUOTED = re.compile(r""""([^"\n]{1,200})"|(?<!\w)'([^'\n]{1,200})'(?!\w)""")
_TEXT = r"""b?'(?:[^'\\]|\\.)*'|b?"(?:[^"\\]|\\.)*\""""
_SHOWN_ROW = re.compile(rf"""\((?:{_TEXT}|[^()'"])*+\)|{_TEXT}|[^,\s][^,]*""")


class Flaws(NamedTuple):
    broken: bool = False
    """It does not parse, uses a name that nothing defines, or has an empty or constant body."""
    heedless: bool = False
    """It never reads one of its arguments."""


def flaws(kind: Kind, program: Program) -> Flaws:
    if not program.parses or not isinstance(kind, PythonKind):
        return Flaws(broken=not program.parses)
    tree = syntax.parse(program.code)
    if tree is None:
        return Flaws(broken=True)
    used, bound = set[str](), set(kind.setup.survey.bound)
    broken, heedless = not tree.body, False
    for statement in tree.body:
        found = syntax.survey(statement)
        used, bound = used | found.used, bound | found.bound
        if isinstance(statement, _FUNCTIONS) and statement.name == kind.task.entry_point:
            spec = statement.args
            names = {a.arg for a in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs)}
            heedless = any(not name.startswith("_") for name in names - found.used)
            broken = syntax.is_stub(statement) or bool(names and names.isdisjoint(found.used))
    undefined = "*" not in bound and used - bound - syntax.BUILTIN_NAMES - {"__file__"}
    return Flaws(broken or bool(undefined), heedless)


def oddities(kind: Kind, result: Result) -> Oddities:
    shown = result.value or ""
    if kind.language != "sql":
        return Oddities(empty=shown == "None" or (kind.name == "stdio" and shown == "''"))
    rows = _SHOWN_ROW.findall(shown)
    return Oddities(
        empty=shown in ("no rows", "None"),
        nulls="None" in re.sub(_TEXT, "", shown),
        repeats=len(set(rows)) < len(rows),
    )


def literals(text: str) -> set[str | float]:
    """The numbers in a text, and what it puts in quotes."""
    quoted = {(double or single).lower() for double, single in _QUOTED.findall(text)}
    return {*quoted, *(float(number.replace(",", "")) for number in _NUMBER.findall(text))}


def share_used(kind: Kind, wanted: set[str | float], program: Program) -> float:
    """How many of a task's literals the program's code has."""
    code = re.sub(r"#.*", "", program.code) if kind.language == "python" else program.code
    own, lower = literals(code), code.lower()
    used = sum(item in lower if isinstance(item, str) else item in own for item in wanted)
    return used / len(wanted) if wanted else 1.0
