"""Carries a function's changes to its arguments back to the caller's own objects.

Both sides number the containers in the arguments in the same order. After the call, the candidate's
side says which of those each container now is, so rows that moved are told from rows that changed.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import Any

_SCALARS = frozenset({type(None), bool, int, float, str})


def containers(value: Any, found: list[Any] | None = None) -> list[Any]:
    """All that is not a scalar, parents before their children."""
    found = [] if found is None else found
    if type(value) not in _SCALARS:
        found.append(value)
        for child in value if type(value) is list else _children(value):
            if type(child) not in _SCALARS:
                containers(child, found)
    return found


def _children(value: Any) -> Any:
    kind = type(value)
    if issubclass(kind, dict):
        return value.values()
    return value if issubclass(kind, list | tuple | deque) else ()


def origins(arguments: Any, before: list[Any]) -> list[int | None]:
    numbers = {id(container): number for number, container in enumerate(before)}
    return [numbers.get(id(container)) for container in containers(arguments)]


def copy_back(theirs: Any, numbers: Iterator[int | None], mine: list[Any]) -> Any:
    """Update `mine` in place, and return what stands for `theirs` on the caller's side."""
    if type(theirs) in _SCALARS:
        return theirs
    number = next(numbers, None)
    children = [copy_back(child, numbers, mine) for child in _children(theirs)]
    kind = type(theirs)
    target = theirs if number is None else mine[number]
    if not issubclass(type(target), kind):
        return theirs
    if issubclass(kind, dict):
        pairs = list(zip(list(theirs), children, strict=True))
        target.clear()
        for key, child in pairs:
            target[key] = child
    elif kind in (list, deque):
        target.clear()
        target.extend(children)
    elif target is theirs:
        pass
    elif kind is set:
        target.clear()
        target.update(theirs)
    elif kind is bytearray or (kind.__name__ == "ndarray" and target.shape == theirs.shape):
        target[:] = theirs
    elif hasattr(kind, "__dataclass_fields__") and hasattr(target, "__dict__"):
        vars(target).update(vars(theirs))
    return target
