"""How a program reads its input: from standard input, or from the variables of `setup`."""

import ast

from . import syntax

_WHOLE = {"read", "readline", "readlines", "iter"}
_PIECES = {"int", "float", "map"}
_WRITTEN_OUT = ast.Call, ast.List, ast.Dict, ast.Tuple, ast.Constant


def names_read(code: str) -> list[str]:
    tree = syntax.parse(code)
    sources, names = {"input", "stdin"}, list[str]()
    steps = [n for n in ast.walk(tree) if isinstance(n, ast.Assign | ast.Expr)] if tree else []
    for step in sorted(steps, key=lambda node: (node.lineno, node.col_offset)):
        words = {getattr(n, "id", getattr(n, "attr", "")) for n in ast.walk(step.value)}
        if isinstance(step, ast.Assign):
            targets = _names(step.targets[0])
        else:
            called = getattr(step.value, "func", None)
            is_added = isinstance(called, ast.Attribute) and called.attr == "append"
            targets = _names(called.value) if is_added and isinstance(called, ast.Attribute) else []
        if not words & sources:
            continue
        is_line = "readline" in words and isinstance(step.value, ast.Call)
        is_whole = words & _WHOLE or _is_split(step, names)
        if is_whole and not (words & _PIECES or is_line):
            sources.update(targets)
        else:
            names += targets
    return names


def uses_setup(code: str, setup: str) -> bool:
    given, tree = syntax.parse(setup), syntax.parse(code)
    data = {name for step in (given.body if given else ()) for name in _assigned(step)}
    read: set[str] = set()
    for step in tree.body if tree and data else ():
        read |= {
            n.id for n in ast.walk(step) if isinstance(n, ast.Name) and type(n.ctx) is ast.Load
        }
        if (_assigned(step) - read) & data and isinstance(getattr(step, "value", 0), _WRITTEN_OUT):
            return False
    return not (tree and data) or bool(read & data)


def _assigned(step: ast.stmt) -> set[str]:
    return {n for t in step.targets for n in _names(t)} if isinstance(step, ast.Assign) else set()


def _is_split(step: ast.Assign | ast.Expr, names: list[str]) -> bool:
    """As in `data = input().split()`, before anything else is read."""
    return not names and ast.unparse(step.value).endswith(".split()")


def _names(target: ast.expr) -> list[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return [name for part in target.elts for name in _names(part)]
    if isinstance(target, ast.Subscript | ast.Starred):
        return _names(target.value)
    return [target.id] if isinstance(target, ast.Name) else []
