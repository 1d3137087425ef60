"""The shapes that OpenAI-compatible servers answer in, and what can be read from them."""

import re
from collections.abc import Sequence
from itertools import accumulate
from math import fsum, isfinite

from pydantic import BaseModel

from .protocol import Passage, Reply, Scored, stop_index


class _Token(BaseModel):
    token: str = ""
    logprob: float | None = None


class _Logprobs(BaseModel):
    content: list[_Token] | None = None
    """Chat's shape, which llama.cpp uses for completions too."""
    tokens: list[str] | None = None
    token_logprobs: list[float | None] | None = None

    def pairs(self) -> list[tuple[str, float | None]]:
        if self.content:
            return [(item.token, item.logprob) for item in self.content]
        return list(zip(self.tokens or [], self.token_logprobs or [], strict=False))


class _Part(BaseModel):
    text: str | None = None


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class Choice(BaseModel):
    text: str | None = None
    message: _Message | None = None
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None

    def reply(self, stop: Sequence[str]) -> Reply:
        content = self.message.content if self.message else self.text
        text = (
            "".join(p.text or "" for p in content) if isinstance(content, list) else content or ""
        )
        refusal = self.message and self.message.refusal
        if not text.strip() and (refusal or self.finish_reason == "content_filter"):
            return Reply("", refusal=refusal or "its content filter stopped the reply")
        # The server may have refused the stop strings, or ignored them.
        end = stop_index(text, stop)
        pairs = self.logprobs.pairs() if self.logprobs else []
        if stop:
            starts = accumulate((len(token) for token, _ in pairs), initial=0)
            pairs = [pair for pair, start in zip(pairs, starts, strict=False) if start < end]
        cut_off = self.finish_reason == "length" and end == len(text)
        values = _numbers(pairs)
        if not values:
            return Reply(text[:end], cut_off=cut_off)
        return Reply(text[:end], fsum(values), len(values), cut_off)

    def echoed(self, passage: Passage, generated: int) -> Scored | None:
        """None where the server did not give back the passage with its log-probabilities."""
        whole = passage.context + passage.text
        pairs = self.logprobs.pairs() if self.logprobs else []
        pairs = pairs[: max(len(pairs) - generated, 0)]
        if not pairs or whole not in (self.text or ""):
            return None
        start = _first_scored([token for token, _ in pairs], passage)
        values = None if start is None else _numbers(pairs[start:])
        return None if values is None else Scored(values, len(pairs))


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None

    @property
    def written(self) -> int | None:
        """Gemini counts its thinking only in the total."""
        if self.total_tokens is None or self.prompt_tokens is None:
            return self.completion_tokens
        return max(self.completion_tokens or 0, self.total_tokens - self.prompt_tokens)


class Completion(BaseModel):
    choices: list[Choice]
    usage: _Usage | None = None


def _numbers(pairs: Sequence[tuple[str, float | None]]) -> list[float] | None:
    values = [value for _, value in pairs if value is not None and isfinite(value)]
    return values if len(values) == len(pairs) else None


def _first_scored(tokens: Sequence[str], passage: Passage) -> int | None:
    """Found by the tokens' own text, since `text_offset` is often wrong.

    Servers count a start token in it, and spell white space and the bytes of a split character
    as they please. Where neither side of the passage is spelled exactly, visible ASCII decides.
    """
    spelled = [_spelled(token) for token in tokens]
    joined = "".join(spelled)
    if joined.endswith(passage.text):
        wanted = len(passage.text)
    elif passage.context and passage.context in joined:
        wanted = len(joined.partition(passage.context)[2])
    else:
        spelled, visible = [_ascii(token) for token in spelled], _ascii(passage.text)
        wanted = len(visible) if "".join(spelled).endswith(visible) else 0
    if not wanted:
        return None
    start = len(tokens)
    while wanted > 0:
        start -= 1
        wanted -= len(spelled[start])
    return start


def _spelled(token: str) -> str:
    if byte := re.fullmatch(r"<0x([0-9A-F]{2})>", token):
        return bytes.fromhex(byte[1]).decode(errors="replace")
    return token if token and not token.startswith("bytes:") else "\ufffd"


def _ascii(text: str) -> str:
    return "".join(character for character in text if "!" <= character <= "~")
