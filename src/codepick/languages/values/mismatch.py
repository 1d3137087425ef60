"""How a wrong value differs from the expected one, in CodeRanker's classes."""

from decimal import Decimal
from typing import Any

from .. import values
from ..cases import Mismatch, Result

_SMALL_INTEGER_GAP, _SMALL_STRING_GAP = 10, 3
_CONTAINERS = frozenset({"list", "tuple", "set", "dict", "deque", "array", "DataFrame", "Series"})


def classify(actual: Any, expected: Any) -> Mismatch:
    """Takes normal forms: scalars, or `[tag, *items]`."""
    if actual is None:
        return "none-returned"
    if _length(actual) == 0 and _length(expected) != 0:
        return "empty-output"
    if _type(actual) != _type(expected):
        return "wrong-type"
    if _is_whole(actual) and _is_whole(expected):
        near = abs(int(actual) - int(expected)) <= _SMALL_INTEGER_GAP
        return "small-integer-gap" if near else "large-integer-gap"
    if type(actual) is str:
        near = abs(len(actual) - len(expected)) <= _SMALL_STRING_GAP
        return "small-string-gap" if near else "large-string-gap"
    return "other-output" if _length(actual) == _length(expected) else "wrong-length"


def classify_items(actual: list[Any], expected: list[Any]) -> Mismatch:
    """For words or cells, where one alone stands for itself and not for a collection."""
    if len(actual) == len(expected) == 1:
        return classify(actual[0], expected[0])
    return classify(["list", *actual], ["list", *expected])


def explained(result: Result, actual: Any, expected: Any, *, loose: bool = False) -> Result:
    """A wrong result, with what these two encoded values say of it."""
    found: Mismatch
    try:
        found = classify(_form(actual, loose), _form(expected, loose))
    except values.MALFORMED:
        found = "other-output"
    return result._replace(expected=values.show(expected), mismatch=found)


def _form(value: Any, loose: bool) -> Any:
    is_object = type(value) is dict and "handle" in value
    return ["object"] if is_object else values.normal(value, loose=loose)


def _type(form: Any) -> object:
    if type(form) is list:
        return form[0]
    return float if type(form) in (int, Decimal) else type(form)


def _length(form: Any) -> int | None:
    if type(form) is str:
        return len(form)
    if type(form) is list and form[0] in _CONTAINERS:
        return len(form) - (2 if form[0] in ("array", "DataFrame") else 1)
    return None


def _is_whole(form: Any) -> bool:
    return type(form) is int or (type(form) is float and form.is_integer())
