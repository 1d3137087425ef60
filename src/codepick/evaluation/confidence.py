"""How far confidences can be taken at their word, and what abstaining by them gains."""

from typing import NamedTuple

import numpy as np

from ..arrays import Vector

BINS = 10


class Bin(NamedTuple):
    confidence: float
    accuracy: float
    picks: int


def reliability(confidences: Vector, correct: Vector) -> list[Bin]:
    """The picks in each tenth of the range, where there are any."""
    places = np.minimum((confidences * BINS).astype(int), BINS - 1)
    members = (places == place for place in np.unique(places))
    return [
        Bin(float(confidences[own].mean()), float(correct[own].mean()), int(own.sum()))
        for own in members
    ]


def calibration_error(confidences: Vector, correct: Vector) -> float:
    bins = reliability(confidences, correct)
    return sum(b.picks * abs(b.confidence - b.accuracy) for b in bins) / len(correct)


def accuracy_at(coverage: float, confidences: Vector, correct: Vector) -> float:
    """On that share of the picks, the most confident first. A tie counts as its mean."""
    _, tiers, sizes = np.unique(-confidences, return_inverse=True, return_counts=True)
    wanted = coverage * len(correct)
    taken = np.clip(wanted - (np.cumsum(sizes) - sizes), 0, sizes)
    return float(taken @ (np.bincount(tiers, correct) / sizes) / wanted)


def summary(confidences: Vector, correct: Vector, least: float | None = None) -> dict[str, float]:
    figures = {
        "mean": float(confidences.mean()),
        "calibration_error": calibration_error(confidences, correct),
        "accuracy": float(correct.mean()),
        "accuracy_at_half": accuracy_at(0.5, confidences, correct),
    }
    if least is not None:
        answered = confidences >= least
        figures["coverage"] = float(answered.mean())
        if answered.any():
            figures["accuracy_when_answering"] = float(correct[answered].mean())
    return figures
