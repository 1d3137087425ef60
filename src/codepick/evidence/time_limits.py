"""Spends the time limit where it matters.

Nearly all runs take microseconds, and nearly all that do not will never end. So every program
starts under a very short limit, and is run again under longer ones only while finishing could
change which programs lead. Each decision rests on whole rounds of results, not on their order.
"""

from collections import Counter
from collections.abc import Container, Hashable, Sequence
from enum import Enum, auto
from functools import partial
from itertools import compress, takewhile
from typing import NamedTuple

from ..languages.cases import ENDLESS, Case, Program, Result
from ..settings import Settings
from .executor import CaseBatch, Executor, Row
from .leaders import Pattern, Standings, cases_in

FIRST_LIMIT = 0.008
SECOND_LIMIT = 0.1
PATIENCE = 2
"""Time-outs under one limit, after which a program's other cases wait for the next."""
LEAST_CHANGE = 0.2
"""Above the second limit, the share of the leading group that a rerun must be able to change."""
_SHARE_FOR_CHECKS = 0.15
"""Of the limit. A large input has a tenth or so of the items that a contest allows."""

NOT_RUN = Result("error", error="not run")
_CUT_SHORT = Result("timeout", message="cut short, since finishing would not put it in the lead")
NEVER_ENDS = Result("timeout", message="one of its loops repeats itself for ever")


class Purpose(Enum):
    EXAMPLES = auto()
    """Trusted, so every program that has failed none yet gets the full limit."""
    TESTS = auto()
    """For a method that weighs a group's size as CodeT does."""
    PASSES = auto()
    """Tests, for a method in which one program that passes more can beat a large group."""
    INPUTS = auto()
    """They give values, and cannot be failed."""
    INVENTED = auto()
    """Inputs that may well be invalid. Only a program that is slow on all gets the full limit."""
    PROBES = auto()
    """Invented inputs beside known ones, which have shown already what a slow program gives."""
    WRITTEN = auto()
    """A judge's inputs. It is shown the results, so each has the full limit."""
    CHECKS = auto()
    """Run once, under a limit that only a program of the wrong complexity passes."""


class Cases(NamedTuple):
    """What one table is to hold."""

    cases: Sequence[Case]
    weights: Sequence[int]
    purpose: Purpose
    programs: Container[int] | None = None
    """The ones to run, where the others can no longer be picked."""


def run_all(executor: Executor, tables: Sequence[Cases]) -> list[list[list[Result]]]:
    """For each table, a row of results for each distinct program. They share the first process."""
    schedules = [_limits(executor.settings, table) for table in tables]
    batches = [
        CaseBatch(
            table.cases,
            limits[0],
            PATIENCE if len(limits) > 1 else len(table.cases),
            len(limits) > 1,
        )
        for table, limits in zip(tables, schedules, strict=True)
    ]
    executor.look_up(executor.programs)

    def first_round(number: int) -> list[Row]:
        wanted = [table.programs is None or number in table.programs for table in tables]
        rows = iter(executor.run_together(executor.programs[number], [*compress(batches, wanted)]))
        return [
            next(rows) if w else [NOT_RUN] * len(b.cases)
            for w, b in zip(wanted, batches, strict=True)
        ]

    found = executor.each(first_round, range(len(executor.programs)))
    return [
        _finished(executor, table, [rows[at] for rows in found], limits[1:])
        for at, (table, limits) in enumerate(zip(tables, schedules, strict=True))
    ]


def _limits(settings: Settings, table: Cases) -> list[float]:
    if table.purpose is Purpose.CHECKS:
        return [settings.timeout * (1 if settings.exhaustive else _SHARE_FOR_CHECKS)]
    if table.purpose is Purpose.PROBES and not settings.exhaustive:
        return sorted({min(limit, settings.timeout) for limit in (FIRST_LIMIT, SECOND_LIMIT)})
    is_full = settings.exhaustive or len(table.cases) == 1 or table.purpose is Purpose.WRITTEN
    lower = () if is_full else (FIRST_LIMIT, SECOND_LIMIT)
    return [*(limit for limit in lower if limit < settings.timeout), settings.timeout]


def _finished(
    executor: Executor, table: Cases, rows: list[Row], limits: Sequence[float]
) -> list[list[Result]]:
    if limits and any(map(_is_open, (cell for row in rows for cell in row))):
        reruns = _Reruns(executor, table, rows)
        for limit in limits:
            reruns.under(limit)
        return reruns.finished()
    return [[cell or _CUT_SHORT for cell in row] for row in rows]


def was_finished(result: Result) -> bool:
    return result not in (NOT_RUN, _CUT_SHORT)


def _is_open(cell: Result | None) -> bool:
    return cell is None or (cell.status == "timeout" and cell != NEVER_ENDS)


def _smallest_first(pattern: Pattern) -> list[int]:
    return cases_in(pattern.pending)


