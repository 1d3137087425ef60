"""Attention keys and values of recent prefixes, so that shared text is read once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

Layers = list[tuple[Any, Any]]

# The coder's, the reviewer's and the prior's demonstrations, and one to spare.
_KEPT = 4


def shared_length(rows: Sequence[Sequence[int]]) -> int:
    columns = enumerate(zip(*rows, strict=False))
    return next((at for at, column in columns if len(set(column)) > 1), min(map(len, rows)))


class Prefixes:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._recent: list[tuple[Sequence[int], Layers]] = []
        layers = DynamicCache(config=model.config).layers
        # A recurrent layer's state cannot be cut back to an earlier token.
        self.usable = all(type(x) in (DynamicLayer, DynamicSlidingWindowLayer) for x in layers)

    def read(self, tokens: Sequence[int], as_tensor: Any) -> Layers:
        """The state after `tokens`, continued from the recent prefix that shares most of them."""
        known, nearest = 0, list[tuple[Any, Any]]()
        for other, layers in self._recent:
            if (shared := shared_length([tokens, other])) > known:
                known, nearest = shared, layers
        layers = [(keys[:, :, :known], values[:, :, :known]) for keys, values in nearest]
        if known < len(tokens):
            cache = cache_of(layers, 1)
            self._model.base_model(as_tensor[:, known:], past_key_values=cache, use_cache=True)
            layers = [(layer.keys, layer.values) for layer in cache.layers]
        others = [entry for entry in self._recent if entry[0] != tokens]
        self._recent = [(tokens, layers), *others][:_KEPT]
        return layers


def cache_of(layers: Layers, rows: int) -> Any:
    """Made without the model's configuration, so that sliding windows keep every token too."""
    cache = DynamicCache()
    for number, (keys, values) in enumerate(layers):
        cache.update(keys.expand(rows, -1, -1, -1), values.expand(rows, -1, -1, -1), number)
    return cache
