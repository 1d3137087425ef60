"""Shows methods the hidden tests' inputs, but never what is expected of them."""

from __future__ import annotations

import ast
import copy
import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ...kinds import infer_kind, kind_class
from ...languages.python import syntax
from ...problem import CallInput, CallTest, Problem, StdioTest
from .tasks import Fields

_PLAIN_NAMES = frozenset(
    "bool bytearray bytes complex dict float frozenset int list range set sorted str tuple".split()
)


def with_exposed_inputs(fields: Fields, problem: Problem) -> Fields | None:
    """None where there are hidden tests, but no call in them can be told without running them."""
    hidden = problem.reference
    if hidden is None or not (hidden.tests or hidden.inputs):
        return fields
    found: list[Any] = []
    for test in hidden.tests:
        if isinstance(test, str):
            found += _calls(test, kind_class(infer_kind(problem)).entry_point(problem))
        else:
            found.append(test.input if isinstance(test, StdioTest) else _arguments(test))
    found += (given if isinstance(given, str) else _arguments(given) for given in hidden.inputs)
    distinct = {
        json.dumps(item, default=repr): item for item in [*fields.get("inputs", ()), *found]
    }
    return fields | {"inputs": list(distinct.values())} if found else None


def _arguments(call: CallTest | CallInput) -> Any:
    return {"args": call.args, "kwargs": call.kwargs} if call.kwargs else call.args


def _calls(test: str, entry: str) -> Iterator[str]:
    """Those whose arguments are plain values, or names that are given such a value once."""
    tree = syntax.parse(test.strip())
    nodes = list(ast.walk(tree)) if tree else []
    names = {entry, "candidate"} | {
        node.args.args[0].arg
        for node in nodes
        if isinstance(node, ast.FunctionDef) and node.name == "check" and node.args.args
    }
    calls = [
        node
        for node in nodes
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", getattr(node.func, "attr", None)) in names
    ]
    filler = _Filler(nodes)
    for call in sorted(calls, key=lambda node: (node.lineno, node.col_offset)):
        alone = filler.visit(copy.deepcopy(ast.Call(ast.Name("list"), call.args, call.keywords)))
        if _is_plain(alone):
            alone.func = ast.Name(entry)
            yield ast.unparse(alone)


def _is_plain(node: ast.AST) -> bool:
    parts = list(ast.walk(node))
    names = {part.id for part in parts if isinstance(part, ast.Name)}
    return names <= _PLAIN_NAMES and not any(isinstance(part, ast.Lambda) for part in parts)


class _Filler(ast.NodeTransformer):
    """Puts its value in place of each name that the test sets once and never changes."""

    def __init__(self, nodes: list[ast.AST]) -> None:
        changes = Counter[str]()
        for node in nodes:
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                changes[node.id] += 1
            elif isinstance(node, ast.arg):
                changes[node.arg] += 1
            elif isinstance(node, ast.Attribute | ast.Subscript):
                changes[getattr(node.value, "id", "")] += 1
        self._values = {
            target.id: node.value
            for node in nodes
            if isinstance(node, ast.Assign) and _is_plain(node.value)
            for target in node.targets
            if isinstance(target, ast.Name) and changes[target.id] == 1
        }

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._values.get(node.id, node)
