"""Settles the commonest tests, one call against a literal, without a trip to the judge.

It applies only to lists, tuples and scalars, which are safe to build in codepick's own process.
"""

from __future__ import annotations

import ast
import json
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from ....sandbox.guest.operands import describe_pair
from ...values import MALFORMED
from ..source import Source

_decode = json.JSONDecoder(object_hook=lambda tagged: tuple(tagged["tuple"])).decode
_COMPARISONS = {ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Is: operator.is_}


class Shortcut(NamedTuple):
    holds: Callable[[Any], object]
    message: str
    line: int
    wanted: tuple[Any, ...]
    """The value that would pass, or nothing if many would."""

    def finding(self, reply: str, *, explain: bool) -> list[Any] | None:
        """What a judge would find, or None if it takes one to tell."""
        if not reply.startswith('["ok",') or reply.count("{") != reply.count('{"tuple":'):
            return None
        try:
            _, value = _decode(reply)
            passed = self.holds(value)
        except MALFORMED:
            return None
        if passed:
            return ["pass"]
        compared = describe_pair(value, *self.wanted) if explain and self.wanted else None
        return ["fail", "AssertionError", self.message, self.line, compared]


def find_shortcut(source: Source) -> Shortcut | None:
    """For a test whose only name is the entry point, used once."""
    match source.tree.body:
        case [ast.Assert(test, None | ast.Constant(str()) as note, lineno=line)]:
            try:
                holds, *wanted = _condition(test)
            except MALFORMED:
                return None
            return Shortcut(holds, getattr(note, "value", "")[:500], line, tuple(wanted))
    return None


def _condition(test: ast.expr) -> tuple[Any, ...]:
    """What must hold of the call's value, and then the value that is wanted, if there is one."""
    match test:
        case ast.Call(ast.Name()):
            return bool, True
        case ast.UnaryOp(ast.Not(), ast.Call(ast.Name())):
            return operator.not_, False
        case ast.Compare(ast.Call(ast.Name()), [op], [other]) | ast.Compare(
            other, [op], [ast.Call(ast.Name())]
        ):
            compare, literal = _COMPARISONS[type(op)], ast.literal_eval(other)
            if compare is not operator.is_ or literal is None or type(literal) is bool:
                wanted = () if compare is operator.ne else (literal,)
                return lambda value: compare(value, literal), *wanted
    raise ValueError("it takes a judge")
