"""The sample inputs and outputs in a contest's statement."""

import re
import textwrap
from itertools import pairwise

from ...problem import StdioTest, Test
from ...strings import unix_lines

_HEADING = re.compile(
    r"[ \t#*=_-]*(?P<sample>(?:sample|example)s?[ \t]*)?(?:#?\d+[ \t]*)?(?P<side>input|output)?"
    r"(?:[ \t]*(?P<after>example|sample))?(?:[ \t]*[#-]?\d+)?[ \t:*=_#-]*",
    re.IGNORECASE,
)
_INLINE = re.compile(
    r"^([ \t*]*(?:sample |example )?(?:input|output)[ \d]*:[ *]*+)(\S.*)$", re.I | re.M
)
_ENDS_OUTPUT = re.compile(r"[ \t#*=_-]*(?:note|explanation|constraints|hint)s?\b|-{3,}\w", re.I)
_LONGEST_HEADING = 60


def example_tests(prompt: str) -> list[Test]:
    return [StdioTest(input=given, output=[printed]) for given, printed in examples(prompt)]


def examples(prompt: str) -> list[tuple[str, str]]:
    """A plain "Input" heading describes the format, unless an "Example" heading came before."""
    sections: list[tuple[str, list[str]]] = []
    in_examples = False
    for line in _INLINE.sub(r"\1\n\2", unix_lines(prompt)).split("\n"):
        heading = _HEADING.fullmatch(line) if len(line) < _LONGEST_HEADING else None
        if heading and (heading["sample"] or heading["side"]):
            in_examples |= bool(heading["sample"] or heading["after"])
            sections.append(((heading["side"] or "").lower() if in_examples else "", []))
        elif sections:
            sections[-1][1].append(line)
    found = [
        (_content(given, to_the_end=True), _content(printed, to_the_end=False))
        for (first, given), (second, printed) in pairwise(sections)
        if (first, second) == ("input", "output")
    ]
    return [pair for pair in found if all(text.strip() for text in pair)]


def _content(lines: list[str], *, to_the_end: bool) -> str:
    text = textwrap.dedent("\n".join(lines)).strip("\n")
    if fenced := re.match(r"```\w*\n(.*?)```", text, re.DOTALL):
        return fenced[1].rstrip(" ").removesuffix("\n") + "\n"
    kept = []
    for line in text.split("\n"):
        if not to_the_end and (not line.strip() or _ENDS_OUTPUT.match(line)):
            break
        kept.append(line)
    return "\n".join(kept).strip("`") + "\n"
