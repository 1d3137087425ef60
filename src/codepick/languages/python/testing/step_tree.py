"""Remembers what a test of several steps did after each series of replies.

Correct programs all reply alike, so only the first of them needs the judge.
"""

from __future__ import annotations

from collections.abc import Callable

from ....sandbox import Reply, Step
from ....sandbox.judges import Finding, Perform

_LONGEST = 2000
_LARGEST_STEP = 1 << 13


class StepTree:
    def __init__(self) -> None:
        self._next: Finding | None = None
        self._after: dict[Reply, StepTree] = {}

    def follow(self, perform: Perform, drive: Callable[[Perform], Finding]) -> Finding:
        """Take known steps without the judge, and `drive` the test once they run out."""
        known: list[tuple[Step, Reply]] = []
        here: StepTree | None = self
        while here and here._next:
            if here._next.step is None:
                return here._next
            reply = perform(here._next.step)
            if reply is None:
                return Finding("abandoned")
            known.append((here._next.step, reply))
            here = here._after.get(reply)
        return self._record(known, perform, drive)

    def _record(
        self,
        known: list[tuple[Step, Reply]],
        perform: Perform,
        drive: Callable[[Perform], Finding],
    ) -> Finding:
        here, depth = self, 0

        def answer(step: Step) -> Reply | None:
            nonlocal here, depth
            repeats = depth < len(known) and known[depth][0] == step
            reply = known[depth][1] if repeats else perform(step)
            depth += 1
            if len(step[2]) > _LARGEST_STEP or (reply and not reply.is_small) or depth > _LONGEST:
                here = StepTree()  # too large to keep, so the rest goes on a branch that is dropped
            else:
                here._next = Finding("step", step)
                here = here._after.setdefault(reply, StepTree()) if reply else StepTree()
            return reply

        finding = drive(answer)
        here._next = finding
        return finding
