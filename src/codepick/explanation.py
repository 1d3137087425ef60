"""Why a pick leads: the groups that behaved alike, and the cases that tell them apart."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import combinations

import numpy as np

from .kinds.base import Result
from .methods.base import Scores
from .results import Group

MOST_GROUPS = 5
MOST_CASES = 4


def leading_groups(scores: Scores) -> tuple[Group, ...]:
    table = scores.basis
    if not table:
        return ()
    marks = table.behaviours if scores.by_value else table.passed
    members: dict[Hashable, list[int]] = {}
    for candidate in np.argsort(-scores.values, kind="stable").tolist():
        members.setdefault(marks[candidate].tobytes(), []).append(candidate)
    groups = list(members.values())[:MOST_GROUPS]
    telling = _telling_cases([marks[group[0]].tolist() for group in groups])
    return tuple(
        Group(
            candidates=tuple(group),
            score=float(scores.values[group[0]]),
            passed=None if scores.by_value else int(table.passed[group[0]] @ table.weights),
            outcomes={
                table.cases[case].label(): _describe(table.rows[group[0]][case], scores.by_value)
                for case in telling
            },
        )
        for group in groups
    )


def _telling_cases(rows: Sequence[Sequence[object]]) -> list[int]:
    """The smallest cases that split the groups, starting with the leader from its runner-up."""
    chosen: list[int] = []
    for left, right in combinations(rows, 2):
        if len(chosen) < MOST_CASES and all(left[case] == right[case] for case in chosen):
            chosen += [case for case in range(len(left)) if left[case] != right[case]][:1]
    return chosen


def _describe(result: Result, by_value: bool) -> str:
    if result.status == "pass":
        return (result.value or "no value") if by_value else "pass"
    if result.status == "wrong":
        return f"wrong: {result.value}" if result.value else "wrong"
    return result.error or result.status
