"""What `auto` goes by. Each signal has a number for each candidate, and more is always better.

The heart of it is a vote in which a candidate counts for as much as it is credible. Weak models
write many trivial programs that agree with each other, and would win a plain one.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...evidence.gathering import Evidence
from ...evidence.ladder import NEVER_ENDS
from ...evidence.table import FAILED, Table
from ...kinds.base import Oddities
from ...kinds.literals import literals, share_used
from ...lazy import lazy
from ..base import Vector, row_groups

DOUBT = 0.1
"""What is left of a candidate's vote after each mark against it."""
UNINFORMED, REFUTED = 0.25, 0.01
"""Confidences by convention: where running showed nothing, and in a program known to fail."""
INVENTED = {"function": 30, "stdio": 10}
"""Inputs to invent. A standard input costs a process, and its mutations are less often valid."""
_FLAWLESS = 4
"""Votes for passing every test. Set by hand: users' tests are right more often than a model's."""
_LONGEST = 120
"""Tokens. Longer programs were too rare to say whether length still counts against them."""
_MOST_COMPARED = 200
_TOKEN = re.compile(r"\w+|[^\w\s]")


def _numbers(items: Iterable[Hashable]) -> NDArray[np.intp]:
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(item, len(seen)) for item in items], dtype=np.intp)


def _group_sums(groups: NDArray[np.intp], weights: ArrayLike | None = None) -> Vector:
    return np.bincount(groups, weights).astype(float)[groups]


def _beside_best(values: Vector, floor: float) -> Vector:
    """As a share of the highest, and never quite nothing."""
    top = values.max()
    return (values / top + floor) / (1 + floor) if top > 0 else np.ones(len(values))


def _valid_inputs(table: Table) -> Table:
    """Those that half of the running programs accept. An invented one may well be invalid."""
    ran = table.behaviours != FAILED
    accepted = ran.sum(axis=0)
    enough = 2 * accepted >= max(ran.any(axis=1).sum(), 1)
    if not enough.any() and table:
        enough = accepted == accepted.max()
    return table if enough.all() else table.only(np.flatnonzero(enough).tolist())


