"""Reading a child's replies. The program may have written them itself, so nothing is assumed."""

from __future__ import annotations

import json
from collections.abc import Hashable
from typing import Any

from ..kinds.base import Result, Status
from . import Ending
from .guest.faults import ended

_FAILURES: tuple[Status, ...] = ("error", "timeout", "memory", "crash")
_GARBLING = "it garbled its replies to codepick"
GARBLED = Result("crash", message=_GARBLING)
LARGEST_KEPT_REPLY = 1 << 13
_MOST_KEPT_REPLIES = 400
_MOST_LINES = 1 << 31
MOST_CONTAINERS = 4_000_000
"""Each costs codepick about a hundred bytes, for two or three that the program wrote."""
_TOO_MANY_CONTAINERS = Result("memory", message=f"its value has over {MOST_CONTAINERS:,} parts")


def reply_for(ending: Ending | None) -> str:
    """The reply that stands in for one that the child did not live to write."""
    return ended(ending.status, ending.detail) if ending else ended("crash", _GARBLING)


def is_timeout(reply: str) -> bool:
    return reply.startswith('["timeout"')


def did_not_load(reply: str) -> bool:
    """Such an error has no ancestry, since no test may catch it."""
    return reply.startswith('["error"') and reply.endswith(',""]')


def read(reply: str) -> list[Any] | Result:
    """The fields after "ok", or else the failure."""
    if len(reply) > MOST_CONTAINERS and reply.count("[") + reply.count("{") > MOST_CONTAINERS:
        if not _is_text(reply):
            return _TOO_MANY_CONTAINERS
    try:
        status, *fields = json.loads(reply)
        # Callers go by these very characters, and take any other spelling for a failure.
        if reply.startswith('["ok"') and fields:
            return list(fields)
        error, message, line, _ = fields
    except (ValueError, TypeError, RecursionError):
        return GARBLED
    if status not in _FAILURES or type(error) is not str or type(message) is not str:
        return GARBLED
    line = line if type(line) is int and 0 < line < _MOST_LINES else None
    return Result(status, error=error[:200] or None, message=message[:1000], line=line)


def _is_text(reply: str) -> bool:
    """Whether the value is one string, such as all that a program printed."""
    before, quote, rest = reply.removeprefix('["ok",').partition('"')
    unescaped = rest.replace("\\\\", "").replace('\\"', "")
    return bool(quote) and not before.strip() and unescaped.partition('"')[2] == "]"


def cause(failure: Result) -> str:
    return ": ".join(filter(None, [failure.error, failure.message]))


class Replies:
    """What one program replied to each probe, so that no table runs it on the same one twice."""

    def __init__(self) -> None:
        self._known: dict[Hashable, tuple[float, str]] = {}

    def get(self, probe: Hashable, limit: float) -> str | None:
        known = self._known.get(probe)
        if known is None or known[0] == limit:
            return None if known is None else known[1]
        return known[1] if known[0] < limit and not is_timeout(known[1]) else None

    def put(self, probe: Hashable, limit: float, reply: str) -> None:
        if len(reply) <= LARGEST_KEPT_REPLY and len(self._known) < _MOST_KEPT_REPLIES:
            self._known[probe] = limit, reply
