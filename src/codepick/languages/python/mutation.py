"""Faults like those that models make, put into a right program for a ranker to learn from."""

import ast
from collections.abc import Iterator
from random import Random

from . import syntax

_SWAPS = [
    ("<", "<="), (">", ">="), ("<", ">"), ("==", "!="), ("+", "-"), ("*", "+"), ("//", "/"),
    ("%", "//"), ("and", "or"), ("in", "not in"), ("min", "max"), ("any", "all"), ("True", "False"),
]  # fmt: skip
_STUBS = ("pass", "return None", "return 0", "return True", "return []")
_Span = tuple[int, int, int]
"""A line's number, and two offsets in its bytes."""


def mutant(code: str, rng: Random, *, subtle: bool) -> str | None:
    tree, lines = syntax.parse(code), code.split("\n")
    functions = [n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef)] if tree else []
    if not functions:
        return None
    function = rng.choice(functions)
    body = [step for step in function.body if not syntax.is_docstring(step)]
    if body and body[0].lineno > function.lineno and not (subtle and rng.random() > 0.3):
        # Weak models stop early, or hand back an argument.
        start, names = rng.choice([body[0], *body]), [a.arg for a in function.args.args]
        ending = " " * start.col_offset + rng.choice([*_STUBS, *(f"return {n}" for n in names)])
        return "\n".join([*lines[: start.lineno - 1], ending, *lines[function.end_lineno :]])
    if not (subtle and (changes := list(_changes(function, lines, rng)))):
        return None
    (number, first, last), text = rng.choice(changes)
    line = lines[number - 1].encode()
    lines[number - 1] = (line[:first] + text.encode() + line[last:]).decode()
    return "\n".join(lines)


def _changes(
    function: ast.FunctionDef, lines: list[str], rng: Random
) -> Iterator[tuple[_Span, str]]:
    nodes = [node for step in function.body for node in ast.walk(step)]
    stored = (n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Store)
    names = sorted({*stored, *(argument.arg for argument in function.args.args)})
    for node in (n for n in nodes if isinstance(n, ast.expr) and n.lineno == n.end_lineno):
        first, last = node.col_offset, node.end_col_offset or 0
        match node:
            case (
                ast.BinOp(left, _, right)
                | ast.Compare(left, _, [right])
                | ast.BoolOp(_, [left, right])
            ):
                first, last = left.end_col_offset or 0, right.col_offset
            case ast.Constant(int() as value) if type(value) is int:
                yield (node.lineno, first, last), str(value + rng.choice((1, -1)))
            case ast.Name(name, ast.Load()) if name in names and len(names) > 1:
                yield (node.lineno, first, last), rng.choice([n for n in names if n != name])
        written = lines[node.lineno - 1].encode()[first:last].decode(errors="replace")
        for pair in (pair for pair in _SWAPS if written.strip() in pair):
            other = pair[written.strip() == pair[0]]
            yield (node.lineno, first, last), written.replace(written.strip(), other)