class Observations:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self.size, kind = evidence, len(evidence), evidence.kind
        self.ordered = kind.task.ordered
        self.generated = evidence.tests(by_size=True) if evidence.has_tests else None
        self.examples = evidence.examples()
        self.tests = self.generated or self.examples
        outputs = evidence.outputs(INVENTED.get(kind.name, 0))
        # Objects that stay in a program's process cannot be compared, so only tests can tell.
        comparable = (outputs.behaviours != FAILED).any() or not outputs.passed.any()
        self.outputs = _valid_inputs(outputs) if comparable else outputs.only([])
        self.uninformed = kind.executes and not (self.outputs or self.tests)
        self.diagnoses = evidence.diagnoses()

    def ranking(self, names: Iterable[str]) -> Vector:
        return self._matrix(RANKING, names)

    def confidence(self, names: Iterable[str]) -> Vector:
        return self._matrix(CONFIDENCE, names)

    def _matrix(self, signals: dict[str, Signal], names: Iterable[str]) -> Vector:
        columns = [np.broadcast_to(signals[name](self), self.size) for name in names]
        return np.array(columns, dtype=float).reshape(-1, self.size).T

    @lazy
    def tiers(self) -> NDArray[np.bool_]:
        """Who passes the most of the user's own examples. No other signal can outweigh that."""
        return ~self.fails_examples | (not self._evidence.kind.task.examples)

    @lazy
    def settled(self) -> Vector:
        """A confidence where there is nothing to weigh, and else 0."""
        task = self._evidence.kind.task
        idle = (self.runs == 0) & ~self.tests.passed.any(axis=1)
        # Where none runs, it may be the generated inputs that are at fault.
        excused = idle.all() and task.kind in INVENTED and not (task.inputs or self.examples)
        refuted = ~self.examples.passed.all(axis=1) & bool(task.examples)
        if self.uninformed or excused:
            return np.where(self.flaws[0] > 0, REFUTED, UNINFORMED)
        if not self._evidence.kind.executes:
            return np.where(self.flaws[0] > 0, REFUTED, 0.0)
        return np.where(refuted | idle, REFUTED, 0.0)

    @lazy
    def fails_examples(self) -> NDArray[np.bool_]:
        """Those that another passes: a prompt's example can be wrong."""
        passes = self.examples.passed.sum(axis=1)
        return passes < passes.max()

    @lazy
    def flaws(self) -> Vector:
        """A row for `broken`, and one for `heedless`."""
        return np.array([program.flaws for program in self._evidence.programs], dtype=float).T

    @lazy
    def oddities(self) -> Vector:
        """A row for each oddity: the share of the candidate's results that have it."""
        if not self.outputs:
            return np.zeros((len(Oddities()), self.size))
        kind, rows = self._evidence.kind, self.outputs.rows
        return np.array([[kind.oddities(r) for r in row] for row in rows]).mean(axis=1).T

    @lazy
    def runs(self) -> Vector:
        return self.outputs.passed.mean(axis=1) if self.outputs else np.ones(self.size)

    @lazy
    def _unfinished(self) -> NDArray[np.bool_]:
        """The inputs on which a program that gives some values may only be slow."""
        found = np.zeros_like(self.outputs.passed)
        gaps = ~self.outputs.passed & self.outputs.passed.any(axis=1, keepdims=True)
        for candidate, case in zip(*np.nonzero(gaps), strict=True):
            result = self.outputs.rows[candidate][case]
            found[candidate, case] = result.status == "timeout" and result != NEVER_ENDS
        return found

    @lazy
    def values(self) -> NDArray[np.int64]:
        """A slow program is taken to go on as the commonest that it agrees with, or else alone."""
        known = self.outputs.behaviours
        values = np.where(self._unfinished, known.max(initial=0) + 1, known)
        finished = known[~self._unfinished.any(axis=1)]
        for slow in np.flatnonzero(self._unfinished.any(axis=1)):
            agreeing = finished[((finished == known[slow]) | self._unfinished[slow]).all(axis=1)]
            if len(agreeing):
                rows, copies = np.unique(agreeing, axis=0, return_counts=True)
                values[slow] = rows[copies.argmax()]
        return values

    @lazy
    def groups(self) -> NDArray[np.intp]:
        if self.outputs or self.tests:
            return row_groups(self.values if self.outputs else self.tests.passed)[0]
        return self._texts

    @lazy
    def voting(self) -> NDArray[np.bool_]:
        """Candidates that all fail have agreed on nothing."""
        if self.outputs:
            return (self.outputs.behaviours != FAILED).any(axis=1)
        return self.tests.passed.any(axis=1) | np.full(self.size, not self._evidence.kind.executes)

    @lazy
    def trivial(self) -> NDArray[np.bool_]:
        """It gives one value whatever the input, or hands its input back."""
        table = self.outputs
        if len(table.cases) < 2:
            return np.zeros(self.size, dtype=bool)
        echoes = [self._evidence.echoes(case) | {None} for case in table.cases]
        rows = [tuple(result.behaviour for result in row) for row in table.rows]
        found = {
            row: len(set(row) - {None}) < 2 or all(map(set.__contains__, echoes, row))
            for row in set(rows)
        }
        return np.array([found[row] for row in rows])

    @lazy
    def _credibility_before_tests(self) -> Vector:
        failing = 1 - self.runs - self._unfinished.sum(axis=1) / max(len(self.outputs.cases), 1)
        marks = self.fails_examples + self.flaws.sum(axis=0) + self.trivial + failing
        return DOUBT**marks * np.exp(1.5 * self.order)

    @lazy
    def credibility(self) -> Vector:
        if not self.generated:
            return self._credibility_before_tests
        passes = self.generated.passed @ self.generated.weights.astype(float)
        flawless = np.where(self.generated.passed.all(axis=1), _FLAWLESS, 1)
        return self._credibility_before_tests * _beside_best(passes, 0.05) * flawless

    @lazy
    def support(self) -> Vector:
        """The credibility of all that behave exactly as it does."""
        return _group_sums(self.groups, self.credibility) * self.voting

    def overlap(self) -> Vector:
        """The same input by input, so that a near miss of a large group counts for something."""
        if len(self.outputs.cases) < 2:
            return np.zeros(self.size)
        values, shares = self.values, self.credibility / self.credibility.sum()
        agreeing = np.array([_group_sums(column - FAILED, shares) for column in values.T]).T
        return np.log(agreeing * (values != FAILED) + 0.05).mean(axis=1)

    def failed_tests(self) -> Vector:
        """A test is as believable as the candidates that pass it."""
        if not self.generated:
            return np.zeros(self.size)
        passed, voters = self.generated.passed, self._credibility_before_tests
        return ~passed @ (self.generated.weights * (voters @ passed) / voters.sum())

    def agreement(self) -> Vector:
        """The log-odds of its support, among the candidates that give any result."""
        total, doubt = self.credibility @ self.voting, 0.25 * self.credibility.max()
        return np.log((self.support + doubt) / (np.maximum(total - self.support, 0) + doubt))

    @lazy
    def order(self) -> Vector:
        return -np.log1p(np.arange(self.size, dtype=float)) * self.ordered

    def likelihood(self) -> Vector:
        samples = self._evidence.samples
        if any(sample.logprob is None for sample in samples):
            return np.zeros(self.size)
        values = np.array([sample.logprob for sample in samples], dtype=float)
        if all(sample.token_count for sample in samples):
            counts = np.array([sample.token_count for sample in samples], dtype=float)
            values *= counts.mean() / counts
        return -np.log1p(values.max() - values) / 4

    def ranker(self) -> Vector:
        chances = np.clip([d.probability for d in self.diagnoses or ()] or 0.5, 0.01, 0.99)
        return np.log(chances / (1 - chances)) / 2

    def literals(self) -> Vector:
        kind = self._evidence.kind
        wanted = literals(kind.task.prompt)
        return np.array([share_used(kind, wanted, p) for p in self._evidence.programs]) - 1

    @lazy
    def _tokens(self) -> list[tuple[str, ...]]:
        return [
            tuple(_TOKEN.findall(p.code.lower().rstrip("; \n"))) for p in self._evidence.programs
        ]

    @lazy
    def _texts(self) -> NDArray[np.intp]:
        """Equal for programs that differ only in layout."""
        if self._evidence.kind.language == "python":
            return _numbers(program.key for program in self._evidence.programs)
        return _numbers(self._tokens)

    @lazy
    def brevity(self) -> Vector:
        return -np.log((np.minimum([len(tokens) for tokens in self._tokens], _LONGEST) + 5) / 25)

    def briefest_alike(self) -> Vector:
        most = np.full(self.size, -np.inf)
        np.maximum.at(most, self.groups, self.brevity)
        return most[self.groups]

    def likeness(self) -> Vector:
        """Its mean overlap in words and pairs of words with the commonest texts."""
        copies = Counter(self._tokens)
        grams = {text: {*text, *pairwise(text)} for text in copies}
        peers = sorted(copies, key=lambda text: (-copies[text], text))[:_MOST_COMPARED]
        overlaps = {
            text: np.average(
                [len(own & grams[peer]) / max(len(own | grams[peer]), 1) for peer in peers],
                weights=[copies[peer] for peer in peers],
            )
            for text, own in grams.items()
        }
        return np.log(np.array([overlaps[text] for text in self._tokens]) + 0.01)

    def alike(self) -> Vector:
        return _group_sums(self.groups)

    def copies(self) -> Vector:
        return _group_sums(self._texts)

    def ways(self) -> Vector:
        """How many different programs behave as it does."""
        return _group_sums(self.groups, 1 / self.copies()) * self.voting


