"""What codepick asks of a language model, and what comes back."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import Literal, Protocol

View = Literal["coder", "prior", "reviewer", "canonical reviewer"]
"""log p(program | task), log p(program), and log p(task | program) in two forms."""


@dataclass(frozen=True, kw_only=True)
class Request:
    prompt: str | Sequence[Mapping[str, str]]
    """Text to continue or, for a chat model, messages with `role` and `content`."""
    n: int = 1
    temperature: float = 0.8
    top_p: float = 0.95
    max_tokens: int = 2048
    stop: tuple[str, ...] = ()
    """A reply ends before the first of these."""
    seed: int = 0
    cancelled: threading.Event = field(default_factory=threading.Event, compare=False, repr=False)
    """Set once nobody waits for the replies any more. A model may then return what it has."""


@dataclass(frozen=True)
class Reply:
    text: str
    logprob: float | None = None
    """The sum over its tokens, where the model tells."""
    token_count: int | None = None
    cut_off: bool = False
    """Whether it ran into `max_tokens`."""
    refusal: str | None = None
    """What the model said in place of an answer."""


@dataclass(frozen=True)
class Replies:
    """The answer to one request. It may hold fewer replies than were asked for."""

    replies: Sequence[Reply]
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Passage:
    """`text` is scored, as the continuation of `context`."""

    context: str
    text: str


@dataclass(frozen=True)
class Scored:
    logprobs: Sequence[float]
    """One for each token of the whole passage that holds any of its `text`."""
    prompt_tokens: int
    """The length of the whole passage."""


@dataclass(frozen=True, kw_only=True)
class Usage:
    """What was asked of models. Replies that had been saved before cost no tokens."""

    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    replies: int = 0
    """Those that arrived, the empty and the cut-off ones included."""
    empty: int = 0
    cut_off: int = 0
    reused: int = 0
    """Saved replies that were used in place of new ones."""

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: Usage) -> Usage:
        sums = map(sum, zip(astuple(self), astuple(other), strict=True))
        return Usage(**dict(zip(vars(self), sums, strict=True)))


class Model(Protocol):
    """Called from several threads at once. What it cannot do, it refuses with `ModelError`."""

    @property
    def name(self) -> str:
        """For people, and for each candidate's `source`."""

    @property
    def identity(self) -> str:
        """Equal only for models whose saved replies and scores can stand in for each other."""

    @property
    def chat(self) -> bool:
        """Whether it takes messages, as against text to continue."""

    def sample(self, request: Request) -> Replies: ...

    def score(self, passages: Sequence[Passage]) -> Sequence[Scored]: ...


def stop_index(text: str, stop: Sequence[str]) -> int:
    """Where the first stop string begins, or else the text's length."""
    return min((at for mark in stop if (at := text.find(mark)) >= 0), default=len(text))
