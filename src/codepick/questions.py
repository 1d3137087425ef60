"""Asks a person which output is right where the leading candidates differ, and ranks again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from .evidence.gathering import USUAL_INVENTED, Evidence
from .evidence.table import Table
from .explanation import MOST_GROUPS, behaviour_groups, describe, telling_cases
from .methods.base import Method, Scores
from .methods.filters import Filter, Kept

Answer = int | Literal["none", "skip", "stop"]
Ask = Callable[[str, list[str]], Answer]
"""Gets an input and the outputs for it. Answers with the index of the right one."""

ALL_WRONG = "by your answers, no candidate is right"


def _table(evidence: Evidence) -> Table:
    return evidence.outputs(USUAL_INVENTED).smallest_first()


def _gives(case: int, outputs: set[str | None], wanted: bool, evidence: Evidence) -> Kept:
    table = _table(evidence)
    return np.array([(row[case].behaviour in outputs) == wanted for row in table.rows]), table


def clarified(evidence: Evidence, method: Method, scores: Scores, ask: Ask) -> Scores:
    table = _table(evidence)
    rulings: list[Filter] = []
    standing, open_cases = np.ones(len(evidence), dtype=bool), list(range(len(table.cases)))
    while True:
        groups = behaviour_groups(table.behaviours, scores)
        leaders = [group[0] for group in groups if standing[group[0]]]
        telling = telling_cases(table.behaviours[leaders][:MOST_GROUPS, open_cases].tolist())
        if not telling:
            return scores
        case = open_cases[telling[0]]
        results = {table.rows[c][case].behaviour: table.rows[c][case] for c in reversed(leaders)}
        shown = list(dict.fromkeys(table.rows[c][case].behaviour for c in leaders))[:MOST_GROUPS]
        answer = ask(table.cases[case].label(), [describe(results[b], True) for b in shown])
        if answer == "stop":
            return scores
        if answer == "skip":
            open_cases.remove(case)
            continue
        if answer == "none":
            rulings.append(partial(_gives, case, set(shown), False))
        else:
            rulings.append(partial(_gives, case, {shown[answer]}, True))
        standing &= rulings[-1](evidence)[0]
        if not standing.any():
            confidence = None if scores.confidence is None else 0.0
            return replace(scores, confidence=confidence, warning=ALL_WRONG)
        scores = method.rank_after(evidence, rulings)
