"""Comparing what programs print."""

import re
from decimal import Decimal

from ...hashing import digest
from ...languages.cases import Mismatch
from ...languages.values.mismatch import classify_items
from ...problem import Compare
from ..answers import Tolerance

_INTEGER = re.compile(r"[+-]?[0-9]+").fullmatch
# "1e5" alone may well be a word, such as a hexadecimal number.
_FLOAT = re.compile(
    r"[+-]?(?:(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?|[0-9]+[eE][+-][0-9]{1,3})"
).fullmatch
_LONGEST_FLOAT = 400


class OutputRule:
    def __init__(self, how: Compare) -> None:
        self._rule, self._tolerance = how.rule, Tolerance(how)

    def _tokens(self, output: str) -> list[str]:
        if self._rule == "exact":
            return [line.rstrip() for line in output.rstrip().splitlines()]
        return (output.casefold() if self._rule == "ignore-case" else output).split()

    def matches(self, actual: str, expected: str) -> bool:
        ours, theirs = self._tokens(actual), self._tokens(expected)
        if ours == theirs or self._rule == "exact" or len(ours) != len(theirs):
            return ours == theirs
        return all(a == e or self._close(a, e) for a, e in zip(ours, theirs, strict=True))

    def _close(self, actual: str, expected: str) -> bool:
        if max(len(actual), len(expected)) > _LONGEST_FLOAT:
            return False
        if _INTEGER(expected) and _FLOAT(actual):
            # As floats, two large integers that differ by one would be equal.
            return abs(Decimal(actual) - Decimal(expected)) <= self._tolerance.atol
        if not _FLOAT(expected) or not (_FLOAT(actual) or _INTEGER(actual)):
            return False
        gap, allowed = abs(float(actual) - float(expected)), self._tolerance
        return gap <= max(allowed.atol, allowed.rtol * abs(float(expected))) * (1 + 1e-9)

    def behaviour(self, output: str) -> str:
        tokens = self._tokens(output)
        if self._rule != "exact" and "." in output:
            tokens = [_rounded(token) if _FLOAT(token) else token for token in tokens]
        return digest(tokens)


def mismatch(actual: str, expected: str) -> Mismatch:
    ours, theirs = actual.split(), expected.split()
    if ours == ["None"]:
        return "none-returned"
    if len(ours) == len(theirs) == 1:
        return classify_items([_as_value(ours[0])], [_as_value(theirs[0])])
    return classify_items(ours, theirs)


def _as_value(token: str) -> int | float | str:
    if len(token) > _LONGEST_FLOAT:
        return token
    return int(token) if _INTEGER(token) else float(token) if _FLOAT(token) else token


def _rounded(token: str) -> str:
    value = round(float(token), 6)
    return str(int(value)) if value.is_integer() else f"{value:.7g}"
