"""MBPP+ stores tuples, sets and complex numbers as JSON lists and text, and does not say which."""

from collections.abc import Callable
from typing import Any

Shape = Callable[[Any], Any]


def _kept(value: Any) -> Any:
    return value


def _each(outer: Shape, inner: Shape) -> Shape:
    return lambda items: outer(map(inner, items))


def _tuple_if_list(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def _tuples_throughout(value: Any) -> Any:
    return tuple(map(_tuples_throughout, value)) if isinstance(value, list) else value


def _set_or_empty_dict(value: Any) -> Any:
    return set(value) if value and isinstance(value, list) else {}


def _tuple_values(mapping: Any) -> Any:
    return {key: tuple(items) for key, items in dict(mapping).items()}


# The shape of each argument, the last standing for any further ones, and the tasks that have it.
_SIGNATURES: list[tuple[list[Shape], str]] = [
    ([tuple], "2 116 132 143 222 261 273 394 399 421 424 429 470 560 579 596 616 630 726 740"),
    ([tuple], "744 809"),
    ([tuple, _kept], "250 307 405 446 617 720 763 808"),
    ([_kept, tuple], "106 750"),
    ([_each(list, tuple)], "63 64 70 94 120 237 272 299 400 409 417 438 473 614 780"),
    ([_each(list, tuple), _kept], "75 413 444 753"),
    ([_each(tuple, tuple)], "259 401 445"),
    ([_each(tuple, _tuple_if_list)], "278"),
    ([_tuples_throughout], "580 615 791"),
    ([_tuple_values, _kept], "722"),
    ([_each(list, _set_or_empty_dict)], "115"),
    ([float, complex], "124"),
    ([complex], "252"),
]
_SHAPES = {f"Mbpp/{task}": shapes for shapes, tasks in _SIGNATURES for task in tasks.split()}


def restored(task: str, arguments: list[Any]) -> list[Any]:
    shapes = _SHAPES.get(task, [_kept])
    return [shapes[min(index, len(shapes) - 1)](value) for index, value in enumerate(arguments)]
