"""The papers' losses, as functions of logits."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus


def class_loss(logits: Tensor, classes: Sequence[int], weights: Sequence[float] | None) -> Tensor:
    """The mean cross-entropy, with each example weighed by its class."""
    each = cross_entropy(logits.float(), _on(logits, classes), reduction="none")
    # Dividing by the batch's own weights would undo them in a small batch.
    return (each * _on(logits, [weights[c] for c in classes]) if weights else each).mean()


def line_loss(logits: Sequence[Tensor], places: Sequence[int]) -> Tensor:
    """Each example has a softmax over its own allowed places."""
    each = [-row.float().log_softmax(0)[place] for row, place in zip(logits, places, strict=True)]
    return torch.stack(each).mean()


def problem_loss(logits: Tensor, classes: Sequence[int], sizes: Sequence[int]) -> Tensor:
    """LEVER's: the mean over problems of the mean over each one's candidates."""
    each = cross_entropy(logits.float(), _on(logits, classes), reduction="none")
    return torch.stack([part.mean() for part in each.split(list(sizes))]).mean()


def feedback_loss(logits: Sequence[Tensor], targets: Sequence[Sequence[int]]) -> Tensor:
    """The mean cross-entropy of all the targets' tokens."""
    pairs = zip(logits, targets, strict=True)
    sums = [cross_entropy(row.float(), _on(row, target), reduction="sum") for row, target in pairs]
    return torch.stack(sums).sum() / sum(map(len, targets))


def mixed(classifying: Tensor, generating: Tensor, feedback_weight: float) -> Tensor:
    return (1 - feedback_weight) * classifying + feedback_weight * generating


def distance(ours: Iterable[Tensor], theirs: Iterable[Tensor]) -> Tensor:
    """Soft sharing's penalty: the sum of the differences' Frobenius norms, not squared."""
    pairs = zip(ours, theirs, strict=True)
    return torch.stack([torch.linalg.vector_norm(one - other) for one, other in pairs]).sum()


def _on(like: Tensor, values: Sequence[float]) -> Tensor:
    return torch.tensor(values, device=like.device)


def ranking_loss(logits: Tensor, classes: Sequence[int], sizes: Sequence[int]) -> Tensor:
    """Over the pairs of a right and a wrong candidate of one problem. Class 0 is the right one."""
    each = []
    for odds, own in zip(
        _odds(logits).split(list(sizes)), _on(logits, classes).split(list(sizes)), strict=True
    ):
        if (gaps := odds[own == 0, None] - odds[own != 0]).numel():
            each.append(softplus(-gaps).mean())
    return torch.stack(each).mean() if each else logits.sum() * 0


def _odds(logits: Tensor) -> Tensor:
    return logits[:, 0].float() - logits[:, 1:].float().logsumexp(1)
