"""Dataclasses and enums that the task itself defines, which both sides can rebuild by name."""

from __future__ import annotations

import enum
from collections.abc import Container
from typing import Any

from .values import Fallback, encode


def describe(value: Any, shared: Container[str], fallback: Fallback) -> Any | None:
    """The tagged form of such a value, or None for any other."""
    kind = type(value)
    if kind.__name__ not in shared:
        return None
    if issubclass(kind, enum.Enum):
        return {"member": [kind.__name__, encode(value.value, fallback)]}
    if hasattr(kind, "__dataclass_fields__"):
        state = {name: getattr(value, name) for name in _field_names(kind)}
        return {"record": [kind.__name__, encode(state, fallback)]}
    return None


def rebuild_record(kind: type, state: dict[str, Any]) -> Any:
    record: Any = object.__new__(kind)
    for name in _field_names(kind):
        object.__setattr__(record, name, state[name])
    return record


def _field_names(kind: Any) -> list[str]:
    import dataclasses

    return [field.name for field in dataclasses.fields(kind)]
