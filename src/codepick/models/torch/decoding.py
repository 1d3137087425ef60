"""Sampling. Unlike `generate`, it reads the prompt once, and drops rows as they finish."""

from dataclasses import dataclass, field
from math import fsum
from typing import Any

import torch

from ...errors import CancelledError, UnusableModelError
from ..protocol import Replies, Reply, Request, stop_index
from .network import Network


@dataclass
class _Row:
    tokens: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    finished: bool = False


def decode(network: Network, request: Request) -> Replies:
    prompt = _prompt_tokens(network, request)
    network.require_room(len(prompt) + 1)
    rows = [_Row() for _ in range(request.n)]
    with torch.inference_mode():
        _fill(network, request, prompt, rows)
    replies = [_reply(network, prompt, row, request) for row in rows]
    return Replies(replies, len(prompt), sum(len(row.tokens) for row in rows))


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


def _fill(network: Network, request: Request, prompt: list[int], rows: list[_Row]) -> None:
    ends = network.model.generation_config.eos_token_id
    endings = {network.tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
    # Its own generator leaves the process's random state alone.
    generator = torch.Generator().manual_seed(request.seed)
    inputs, past = network.tensor([prompt]), dict[str, Any]()
    active, parents = rows, [0] * len(rows)
    for _ in range(min(request.max_tokens, network.longest - len(prompt))):
        if request.cancelled.is_set():
            raise CancelledError
        output = network.model(inputs, use_cache=True, **past, **network.last_only())
        logprobs = output.logits[parents, -1].float().log_softmax(-1)
        chosen = _choose(logprobs, request, generator)
        values = logprobs.gather(1, chosen)[:, 0].tolist()
        for row, token, value in zip(active, chosen[:, 0].tolist(), values, strict=True):
            row.finished = token in endings
            if not row.finished:
                row.tokens.append(token)
                row.logprobs.append(value)
                row.finished = _stops(network, row, request)
        going = [number for number, row in enumerate(active) if not row.finished]
        if not going:
            return
        active, sources = [active[n] for n in going], [parents[n] for n in going]
        if (cache := getattr(output, network.cache_name, None)) is None:
            inputs = network.tensor([prompt + row.tokens for row in active])
        else:
            if sources != list(range(len(inputs))):
                cache.reorder_cache(network.tensor(sources))
            inputs, past = chosen[going], {network.cache_name: cache}
        parents = list(range(len(active)))


def _choose(logprobs: Any, request: Request, generator: Any) -> Any:
    if request.temperature == 0:
        return logprobs.argmax(-1, keepdim=True)
    chances, order = (logprobs / request.temperature).softmax(-1).sort(descending=True)
    totals = chances.cumsum(-1)
    last = (totals < request.top_p).sum(-1, keepdim=True).clamp(max=totals.shape[1] - 1)
    draws = torch.rand(len(totals), 1, generator=generator).to(totals.device)
    return order.gather(1, (totals < draws * totals.gather(1, last)).sum(-1, keepdim=True))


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
