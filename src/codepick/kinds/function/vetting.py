"""Notices trusted tests that no program could fail, or pass, whatever it does."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Sequence

from ...errors import InputError
from ...problem import Test
from ..base import Result
from ..python import syntax

_CANNOT_FAIL = syntax.BUILTIN_NAMES - {"exit", "quit", "eval", "exec"}
_TUPLE_ASSERT = re.compile(r"\bassert *\(").search
_UNKNOWN_NAME = re.compile(r"name '(\w+)' is not defined").search
_UNKNOWN_PART = re.compile(r"No module named '([\w.]+)'; '[\w.]+' is not a package").search


def with_assert(test: str) -> str:
    """A bare comparison is meant as one."""
    tree = None if "assert" in test else syntax.parse(test.strip())
    match tree and tree.body:
        case [ast.Expr(ast.Compare())]:
            return f"assert {test.strip()}"
    return test


def require_checks(tests: Sequence[Test], entry: str, field: str) -> None:
    """One that only calls the program checks that it runs, and is let be."""
    nodes = [_unchecking(test, entry) if isinstance(test, str) else [] for test in tests]
    for index, own in enumerate(nodes):
        if any(isinstance(node, ast.Assert) for node in own):
            raise InputError(f"{field}[{index}]: it asserts a tuple, so all would pass")
        prints = all(nodes) and any(getattr(node, "id", "") == "print" for node in own)
        if prints or any(isinstance(node, ast.Compare) for node in own):
            raise InputError(f"{field}[{index}]: it lacks `assert`, so all would pass")


def _unchecking(test: str, entry: str) -> list[ast.AST]:
    """The test's nodes, if none of them could fail it on a wrong value."""
    tree = syntax.parse(test.strip()) if "assert" not in test or _TUPLE_ASSERT(test) else None
    if tree is None:
        return []
    guards = {s.test for s in tree.body if isinstance(s, ast.If) and syntax.is_main_guard(s)}
    nodes = [node for node in ast.walk(tree) if node not in guards]
    own = {node.name for node in nodes if isinstance(node, syntax.DEFINITIONS)}
    harmless = _CANNOT_FAIL | own | {entry, "candidate"}
    for node in nodes:
        match node:
            case ast.Assert(ast.Tuple([_, *_])):
                pass
            case ast.Assert() | ast.Raise():
                return []
            case ast.Call(function) if getattr(function, "id", None) not in harmless:
                return []
    return nodes


def require_parsing(tests: Sequence[Test], field: str) -> None:
    for index, test in enumerate(tests):
        if isinstance(test, str) and not syntax.parse(f"if 1:\n{test}") and not syntax.parse(test):
            raise InputError(f"{field}[{index}]: not valid Python; write it as `assert f(1) == 2`")


def blame(failures: Iterable[Result], told: str, written: str, field: str) -> None:
    """`told` is what says which names to define, and `written` is what the candidates define."""
    for failure in failures:
        message = "" if failure.line else failure.message or ""
        if failure.error == "ModuleNotFoundError" and (found := _UNKNOWN_PART(message)):
            raise InputError(
                f"{field}: a test imports {found[1]}, which is not installed; "
                "add --path FOLDER or --python PATH"
            )
        if failure.error == "NameError" and (found := _UNKNOWN_NAME(message)):
            name = found[1]
            defines = rf"(?m)^(?:def|class) {name}\b|^{name} *=|^(?:from|import) .*\b{name}\b"
            if not (re.search(rf"\b{name}\b", told) or re.search(defines, written)):
                raise InputError(
                    f"{field}: a test uses {name!r}, which nothing defines. A test is Python "
                    "source, and its helpers go in it or in `setup`"
                )
