"""The values that a task states, which a program for it is likely to use."""

from __future__ import annotations

import re

from .base import Kind, Program

_NUMBER = re.compile(r"(?<![\w.])\d{1,30}(?:,\d{3}){0,9}(?:\.\d+)?|\.\d+")
_FILE = re.compile(r"(?<![\w.])(?:[\w/-]{2,80})?\.[a-z][a-z0-9]{0,4}(?![\w(])")
_QUOTED = re.compile(r""""([^"\n]{1,200})"|(?<!\w)'([^'\n]{1,200})'(?!\w)""")


def literals(text: str) -> set[str | float]:
    """The numbers in a text, its file names and endings, and what it puts in quotes."""
    quoted = {(double or single).lower() for double, single in _QUOTED.findall(text)}
    return {
        *quoted,
        *_FILE.findall(text.lower()),
        *(float(number.replace(",", "")) for number in _NUMBER.findall(text)),
    }


def share_used(kind: Kind, wanted: set[str | float], program: Program) -> float:
    """How many of a task's literals the program's code has."""
    code = re.sub(r"#.*", "", program.code) if kind.language == "python" else program.code
    own, lower = literals(code), code.lower()
    used = sum(item in lower if isinstance(item, str) else item in own for item in wanted)
    return used / len(wanted) if wanted else 1.0
