"""pass@k, ranked and unranked, and bootstrap intervals."""

from __future__ import annotations

from math import comb

import numpy as np

from ..arrays import Flags, Vector

RESAMPLES = 2000
_BLOCK_CELLS = 2_000_000


def pass_at_k(total: int, correct: int, k: int) -> float:
    """The chance that k of the samples, drawn without replacement, hold a correct one."""
    k = min(k, total)
    return 1 - comb(total - correct, k) / comb(total, k)


def ranked_pass_at_k(
    scores: Vector,
    correct: Flags,
    k: int,
    grouped: Flags | None = None,
) -> float:
    """CodeT's rule: k picks are dealt in turn to the tiers of equal score, best tier first.

    A pick is any member of its tier, so a tie counts as its mean. Where nothing was ranked, because
    no candidate is `grouped`, this is the unranked pass@k.
    """
    if grouped is not None:
        if not grouped.any():
            return pass_at_k(len(correct), int(correct.sum()), k)
        scores, correct = scores[grouped], correct[grouped]
    _, tiers = np.unique(-scores, return_inverse=True)
    shares = np.bincount(tiers, correct) / np.bincount(tiers)
    picks = k // len(shares) + (np.arange(len(shares)) < k % len(shares))
    return float(1 - np.prod((1 - shares) ** picks))


def resampled_means(values: Vector, seed: int) -> Vector:
    """Column means over bootstrap resamples of the rows. All columns share them, so they pair."""
    rng, count = np.random.default_rng(abs(seed)), len(values)
    block = max(_BLOCK_CELLS // count, 1)
    sizes = [min(block, RESAMPLES - start) for start in range(0, RESAMPLES, block)]
    even = np.full(count, 1 / count)
    return np.concatenate([rng.multinomial(count, even, size) @ values / count for size in sizes])


def interval(resampled: Vector) -> tuple[float, float]:
    low, high = np.quantile(resampled, [0.025, 0.975])
    return float(low), float(high)
