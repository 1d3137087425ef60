"""A backbone's lower layers, left as they are. Their output is computed once, and kept on disk."""

import base64
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ...cache.store import Cache
from ...errors import UnusableModelError
from ...hashing import digest, digest_of
from .backbone import Backbone


def layers_of(model: Any) -> Any:
    depth = model.config.get_text_config().num_hidden_layers
    lists = (m for m in model.modules() if isinstance(m, torch.nn.ModuleList))
    return next((found for found in lists if len(found) == depth), [])


class Frozen:
    def __init__(self, backbone: Backbone, count: int) -> None:
        layers = layers_of(backbone.encoder)
        if backbone.has_decoder or not len(layers):
            raise UnusableModelError("frozen_layers needs an encoder or a decoder, and not both")
        self._backbone, self._lower, self.is_whole = backbone, layers[:count], count >= len(layers)
        self.cache = Cache(None, print)
        backbone.model.requires_grad_(False)
        for layer in layers[count:]:
            layer.requires_grad_(True)
        samples = (
            p.detach().flatten()[:: p.numel() // 64 + 1] for p in backbone.model.parameters()
        )
        self._identity = digest(count, digest_of(torch.cat(list(samples)).numpy().tobytes()))

    def kept(
        self, keys: Sequence[object], compute: Callable[[list[int]], list[Tensor]]
    ) -> list[Tensor]:
        """For each key a tensor, which `compute` gives for the places of those that are new."""
        names = [digest("states", self._identity, key) for key in keys]
        stored = self.cache.get_many(names)
        if new := [at for at, name in enumerate(names) if name not in stored]:
            self._backbone.model.eval()
            with torch.no_grad():
                found = {names[at]: packed(one) for at, one in zip(new, compute(new), strict=True)}
            self.cache.put(found)
            stored |= found
        return [unpacked(stored[name]).to(self._backbone.model.device) for name in names]

    def run(self, inputs: dict[str, Tensor]) -> Tensor:
        """The encoder's last states, with the lower layers run only for what they have not seen."""
        encoder, lengths = self._backbone.encoder, inputs["attention_mask"].sum(1).tolist()
        is_training = encoder.training

        def lower(rows: list[int]) -> list[Tensor]:
            def stop(_layer: Any, _given: Any, output: Tensor) -> None:
                raise _ReachedError(output[0] if isinstance(output, tuple) else output)

            with self._lower[-1].register_forward_hook(stop):
                try:
                    encoder(**{name: values[rows] for name, values in inputs.items()})
                except _ReachedError as reached:
                    return [
                        own[: lengths[row]] for own, row in zip(reached.args[0], rows, strict=True)
                    ]
            raise UnusableModelError("this backbone's layers cannot be frozen")

        ids = inputs["input_ids"].tolist()
        states = self.kept([row[:length] for row, length in zip(ids, lengths, strict=True)], lower)
        encoder.train(is_training)
        for layer in self._lower:
            layer.forward = partial(_replayed, pad_sequence(states, batch_first=True))
        try:
            return encoder(**inputs).last_hidden_state
        finally:
            for layer in self._lower:
                del layer.forward


class _ReachedError(Exception):
    pass


def _replayed(states: Tensor, *_: Any, **__: Any) -> Tensor:
    return states


def packed(values: Tensor) -> list[Any]:
    """In half precision, whether or not it is then read back."""
    halves = values.cpu().float().clamp(-6e4, 6e4).half().numpy()
    return [list(halves.shape), base64.b64encode(halves.tobytes()).decode()]


def unpacked(stored: list[Any]) -> Tensor:
    halves = np.frombuffer(base64.b64decode(stored[1]), np.float16)
    return torch.from_numpy(halves.astype(np.float32).reshape(stored[0]))


class Standardised(torch.nn.Module):  # type: ignore[misc]
    """A frozen backbone's features differ a thousandfold in size, and it cannot adapt them."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def fit(self, features: Tensor) -> None:
        self.mean.copy_(features.mean(0))
        self.spread.copy_(features.std(0, correction=0) + 1e-3)

    def forward(self, features: Tensor) -> Tensor:
        return ((features - self.mean) / self.spread).clamp(-5, 5)
