"""What the programs' text alone says."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from ...arrays import Vector, numbered
from ...evidence.gathering import Evidence
from ...kinds.base import Kind
from ...languages.cases import Program
from ...lazy import lazy

_NUMBER = re.compile(r"(?<![\w.])\d{1,30}(?:,\d{3}){0,9}(?:\.\d+)?|\.\d+")
_FILE = re.compile(r"(?<![\w.])(?:[\w/-]{2,80})?\.[a-z][a-z0-9]{0,4}(?![\w(])")
_QUOTED = re.compile(r""""([^"\n]{1,200})"|(?<!\w)'([^'\n]{1,200})'(?!\w)""")
_LONGEST = 120
"""Tokens. Longer programs were too rare to say whether length still counts against them."""
_MOST_COMPARED = 200


class Texts:
    def __init__(self, evidence: Evidence) -> None:
        self._kind, self._programs = evidence.kind, evidence.programs

    @lazy
    def _tokens(self) -> list[tuple[str, ...]]:
        return list(map(self._kind.language.words, self._programs))

    @lazy
    def copies(self) -> Vector:
        """How many candidates have this program, but for layout."""
        by_key = self._kind.language.keys_ignore_layout
        texts = numbered([p.key for p in self._programs] if by_key else self._tokens)
        return np.bincount(texts).astype(float)[texts]

    @lazy
    def brevity(self) -> Vector:
        return -np.log((np.minimum([len(tokens) for tokens in self._tokens], _LONGEST) + 5) / 25)

    @lazy
    def likeness(self) -> Vector:
        """Its mean overlap in words and pairs of words with the others, or the commonest ones."""
        copies = Counter(self._tokens)
        grams = {text: {*text, *pairwise(text)} for text in copies}
        peers = sorted(copies, key=lambda text: (-copies[text], text))[:_MOST_COMPARED]

        def overlap(text: tuple[str, ...]) -> float:
            own, votes = grams[text], np.array([copies[p] - (p == text) for p in peers])
            shared = [len(own & grams[p]) / max(len(own | grams[p]), 1) for p in peers]
            return float(votes @ shared / max(votes.sum(), 1))

        overlaps = {text: overlap(text) for text in copies}
        return np.array([overlaps[text] for text in self._tokens])

    def setup_used(self) -> Vector:
        uses, setup = self._kind.language.uses_setup, self._kind.task.setup
        return np.array([not setup or uses(p.code, setup) for p in self._programs], dtype=float)

    def literals_used(self) -> Vector:
        wanted = literals(self._kind.task.prompt)
        return np.array([share_used(self._kind, wanted, program) for program in self._programs])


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
    code = kind.language.without_comments(program.code)
    own, lower = literals(code), code.lower()
    used = sum(item in lower if isinstance(item, str) else item in own for item in wanted)
    return used / len(wanted) if wanted else 1.0
