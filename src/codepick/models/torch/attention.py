"""Attention for sampling, in which rows of several prompts can share a pass over the weights."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch.nn.functional import pad
from transformers.cache_utils import Cache, DynamicLayer
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

_SPARE_TOKENS, _NAME = 32, "codepick"


class _RoomyLayer(DynamicLayer):  # type: ignore[misc]
    """Keeps room for more tokens, where transformers' own copies all of them at each step."""

    _room: Any = None
    keys: Any
    values: Any

    def update(self, keys: Any, values: Any, *_: Any, **__: Any) -> tuple[Any, Any]:
        start = self.get_seq_length()
        end = start + keys.shape[2]
        if not start or end > self._room[0].shape[2]:
            known = (self.keys, self.values) if start else (keys[:, :, :0], values[:, :, :0])
            self._room = [pad(own, (0, 0, 0, end - start + _SPARE_TOKENS)) for own in known]
        self._room[0][:, :, start:end], self._room[1][:, :, start:end] = keys, values
        self.is_initialized = True
        return self._show(end)

    def reorder_cache(self, rows: Any) -> None:
        self._room = [own.index_select(0, rows) for own in self._room]
        self._show(self.get_seq_length())

    def _show(self, length: int) -> tuple[Any, Any]:
        self.keys, self.values = (own[:, :, :length] for own in self._room)
        return self.keys, self.values


def roomy_cache() -> Any:
    return Cache(layer_class_to_replicate=_RoomyLayer)


def _attend(
    module: Any, *given: Any, parts: Sequence[tuple[slice, Any]] = (), **more: Any
) -> tuple[Any, None]:
    """Each part's rows see only its own cache, so none is padded to the length of another."""
    if not parts:
        return sdpa_attention_forward(module, *given, **more)  # type: ignore[no-any-return]
    (queries, keys, values), found = given[:3], []
    for rows, cache in parts:
        seen = cache.update(keys[rows], values[rows], module.layer_idx)
        found.append(sdpa_attention_forward(module, queries[rows], *seen, None, **more)[0])
    return torch.cat(found), None


def allow_joint_passes(model: Any) -> bool:
    """Whether it could. A sliding window needs a mask, which a joint pass does not have."""
    layers = transformers.DynamicCache(config=model.config).layers
    is_plain = model.config._attn_implementation == "sdpa" and model.is_backend_compatible()
    if not is_plain or any(type(layer) is not DynamicLayer for layer in layers):
        return False
    transformers.AttentionInterface.register(_NAME, _attend)
    transformers.AttentionMaskInterface.register(_NAME, sdpa_mask)
    model.set_attn_implementation(_NAME)
    return True


def joint_pass(model: Any, inputs: Sequence[Any], caches: Sequence[Any]) -> Sequence[Any]:
    """The logits that follow each input, whose rows are one token long."""
    parts, positions = [], list[list[int]]()
    for own, cache in zip(inputs, caches, strict=True):
        parts.append((slice(len(positions), len(positions) + len(own)), cache))
        positions += [[cache.get_seq_length()]] * len(own)
    places = torch.tensor(positions, device=model.device)
    logits = model(
        torch.cat(list(inputs)), position_ids=places, use_cache=False, parts=parts
    ).logits
    return [logits[rows] for rows, _ in parts]
