"""Turns each problem's scores and verdicts into metrics, and sums them over a pool."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Vector
from ..languages.bleu import bleu
from ..methods.base import Scores
from ..results import Evaluation, Failure, Verdict
from . import confidence, metrics

if TYPE_CHECKING:
    from .report.study import Study

Column = tuple[str, str]
"""A method and a metric."""


@dataclass(frozen=True)
class Measured:
    """One problem's metrics. BLEU is a corpus figure, so it has ten statistics in place of one."""

    figures: dict[Column, list[float]]
    warnings: tuple[str, ...] = ()
    picks: Mapping[str, tuple[float, bool]] = field(default_factory=dict)
    """Each confidence that was given, and whether that pick was right."""
    study: Study | None = None


def measure(
    scores: Mapping[str, Scores],
    verdicts: Sequence[Verdict],
    ks: Sequence[int],
    *,
    ran: bool,
    overlaps: Sequence[Sequence[float]] | None,
) -> dict[Column, list[float]]:
    outcomes = {"pass": np.array([verdict.passed for verdict in verdicts])}
    if ran:
        outcomes["exec"] = np.array([verdict.status in ("pass", "wrong") for verdict in verdicts])
    figures: dict[Column, list[float]] = {}
    nobody = np.zeros(len(verdicts), dtype=bool)
    ranked = {**scores, "random": Scores(np.zeros(len(verdicts)), nobody)}
    for word, good in outcomes.items():
        for k in ks:
            for name, found in ranked.items():
                figure = metrics.ranked_pass_at_k(found.values, good, k, found.grouped)
                figures[name, f"{word}@{k}"] = [figure]
            figures["oracle", f"{word}@{k}"] = [float(good.any())]
    if overlaps is not None:
        best = Scores(np.array([bleu(row, smooth=True) for row in overlaps]))
        for name, found in {**ranked, "oracle": best}.items():
            top = np.array(overlaps)[found.values == found.values.max()]
            figures[name, "bleu"] = top.mean(axis=0).tolist()
    return figures


class Scoreboard:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = list(dict.fromkeys([*names, "random", "oracle"]))
        self._columns: dict[Column, array[float]] = {}
        self._counts = Counter[Column]()
        self._picks: dict[str, array[float]] = {}
        self._problems = 0
        self._errors: list[Failure] = []
        self._warnings = Counter[str]()

    def add(self, result: Measured | Failure) -> None:
        if isinstance(result, Failure):
            self._errors.append(result)
            return
        self._problems += 1
        self._warnings.update(result.warnings)
        for column, figures in result.figures.items():
            self._columns.setdefault(column, array("d")).extend(figures)
            self._counts[column] += 1
        for name, pick in result.picks.items():
            self._picks.setdefault(name, array("d")).extend(pick)

    def picks(self) -> dict[str, tuple[Vector, Vector]]:
        """For each method that gives them, the confidences and whether the picks were right."""
        return {name: (np.array(p[::2]), np.array(p[1::2])) for name, p in self._picks.items()}

    def evaluation(self, seed: int, settings: dict[str, Any]) -> Evaluation:
        # A metric that only some problems have would not be comparable with the others.
        columns = {
            column: np.array(values).reshape(self._problems, -1)
            for column, values in self._columns.items()
            if self._counts[column] == self._problems
        }
        means = {column: _figure(values.mean(axis=0)) for column, values in columns.items()}
        draws: dict[Column, Vector] = {}
        if columns:
            resampled = metrics.resampled_means(np.hstack(list(columns.values())), seed)
            ends = np.cumsum([values.shape[1] for values in columns.values()])
            for column, part in zip(columns, np.hsplit(resampled, ends[:-1]), strict=True):
                draws[column] = (
                    part[:, 0] if part.shape[1] == 1 else np.array([*map(_figure, part)])
                )

        def table(figure: Any, names: Sequence[str]) -> dict[str, dict[str, Any]]:
            return {n: {m: figure(n, m) for owner, m in columns if owner == n} for n in names}

        rivals = [name for name in self._names if name != "random"]
        return Evaluation(
            problems=self._problems,
            methods=table(lambda n, m: means[n, m], self._names),
            intervals=table(lambda n, m: metrics.interval(draws[n, m]), self._names),
            gains=table(lambda n, m: means[n, m] - means["random", m], rivals),
            gain_intervals=table(
                lambda n, m: metrics.interval(draws[n, m] - draws["random", m]), rivals
            ),
            confidence={
                name: confidence.summary(*pair, settings.get("min_confidence"))
                for name, pair in self.picks().items()
            },
            errors=self._errors,
            warnings=dict(self._warnings.most_common()),
            settings=settings,
        )


def _figure(means: Vector) -> float:
    return float(means[0]) if len(means) == 1 else bleu(means.tolist())
