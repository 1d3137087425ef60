"""A module of the user's, as a model is shown its API."""

from __future__ import annotations

import ast
from pathlib import Path

from ..base import ContextFile
from . import syntax
from .source import Source

_LONGEST_WHOLE = 6000
_LONGEST_VALUE = 200


def context_file(path: Path, text: str) -> ContextFile:
    source = Source.of(text)
    if source is None:
        return ContextFile(path.name, _module_name(path), text)
    own = [s for s in source.tree.body if not isinstance(s, ast.Import | ast.ImportFrom)]
    names = sorted(name for name in syntax.top_level_names(own) if not name.startswith("_"))
    if len(text) > _LONGEST_WHOLE:
        text = "\n".join(map(ast.unparse, _outline(source.tree.body)))
    return ContextFile(path.name, _module_name(path), text, tuple(names))


def _module_name(path: Path) -> str:
    parts = [] if path.stem == "__init__" else [path.stem]
    for folder in path.resolve().parents:
        if not (folder / "__init__.py").exists():
            break
        parts.insert(0, folder.name)
    return ".".join(parts)


def _outline(body: list[ast.stmt]) -> list[ast.stmt]:
    """The public definitions with their docstrings, and without their code."""
    kept: list[ast.stmt] = []
    for statement in body:
        if isinstance(statement, syntax.DEFINITIONS):
            if statement.name.startswith("_") and not statement.name.endswith("__"):
                continue
            is_class = isinstance(statement, ast.ClassDef)
            docstring = [s for s in statement.body[:1] if syntax.is_docstring(s)]
            inner = _outline(statement.body) if is_class else docstring
            statement.body = inner if is_class and inner else [*inner, ast.Expr(ast.Constant(...))]
            kept.append(statement)
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            if statement.value and len(ast.unparse(statement.value)) > _LONGEST_VALUE:
                statement.value = ast.Constant(...)
            kept += [statement] * any(name[0] != "_" for name in syntax.binds(statement))
        elif isinstance(statement, ast.Import | ast.ImportFrom) or syntax.is_docstring(statement):
            kept.append(statement)
    return kept
