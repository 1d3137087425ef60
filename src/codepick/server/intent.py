"""Whether a chat asks for a program that can be run by itself. Anything else is passed through."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, Literal

from ..messages import content_of

_FLAGS = re.IGNORECASE
_MAKE = r"write|implement|create|complete|finish|generate|make|build|define|fix|give|provide|need"
_THING = r"function|program|script|class|algorithm|code|solution|implementation|query|python|sql"
_ASKS = re.compile(
    rf"\b(?:{_MAKE}|want|solve|code)\b[^.?!\n]{{0,80}}\b(?:{_THING})\b"
    rf"|\b(?:{_MAKE})\W{{1,3}}\w{{1,80}}\(|\A\W{{0,3}}implement\b",
    _FLAGS,
)
_STUB = re.compile(r"^(?:async )?def \w+\(.*(?:\n.*){0,10}?:[ \t]*\n[ \t]+[rR]?[\"']{3}", re.M)
_WANTS_PROSE = re.compile(
    r"\A\W{0,3}(?:(?:can|could) you |please ){0,2}(?:explain|describe|summari[sz]e|review|why|what"
    r"|write (?:an? |the )?(?:\w+ )?(?:essay|poem|story|post|article|email|summary|docs?))\b",
    _FLAGS,
)
_OTHER_LANGUAGE = re.compile(
    r"(?i:\b(?:java(?:script)?|typescript|rust|golang|ruby|php|kotlin|swift|scala|haskell|perl|lua"
    r"|bash|shell|powershell|html|css|react|matlab)\b|\bc(?:\+\+|#))"
    r"|\bin (?:C|Go|R)\b|\b(?:C|Go|R) (?:function|program|code)"
)
_NEEDS_THE_UPSTREAM = ("tools", "functions", "audio", "web_search_options")
# Requests say what they want at their start or their end.
_EDGE = 4000


def is_plain_chat(body: Mapping[str, Any]) -> bool:
    """Text in, and one reply of free text out."""
    messages, form = body.get("messages"), body.get("response_format") or {"type": "text"}
    return (
        isinstance(messages, list)
        and bool(messages)
        and all(map(_is_text, messages))
        and messages[-1]["role"] == "user"
        and body.get("n") in (None, 1)
        and form == {"type": "text"}
        and not any(map(body.get, _NEEDS_THE_UPSTREAM))
    )


def _is_text(message: object) -> bool:
    if not isinstance(message, dict) or message.get("tool_calls"):
        return False
    content = message.get("content")
    parts = content if isinstance(content, list) else None
    return message.get("role") in ("system", "developer", "user", "assistant") and (
        isinstance(content, str)
        or bool(parts and all(isinstance(p, dict) and p.get("type") == "text" for p in parts))
    )


def language_asked_for(messages: list[dict[str, Any]]) -> Literal["python", "sql"] | None:
    """A guess from English words. The first reply has the last word, before more are paid for."""
    task = _edges(content_of(messages[-1]))
    standing = [_edges(content_of(m)) for m in messages if m["role"] in ("system", "developer")]
    for text in (task, *standing[:1]):
        if _ASKS.search(text) or _STUB.search(text):
            if re.search(r"\b(?:sql\w*|postgres\w*|duckdb)\b", text, _FLAGS):
                return "python" if re.search(r"\bpython\b", text, _FLAGS) else "sql"
            python = re.search(r"\bpython|^def ", task, _FLAGS | re.MULTILINE)
            other = any(map(_OTHER_LANGUAGE.search, (task, text)))
            return None if _WANTS_PROSE.match(task) or (other and not python) else "python"
    return None


def _edges(text: str) -> str:
    return text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]}\n{text[-_EDGE:]}"
