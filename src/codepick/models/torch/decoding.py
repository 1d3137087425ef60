"""Sampling. Unlike `generate`, it runs rows as one while they agree, and drops finished ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import fsum
from typing import Any

import torch

from ...errors import CancelledError, UnusableModelError
from ..protocol import Replies, Reply, Request, stop_index
from .attention import joint_pass, roomy_cache
from .network import Network

_LIKELIEST = 128


@dataclass
class _Row:
    tokens: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    finished: bool = False


class Decoding:
    """One request, from the moment when its prompt has been read."""

    def __init__(self, network: Network, request: Request) -> None:
        self._network, self._request = network, request
        self._prompt = _prompt_tokens(network, request)
        network.require_room(len(self._prompt) + 1)
        ends = network.model.generation_config.eos_token_id
        ends = ends if isinstance(ends, list) else [ends]
        self._endings = {network.tokenizer.eos_token_id, *ends}
        # Its own generator leaves the process's random state alone.
        self._generator = torch.Generator().manual_seed(request.seed)
        self._rows = self._active = [_Row() for _ in range(request.n)]
        self._parents = [0] * request.n
        self._steps_left = min(request.max_tokens, network.longest - len(self._prompt))
        self._inputs = network.tensor([self._prompt])
        self._cache = roomy_cache() if network.prefixes else None
        self._failure: BaseException | None = None
        advance([self])

    @property
    def is_over(self) -> bool:
        is_stopped = self._failure or self._request.cancelled.is_set()
        return bool(is_stopped) or not (self._active and self._steps_left)

    def replies(self) -> Replies:
        if self._failure or self._request.cancelled.is_set():
            raise self._failure or CancelledError
        replies = [_reply(self._network, self._prompt, row, self._request) for row in self._rows]
        return Replies(replies, len(self._prompt), sum(len(row.tokens) for row in self._rows))

    def _own_pass(self) -> Any:
        network = self._network
        past = {} if self._cache is None else {network.cache_name: self._cache}
        output = network.model(self._inputs, use_cache=True, **past, **network.last_only())
        self._cache = getattr(output, network.cache_name, None)
        return output.logits

    def _take(self, logits: Any) -> None:
        network, request = self._network, self._request
        logprobs = logits[self._parents, -1].float().log_softmax(-1)
        chosen = _choose(logprobs, request, self._generator)
        values = logprobs.gather(1, chosen)[:, 0].tolist()
        steps = list(zip(self._parents, chosen[:, 0].tolist(), strict=True))
        for row, (_, token), value in zip(self._active, steps, values, strict=True):
            row.finished = token in self._endings
            if not row.finished:
                row.tokens.append(token)
                row.logprobs.append(value)
                row.finished = _stops(network, row, request)
        going = [pair for pair in zip(steps, self._active, strict=True) if not pair[1].finished]
        distinct = dict(sorted(going, key=lambda pair: pair[0]))
        places = {step: place for place, step in enumerate(distinct)}
        self._active = [row for _, row in going]
        self._parents = [places[step] for step, _ in going]
        self._steps_left -= 1
        if self.is_over:
            self._cache = None
        elif self._cache is None:
            self._inputs = network.tensor([self._prompt + row.tokens for row in distinct.values()])
        else:
            if (sources := [parent for parent, _ in distinct]) != list(range(len(self._inputs))):
                self._cache.reorder_cache(network.tensor(sources))
            self._inputs = network.tensor([[token] for _, token in distinct])


def advance(decodings: Sequence[Decoding]) -> None:
    """Gives each one more token. There may be several only where the network joins passes."""
    going = [each for each in decodings if not each.is_over]
    try:
        with torch.inference_mode():
            if len(going) > 1:
                inputs, caches = [d._inputs for d in going], [d._cache for d in going]
                found = joint_pass(going[0]._network.model, inputs, caches)
            else:
                found = [each._own_pass() for each in going]
            for each, logits in zip(going, found, strict=True):
                each._take(logits)
    except BaseException as error:
        # A pass that broke off has left all their caches half written.
        for each in going:
            each._failure = error
        raise


def _prompt_tokens(network: Network, request: Request) -> list[int]:
    tokenizer = network.tokenizer
    if isinstance(request.prompt, str):
        return list(tokenizer(request.prompt, verbose=False)["input_ids"]) or [network.opening()]
    if not tokenizer.chat_template:
        raise UnusableModelError(f"{network.name} has no chat template: use it as a base model")
    text = tokenizer.apply_chat_template(
        list(request.prompt), add_generation_prompt=True, tokenize=False
    )
    return list(tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])


def _choose(logprobs: Any, request: Request, generator: Any) -> Any:
    if request.temperature == 0:
        return logprobs.argmax(-1, keepdim=True)
    every = (logprobs / request.temperature).softmax(-1)
    draws = torch.rand(len(every), 1, generator=generator).to(every.device)
    # Sorting a whole vocabulary costs more than a small model's step, and the nucleus is short.
    count = _LIKELIEST
    while True:
        chances, order = every.topk(min(count, every.shape[1]))
        totals = chances.cumsum(-1)
        needed = request.top_p if request.top_p < 1 else draws
        if count >= every.shape[1] or bool((totals[:, -1:] >= needed).all()):
            break
        count *= 8
    last = (totals < request.top_p).sum(-1, keepdim=True).clamp(max=totals.shape[1] - 1)
    mass = totals.gather(1, last) if request.top_p < 1 else 1
    return order.gather(1, (totals < draws * mass).sum(-1, keepdim=True).minimum(last))


def _stops(network: Network, row: _Row, request: Request) -> bool:
    if not request.stop:
        return False
    # No token is shorter than a byte.
    reach = max(len(mark.encode()) for mark in request.stop) + 1
    tail = network.tokenizer.decode(row.tokens[-reach:])
    return stop_index(tail, request.stop) < len(tail)


def _reply(network: Network, prompt: list[int], row: _Row, request: Request) -> Reply:
    def text_of(tokens: list[int]) -> str:
        # Decoded alone, a continuation would lose its first space to some tokenizers.
        lead = prompt[-4:] if isinstance(request.prompt, str) else []
        how = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        whole: str = network.tokenizer.decode(lead + tokens, **how)
        return whole[len(network.tokenizer.decode(lead, **how)) :]

    text, count = text_of(row.tokens), len(row.tokens)
    end = stop_index(text, request.stop)
    while end < len(text) and count and len(text_of(row.tokens[: count - 1])) >= end:
        count -= 1
    return Reply(text[:end], fsum(row.logprobs[:count]), count, cut_off=not row.finished)
