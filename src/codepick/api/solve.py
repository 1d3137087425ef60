"""From a task to a checked program: sample, rank, and sample more while the pick is in doubt."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Unpack, cast

from ..kinds import open_kind
from ..methods import parse_method
from ..methods.base import Scores
from ..methods.likelihood import ByLikelihood, Coder
from ..models import Model, Usage
from ..models.loader import Sampling, SamplingOptions, require_count, require_share
from ..pipeline import one_problem
from ..pipeline.engine import Engine
from ..pipeline.questions import Ask
from ..problem import Candidate, Problem
from ..results import Ranking
from ..settings import USUAL_CONFIDENCE, Options, Settings
from .rank import FIELDS, Arguments, Tests, warned

USUAL_AGREEMENT, USUAL_ROUND = 0.7, 5


class SolveArguments(Arguments, SamplingOptions, total=False):
    method: str
    """How to pick. The default is "auto"."""
    tests: Tests
    """Tests that may be wrong, in place of sampled ones."""
    per_round: int | None
    """Sample so many programs at a time, and stop before `n` once the pick is confident."""
    agreement: float | None
    """Stop instead once this share of the candidates behaves like the pick."""


@dataclass(frozen=True, kw_only=True)
class Solution(Ranking):
    """A pick among sampled candidates."""

    problem: Problem = field(repr=False)
    """The task with all that was sampled for it. `rank` takes it as it is."""
    agreement: float
    """The share of the candidates that behaved like the pick."""
    rounds: int
    usage: Usage

    def to_dict(self) -> dict[str, Any]:
        names = {"kind", "entry_point", "candidates", "tests", "inputs"}
        sampled = self.problem.model_dump(mode="json", include=names, exclude_none=True)
        counts = {"agreement": self.agreement, "rounds": self.rounds, "usage": asdict(self.usage)}
        return super().to_dict() | sampled | counts


def solve(task: str, model: str | Model, **arguments: Unpack[SolveArguments]) -> Solution:
    """Sample programs and tests for the task, run them, and pick the best program.

    >>> solve("Write is_prime(n).", "local:Qwen/Qwen2.5-Coder-1.5B-Instruct", n=20).code
    """
    return warned(Solver(task, model, arguments).run())


async def solve_async(
    task: str, model: str | Model, **arguments: Unpack[SolveArguments]
) -> Solution:
    """`solve`, off the event loop. Cancelling it stops the sampling and ends the programs."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    solver = Solver(task, model, arguments)
    # The loop's own few threads also resolve host names, and this would hold one for long.
    thread = ThreadPoolExecutor(1, "codepick-solve")
    try:
        return warned(await asyncio.get_running_loop().run_in_executor(thread, solver.run))
    finally:
        solver.cancel()
        thread.shutdown(wait=False)


