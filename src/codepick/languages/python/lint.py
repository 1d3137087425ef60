"""What is visibly wrong with a Python program, told while its tree is at hand."""

from __future__ import annotations

import ast
from collections.abc import Set

from ..cases import Flaws
from . import syntax
from .source import Source

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def lint(source: Source, entry: str, provided: Set[str]) -> Flaws:
    """`provided` are the names that the problem's `setup` binds."""
    whole, body = source.survey, source.tree.body
    broken, ignores_argument = not body, False
    own = [s for s in body if not isinstance(s, ast.Import | ast.ImportFrom)]
    for statement in own:
        if isinstance(statement, _FUNCTIONS) and statement.name == entry:
            used, spec = (whole if len(own) == 1 else syntax.survey(statement)).used, statement.args
            names = {a.arg for a in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs)}
            ignores_argument = any(not name.startswith("_") for name in names - used)
            broken = syntax.is_stub(statement) or bool(names and names.isdisjoint(used))
    starred = "*" in whole.bound or "*" in provided
    undefined = not starred and whole.undefined - provided - {"__file__"}
    return Flaws(broken or bool(undefined), ignores_argument)
