"""Whether a chat asks for a program that can be run by itself. Anything else is passed through."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from ..formats.messages import content_of

_FLAGS = re.IGNORECASE
_MAKE = (
    r"(?:re)?write|implement|create|complete|finish|generate|make|build|define|fix|give|provide"
    r"|need|refactor|optimi[sz]e"
)
# Plays have scripts and schools have classes, so those words count only where code is meant.
_THING = (
    r"function|algorithm|code|implementation|query|python|sql|(?:program|script) (?:that|which|to)"
    r"|class (?:that|which|called|named|(?-i:[A-Z]\w*))|(?-i:[A-Z]\w*) class"
)
_RUNNABLE = r"python|java(?:script)?|typescript|rust|golang|c\+\+|(?-i:C|Go)"
_VAGUE_THING = r"program|script|class|solution"
_ASKING = rf"\b(?:{_MAKE}|want|solve|code)\b[^.?!\n]{{0,80}}\b"
_ASKS = re.compile(
    rf"{_ASKING}(?:{_THING})\b|\b(?:{_MAKE})\W{{1,3}}\w{{1,80}}\(|\A\W{{0,3}}implement\b"
    rf"|\A\W{{0,3}}(?:an? )?(?:{_RUNNABLE}|sql) (?:function|program|script|class|code|query) "
    r"(?:to|that|for)\b"
    r"|\b(?:answer|reply|respond) (?:only )?(?:with|in|using) (?:\w+ )?(?:sql|python)\b"
    rf"|\A\W{{0,3}}how (?:do|can|would) (?:i|you|we)\b[^?\n]{{0,200}}\bin (?:{_RUNNABLE})(?![\w#])",
    _FLAGS,
)
_ASKS_VAGUELY = re.compile(rf"{_ASKING}(?:{_VAGUE_THING})\b", _FLAGS)
_SIGN_OF_CODE = re.compile(
    r"`|\w\(|\b(?:python|sql\w*|input|output|std(?:in|out)|prints?|returns?|methods?)\b", _FLAGS
)
_STUB = re.compile(
    r"^(?:async )?def \w+\(.*(?:\n.*){0,10}?:[ \t]*\n[ \t]+[rR]?[\"']{3}"
    r"|^class Solution\b.*:\s+def ",
    re.MULTILINE,
)
_WANTS_NO_PROGRAM = re.compile(
    r"\A\W{0,3}(?:(?:can|could) you |please ){0,2}(?:explain|describe|summari[sz]e|review|why|what"
    r"|is|does|(?:write|add|create|generate) (?:an? |the |some )?(?:(?!python|sql)\w+ )?"
    r"(?:essay|poem|story|post|article|email|summary|docs?|readme|dockerfile"
    r"|tests|test (?:cases?|suite|for)))\b",
    _FLAGS,
)
_LANGUAGE = (
    r"(?:(?i:ruby|php|kotlin|swift|scala|haskell|perl|lua|bash|shell|powershell|html|css|react"
    r"|matlab|c#)|R)(?![\w+#])"
)
"""Those whose functions cannot be run."""
_IN_LANGUAGE = rf"\b(?:[Ii]n|[Uu]sing) {_LANGUAGE}(?! (?:tags?|files?|text|documents?|pages?)\b)"
_OTHER_LANGUAGE = re.compile(
    rf"{_IN_LANGUAGE}|```{_LANGUAGE}|\b{_LANGUAGE} (?:\w+ )?"
    r"(?:function|program|code|script|class|method|component|solution|expert|developer)"
)
_TRANSLATION = re.compile(
    rf"\b{_LANGUAGE} (?:version|equivalent|port)\b"
    rf"|(?i:\b(?:convert|translate|port|rewrite) (?:this|the|my|it)\b)[^.?!\n]{{0,80}}"
    rf"\b(?:in|to|into) (?!(?i:html)){_LANGUAGE}"
)
_SQL = re.compile(r"\b(?:sql\w*|postgres\w*|duckdb)\b|\ban? query\b(?! (?:string|param))", _FLAGS)
_PYTHON = re.compile(r"\bpython|^def |^class Solution\b.*:$", _FLAGS | re.MULTILINE)
_A_FUNCTION = re.compile(rf"\b(?:{_MAKE}) an? (?:function|class|program)\b", _FLAGS)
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


def asked_for(messages: list[dict[str, Any]]) -> Literal["program", "query"] | None:
    """A guess from English words. The first reply has the last word, before more are paid for."""
    task = _edges(content_of(messages[-1]))
    standing = [_edges(content_of(m)) for m in messages if m["role"] in ("system", "developer")]
    for text in (task, *standing[:1]):
        if _asks(text):
            if _SQL.search(text) and not (_PYTHON.search(text) or _A_FUNCTION.search(text)):
                return None if text is task and _WANTS_NO_PROGRAM.match(task) else "query"
            if _WANTS_NO_PROGRAM.match(task) or _TRANSLATION.search(task):
                return None
            other = any(map(_OTHER_LANGUAGE.search, (task, *standing[:1])))
            return None if other and not _PYTHON.search(task) else "program"
    return None


def _asks(text: str) -> bool:
    vaguely = _ASKS_VAGUELY.search(text) and _SIGN_OF_CODE.search(text)
    return bool(vaguely or _ASKS.search(text) or _STUB.search(text))


def _edges(text: str) -> str:
    return text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]}\n{text[-_EDGE:]}"
