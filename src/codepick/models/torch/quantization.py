"""Linear layers in 8-bit integers, which a CPU multiplies about three times as fast."""

from typing import Any

import torch
from torch import Tensor, nn

_LARGEST = 127


def _rounded(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Each row has a scale of its own, since a few tokens have values far above the rest."""
    scales = rows.abs().amax(1, keepdim=True).clamp_(min=1e-12).div_(_LARGEST)
    return (rows / scales).round_().to(torch.int8), scales


class _Int8Linear(nn.Module):  # type: ignore[misc]
    def __init__(self, plain: nn.Linear) -> None:
        super().__init__()
        weight, scales = _rounded(plain.weight.detach())
        self._weight, self._scales, self.bias = weight.T, scales.T, plain.bias

    def forward(self, given: Tensor) -> Tensor:
        rows, scales = _rounded(given.flatten(0, -2))
        found = (torch._int_mm(rows, self._weight) * scales).mul_(self._scales)
        return (found if self.bias is None else found + self.bias).unflatten(0, given.shape[:-1])


def quantize(model: Any) -> None:
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, _Int8Linear(child))
