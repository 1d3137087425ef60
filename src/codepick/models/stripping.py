"""Takes the worked examples out of a prompt, as CodeT does, so that tests are not mere copies."""

from __future__ import annotations

import re

_HEADING = re.compile(
    r"[\s#*=_-]*(?:for |some |here are some )?(?:examples?|samples?|e\.g\.)"
    r"(?: (?:input|output|usage|tests?))?(?: ?#?\d+)?[\s*=_-]*(?::.*|,)?",
    re.IGNORECASE,
)
_NEW_TOPIC = re.compile(
    r"[\s#*=_-]*(?:notes?|constraints?|args|returns|raises)[\s*=_-]*(?::|$)", re.I
)
_QUOTES = re.compile(r"\"\"\"|'''")


def without_examples(text: str, entry_point: str) -> str:
    """Drops doctests, lines that start by calling the function, and sections of examples."""
    call = rf"(?:assert |[*-] )?{re.escape(entry_point)}\(" if entry_point else "(?!)"
    starts_example = re.compile(rf"\s*(?:>>>|{call})").match
    kept: list[str] = []
    in_section = in_example = in_docstring = False
    is_code = bool(re.search(r"^(?:async )?def ", text, re.MULTILINE) and _QUOTES.search(text))
    for line in text.split("\n"):
        quotes = _QUOTES.findall(line)
        describes = in_docstring or not is_code
        in_docstring ^= len(quotes) % 2 == 1
        if not describes:
            in_section = in_example = False
            kept.append(line)
            continue
        if _HEADING.fullmatch(line):
            in_section = True
        elif _NEW_TOPIC.match(line):
            in_section = in_example = False
        elif starts_example(line):
            in_example = True
        elif not line.strip():
            in_example = False
        if not (in_section or in_example):
            kept.append(line)
        elif is_code and quotes and not in_docstring:
            kept.append(line[: len(line) - len(line.lstrip())] + quotes[-1])
    return "\n".join(kept)