class Solver:
    def __init__(self, task: str, model: str | Model, arguments: SolveArguments) -> None:
        rest: dict[str, Any] = dict(arguments)
        self._name = rest.pop("method", "auto")
        self._method = parse_method(self._name)
        fields = {name: rest.pop(name, None) for name in (*FIELDS, "tests")}
        self._problem = Problem(prompt=task, candidates=[], **fields)
        self._sampling = Sampling.taken_from(model, rest)
        per_round = rest.pop("per_round", None)
        if per_round is None and rest.get("min_confidence") is not None:
            per_round = USUAL_ROUND
        self._per_round = self._sampling.n if per_round is None else per_round
        self._enough = rest.pop("agreement", None)
        require_count("n", self._sampling.n, int(not self._sampling.greedy))
        require_count("per_round", self._per_round, int(per_round is not None))
        if self._enough is not None:
            require_share("agreement", self._enough)
        self._settings = Settings.of(cast(Options, rest))
        one_problem.require_confidence(self._settings, self._name, self._method)
        self._cancelled = threading.Event()
        self._on_cancel: Callable[[], None] = lambda: None

    def cancel(self) -> None:
        self._cancelled.set()
        self._on_cancel()

    def run(self, ask: Ask | None = None) -> Solution:
        """`ask` is put the questions that the final candidates leave open."""
        with Engine(self._settings) as engine:
            self._on_cancel = engine.sandbox.cancelled.set
            if self._cancelled.is_set():
                self._on_cancel()
            return self._solve(engine, ask)

    def _solve(self, engine: Engine, ask: Ask | None) -> Solution:
        from ..models.sampler import Sampler

        sampling = self._sampling
        sampler = Sampler(self._problem, sampling, self._settings, engine.models)
        tests, runs = self._problem.tests, self._method.runs_programs
        greedy = sampler.greedy() if sampling.greedy else []
        sampled: list[Candidate] = []
        for rounds, wanted in enumerate(self._totals(), 1):
            if rounds == 1 and runs and not tests:
                # Under a budget, programs must not use up what their tests need.
                few = self._settings.models.budget and max(sampling.test_samples, 1)
                sampled = sampler.programs(min(wanted, few or wanted))
                tests = sampler.tests(greedy + sampled) if greedy or sampled else []
            sampled += sampler.programs(wanted - len(sampled), sampled)
            if not (candidates := greedy + sampled):
                raise sampler.nothing_came()
            inputs = self._problem.inputs or (
                sampler.inputs(candidates) if runs and not tests else []
            )
            found = {"candidates": candidates, "tests": tests, "inputs": inputs}
            problem = sampler.problem.model_copy(update=found)
            self._lend_scorer(engine, candidates)
            ranking, scores = one_problem.rank_with_scores(
                problem, engine, self._name, self._method
            )
            alike = self._alike(problem, ranking.best, scores)
            if self._is_settled(ranking, alike) or sampler.shortfall:
                break
        if ask:
            ranking, scores = one_problem.rank_with_scores(
                problem, engine, self._name, self._method, ask
            )
            alike = self._alike(problem, ranking.best, scores)
        notes = [*sampler.warnings, *ranking.warnings]
        if sampler.shortfall:
            notes.append(f"sampling stopped early, since {sampler.shortfall}")
        return Solution(
            **vars(replace(ranking, warnings=tuple(dict.fromkeys(notes)))),
            problem=problem,
            agreement=alike / len(candidates),
            rounds=rounds,
            usage=engine.models.meter.usage,
        )

    def _is_settled(self, ranking: Ranking, alike: int) -> bool:
        if ranking.confidence is None or self._enough is not None:
            share = alike / len(ranking.scores)
            agreed = alike > 1 and share >= (self._enough or USUAL_AGREEMENT)
            return agreed and not ranking.abstained
        least = self._settings.min_confidence
        return ranking.confidence >= (USUAL_CONFIDENCE if least is None else least)

    def _totals(self) -> list[int]:
        """How many samples there are after each round."""
        step = max(self._per_round, 1)
        return [*range(step, self._sampling.n, step), self._sampling.n]

    def _lend_scorer(self, engine: Engine, candidates: list[Candidate]) -> None:
        """The generator scores too, where no other model does and its samples do not suffice."""
        method, models = self._method, engine.settings.models
        sufficient = isinstance(method, Coder) and all(c.logprob is not None for c in candidates)
        if isinstance(method, ByLikelihood) and models.scorer is None and not sufficient:
            lent = replace(models, scorer=self._sampling.model)
            engine.settings = replace(engine.settings, models=lent)

    def _alike(self, problem: Problem, best: int, scores: Scores) -> int:
        """Those that gave the pick's results or, where none were compared, have its program."""
        if (table := scores.basis) and not self._method.reads_only:
            marks = table.behaviours if scores.by_value else table.passed
            # Candidates that all fail have agreed on nothing.
            return int((marks == marks[best]).all(axis=1).sum() * table.passed[best].any())
        kind = open_kind(problem, self._settings)
        programs = [kind.extract(candidate.text) for candidate in problem.candidates]
        return sum(p.parses and p.key == programs[best].key for p in programs)
