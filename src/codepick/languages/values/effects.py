"""What a call did: the value that it returned, and what it left its arguments as."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from ...kinds.base import Result
from ...problem import Compare
from .. import values
from ..python.functions.declarations import Prompt
from ..python.testing.source_cases import argument_values

_IN_PLACE = re.compile(r"\bin[- ]?place\b(?! of)", re.IGNORECASE).search
_NOT_IN_PLACE = re.compile(
    r"(?:\bnot|\bnever|\bwithout|n't)\b[^.\n]{0,40}in[- ]?place", re.I
).search
_UNCHANGEABLE = ("int", "tuple", "bytes", "frozenset", "member")


def asks_for_changes(prompt: Prompt) -> bool:
    """Whether the function is meant to change its arguments."""
    returns = prompt.function and prompt.function.returns
    if returns and getattr(returns, "value", 0) is None:
        return True
    return bool(_IN_PLACE(prompt.text)) and not _NOT_IN_PLACE(prompt.text)


class Effects(NamedTuple):
    value: Any
    changed: Any
    """The encoded `[args, kwargs]` after the call, or None if they are as they were."""

    @classmethod
    def of(cls, fields: list[Any]) -> Effects:
        """From what follows "ok" in a reply."""
        value, changes = fields[0], fields[1] if len(fields) > 1 else None
        if type(value) is dict and "awaited" in value:
            value = value["awaited"]
        return cls(value, changes[0] if type(changes) is list and changes else None)

    def containers(self, arguments: str) -> list[Any]:
        """The arguments that could be changed, as the call left them."""
        return [
            item
            for item in argument_values(self.changed or json.loads(arguments))
            if type(item) is list or (type(item) is dict and next(iter(item)) not in _UNCHANGEABLE)
        ]

    def outcome(self, arguments: str, *, with_value: bool) -> Any:
        """All that a function which works in place is compared on."""
        parts = [self.value] * with_value + self.containers(arguments)
        return parts[0] if len(parts) == 1 else {"tuple": parts}

    def result(self, how: Compare, *, in_place: bool) -> Result:
        """A change is often an accident, and counts only if it is asked for or all there is."""
        shown = values.show(self.value)
        if self.changed is None or not (in_place or self.value is None):
            return Result("pass", shown, values.behaviour(self.value, how))
        try:
            after = ", ".join(map(values.show, self.containers("")))
        except (*values.MALFORMED, StopIteration):
            after = "<unreadable>"
        shown = values.shorten(f"{shown}, with its arguments changed to {after}")
        return Result("pass", shown, values.behaviour([self.value, self.changed], how))
