"""The tests and the calls in what a model wrote."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from ....problem import StdioTest, Test
from ...markdown import after_reasoning, blocks, unix_lines
from .. import syntax
from ..source import LANGUAGES, USUAL_IMPORTS, merge_imports, salvage
from .completions import extract_asserts

STDIO_FUNCTION = "solution"

_MOST_INPUTS = 30


def tests_in(reply: str, entry_point: str | None, most: int, *, chat: bool) -> list[Test]:
    """With no entry point, the asserts are on a function from standard input to output."""
    name, reply = entry_point or STDIO_FUNCTION, unix_lines(reply)
    found = _from_chat(reply, name)[:most] if chat else extract_asserts(reply.lstrip(), name, most)
    if entry_point:
        return list(found)
    return [test for test in map(_as_stdio, found) if test]


def inputs_in(replies: Iterable[str], name: str) -> list[str]:
    calls = (call for reply in replies for call in _calls_in(reply, name))
    return list(dict.fromkeys(calls))[:_MOST_INPUTS]


def _calls_in(reply: str, entry_point: str) -> list[str]:
    """Calls with literal arguments, such as those in a usage example."""
    calls = (
        node
        for node in _nodes(unix_lines(reply))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == entry_point
    )
    return [text for c in calls if syntax.survey(c).used == {entry_point} and (text := _text(c))]


def _from_chat(reply: str, name: str) -> list[str]:
    """Asserts that call the function and stand alone. The model's own function is left behind."""
    found = []
    for node in _nodes(reply):
        if isinstance(node, ast.Assert):
            needed = syntax.survey(node.test)
            others = needed.undefined - {name}
            if name in needed.used and others <= USUAL_IMPORTS.keys():
                if check := _text(ast.Assert(node.test)):
                    imports = merge_imports(USUAL_IMPORTS[other] for other in others)
                    found.append("\n".join([*imports, check]))
    return found


def _nodes(reply: str) -> Iterator[ast.AST]:
    """The nodes of as much of a chat reply as parses, in the order of their lines."""
    answer = after_reasoning(reply)
    for code in [block.code for block in blocks(answer, LANGUAGES)] or [answer]:
        if source := salvage(code):
            trees = [source.tree]
        else:
            trees = [tree for line in code.split("\n") if (tree := syntax.parse(line.strip()))]
        for tree in trees:
            yield from sorted(ast.walk(tree), key=lambda node: getattr(node, "lineno", 0))


def _text(node: ast.AST) -> str | None:
    try:
        return ast.unparse(node)
    except (RecursionError, ValueError):
        return None


def _as_stdio(test: str) -> StdioTest | None:
    tree = syntax.parse(test)
    match tree.body[-1] if tree and tree.body else None:
        case ast.Assert(test=ast.Compare(left, [ast.Eq()], [ast.Constant(printed)])):
            # Printed output is compared without its outer white space anyway.
            match left:
                case ast.Call(ast.Attribute(inner, "strip" | "rstrip"), []):
                    left = inner
            match left:
                case ast.Call(ast.Name(called), [ast.Constant(str(given))]):
                    if called == STDIO_FUNCTION and type(printed) in (str, int):
                        return StdioTest(input=given, output=[str(printed)])
    return None
