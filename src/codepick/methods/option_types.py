"""Tells a method's plain options from those that could name a file or a model."""

from __future__ import annotations

from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from .base import Method


def open_ended(method: type[Method]) -> set[str]:
    """The options that are anything but a switch, a number or one of a few words."""
    return {name for name, field in method.model_fields.items() if not _is_plain(field.annotation)}


def _is_plain(annotation: object) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _is_plain(arguments[0])
    if origin in (Union, UnionType):
        return all(map(_is_plain, arguments))
    return origin is Literal or annotation in (bool, int, float, NoneType)
