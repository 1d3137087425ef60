"""Takes the worked examples out of a prompt, as CodeT does, so that tests are not mere copies."""

import re
from collections.abc import Callable

from ..strings import unix_lines

_HEADING = re.compile(
    r"[\s#*=_-]*(?:for |some |here are some )?(?:examples?|samples?|e\.g\.)"
    r"(?: (?:input|output|usage|tests?))?(?: ?#?\d+)?[\s*=_-]*(?::[\s*=_-]*(?P<inline>.*)|,)?",
    re.IGNORECASE,
)
_NEW_TOPIC = re.compile(
    r"[\s#*=_-]*(?:notes?|constraints?|variables|args|returns|raises)[\s*=_-]*(?::|$)",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"[\s*-]*(?:input|output|explanation|result)s?\b[^:]{0,10}:", re.IGNORECASE)
_QUOTES = re.compile(r"\"\"\"|'''")


def without_examples(text: str, is_call: Callable[[str], bool]) -> str:
    """Drops doctests, sections of examples, and lines that are a call with its value."""
    kept: list[str] = []
    in_section = in_doctest = in_docstring = goes_on = False
    is_code = bool(re.search(r"^(?:async )?def ", text, re.MULTILINE) and _QUOTES.search(text))
    for line in unix_lines(text).split("\n"):
        quotes, describes = _QUOTES.findall(line), in_docstring or not is_code
        in_docstring ^= len(quotes) % 2 == 1
        heading = _HEADING.fullmatch(line) if describes else None
        if not describes:
            in_section = in_doctest = False
        elif heading:
            in_section = not heading["inline"]
        elif _NEW_TOPIC.match(line):
            in_section = in_doctest = False
        elif line.lstrip().startswith(">>>") or not line.strip():
            in_doctest = bool(line.strip())
        goes_on = bool(heading) or (goes_on and describes and bool(_GOES_ON.match(line)))
        is_example = goes_on or (describes and is_call(line))
        if not (in_section or in_doctest or is_example):
            kept.append(line)
        elif is_code and quotes and not in_docstring:
            kept.append(line[: len(line) - len(line.lstrip())] + quotes[-1])
    return "\n".join(kept)
