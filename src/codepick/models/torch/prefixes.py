"""Attention keys and values of recent prefixes, so that shared text is read once."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

Layers = list[tuple[Any, Any]]

# The coder's, the reviewer's and the prior's demonstrations, and one to spare.
_KEPT = 4


def shared_length(rows: Sequence[Sequence[int]]) -> int:
    columns = enumerate(zip(*rows, strict=False))
    return next((at for at, column in columns if len(set(column)) > 1), min(map(len, rows)))


def attends_only(model: Any) -> bool:
    """A recurrent layer's state cannot be cut back to an earlier token."""
    layers = DynamicCache(config=model.config).layers
    plain = all(type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) for layer in layers)
    return plain and not getattr(model, "_is_stateful", False)


class Prefixes:
    def __init__(self, model: Any, cache_name: str) -> None:
        self._model, self._cache_name = model, cache_name
        self._recent: list[tuple[Sequence[int], Layers]] = []

    def read(self, tokens: Sequence[int]) -> Layers:
        """The state after `tokens`, continued from the recent prefix that shares most of them."""
        known, nearest = 0, list[tuple[Any, Any]]()
        for other, layers in self._recent:
            if (shared := shared_length([tokens, other])) > known:
                known, nearest = shared, layers
        layers = [(keys[:, :, :known], values[:, :, :known]) for keys, values in nearest]
        if known < len(tokens):
            cache = cache_of(layers, 1)
            unread = torch.tensor([tokens[known:]], device=self._model.device)
            self._model.base_model(unread, use_cache=True, **{self._cache_name: cache})
            layers = [(layer.keys, layer.values) for layer in cache.layers]
        # It takes the place of those that are mostly the same, which would crowd out the rest.
        others = [e for e in self._recent if 2 * shared_length([tokens, e[0]]) < len(e[0])]
        self._recent = [(tokens, layers), *others][:_KEPT]
        return layers


def cache_of(layers: Layers, rows: int) -> Any:
    """Made without the model's configuration, so that sliding windows keep every token too."""
    cache = DynamicCache()
    for number, (keys, values) in enumerate(layers):
        cache.update(keys.expand(rows, -1, -1, -1), values.expand(rows, -1, -1, -1), number)
    return cache
