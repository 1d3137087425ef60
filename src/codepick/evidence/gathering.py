"""Meets the methods' needs, each once, by running programs and asking models."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from ..kinds.base import continuation
from ..languages.cases import Case, Program
from ..lazy import lazy
from ..problem import Test
from ..rankers.hyperparameters import HParams
from ..rankers.inputs import (
    SHOWN_CALLS,
    Listing,
    RankerInput,
    continuing_input,
    listing_of,
    ranker_input,
)
from ..rankers.predictions import Rankers
from ..results import Diagnosis, Judgement
from . import needs
from .needs import Evidence, Need, Probed
from .program_runs import ProgramRuns
from .result_table import Table
from .time_limits import BRIEF_LIMIT, Columns, run_all

if TYPE_CHECKING:
    from ..models.judge import Judge
    from ..models.scorer import Scorer

T = TypeVar("T")
_SHARE_FOR_CHECKS = 0.15
"""The share of the time limit that a check gets, such as a run on a large input.

That input has only a tenth or so of the items that a contest allows.
"""


class Gatherer:
    def __init__(
        self,
        runs: ProgramRuns,
        scorer: Scorer | None = None,
        rankers: Rankers | None = None,
        judge: Judge | None = None,
        tests: Sequence[Test] | None = None,
    ) -> None:
        """`tests` stand in for the task's generated ones."""
        self._runs, self._scorer, self.rankers, self._judge = runs, scorer, rankers, judge
        kind, settings = self._kind, self._settings = runs.kind, runs.settings
        self._task = runs.task if tests is None else replace(runs.task, tests=tests)
        self._executes = kind.executes and not settings.no_run
        self._met: dict[Need[Any], Any] = {}
        self.evidence = Evidence(
            task=self._task,
            kind=type(kind),
            language=kind.language,
            context=kind.context,
            samples=list(self._task.samples),
            programs=list(runs.candidates),
            seed=settings.seed,
            calibration=settings.calibration and str(settings.calibration),
            may_run=not settings.no_run,
            has_scorer=scorer is not None,
            has_judge=judge is not None,
            _meet=self.get,
        )

    def with_tests(self, tests: Sequence[Test]) -> Gatherer:
        return Gatherer(self._runs, self._scorer, self.rankers, self._judge, tests)

    def get(self, need: Need[T]) -> T:
        if need not in self._met:
            self._met[need] = self._gather(need)
        return cast(T, self._met[need])

    def tests_run(self) -> list[Table]:
        """The tables of examples and of tests, if a method has asked for them."""
        return list(filter(None, map(self._met.get, (needs.Examples(), needs.Tests()))))

    def _gather(self, need: Need[Any]) -> object:
        kind, programs = self._kind, self._runs.candidates
        match need:
            case needs.Examples():
                return self._examples()
            case needs.Tests():
                cases = self._runs.runner.tests(self._task.tests) if self._executes else []
                return self._tables(Columns(cases, are_tests=True))[0]
            case needs.Outputs(invented):
                return self._outputs(invented)
            case needs.Probes(contenders):
                return self._probes(contenders)
            case needs.Likelihoods(view):
                assert self._scorer
                return self._scorer.likelihoods(kind, [p.code for p in programs], view)
            case needs.Diagnoses():
                return self._diagnoses(need)
            case needs.Continuations():
                name = self._task.entry_point if kind.functions else None
                codes = {p.code for p in programs if not p.is_empty(name)}
                written = {code: continuation(kind, code) for code in codes}
                return [written.get(program.code, "") for program in programs]
            case needs.Refusals():
                return list(map(kind.declines, programs, (s.text for s in self._task.samples)))
            case needs.VisibleFaults():
                return list(map(kind.visible_faults, programs))
            case needs.Comparisons(keys, tables):
                return self._judgement(keys, tables)
        raise NotImplementedError(need)

    @lazy
    def _trusted(self) -> Sequence[Test]:
        return self._task.examples or self._runs.runner.stated_examples

    @lazy
    def _given(self) -> list[Case]:
        return self._runs.runner.inputs(self._task.inputs) if self._executes else []

    @lazy
    def _known(self) -> list[Case]:
        if not self._executes:
            return []
        found = self._runs.runner.found_inputs([*self._trusted, *self._task.tests])
        return _distinct([*self._given, *found])

    def _is_given(self, cases: Sequence[Case]) -> list[bool]:
        keys = {case.key for case in self._given if self._task.inputs}
        return [case.key in keys for case in cases]

    def _examples(self) -> Table:
        cases = self._runs.runner.examples(self._trusted) if self._executes else []
        [table] = self._tables(Columns(cases, are_tests=True, are_trusted=True))
        if table and self._task.examples and not table.passed.all(axis=1).any():
            self._runs.runner.blame_tests(chain(*table.rows), None)
        return table

    def _outputs(self, invented: int) -> Table:
        known, count = self._known, invented * self._executes
        programs = list(map(self._program, sorted(self._runs.numbers)))
        more = self._runs.runner.invented_inputs(known, programs, count) if count else []
        table, added = self._tables(Columns(known), Columns(more))
        return table.beside(added) if added else table

    def _probes(self, contenders: frozenset[str]) -> Probed:
        known, more, checks = self._known, list[Case](), dict[str, Case]()
        runner = self._runs.runner if self._executes else None
        if runner and contenders:
            programs = list(map(self._program, sorted(contenders)))
            more, checks = runner.probes(known, programs)
            # If the examples leave one program, invented inputs have no other to compare it with.
            if len(programs) == 1 and self._task.examples:
                more = []
            elif not more:
                more = runner.invented_inputs(known, programs, self._kind.invented_inputs)
        keys = {case.key for case in known}
        new = [case for case in more if case.key not in keys]
        seconds = _SHARE_FOR_CHECKS * self._settings.timeout
        table, added, *checked = self._tables(
            Columns(known),
            # A slow program has shown its values on the known inputs, so gets little time here.
            Columns(new, contenders, most_seconds=BRIEF_LIMIT if known else None),
            *(Columns([case], contenders, most_seconds=seconds) for case in checks.values()),
        )
        return Probed(
            outputs=(outputs := table.beside(added)),
            known=len(known),
            given=np.array(self._is_given(outputs.cases), dtype=bool),
            checks=dict(zip(checks, checked, strict=True)),
            tells_apart=not runner or runner.tells_apart,
            has_several_answers=bool(runner and runner.has_several_answers),
        )

    def _program(self, key: str) -> Program:
        return self._runs.programs[self._runs.numbers[key]]

    def _judgement(self, keys: Sequence[str], tables: Sequence[Table]) -> Judgement:
        from .judging import comparisons

        runs, judge = self._runs, self._judge
        assert judge

        def run(reply: str) -> Table:
            cases = runs.runner.written_cases(reply)
            [table] = self._tables(Columns(cases, frozenset(keys), is_exhaustive=True))
            return table.of([runs.program_of.index(runs.numbers[key]) for key in keys])

        found = comparisons(judge, self._kind, list(map(self._program, keys)), tables, run)
        runs.notes += judge.warnings
        return Judgement(
            comparisons=tuple(found),
            requests=judge.usage.requests + judge.usage.reused,
            prompt_tokens=judge.usage.prompt_tokens,
            completion_tokens=judge.usage.completion_tokens,
        )

    def _diagnoses(self, need: needs.Diagnoses) -> list[Diagnosis] | None:
        rankers = self.rankers
        if not (rankers and (ranker := rankers.find(need.method, need.name, self._kind))):
            return None
        read = self.ranker_inputs(ranker.description.hparams)
        programs = self._runs.candidates
        return rankers.diagnoses(ranker, self._kind, programs, read, feedback=need.feedback)

    def ranker_inputs(self, hparams: HParams) -> list[tuple[RankerInput, Listing]]:
        """What a ranker reads of each candidate. The user's own inputs are shown first."""
        programs, how = self._runs.candidates, {"comments": hparams.comments}
        if hparams.surprisal:
            return [continuing_input(self._kind, program, **how) for program in programs]
        codes = [program.code for program in programs]
        listings = {c: listing_of(c, self._kind, **how) for c in set(codes)}
        table = self.evidence.outputs() if hparams.reads_results else self._tables(Columns([]))[0]
        given = self._is_given(table.cases) if table else []
        shown = table.only(sorted(range(len(given)), key=lambda at: not given[at])[:SHOWN_CALLS])
        return [
            (ranker_input(self._kind, listings[code], shown.cases, row), listings[code])
            for code, row in zip(codes, shown.rows, strict=True)
        ]

    def _tables(self, *wanted: Columns) -> list[Table]:
        """Runs the cases, and gives tables with a row for every candidate of the task.

        A case that is given several times runs once, and its count becomes its weight.
        """
        runs, distinct = self._runs, []
        for columns in wanted:
            repeats, cases = Counter(c.key for c in columns.cases), _distinct(columns.cases)
            distinct.append(columns._replace(cases=cases, weights=[repeats[c.key] for c in cases]))
        filled = [columns for columns in distinct if columns.cases]
        found, tables = iter(run_all(runs, filled) if filled else ()), []
        for columns in distinct:
            rows = next(found) if columns.cases else [[]] * len(runs.programs)
            weights = np.array(columns.weights, dtype=np.int64)
            tables.append(Table(columns.cases, weights, [rows[p] for p in runs.program_of]))
        return tables


def _distinct(cases: Sequence[Case]) -> list[Case]:
    return sorted({c.key: c for c in cases}.values(), key=lambda case: (case.size, case.key))
