"""What servers leave around a model's answer: its reasoning, special tokens, a JSON object."""

import json
import re
from collections.abc import Iterator
from typing import Any

_THOUGHT = r"(?:\w+:)?(?:think|thinking|reasoning|thought|analysis)"
_REASONING_ENDS = (
    rf"</{_THOUGHT}>",
    rf"\[/{_THOUGHT}\]",
    rf"◁/{_THOUGHT}▷",
    rf"<\|(?:/|end_(?:of_)?){_THOUGHT}\|>",
    r"<\|channel\|>final(?:\s*<\|constrain\|>\w+)?<\|message\|>",
    r"(?-i:assistantfinal)",  # the same, where the server has left its tokens out
    r"<channel\|>",
    r"\[BEGIN FINAL RESPONSE\]",
)
# Before a closing quote, it is part of a program's string.
_REASONING_END = re.compile(rf"""(?:{"|".join(_REASONING_ENDS)})(?!['"][^'"\w])""", re.IGNORECASE)
_TOKEN = (
    r"<[|｜][\w▁/]+[|｜]>|<\|turn>|<turn\|>|<(?:(?:start|end)_of_turn|eos|bos|EOT|file_sep|"
    r"seed:[be]os|fim_\w+)>|\A<s>|</s>(?=\s*(?:\Z|<s>))|^\[(?:BEGIN|DONE)\]$|\[END FINAL RESPONSE\]"
)
_HAS_TOKEN = re.compile(_TOKEN, re.MULTILINE).search
_MENTIONS = (
    r"""(?s:\"\"\".*?\"\"\"|\'\'\'.*?\'\'\')|(?<![\w\\])[a-zA-Z]{0,2}'(?:\\.|[^'\\\n])*+'(?!\w)"""
    r"""|(?<!\\)"(?:\\.|[^"\\\n])*+"|`[^`\n]+`"""
)
_MENTION_OR_TOKEN = re.compile(rf"{_MENTIONS}|({_TOKEN})", re.MULTILINE)
_ONLY_MARKS_A_PART = re.compile(r"box|response|solution|answer|\[begin", re.IGNORECASE).search
_IN_COMMENT = re.compile(r"(?:#|//|--) (?:.*[ (])?\Z").search
_SPEAKER = re.compile(r"(assistant|model|user|system)(?:\n|\Z)").match
_CODE_FIELD = re.compile("sql|query|code|program|solution|answer|command|patch|diff", re.I).search
_PROSE_FIELD = re.compile("reason|thought|expla|descri|note|comment|analy|lang|type", re.I).search


def after_reasoning(reply: str) -> str:
    """The answer proper. A reply that never got past its reasoning is all there is."""
    answer = _REASONING_END.split(reply)[-1]
    return answer if answer.strip() else reply


def own_turn(reply: str) -> str:
    """Up to where the model ended its turn. A token in a string or a comment is only text."""
    if not _HAS_TOKEN(reply):
        return reply
    reasoning = _REASONING_END.search(reply)
    start = reasoning.end() if reasoning else 0
    speaker = None
    for part in _between_tokens(reply[start:]):
        if named := _SPEAKER(part):
            speaker, part = named[1], part[named.end() :]
        if part.strip() and speaker not in ("user", "system"):
            return reply[:start] + part
    return reply


def _between_tokens(text: str) -> Iterator[str]:
    part, at = "", 0
    for found in _MENTION_OR_TOKEN.finditer(text):
        if found[1] and not _IN_COMMENT(text, max(found.start() - 120, 0), found.start()):
            part, at = part + text[at : found.start()], found.end()
            if not _ONLY_MARKS_A_PART(found[1]):
                yield part
                part = ""
    yield part + text[at:]


def code_in_json(text: str) -> str | None:
    """Of a structured reply, the field that holds the program."""
    try:
        fields = list(_fields(json.loads(text, strict=False), ""))
    except (ValueError, RecursionError):
        return None
    fields = [(name, value) for name, value in fields if not _PROSE_FIELD(name)]
    named = [value for name, value in fields if _CODE_FIELD(name)]
    return max(reversed(named or [value for _, value in fields]), key=len, default=None)


def _fields(value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, name)
    elif isinstance(value, str):
        yield name, value
