"""The tests in what a model wrote."""

from __future__ import annotations

import ast

from ..kinds.function.completions import extract_asserts
from ..kinds.python import syntax
from ..kinds.python.source import LANGUAGES, USUAL_IMPORTS, merge_imports, salvage
from ..kinds.replies import after_reasoning, blocks, unix_lines
from ..problem import StdioTest, Test

STDIO_FUNCTION = "solution"


def tests_in(reply: str, entry_point: str | None, most: int, *, chat: bool) -> list[Test]:
    """With no entry point, the asserts are on a function from standard input to output."""
    name, reply = entry_point or STDIO_FUNCTION, unix_lines(reply)
    found = _from_chat(reply, name)[:most] if chat else extract_asserts(reply.lstrip(), name, most)
    if entry_point:
        return list(found)
    return [test for test in map(_as_stdio, found) if test]


def _from_chat(reply: str, name: str) -> list[str]:
    """Asserts that call the function and stand alone. The model's own function is left behind."""
    answer, found = after_reasoning(reply), []
    for code in [block.code for block in blocks(answer, LANGUAGES)] or [answer]:
        if source := salvage(code):
            trees = [source.tree]
        else:
            trees = [tree for line in code.split("\n") if (tree := syntax.parse(line.strip()))]
        asserts = [n for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Assert)]
        for node in sorted(asserts, key=lambda node: node.lineno):
            needed = syntax.survey(node)
            others = needed.undefined - {name}
            if name in needed.used and others <= USUAL_IMPORTS.keys():
                imports = merge_imports(USUAL_IMPORTS[other] for other in others)
                try:
                    found.append("\n".join([*imports, ast.unparse(ast.Assert(node.test))]))
                except (RecursionError, ValueError):
                    continue
    return found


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
