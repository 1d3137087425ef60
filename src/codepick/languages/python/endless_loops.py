"""Rewrites a program so that it notices when one of its `while` loops can never end.

A loop is endless once the variables that steer it come back to values that they had before. Seeing
that takes microseconds, where waiting for the time limit takes seconds.
"""

import ast

from ..cases import ENDLESS
from . import syntax

# Brent's cycle search. marshal refuses all but plain data, whose bytes are then its whole state.
_WATCHER = f"""
class {ENDLESS}(BaseException):
    pass

def __watch__(names):
    from marshal import dumps
    from math import __dict__ as pure
    saved, steps = None, 0
    def step(local, outer):
        nonlocal saved, steps, names
        values = [local.get(name, outer.get(name)) for name in names or ()]
        try:
            state = dumps([v for v in values if getattr(v, '__dict__', None) is not pure], 2)
        except ValueError:
            names = None
        if names is not None:
            if state == saved:
                raise {ENDLESS}
            steps += 1
            if steps & (steps - 1) == 0:
                saved = state
    return step
"""
# With these, a loop may be steered by state that none of its variables holds.
_HIDDEN_STATE = frozenset({"input", "open", "exit", "quit", "eval", "exec"})
_OTHER_FLOWS = (ast.Try, ast.TryStar, ast.With, ast.Yield, ast.YieldFrom, ast.Await, ast.Match)


def watched(code: str) -> str | None:
    """None if the program has no loop that can be watched."""
    tree = syntax.parse(code)
    if tree is None or any(isinstance(node, ast.Try | ast.TryStar) for node in ast.walk(tree)):
        return None
    found = syntax.survey(tree)
    if not {"threading", "signal", "__future__"}.isdisjoint(found.imports):
        return None
    watcher = _Watcher()
    try:
        tree = ast.fix_missing_locations(watcher.visit(tree))
        return _WATCHER + ast.unparse(tree) if watcher.count else None
    except (RecursionError, ValueError):
        return None


class _Watcher(ast.NodeTransformer):
    count = 0

    def visit_While(self, node: ast.While) -> ast.AST | list[ast.stmt]:
        names = _steering(node)
        self.generic_visit(node)
        if names is None:
            return node
        self.count += 1
        step = f"__step{self.count}__"
        added = syntax.parse(f"{step} = __watch__({sorted(names)})\n{step}(locals(), globals())")
        assert added is not None
        node.body.insert(0, added.body[1])
        return [added.body[0], node]


def _steering(loop: ast.While) -> set[str] | None:
    """The variables that any condition in the loop depends on, however indirectly."""
    nodes = list(ast.walk(loop))
    if any(isinstance(node, _OTHER_FLOWS + syntax.DEFINITIONS) for node in nodes):
        return None
    names: set[str] = set()
    effects: list[tuple[set[str], set[str]]] = []
    for node in nodes:
        if isinstance(node, ast.While | ast.If | ast.For):
            names |= _mentioned(node.iter if isinstance(node, ast.For) else node.test)
        elif isinstance(node, ast.stmt):
            effects.append((_changed(node), _mentioned(node)))
    while more := {n for changed, used in effects if changed & names for n in used} - names:
        names |= more
    # A function that the loop merely calls could change what steers it, through a closure.
    calls = {n.func.id for n in nodes if isinstance(n, ast.Call) and isinstance(n.func, ast.Name)}
    if calls - syntax.BUILTIN_NAMES or (names | calls) & _HIDDEN_STATE:
        return None
    return names


def _mentioned(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _changed(statement: ast.stmt) -> set[str]:
    names = syntax.binds(statement)
    for node in ast.walk(statement):
        if isinstance(node, ast.Attribute) or (
            isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load)
        ):
            names |= _mentioned(node.value)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            if node.func.attr not in ("append", "add", "insert", "extend", "join"):
                names |= _mentioned(node)
    return names
