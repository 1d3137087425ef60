"""pass@k, ranked and unranked, and bootstrap intervals."""

from collections import defaultdict
from math import comb, prod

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
    tiers = defaultdict[float, list[bool]](list)
    for score, right in zip(scores.tolist(), correct.tolist(), strict=True):
        tiers[-score].append(right)
    rounds, rest = divmod(k, len(tiers))
    misses = (1 - sum(tiers[key]) / len(tiers[key]) for key in sorted(tiers)[:k])
    return 1.0 - prod(miss ** (rounds + (place < rest)) for place, miss in enumerate(misses))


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
