"""A reference solution's values, computed in batches as far as some candidate gets."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence

from ...errors import InputError
from ...languages import values
from ...languages.python.testing.source_cases import Judged, Step
from ...languages.values.effects import Effects
from ...sandbox import replies as outcomes
from ...sandbox.guest.codec import to_text
from ..base import Result

_FIRST_BATCH, _LARGEST_BATCH = 16, 256


class ReferenceValues:
    def __init__(
        self,
        run: Callable[[Sequence[Step]], list[str]],
        steps: list[Step],
        *,
        in_place: bool,
        values_only: bool,
    ) -> None:
        self._run, self._steps = run, steps
        self._lock = threading.Lock()
        self.failure = ""
        first = run(steps[:_FIRST_BATCH])
        self.judged: Judged = "value" if values_only else _what_counts(first, in_place)
        self._values = list(map(self._read, first, steps))

    def value(self, index: int) -> str | None:
        with self._lock:
            while index >= len(self._values):
                size = min(4 * len(self._values), _LARGEST_BATCH)
                batch = self._steps[len(self._values) :][:size]
                self._values += map(self._read, self._run(batch), batch)
        return self._values[index]

    def _read(self, reply: str, step: Step) -> str | None:
        fields = outcomes.read(reply)
        if isinstance(fields, Result):
            self.failure = outcomes.cause(fields)
            return None
        if '{"handle":' in reply and values.behaviour(fields[0]) is None:
            raise InputError(
                "reference.solution returns an object that cannot be compared by value; "
                "give `reference.tests` instead"
            )
        if self.judged != "value":
            return to_text(Effects.of(fields).outcome(step[2], with_value=self.judged == "both"))
        return reply[len('["ok",') : -1] if len(fields) == 1 else to_text(fields[0])


def _what_counts(replies: list[str], in_place: bool) -> Judged:
    if not in_place and not any(r.startswith(('["ok",null,', '["ok",{"awaited"')) for r in replies):
        return "value"
    done = [Effects.of(f) for f in map(outcomes.read, replies) if not isinstance(f, Result)]
    if all(effects.changed is None for effects in done):
        return "value"
    if all(effects.value is None for effects in done):
        return "arguments"
    return "both" if in_place else "value"
