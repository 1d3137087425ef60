"""What goes into a ranker's network, and what comes out."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ..arrays import Numbers, Vector
from ..results import Failure
from .inputs import RankerInput


class Example(NamedTuple):
    shown: RankerInput
    label: str
    line: int | None = None
    """The faulty one's place in the lines that are shown."""
    feedback: str = ""


@dataclass(frozen=True)
class Labelled:
    """One problem of one pool."""

    kind: str
    examples: list[Example]
    warnings: list[str]
    masses: Vector | None = None
    groups: Numbers | None = None
    """With `masses`, what LEVER needs besides its verifier in order to rank."""


@dataclass
class Corpus:
    training: list[list[Example]] = field(default_factory=list)
    """Each problem's distinct examples, from all pools."""
    validation: list[Labelled] = field(default_factory=list)
    kinds: set[str] = field(default_factory=set)
    failures: list[Failure] = field(default_factory=list)
    warnings: Counter[str] = field(default_factory=Counter)


class Prediction(NamedTuple):
    chances: list[float]
    """Of each class."""
    line: int | None = None
    """The faulty one's place in the lines that are shown."""
    feedback: str | None = None
