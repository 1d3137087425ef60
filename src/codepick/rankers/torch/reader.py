"""A language model that is left as it is. It reads a program after its task, once."""

import os
import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from math import log, log1p
from typing import NamedTuple

import torch
from torch import Tensor

from ...cache.store import Cache
from ...errors import UnusableModelError
from ...hashing import digest
from ...models.prompts import encodable
from ...models.torch.loading import quickest_dtype
from ...models.torch.network import Network
from ...models.torch.scoring import Encoded, scored_logits
from ..inputs import RankerInput
from .frozen import layers_of, packed, unpacked

TOKEN_FIGURES, FIGURES, FLAWS = 3, 16, 3
# The last layers serve only the next token, and say less of the program than those before.
_DEPTH = 2 / 3
_MOST_REMEMBERED_TOKENS = 200_000
_WORST = 3


class Reading(NamedTuple):
    values: Tensor
    """A row for each token and for the end: surprisal, gap to the likeliest, entropy, states."""
    figures: Tensor
    """Of the whole program. The first is its mean surprisal, and the last are its flaws."""
    starts: list[int]
    """Where each token's last character stands in the program's text."""
    is_cut: bool


def text_of(shown: RankerInput) -> str:
    """A line's end goes with the indentation after it, as tokenizers have it."""
    return encodable("".join(f"\n{line}" for line in shown.lines))


class Reader:
    def __init__(self, network: Network, longest: int) -> None:
        self.network, self._longest = network, min(longest, network.longest)
        self.cache: Cache | None = None
        """Only training keeps readings on disk, since they are a thousand times the text's size."""
        if not len(layers := layers_of(network.model)) or not network.tokenizer.is_fast:
            raise UnusableModelError(
                f"{network.name} cannot serve: surprisal needs a model with one stack of layers, "
                "and a tokenizer.json"
            )
        self._layer = layers[int(len(layers) * _DEPTH)]
        self.width: int = network.model.config.get_text_config().hidden_size
        ends = {self._tokens("\n" * count)[0][-1] for count in (1, 2, 3)}
        self._endings = sorted({*ends, network.tokenizer.eos_token_id} - {None})
        self._remembered: dict[RankerInput, Reading] = {}

    def _tokens(self, text: str) -> tuple[list[int], list[int]]:
        # A candidate that spells out a control token has not thereby produced one.
        how = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        found = self.network.tokenizer(text, return_offsets_mapping=True, **how)
        return found["input_ids"], [end - 1 for _, end in found["offset_mapping"]]

    def read(self, shown: Sequence[RankerInput]) -> list[Reading]:
        if not self.cache:
            if sum(len(r.starts) for r in self._remembered.values()) > _MOST_REMEMBERED_TOKENS:
                self._remembered.clear()
        new = [one for one in dict.fromkeys(shown) if one not in self._remembered]
        for task, some in groupby(sorted(new), lambda one: one.task):
            self._read_after(task, list(some))
        return [self._remembered[one] for one in shown]

    def _read_after(self, task: str, shown: list[RankerInput]) -> None:
        """A task keeps its end, which the program continues, and a program its beginning."""
        lead = [self.network.opening(), *self._tokens(encodable(task))[0][-self._longest // 2 :]]
        rows, spans, room = [], [], self._longest - len(lead) - 1
        for text in map(text_of, shown):
            tokens, places = self._tokens(text)
            rows.append(Encoded((*lead, *tokens[:room], self._endings[-1]), len(lead)))
            spans.append(([*places[:room], len(text)], len(tokens) > room))
        keys = {row: digest("reading", self.network.identity, row) for row in rows}
        stored = self.cache.get_many(list(keys.values())) if self.cache else {}
        found = {row: unpacked(stored[key]).half() for row, key in keys.items() if key in stored}
        computed = self._computed([row for row in keys if row not in found])
        if self.cache:
            self.cache.put({keys[row]: packed(values) for row, values in computed.items()})
        for one, row, span in zip(shown, rows, spans, strict=True):
            values = found[row] if row in found else computed[row]
            self._remembered[one] = Reading(values, _figures(values.float(), one), *span)

    def _computed(self, rows: list[Encoded]) -> dict[Encoded, Tensor]:
        states, found = list[Tensor](), {}

        def keep(_layer: object, _given: object, output: Tensor) -> None:
            states[:] = [output[0] if isinstance(output, tuple) else output]

        with torch.no_grad(), self._layer.register_forward_hook(keep):
            for batch, logits in scored_logits(self.network, rows):
                width = len(batch[-1].tokens) - 1
                for row, own, hidden in zip(batch, logits, states[0], strict=True):
                    end = len(hidden) - (width - len(row.tokens) + 1)
                    # A token has the states from just after it, and the end has the last token's.
                    after = hidden[end - len(own) + 1 : end], hidden[end - 1 : end]
                    values = torch.cat([self._surprisals(own, row), torch.cat(after).float()], 1)
                    found[row] = values.clamp(-6e4, 6e4).half().cpu()
        return found

    def _surprisals(self, logits: Tensor, row: Encoded) -> Tensor:
        logprobs = logits.float().log_softmax(1)
        own = -logprobs.gather(1, self.network.tensor(row.tokens[row.start :])[:, None])[:, 0]
        own[-1] = -logprobs[-1, self._endings].logsumexp(0)
        gaps = (own + logprobs.amax(1)).clamp(min=0)
        return torch.stack([own, gaps, -(logprobs.exp() * logprobs).sum(1)], 1)


def _figures(values: Tensor, shown: RankerInput) -> Tensor:
    (surprisal, gap, entropy), text = values[:, :TOKEN_FIGURES].T, text_of(shown).encode()
    worst = surprisal.topk(min(_WORST, len(surprisal))).values
    of_tokens = [
        *(surprisal.mean(), surprisal.sum().log1p(), surprisal.std(correction=0)),
        *(worst[0], worst.mean(), surprisal[-1].log1p(), surprisal[:_WORST].mean()),
        *(gap.mean(), gap.max(), (gap == 0).float().mean(), entropy.mean()),
    ]
    repetition = log1p(len(text)) - log(len(zlib.compress(text)))
    return torch.tensor([*map(float, of_tokens), log(len(values)), repetition, *shown.flaws])


def reader_of(name: str, revision: str | None, longest: int) -> Reader:
    """Rankers on one revision share it, and what it has read. A folder may be saved over."""
    device = os.environ.get("CODEPICK_DEVICE") or None
    dtype = os.environ.get("CODEPICK_DTYPE") or quickest_dtype(device)
    return (_opened if revision else _opened.__wrapped__)(name, device, dtype, revision, longest)


@lru_cache(1)
def _opened(
    name: str, device: str | None, dtype: str, revision: str | None, longest: int
) -> Reader:
    return Reader(Network(name, device, dtype, revision), longest)
