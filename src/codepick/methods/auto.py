"""The default method."""

from __future__ import annotations

from ..evidence.gathering import Evidence
from .agreement import MbrExec
from .base import Method, Scores
from .baselines import First
from .codet import CodeT


class Auto(Method):
    """CodeT where there are generated tests. Elsewhere it would tie, so other evidence decides."""

    name = "auto"

    def score_all(self, evidence: Evidence) -> Scores:
        task = evidence.kind.task
        if task.tests:
            return CodeT().rank(evidence)
        if task.ordered:
            return First(examples=True, executable=True).rank(evidence)
        return MbrExec(match="mean", examples=True).rank(evidence)
