"""Who leads on unfinished results, and what finishing them could change."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

FAR_BEHIND = 3
"""A correct program may trail on a wrong test or two, but seldom on this many."""


class Pattern(NamedTuple):
    """One program's standing. Each case is one bit."""

    passed: int
    pending: int
    copies: int


def cases_in(bits: int) -> list[int]:
    return [case for case in range(bits.bit_length()) if bits >> case & 1]


class Standings:
    """Groups programs by what they pass, and weighs the groups as CodeT does.

    Without `by_size` only passes count. The other methods lie between those two views.
    """

    def __init__(
        self,
        patterns: Sequence[Pattern],
        weights: Sequence[int],
        subjects: Sequence[Hashable],
        *,
        by_size: bool,
    ) -> None:
        self._patterns, self._weights, self._subjects = patterns, weights, subjects
        self._by_size = by_size
        self._totals: dict[int, int] = {}
        self._leaders = self._lead([pattern.passed for pattern in patterns])

    def _total(self, passed: int) -> int:
        if passed not in self._totals:
            self._totals[passed] = sum(self._weights[case] for case in cases_in(passed))
        return self._totals[passed]

    def _lead(self, passes: list[int]) -> set[int]:
        sizes = Counter[int]()
        for passed, pattern in zip(passes, self._patterns, strict=True):
            sizes[passed] += pattern.copies
        strength = {
            passed: size**self._by_size * self._total(passed) ** 2 for passed, size in sizes.items()
        }
        top = max(strength.values())
        return {program for program, passed in enumerate(passes) if top and strength[passed] == top}

    def stake(self, pattern: Pattern) -> float:
        """The largest share of the leading group that would change if this program did well.

        It does as the leaders do or, if it is not far behind them, passes all that it could.
        Every other unfinished program that could end up the same does so too.
        """
        shown = {self._patterns[leader].passed for leader in self._leaders}
        hopes = {pattern.pending & passed for passed in shown}
        most = max(((passed & ~pattern.pending).bit_count() for passed in shown), default=0)
        if most - pattern.passed.bit_count() < FAR_BEHIND:
            hopes.add(self._best_case(pattern))
        return max(self._change(pattern, pattern.passed | hope) for hope in hopes)

    def is_held_back(self, program: int) -> bool:
        """Whether it leads, but has yet to finish a case that at least half have finished."""
        total = sum(pattern.copies for pattern in self._patterns)
        return program in self._leaders and any(
            2 * sum(p.copies for p in self._patterns if p.pending >> case & 1) <= total
            for case in cases_in(self._patterns[program].pending)
        )

    def _best_case(self, pattern: Pattern) -> int:
        """Tests of one call mostly contradict each other, so only the weightiest counts."""
        best: dict[Hashable, int] = {}
        for case in sorted(cases_in(pattern.pending), key=self._weights.__getitem__):
            best[self._subjects[case]] = case
        return sum(1 << case for case in best.values())

    def _change(self, pattern: Pattern, outcome: int) -> float:
        passes = [outcome if outcome & ~p.pending == p.passed else p.passed for p in self._patterns]
        leaders = self._lead(passes)
        if outcome == pattern.passed or all(passes[leader] != outcome for leader in leaders):
            return 0.0
        sizes = [
            sum(self._patterns[program].copies for program in group)
            for group in (leaders & self._leaders, leaders, self._leaders)
        ]
        return 1 - sizes[0] / max(sizes[1:])

    def most_passed_first(self, pattern: Pattern) -> list[int]:
        """Its pending cases. One that many programs pass is likeliest to be valid."""

        def support(case: int) -> int:
            return sum(other.copies for other in self._patterns if other.passed >> case & 1)

        return sorted(cases_in(pattern.pending), key=support, reverse=True)
