"""What a change comes to, without its comments and layout."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, pairwise
from os.path import splitext
from typing import NamedTuple

from ...hashing import digest
from .unified import NO_FILE, Edit

_HASH_COMMENTS = {".py", ".pyi", ".pyx", ".rb", ".sh", ".toml", ".yaml", ".yml", ".cfg"}
_STRING = r""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'"""
_WITH_HASHES = re.compile(rf'(?s:^[ \t]*r?""".*?"""[ \t]*$)|({_STRING})|#.*', re.MULTILINE)
_WITH_SLASHES = re.compile(rf"({_STRING})|//.*|(?s:^[ \t]*/\*.*?\*/)", re.MULTILINE)
_TOKENS = re.compile(r"\w+|[^\w\s]").findall


class Normal(NamedTuple):
    key: str = ""
    """Equal for changes that differ only in comments and layout. Empty if that is all it has."""
    words: frozenset[tuple[str, ...]] = frozenset()
    """The tokens, and pairs of them, that it adds and takes away."""
    places: frozenset[tuple[str, ...]] = frozenset()
    """The files that it changes, and the lines that it takes from them."""
    size: int = 0
    """In tokens."""


def _uncommented(path: str, text: str) -> str:
    comments = _WITH_HASHES if splitext(path)[1] in _HASH_COMMENTS else _WITH_SLASHES
    return comments.sub(lambda found: found[1] or "", text)


def bare_diff(edit: Edit) -> str:
    """Without the comments that it adds."""
    path = edit.new or edit.old or ""
    lines = [f"--- {edit.old or NO_FILE}", f"+++ {edit.new or NO_FILE}"]
    whole = [[f"+{line}" for line in edit.whole.split("\n")]] if edit.whole else []
    for hunk in whole or (hunk.lines for hunk in edit.hunks):
        lines.append("@@")
        for mark, run in groupby(hunk, lambda line: line[0]):
            text = "\n".join(line[1:] for line in run)
            kept = _uncommented(path, text) if mark == "+" else text
            lines += (mark + line.rstrip() for line in kept.split("\n") if line.strip())
    return "\n".join(lines) + "\n"


def _statements(path: str, text: str) -> list[str]:
    code = _uncommented(path, text).replace("'", '"')
    return [line.rstrip() for line in code.split("\n") if line.strip()]


def _grams(lines: Iterable[str]) -> Counter[tuple[str, ...]]:
    tokens = list(map(_TOKENS, lines))
    return Counter(gram for line in tokens for gram in (*zip(line), *pairwise(line)))


def normalised(versions: Iterable[tuple[str, str, str]]) -> Normal:
    """From each file's path and its text before and after, or as much of that as a diff shows."""
    shapes, words, places, size = [], set[tuple[str, ...]](), set[tuple[str, ...]](), 0
    for path, *texts in sorted(versions):
        before, after = (_statements(path, text) for text in texts)
        old, new = Counter(before), Counter(after)
        removed, added = [*(old - new).elements()], [*(new - old).elements()]
        if not (removed or added) and before != after:  # it only moves lines
            removed = added = [b for a, b in zip(before, after, strict=True) if a != b]
        elif list(map(_shape, removed)) == list(map(_shape, added)):
            continue
        shapes.append((path, list(map(_shape, removed)), list(map(_shape, added))))
        lost, gained = _grams(removed), _grams(added)
        words |= {("-", *gram) for gram in lost - gained} | {("+", *g) for g in gained - lost}
        places |= {(path,), *((path, line.strip()) for line in removed)}
        size += sum(len(_TOKENS(line)) for line in (*removed, *added))
    return Normal(digest(shapes) if shapes else "", frozenset(words), frozenset(places), size)


def _shape(line: str) -> tuple[object, ...]:
    return len(line) - len(line.lstrip()), *_TOKENS(line)
