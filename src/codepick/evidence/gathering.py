"""Evidence as a method sees it. Each table is gathered when first asked for, and then shared."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from ..hashing import digest
from ..kinds.base import Case, Kind, Program
from ..lazy import lazy
from ..models.protocol import View
from ..problem import Sample, Test
from ..rankers.opinions import diagnose
from ..results import Diagnosis
from .executor import Executor
from .result_table import Table
from .time_limits import Cases, Purpose, run_all

USUAL_INVENTED = 30


class Gatherer:
    def __init__(self, executor: Executor, tests: Sequence[Test] | None = None) -> None:
        """`tests` stand in for the task's generated ones."""
        self.executor = executor
        self._task = executor.task if tests is None else replace(executor.task, tests=tests)
        self.has_tests = bool(self._task.tests)
        self._tests: dict[Purpose, Table] = {}
        self._outputs: dict[int, Table] = {}
        self.diagnoses: dict[str, list[Diagnosis] | None] = {}
        self._likelihoods: dict[View, Sequence[tuple[float, int]]] = {}

    def _cases(self, make: Callable[[], Sequence[Case]], purpose: Purpose) -> Cases:
        cases = make() if self.executor.kind.executes else []
        repeats = Counter(case.key for case in cases)
        distinct = sorted({c.key: c for c in cases}.values(), key=lambda c: (c.size, c.key))
        return Cases(distinct, [repeats[case.key] for case in distinct], purpose)

    def _tables(self, *wanted: Cases) -> list[Table]:
        filled = [each for each in wanted if each.cases]
        found = iter(run_all(self.executor, filled) if filled else ())
        tables = []
        for cases, weights, _ in wanted:
            rows = next(found) if cases else [[]] * len(self.executor.programs)
            by_candidate = [rows[program] for program in self.executor.program_of]
            tables.append(Table(cases, np.array(weights, dtype=np.int64), by_candidate))
        return tables

    def _table(self, make: Callable[[], Sequence[Case]], purpose: Purpose) -> Table:
        return self._tables(self._cases(make, purpose))[0]

    @lazy
    def _trusted(self) -> list[Test]:
        return list(self._task.examples) or self.executor.kind.prompt_examples()

    @lazy
    def examples(self) -> Table:
        table = self._table(lambda: self.executor.runner.examples(self._trusted), Purpose.EXAMPLES)
        if table and self._task.examples and not table.passed.all(axis=1).any():
            self.executor.runner.blame_tests(chain(*table.rows), None)
        return table

    @lazy
    def _test_cases(self) -> Sequence[Case]:
        return self.executor.runner.tests(self._task.tests)

    def tests(self, purpose: Purpose) -> Table:
        if not self._task.tests:
            return self.examples
        if purpose not in self._tests:
            self._tests[purpose] = self._table(lambda: self._test_cases, purpose)
        return self._tests[purpose]

    @lazy
    def _known(self) -> Cases:
        def make() -> Sequence[Case]:
            runner = self.executor.runner
            found = runner.found_inputs([*self._trusted, *self._task.tests])
            return list({c.key: c for c in [*runner.inputs(self._task.inputs), *found]}.values())

        return self._cases(make, Purpose.INPUTS)

    def outputs(self, invented: int | None) -> Table:
        if invented is None:
            supplied = (self._task.inputs or self._task.tests) and self._known.cases
            invented = 0 if supplied else USUAL_INVENTED
        if invented not in self._outputs:
            more = self._cases(partial(self._invent, invented), Purpose.INVENTED)
            known, added = self._tables(self._known, more)
            self._outputs[invented] = known.beside(added) if added else known
        return self._outputs[invented]

    def _invent(self, count: int) -> Sequence[Case]:
        return self.executor.runner.invented_inputs(self._known.cases, count) if count else []

    def likelihoods(self, view: View) -> Sequence[tuple[float, int]]:
        from ..models.passages import passages

        if view not in self._likelihoods:
            session, codes = self.executor.engine.models, [p.code for p in self.executor.candidates]
            scorer = self.executor.engine.settings.models.scorer
            assert scorer is not None
            read = passages(session.prompts, self.executor.kind, codes, view)
            self._likelihoods[view] = session.likelihoods(scorer, read)
        return self._likelihoods[view]


class Evidence:
    """What is known of some of a task's candidates. Nothing hidden can be reached from here."""

    def __init__(self, gatherer: Gatherer, members: Sequence[int] | None = None) -> None:
        self._gatherer, executor = gatherer, gatherer.executor
        self._whole = members is None
        self._members = list(range(len(executor.candidates)) if members is None else members)
        self.kind: Kind = executor.kind
        self.seed = executor.engine.settings.seed
        self.has_tests = gatherer.has_tests
        """Whether there are generated tests, as against examples."""
        self.calibration = executor.engine.settings.calibration
        self.has_scorer = executor.engine.settings.models.scorer is not None
        self.samples: list[Sample] = [executor.task.samples[i] for i in self._members]
        self.programs: list[Program] = [executor.candidates[i] for i in self._members]

    def __len__(self) -> int:
        return len(self._members)

    def rng(self) -> np.random.Generator:
        """A new one, by the seed and the task, so that neither order nor neighbours matter."""
        return np.random.default_rng(int(digest(self.seed, self.kind.task.prompt), 16))

    def among(self, candidates: Sequence[int]) -> Evidence:
        return Evidence(self._gatherer, [self._members[i] for i in candidates])

    def _part(self, table: Table) -> Table:
        return table if self._whole else table.of(self._members)

    def tests(self, *, by_size: bool = False) -> Table:
        """The generated tests or, where there are none, the examples.

        A method that favours large groups says so, which spares it waiting for lone slow programs.
        """
        return self._part(self._gatherer.tests(Purpose.TESTS if by_size else Purpose.PASSES))

    def examples(self) -> Table:
        """The trusted tests: those given, or else those that the prompt states."""
        return self._part(self._gatherer.examples)

    def outputs(self, invented: int | None = None) -> Table:
        """Values on the given inputs, the tests' inputs, and so many invented ones.

        By default, inputs are invented only where the user supplied none.
        """
        return self._part(self._gatherer.outputs(invented))

    def likelihoods(self, view: View) -> list[tuple[float, int]]:
        """The scoring model's log-probability for each candidate, and its number of tokens."""
        found = self._gatherer.likelihoods(view)
        return [found[member] for member in self._members]

    def diagnoses(self, **asked: Any) -> list[Diagnosis] | None:
        """A trained ranker's view of each candidate, or None where no ranker was given."""
        key = repr(sorted(asked.items()))
        known = self._gatherer.diagnoses
        if key not in known:
            known[key] = diagnose(self._gatherer, **asked)
        found = known[key]
        return found and [found[member] for member in self._members]

    def given_inputs(self) -> set[str]:
        """The keys of the inputs that the user gave, as against those found or invented."""
        executor = self._gatherer.executor
        given = executor.kind.executes and executor.task.inputs
        return {case.key for case in executor.runner.inputs(given)} if given else set()

    def tells_apart(self) -> bool:
        return self._gatherer.executor.runner.tells_apart

    def echoes(self, case: Case) -> set[str]:
        return self._gatherer.executor.runner.echo(case)
