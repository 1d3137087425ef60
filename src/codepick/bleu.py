"""BLEU-4 over tokens that are already split. sacrebleu does the arithmetic.

Its own front end would re-tokenise each pair, and drop the spaces that character BLEU counts.
"""

from collections import Counter
from collections.abc import Sequence

ORDER = 4


def characters(text: str) -> list[str]:
    return list(text)


class Grams:
    """A text's n-grams. Repeats are numbered, so that clipped matching is a set intersection."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self.length = len(tokens)
        self.by_order = []
        for n in range(1, ORDER + 1):
            counts = Counter(zip(*(tokens[start:] for start in range(n)), strict=False))
            self.by_order.append(
                {hash((g, i)) for g, times in counts.items() for i in range(times)}
            )


def statistics(prediction: Grams, reference: Grams) -> list[float]:
    """Both lengths, the matches and the totals. These add up over a corpus."""
    matches = (len(a & b) for a, b in zip(prediction.by_order, reference.by_order, strict=True))
    return [prediction.length, reference.length, *matches, *map(len, prediction.by_order)]


def bleu(totals: Sequence[float], *, smooth: bool = False) -> float:
    from sacrebleu.metrics.bleu import BLEU

    predicted, reference, *counts = totals
    found = BLEU.compute_bleu(
        counts[:ORDER],  # type: ignore[arg-type]
        counts[ORDER:],  # type: ignore[arg-type]
        # It wants whole lengths, and ours may be means. Only their ratio counts.
        round(predicted * 10**6),
        round(reference * 10**6),
        smooth_method="exp" if smooth else "none",
        effective_order=smooth,
    )
    return round(found.score / 100, 12)


def sentence_bleu(prediction: Grams, reference: Grams) -> float:
    """Smoothed, since one short text often shares no 4-gram with another."""
    return bleu(statistics(prediction, reference), smooth=True)
