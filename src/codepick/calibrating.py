"""Refits `auto` to a user's own graded pools."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from . import pipeline
from .arrays import Vector
from .evaluation import confidence
from .evaluation.grading import Grader
from .evidence.engine import Engine
from .evidence.gathering import Evidence, Gatherer
from .hashing import digest
from .methods.auto.fitting import Lesson, fit
from .methods.auto.parameters import Parameters, Weights
from .methods.auto.signals import Observations
from .problem import KindName, Problem

FOLDS = 5
FEWEST_PROBLEMS = 20
_FEW_SAMPLES = (1, 2, 3, 5, 10)


@dataclass(frozen=True)
class Taught:
    """What one graded problem teaches."""

    kind: KindName
    name: Hashable
    """Problems of one name are held out together."""
    whole: Lesson
    parts: list[Lesson]
    """The same with less evidence, as in the first rounds of `solve`."""

    @property
    def fold(self) -> int:
        return int(digest(self.name), 16) % FOLDS


def teach(problem: Problem, engine: Engine, start: Parameters) -> Taught:
    with pipeline.workbench(problem, engine) as bench:
        grader, names = Grader(bench, problem.reference), start[bench.kind.name]
        evidence = Evidence(Gatherer(bench))
        seen = Observations(evidence)
        correct = np.array([verdict.passed for verdict in grader.verdicts()])
        rng = evidence.rng()
        parts = []
        if counts := [count for count in _FEW_SAMPLES if count < len(correct)]:
            order = np.arange(len(correct)) if problem.ordered else rng.permutation(len(correct))
            few = order[: rng.choice(counts)].tolist()
            part = Lesson.of(Observations(evidence.among(few)), names, correct[few])
            parts.append(replace(part, weight=0.25))
        return Taught(
            bench.kind.name, problem.prompt or problem.id, Lesson.of(seen, names, correct), parts
        )


def refit(taught: Sequence[Taught], start: Weights) -> Weights:
    return fit([each for t in taught for each in (t.whole, *t.parts)], start)


def held_out(taught: Sequence[Taught], without: Callable[[int], Weights]) -> Vector:
    """Each problem's outcome, under the weights that were fitted `without` its fold."""
    weights = {fold: without(fold) for fold in {t.fold for t in taught}}
    return np.array([t.whole.outcome(weights[t.fold]) for t in taught])


def compare(taught: Sequence[Taught], start: Weights) -> dict[str, dict[str, float]]:
    """The figures under the start's weights, and under refitted ones on held-out problems."""
    outcomes = {
        "before": held_out(taught, lambda _: start),
        "after": held_out(taught, lambda fold: refit([t for t in taught if t.fold != fold], start)),
    }
    return {
        when: {"pass@1": float(found[:, 0].mean())} | confidence.summary(found[:, 1], found[:, 2])
        for when, found in outcomes.items()
    }
