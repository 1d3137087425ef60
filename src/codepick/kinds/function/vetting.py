"""Notices trusted tests that no program could fail, or pass, whatever it does."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Sequence

from ...errors import InputError
from ...problem import Reference, Task, Test
from ..base import Result
from ..python import syntax
from ..python.source import USUAL_IMPORTS, Source

_CANNOT_FAIL = syntax.BUILTIN_NAMES - {"exit", "quit", "eval", "exec"}
_TUPLE_ASSERT = re.compile(r"\bassert *\(").search
_LACKS = re.compile(
    r"(?:name|No module named) '([\w.]+)'(?: is not defined|; '[\w.]+' is not a package)"
).search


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


def blame(failures: Iterable[Result], task: Task, reference: Reference | None) -> None:
    """A program may have written its failure itself, so the tests' own text has to bear it out."""
    field = "reference.tests" if reference else "examples"
    tests = reference.tests if reference else task.examples
    lacking = {
        found[1]
        for failure in failures
        if not failure.line and (found := _LACKS(failure.message or ""))
    } - {task.entry_point, "candidate"}
    sources = (Source.of(test) for test in tests if isinstance(test, str)) if lacking else ()
    for source in filter(None, sources):
        for module in sorted(lacking.intersection(source.survey.imports)):
            if "." in module:
                raise InputError(
                    f"{field}: a test imports {module}, which is not installed; "
                    "add --path FOLDER or --python PATH"
                )
        for name in sorted(lacking & source.survey.undefined - USUAL_IMPORTS.keys()):
            if not _is_for_candidates(name, task, (reference and reference.solution) or ""):
                raise InputError(
                    f"{field}: a test uses {name!r}, which nothing defines. A test is Python "
                    "source, and its helpers go in it or in `setup`"
                )


def _is_for_candidates(name: str, task: Task, solution: str) -> bool:
    defines = re.compile(rf"^(?:(?:def|class|from|import) .*)?\b{name}\b", re.MULTILINE).search
    is_told = re.search(rf"\b{name}\b", f"{task.prompt}\n{task.setup}\n{solution}")
    return bool(is_told) or any(defines(sample.text) for sample in task.samples)
