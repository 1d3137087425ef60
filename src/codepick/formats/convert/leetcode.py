"""Tells a task in LeetCode's style by its starter code and its tests."""

import ast
import re
from collections.abc import Iterable, Iterator

from ...languages.python import syntax
from ...strings import unix_lines

_SOLUTION = "Solution"
_CLASSES = re.compile(r"^class \w.*\n(?:(?:[ \t].*)?\n)+", re.MULTILINE).findall
_SIGNATURE = re.compile(r"^([ \t]+)(?:def |\)).*:[ \t]*$", re.MULTILINE)


def names_asked_for(statement: str, tests: Iterable[str]) -> set[str]:
    """The class to write and, of a `Solution`, its methods. Other styles of task have none."""
    starters = dict(_starters(statement))
    if _SOLUTION in starters and "__init__" not in starters[_SOLUTION]:
        return {_SOLUTION, *starters[_SOLUTION]}
    classes, asked_for = {_SOLUTION, *starters}, set[str]()
    for test in tests:
        if not (any(name in test for name in classes) and (tree := syntax.parse(test))):
            continue
        nodes = list(ast.walk(tree))
        # A class that is only a base for the tests' own is given, and not asked for.
        bases = {base for node in nodes if isinstance(node, ast.ClassDef) for base in node.bases}
        asked_for |= classes & {_name(node) for node in nodes if node not in bases}
        if _SOLUTION in asked_for:
            return asked_for | _methods_used(nodes)
    return asked_for


def _starters(statement: str) -> Iterator[tuple[str, set[str]]]:
    """The classes whose methods are all left to be written, with the names of those."""
    for text in _CLASSES(unix_lines(statement) + "\n"):
        # LeetCode's methods have no bodies, without which they do not parse.
        if tree := syntax.parse(_SIGNATURE.sub(r"\g<0>\n\1\1pass", text)):
            for shown in (s for s in tree.body if isinstance(s, ast.ClassDef)):
                methods = [s for s in shown.body if isinstance(s, syntax.Function)]
                if methods and all(map(syntax.is_stub, methods)):
                    yield shown.name, {method.name for method in methods}


def _name(node: ast.AST) -> str:
    return str(getattr(node, "id", getattr(node, "attr", "")))


def _methods_used(nodes: list[ast.AST]) -> set[str]:
    """On the variables that hold a `Solution()`."""
    holders = set[str]()
    for node in nodes:
        match node:
            case ast.Assign(targets, ast.Call(made, [], [])) if _name(made) == _SOLUTION:
                holders.update(filter(None, map(_name, targets)))
    return {n.attr for n in nodes if isinstance(n, ast.Attribute) and _name(n.value) in holders}
