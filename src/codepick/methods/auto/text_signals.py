"""What `auto` goes by where nothing may be run. More of each signal is always better."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Flags, Numbers, Vector, group_sums, numbered, side_by_side
from ...evidence.gathering import Evidence
from ...lazy import lazy
from .signals import REFUTED, earliness, own_likelihood, ranker_odds
from .texts import Texts


class TextObservations:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.size, self.texts = evidence, len(evidence), Texts(evidence)
        self.ordered, self.diagnoses = evidence.kind.task.ordered, evidence.diagnoses()
        self.outputs = self.tests = evidence.examples()
        """Empty, since nothing runs."""
        self.parses = np.array([program.parses for program in evidence.programs])
        # Weak models repeat their stubs, and no number of copies makes one right.
        tiers = (self.parses & (self.sound == 0), self.parses, np.ones(self.size, dtype=bool))
        self.tiers: Flags = next(tier for tier in tiers if tier.any())
        self.bounds: Vector = np.where(self.parses[:, None], [0.0, 1.0], REFUTED)
        self.groups: Numbers = numbered(program.key for program in evidence.programs)
        self.alike: Vector = group_sums(self.groups)

    def ranking(self, names: Iterable[str]) -> Vector:
        return side_by_side((SIGNALS[name](self) for name in names), self.size)

    confidence = ranking

    def as_trusted_as(self, candidate: int) -> Flags:
        return self.tiers

    @lazy
    def _faults(self) -> list[set[str]]:
        return list(map(self.evidence.kind.visible_faults, self.evidence.programs))

    def without(self, fault: str) -> Vector:
        return np.array([-float(fault in found) for found in self._faults])

    @lazy
    def sound(self) -> Vector:
        broken = np.array([program.flaws.broken for program in self.evidence.programs], dtype=float)
        return np.minimum(-broken, self.without("names"))

    def scored(self) -> Vector:
        """The scoring model's mean log-probability for a token, beside the best."""
        if not self.evidence.has_scorer:
            return np.zeros(self.size)
        sums, counts = np.array(self.evidence.likelihoods("coder"), dtype=float).T
        means = sums / np.maximum(counts, 1)
        return means - means.max()


SIGNALS: dict[str, Callable[[TextObservations], ArrayLike]] = {
    "sound": lambda seen: seen.sound,
    "share_sound": lambda seen: seen.sound.mean(),
    "reads_arguments": lambda seen: [
        -float(p.flaws.ignores_argument) for p in seen.evidence.programs
    ],
    "uses_setup": lambda seen: seen.texts.setup_used() - 1,
    "literals": lambda seen: (seen.texts.literals_used() - 1) * (not seen.evidence.kind.task.setup),
    "likeness": lambda seen: np.log(seen.texts.likeness_among(seen.sound == 0) + 0.05),
    "nearest": lambda seen: seen.texts.nearest,
    "copies": lambda seen: np.log(seen.texts.copies / seen.size),
    "brevity": lambda seen: seen.texts.brevity,
    "substance": lambda seen: -seen.texts.brevity.clip(-0.5),
    "asked_columns": lambda seen: seen.without("columns"),
    "asked_order": lambda seen: seen.without("order"),
    "order": lambda seen: earliness(seen.size) * seen.ordered,
    "likelihood": lambda seen: own_likelihood(seen.evidence.samples),
    "scored": TextObservations.scored,
    "ranker": lambda seen: ranker_odds(seen.diagnoses),
}
