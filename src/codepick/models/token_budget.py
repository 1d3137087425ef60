"""Counts tokens, and keeps requests within the budget."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..errors import BudgetError
from .protocol import Usage

_BYTES_A_TOKEN = 3


def estimate_tokens(text: str) -> int:
    """On the high side for code and for English."""
    return -(-len(text.encode(errors="replace")) // _BYTES_A_TOKEN)


class UsageMeter:
    def __init__(self, budget: int | None, report: Callable[[Usage], object] | None) -> None:
        self.usage = Usage()
        self._budget, self._report = budget, report
        self._reserved = 0
        self._changed = threading.Condition()

    def add(self, usage: Usage) -> None:
        with self._changed:
            self.usage += usage
            if self._report:
                self._report(self.usage)

    @contextmanager
    def reserve(self, prompt: int, each: int, wanted: int) -> Iterator[int]:
        """How many of the wanted replies fit, even if they and all in flight run to full length."""
        held = 0
        with self._changed:
            while self._budget is not None:
                left = self._budget - self.usage.total_tokens
                if (fitting := (left - self._reserved - prompt) // each) > 0:
                    wanted = min(wanted, fitting)
                    held = prompt + each * wanted
                    self._reserved += held
                    break
                if not self._reserved:
                    raise BudgetError(
                        f"what is left of the budget of {self._budget} tokens does not cover "
                        "another request: raise --budget, or lower --max-tokens"
                    )
                self._changed.wait()
        try:
            yield wanted
        finally:
            with self._changed:
                self._reserved -= held
                self._changed.notify_all()
