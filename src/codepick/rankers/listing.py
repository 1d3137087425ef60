"""The lines of a program that a ranker is shown, each with its number in the candidate."""

from __future__ import annotations

import io
import re
import tokenize
from contextlib import suppress
from typing import NamedTuple

from ..kinds.base import Kind

_SQL_PART = re.compile(r"""('[^']*'|"[^"]*"|`[^`]*`)|([^'"`]+)""")
_LINE_STARTS = (tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT)


class Listing(NamedTuple):
    lines: tuple[str, ...]
    numbers: tuple[int, ...]

    def place_of(self, line: int | None) -> int | None:
        return self.numbers.index(line) if line in self.numbers else None


def listing_of(code: str, kind: Kind, *, comments: bool) -> Listing:
    """Without blank lines, or the part of the prompt that the program continues."""
    given = _given_lines(code, kind)
    if kind.language == "sql":
        code = _SQL_PART.sub(lambda m: m[1] or re.sub(" +", " ", m[2].lower()), code).rstrip("; \n")
    lines = code.split("\n")
    if kind.language == "python" and not comments:
        lines = _uncommented(code)
    shown = {n: line.rstrip() for n, line in enumerate(lines, 1) if line.strip() and n not in given}
    return Listing(_with_tabs(list(shown.values())), tuple(shown))


def _given_lines(code: str, kind: Kind) -> range:
    stem = kind.task.prompt.strip() + "\n"
    start = f"\n{code}\n".find(f"\n{stem}") if kind.name == "function" else -1
    if start < 0:
        return range(0)
    first = code.count("\n", 0, start) + 1
    return range(first, first + stem.count("\n"))


def _with_tabs(lines: list[str]) -> tuple[str, ...]:
    """One token for each level. A mix of tabs and spaces may be the fault, so it stays."""
    indents = [line[: len(line) - len(line.lstrip(" \t"))] for line in lines]
    if any("\t" in indent for indent in indents):
        return tuple(lines)
    return tuple(
        line.replace("    ", "\t", len(i) // 4) for line, i in zip(lines, indents, strict=True)
    )


def _uncommented(code: str) -> list[str]:
    """Every line keeps its place. Text after a point that cannot be read stays as it is."""
    tokens = []
    with suppress(tokenize.TokenError, SyntaxError, ValueError, SystemError):
        for token in tokenize.generate_tokens(io.StringIO(code, newline="\n").readline):
            tokens.append(token)
    lines = code.split("\n")
    for token in tokens:
        if token.type == tokenize.COMMENT:
            lines[token.start[0] - 1] = lines[token.start[0] - 1][: token.start[1]]
    tokens = [token for token in tokens if token.type not in (tokenize.COMMENT, tokenize.NL)]
    for before, token, after in zip([None, *tokens], tokens, tokens[1:], strict=False):
        alone = after.type == tokenize.NEWLINE and (before is None or before.type in _LINE_STARTS)
        if token.type == tokenize.STRING and alone and token.string[0] not in "fF":
            for number in range(token.start[0], token.end[0] + 1):
                lines[number - 1] = ""
    return lines
