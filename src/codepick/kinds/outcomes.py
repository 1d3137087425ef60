"""Reading a child's replies. The program may have written them itself, so nothing is assumed."""

from __future__ import annotations

import json
from collections.abc import Hashable
from typing import Any

from ..sandbox import Ending
from .base import Result, Status

_FAILURES: tuple[Status, ...] = ("error", "timeout", "memory", "crash")
GARBLED = Result("crash", message="it garbled its replies to codepick")
GARBLED_REPLY = json.dumps(["crash", "", GARBLED.message, None, ""])
LARGEST_KEPT_REPLY = 1 << 13
_MOST_KEPT_REPLIES = 400


def reply_for(ending: Ending | None) -> str:
    """The reply that stands in for one that the child did not live to write."""
    if ending is None:
        return GARBLED_REPLY
    return json.dumps([ending.status, "", ending.detail, None, ""])


def is_timeout(reply: str) -> bool:
    return reply.startswith('["timeout"')


def did_not_load(reply: str) -> bool:
    """Such an error has no ancestry, since no test may catch it."""
    return reply.startswith('["error"') and reply.endswith(',""]')


def read(reply: str) -> list[Any] | Result:
    """The fields after "ok", or else the failure."""
    try:
        status, *fields = json.loads(reply)
        if status == "ok" and fields:
            return list(fields)
        error, message, line, _ = fields
    except (ValueError, TypeError, RecursionError):
        return GARBLED
    if status not in _FAILURES or type(error) is not str or type(message) is not str:
        return GARBLED
    line = line if type(line) is int else None
    return Result(status, error=error[:200] or None, message=message[:1000], line=line)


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
