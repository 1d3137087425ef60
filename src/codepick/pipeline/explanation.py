"""Why a pick leads: the groups that behaved alike, and the cases that tell them apart."""

from collections.abc import Hashable, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ..languages.cases import Result
from ..methods.base import Scores
from ..results import Group

MOST_GROUPS = 5
MOST_CASES = 4


def leading_groups(scores: Scores) -> tuple[Group, ...]:
    table = scores.basis
    if not table:
        return ()
    table = table.smallest_first()
    tests = scores.tests if scores.by_value else table
    # Inputs come before tests, since what each program returns says more than pass or fail.
    inputs = len(table.cases) if scores.by_value else 0
    marks = table.behaviours[:, :inputs]
    if tests:
        marks = np.hstack([marks, tests.passed])
        table = table.beside(tests) if inputs else table
    groups = _behaviour_groups(marks, scores)[:MOST_GROUPS]
    telling = _telling_cases([marks[group[0]].tolist() for group in groups])
    leaders = [group[0] for group in groups]
    outcomes = {
        table.cases[case].label(): told_apart(
            [describe(table.rows[leader][case], case < inputs) for leader in leaders],
            marks[leaders, case].tolist(),
        )
        for case in telling
    }
    return tuple(
        Group(
            candidates=tuple(group),
            score=float(scores.values[group[0]]),
            passed=int(tests.passed[group[0]] @ tests.weights) if tests else None,
            outcomes={label: shown[place] for label, shown in outcomes.items()},
        )
        for place, group in enumerate(groups)
    )


def told_apart(shown: Sequence[str], values: Sequence[Hashable]) -> list[str]:
    """Numbers the values that differ only beyond what is shown of them."""
    variants: dict[str, list[Hashable]] = {}
    for text, value in dict.fromkeys(zip(shown, values, strict=True)):
        variants.setdefault(text, []).append(value)
    return [
        f"{text} (variant {variants[text].index(value) + 1})" if len(variants[text]) > 1 else text
        for text, value in zip(shown, values, strict=True)
    ]


def _behaviour_groups(marks: NDArray[np.int64], scores: Scores) -> list[list[int]]:
    """The candidates with equal rows, best first."""
    members: dict[bytes, list[int]] = {}
    for candidate in np.argsort(-scores.values, kind="stable").tolist():
        members.setdefault(marks[candidate].tobytes(), []).append(candidate)
    return list(members.values())


def _telling_cases(rows: Sequence[Sequence[object]]) -> list[int]:
    """The earliest cases that split the groups, starting with the leader from its runner-up."""
    chosen: list[int] = []
    for left, right in combinations(rows, 2):
        if len(chosen) < MOST_CASES and all(left[case] == right[case] for case in chosen):
            chosen += [case for case in range(len(left)) if left[case] != right[case]][:1]
    return chosen


def describe(result: Result, by_value: bool) -> str:
    if result.status == "pass":
        return (result.value or "no value") if by_value else "pass"
    if result.status == "wrong":
        return f"wrong: {result.value}" if result.value else "wrong"
    return result.error or result.status
