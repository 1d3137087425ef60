"""Log-probabilities of given text: one pass over what is shared, then batches by length."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch.nn.functional import cross_entropy

from ..protocol import Passage, Scored
from .network import Network
from .prefixes import Layers, cache_of, shared_length

# These bound the memory for a batch's logits, and for its copies of the prefix.
_BATCH_TOKENS = 2048
_BATCH_CONTEXT = 32_768
# One more pass over the weights costs a CPU about as much as this many tokens of padding.
_CPU_PADDING = 48


class Encoded(NamedTuple):
    tokens: tuple[int, ...]
    start: int
    """The first token that is scored."""


def encode(network: Network, passage: Passage) -> Encoded:
    """The passage is cut into tokens whole, as a model would meet it, and not in two halves."""
    tokenizer, whole = network.tokenizer, passage.context + passage.text
    # A candidate that spells out a control token has not thereby produced one.
    how = {"split_special_tokens": True, "verbose": False}
    if tokenizer.is_fast:
        found = tokenizer(whole, return_offsets_mapping=True, **how)
        ends = [end for _, end in found["offset_mapping"]]
        # Tokens that the tokenizer appends stand for no text.
        while ends and not ends[-1]:
            ends.pop()
        tokens = found["input_ids"][: len(ends)]
        start = next((at for at, end in enumerate(ends) if end > len(passage.context)), len(ends))
    else:
        tokens = tokenizer(whole, **how)["input_ids"]
        start = shared_length([tokens, tokenizer(passage.context, **how)["input_ids"]])
    if start == 0:
        tokens, start = [network.opening(), *tokens], 1
    network.require_room(len(tokens))
    return Encoded(tuple(tokens), start)


def score(network: Network, passages: Sequence[Passage]) -> list[Scored]:
    encoded = [encode(network, passage) for passage in passages]
    rows = [row for row in dict.fromkeys(encoded) if row.start < len(row.tokens)]
    found: dict[Encoded, list[float]] = {}
    with torch.inference_mode():
        for batch, logits in scored_logits(network, rows):
            for row, own in zip(batch, logits, strict=True):
                targets = network.tensor(row.tokens[row.start :])
                found[row] = (-cross_entropy(own.float(), targets, reduction="none")).tolist()
    return [Scored(found.get(row, []), len(row.tokens)) for row in encoded]


def scored_logits(
    network: Network, rows: Sequence[Encoded]
) -> Iterator[tuple[list[Encoded], Sequence[Any]]]:
    """Each batch, with the logits that predict each of its rows' scored tokens."""
    rows = sorted(rows, key=lambda row: len(row.tokens))
    shared, prefix = _prefix(network, rows)
    padding = _CPU_PADDING if network.device.type == "cpu" else _BATCH_TOKENS
    for batch in _batches(rows, shared, padding):
        yield batch, _logits(network, batch, shared, prefix)


def _prefix(network: Network, rows: Sequence[Encoded]) -> tuple[int, Layers]:
    if not rows or not network.prefixes:
        return 0, []
    # The token before the first scored one predicts it, so that one stays in the batch.
    shared = shared_length([row.tokens[: row.start - 1] for row in rows])
    tokens = rows[0].tokens[:shared]
    return shared, network.prefixes.read(tokens) if shared else []


def _batches(rows: Sequence[Encoded], shared: int, padding: int) -> Iterator[list[Encoded]]:
    batch: list[Encoded] = []
    for row in rows:
        length, size = len(row.tokens), len(batch) + 1
        full = size * (length - shared) > _BATCH_TOKENS or size * length > _BATCH_CONTEXT
        if batch and (full or sum(length - len(other.tokens) for other in batch) > padding):
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch


def _logits(network: Network, batch: Sequence[Encoded], shared: int, prefix: Layers) -> Any:
    width = len(batch[-1].tokens) - 1
    # Padding goes on the right, where no real token attends to it, so it needs no mask.
    inputs = [
        row.tokens[shared:-1] + row.tokens[-1:] * (width + 1 - len(row.tokens)) for row in batch
    ]
    places = [
        (number, at - 1 - shared)
        for number, row in enumerate(batch)
        for at in range(row.start, len(row.tokens))
    ]
    numbers, positions = network.tensor(places).unbind(1)

    def only_scored(_: Any, hidden: tuple[Any, ...]) -> tuple[Any, ...]:
        return (hidden[0][numbers, positions][None],)

    # A hook, since many models scale or cap what their output layer gives.
    with network.model.get_output_embeddings().register_forward_pre_hook(only_scored):
        past = {network.cache_name: cache_of(prefix, len(batch))} if shared else {}
        logits = network.model(network.tensor(inputs), use_cache=bool(shared), **past).logits[0]
    return logits.split([len(row.tokens) - row.start for row in batch])
