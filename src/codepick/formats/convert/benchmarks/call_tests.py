"""Writes arguments that JSON cannot hold as a Python call."""

import math
from typing import Any


def as_input(entry: str, arguments: list[Any]) -> list[Any] | str:
    return arguments if is_json(arguments) else call(entry, arguments)


def call(entry: str, arguments: list[Any]) -> str:
    return f"{entry}({', '.join(map(literal, arguments))})"


def is_json(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(is_json, value))
    if isinstance(value, dict):
        return all(isinstance(key, str) and is_json(item) for key, item in value.items())
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or isinstance(value, str | int)


def literal(value: Any) -> str:
    """Like `repr`, but valid for infinities, and the same in every process for sets."""
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, set) and value:
        return f"{{{', '.join(sorted(map(literal, value)))}}}"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{literal(k)}: {literal(v)}' for k, v in value.items())}}}"
    if isinstance(value, float) and not math.isfinite(value):
        return "float('nan')" if math.isnan(value) else "1e999" if value > 0 else "-1e999"
    return repr(value)