Signal = Callable[[Observations], ArrayLike]

_EITHER: dict[str, Signal] = {
    "sound": lambda seen: -seen.flaws[0],
    "not_empty": lambda seen: -seen.oddities[0],
    "no_nulls": lambda seen: -seen.oddities[1],
    "no_repeats": lambda seen: -seen.oddities[2],
    "literals": Observations.literals,
    "likeness": Observations.likeness,
    "order": lambda seen: seen.order,
    "ranker": Observations.ranker,
}
RANKING: dict[str, Signal] = _EITHER | {
    "runs": lambda seen: seen.runs - 1,
    "examples": lambda seen: -1.0 * seen.fails_examples,
    "tests": lambda seen: -np.log1p(seen.failed_tests()),
    # A beam's later entries are there for being different, so their votes mean less.
    "support": lambda seen: np.log(_beside_best(seen.support, 0.01)) * (not seen.ordered),
    "support_if_ordered": lambda seen: np.log(_beside_best(seen.support, 0.01)) * seen.ordered,
    "overlap": Observations.overlap,
    "reads_arguments": lambda seen: -seen.flaws[1],
    # Padding counts against a program, but a stub must not win for being short.
    "brevity": lambda seen: np.minimum(seen.brevity - np.median(seen.brevity), 0.25),
    "likelihood": Observations.likelihood,
}
CONFIDENCE: dict[str, Signal] = _EITHER | {
    "agreement": Observations.agreement,
    "share_alike": lambda seen: np.log((seen.alike() * seen.voting + 0.5) / (seen.size + 1)),
    "ways": lambda seen: np.log1p(np.minimum(seen.ways(), 10)),
    "copies": lambda seen: (seen.copies() - 1) / seen.size,
    "passes_examples": lambda seen: seen.examples.passed.all(axis=1) * bool(seen.examples),
    "fails_no_example": lambda seen: seen.examples.passed.all(axis=1) - 1.0,
    "tests_passed": lambda seen: np.log1p(np.minimum(_generated(seen).sum(axis=1), 30)),
    "passes_all_tests": lambda seen: _generated(seen).all(axis=1) * bool(seen.generated),
    "briefest_alike": Observations.briefest_alike,
}


def _generated(seen: Observations) -> NDArray[np.bool_]:
    return seen.generated.passed if seen.generated else np.zeros((seen.size, 0), dtype=bool)
