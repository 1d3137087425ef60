"""Puts a question to the person at the terminal. Standard output is kept for the result."""

from __future__ import annotations

import sys

from ..pipeline.questions import Answer
from . import console

_WORDS: dict[str, Answer] = {"n": "none", "s": "skip", "q": "stop", "": "stop"}


def ask_at_terminal(case: str, outputs: list[str]) -> Answer:
    console.note(f"\nThe candidates differ on {case}")
    for number, output in enumerate(outputs, 1):
        console.note(f"  {number}) {output}")
    choices = _WORDS | {str(index + 1): index for index in range(len(outputs))}
    while True:
        print("Which is right? A number, [n]one, [s]kip or [q]uit: ", end="", file=sys.stderr)
        sys.stderr.flush()
        typed = sys.stdin.readline().strip().lower()
        if (answer := choices.get(typed[:1] if typed.isalpha() else typed)) is not None:
            return answer