class _Reruns:
    def __init__(self, executor: Executor, table: Cases, rows: list[Row]) -> None:
        self._executor, self._rows = executor, rows
        self._cases, self._weights, self._purpose, _ = table
        self._graded = table.purpose in (Purpose.EXAMPLES, Purpose.TESTS, Purpose.PASSES)
        self._never_quick = [all(map(_is_open, row)) for row in rows]
        self._copies = Counter(executor.program_of)
        self._subjects = executor.runner.subjects(table.cases)
        self._exhausted: set[tuple[int, int]] = set()
        self._slow: set[int] = set()
        """Programs that have shown themselves slow but right. They are forgiven one more."""
        self._watched: dict[str, Program | None] = {}

    def finished(self) -> list[list[Result]]:
        return [
            [
                _CUT_SHORT if cell is None or self._was_cut(program, case) else cell
                for case, cell in enumerate(row)
            ]
            for program, row in enumerate(self._rows)
        ]

    def _was_cut(self, program: int, case: int) -> bool:
        cell = self._rows[program][case]
        return _is_open(cell) and (program, case) not in self._exhausted

    def under(self, limit: float) -> None:
        """Rounds of one telling case for each contender, until none is left under this limit."""
        self._exhausted = set()
        timeouts = Counter[int]()
        while plans := self._plans(limit, timeouts):
            found = self._executor.each(lambda plan: self._try(*plan, limit), plans)
            for (program, cases), results in zip(plans, found, strict=True):
                for case, result in zip(cases, results, strict=True):
                    self._rows[program][case] = result or self._rows[program][case]
                    if (
                        result
                        and result.status == "pass"
                        and limit > SECOND_LIMIT
                        and case == cases[0]
                    ):
                        self._slow.add(program)
                    if result and _is_open(result):
                        # If its smallest case is too slow, and valid, the others are too.
                        hopeless = not timeouts[program] and self._is_valid(case)
                        timeouts[program] += PATIENCE if hopeless else 1
                        self._exhausted |= {(program, twin) for twin in self._twins(case)}

    def _is_valid(self, case: int) -> bool:
        cells = (row[twin] for twin in self._twins(case) for row in self._rows)
        return self._graded and any(cell and cell.status == "pass" for cell in cells)

    def _twins(self, case: int) -> list[int]:
        return [i for i, subject in enumerate(self._subjects) if subject == self._subjects[case]]

    def _try(self, program: int, cases: list[int], limit: float) -> Row:
        original, chosen = self._executor.programs[program], [self._cases[case] for case in cases]
        results: Row = []
        while len(results) < len(chosen):
            if self._is_endless(original, chosen[len(results)]):
                results.append(NEVER_ENDS)
                continue
            # As far as it gets under the first limit, and then one case under this one.
            results += self._executor.run(original, chosen[len(results) :][:1], limit, 1)
            if _is_open(results[-1]):
                break
            quick = self._executor.run(original, chosen[len(results) :], FIRST_LIMIT, 1)
            results += takewhile(lambda result: not _is_open(result), quick)
            if limit > SECOND_LIMIT:
                break  # slow runs are dear, so see whether the next is still worth it
        return results + [None] * (len(chosen) - len(results))

    def _is_endless(self, program: Program, case: Case) -> bool:
        if program.key not in self._watched:
            self._watched[program.key] = self._executor.kind.language.watched(program)
        watched = self._watched[program.key]
        result = watched and self._executor.run(watched, [case], FIRST_LIMIT, 1)[0]
        return bool(result and result.error == ENDLESS)

    def _patterns(self) -> list[Pattern]:
        """Without expected values, to pass is to give the commonest value."""
        usual: list[Hashable] = []
        for case in range(0 if self._graded else len(self._cases)):
            votes = Counter[str]()
            for program, row in enumerate(self._rows):
                if (cell := row[case]) and cell.behaviour:
                    votes[cell.behaviour] += self._copies[program]
            usual.append(max(sorted(votes), key=votes.__getitem__, default=""))
        patterns = []
        for program, row in enumerate(self._rows):
            passed = pending = 0
            for case, cell in enumerate(row):
                if cell is None or _is_open(cell):
                    pending |= ((program, case) not in self._exhausted) << case
                elif cell.status == "pass" if self._graded else cell.behaviour == usual[case]:
                    passed |= 1 << case
            patterns.append(Pattern(passed, pending, self._copies[program]))
        return patterns

    def _sleeps(self, program: int, limit: float, patterns: list[Pattern]) -> bool:
        """One that has never woken is waited for only if no other does all that is asked."""
        executor, everything = self._executor, (1 << len(self._cases)) - 1
        sleeps = partial(executor.only_sleeps, executor.programs[program])
        is_beaten = sleeps(FIRST_LIMIT) and any(each.passed == everything for each in patterns)
        return sleeps(limit) or (is_beaten and self._purpose is not Purpose.EXAMPLES)

    def _plans(self, limit: float, timeouts: Counter[int]) -> list[tuple[int, list[int]]]:
        patterns = self._patterns()
        standings, by_passes = (
            Standings(patterns, self._weights, self._subjects, by_size=view)
            for view in (True, False)
        )
        least = LEAST_CHANGE if limit > SECOND_LIMIT else 0.0
        plans = []
        for program, pattern in enumerate(patterns):
            if not pattern.pending or timeouts[program] >= PATIENCE + (program in self._slow):
                continue
            if self._sleeps(program, limit, patterns):
                continue
            if self._purpose is Purpose.EXAMPLES:
                wanted = pattern.passed | pattern.pending == (1 << len(self._cases)) - 1
            elif self._purpose is Purpose.INVENTED and least and not self._never_quick[program]:
                wanted = False
            elif not self._graded and (program in self._slow or standings.is_held_back(program)):
                wanted = True  # a missing value keeps it from agreeing with anyone
            else:
                wanted = standings.stake(pattern) > least or (
                    self._purpose is Purpose.PASSES and by_passes.stake(pattern) > least
                )
            if wanted:
                # The smallest case is the quickest, unless it was invalid and timed out.
                order = standings.most_passed_first if timeouts[program] == 1 else _smallest_first
                plans.append((program, order(pattern)))
        return plans
