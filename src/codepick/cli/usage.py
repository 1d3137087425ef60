"""Tells what a command asked of models, while it runs and however it ends."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from ..models import Usage
from . import console


def describe(usage: Usage) -> str:
    counts = {
        "new replies": usage.replies,
        "empty": usage.empty,
        "cut off": usage.cut_off,
        "saved replies reused": usage.reused,
    }
    return "; ".join(
        [
            f"tokens: {usage.total_tokens:,} ({usage.prompt_tokens:,} read, "
            f"{usage.completion_tokens:,} written)",
            f"requests: {usage.requests:,}",
            *(f"{what}: {count:,}" for what, count in counts.items() if count),
        ]
    )


@contextmanager
def reported(*, live: bool = False) -> Iterator[Callable[[Usage], None]]:
    """Gives `on_usage`, whose count is printed at the end. `live` shows it meanwhile too."""
    total = Usage()
    spinner: Any = None
    if live and sys.stderr.isatty():
        from rich.console import Console

        spinner = Console(stderr=True).status("Sampling")

    def note(usage: Usage) -> None:
        nonlocal total
        total = usage
        if spinner:
            spinner.update(describe(usage))

    try:
        with spinner or nullcontext():
            yield note
    finally:
        if total != Usage():
            console.note(describe(total))
