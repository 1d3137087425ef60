"""A failure's class, after CodeRanker (Inala et al., 2022), and the failure in words."""

from __future__ import annotations

import re
from typing import get_args

from ..kinds.base import Mismatch, Result

EXECUTION_FAULTS = (
    "name-error",
    "value-error",
    "eof-error",
    "type-error",
    "index-error",
    "key-error",
    "syntax-error",
    "timeout",
    "function-not-found",
    "other-error",
)
INTENT_FAULTS: tuple[str, ...] = get_args(Mismatch)

_BY_EXCEPTION = {
    "NameError": "name-error",
    "UnboundLocalError": "name-error",
    "ValueError": "value-error",
    "JSONDecodeError": "value-error",
    "StatisticsError": "value-error",
    "UnicodeDecodeError": "value-error",
    "UnicodeEncodeError": "value-error",
    "EOFError": "eof-error",
    "TypeError": "type-error",
    "IndexError": "index-error",
    "KeyError": "key-error",
    "SyntaxError": "syntax-error",
    "IndentationError": "syntax-error",
    "TabError": "syntax-error",
}
# A database raises one type for nearly everything, so its message has to tell.
_BY_SQL_MESSAGE = {
    "syntax-error": re.compile("syntax error|incomplete input|unrecognized token|no query", re.I),
    "name-error": re.compile("no such |ambiguous|does not exist|not found", re.I),
}
_LONGEST_QUOTE = 200


def fault_of(result: Result, entry_point: str, language: str) -> str | None:
    if result.status == "pass":
        return None
    if result.status == "wrong":
        return result.mismatch or "other-output"
    if result.status == "timeout":
        return "timeout"
    message = result.message or ""
    if language == "sql":
        found = (fault for fault, says in _BY_SQL_MESSAGE.items() if says.search(message))
        return next(found, "other-error")
    # With no line of the program's in the trace, it was the caller that missed the name.
    if result.error == "NameError" and result.line is None and repr(entry_point) in message:
        return "function-not-found"
    return _BY_EXCEPTION.get(result.error or "", "other-error")


def feedback_on(result: Result, code: str) -> str | None:
    """The result's line must be in the numbering of `code`."""
    if result.status == "pass":
        return None
    if result.status == "wrong":
        if result.value is None:
            return _sentence("The program fails a test", result.message)
        if result.expected is None:
            return _sentence(f"The program gives {result.value}, which is wrong", result.message)
        return f"The program gives {result.value} where {result.expected} is expected."
    lines, where = code.split("\n"), "The program"
    if result.line and 0 < result.line <= len(lines):
        where = f"Line {result.line}, `{lines[result.line - 1].strip()[:_LONGEST_QUOTE]}`,"
    what = {
        "timeout": "does not finish in time",
        "memory": "runs out of memory",
        "crash": "crashes",
    }.get(result.status, f"raises {result.error or 'an error'}")
    return _sentence(f"{where} {what}", result.message)


def _sentence(opening: str, detail: str | None) -> str:
    return f"{opening}: {detail}" if detail else f"{opening}."
