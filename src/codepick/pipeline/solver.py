"""From a task to a checked program: sample, rank, and sample more while the pick is in doubt."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..errors import InputError
from ..methods import parse_method
from ..methods.base import Scores
from ..methods.likelihood import ByLikelihood, Coder
from ..models.loader import open_sampling
from ..models.protocol import Model, Usage
from ..problem import Candidate, Problem, Task
from ..results import Ranking
from ..settings import USUAL_CONFIDENCE, PositiveCount, Settings, Share, Validated
from .engine import Engine
from .one_problem import rank_task, require_confidence
from .questions import Ask

USUAL_AGREEMENT, USUAL_ROUND = 0.7, 5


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


class _Rounds(Validated):
    method: str = "auto"
    per_round: PositiveCount | None = None
    agreement: Share | None = None


class Solver:
    def __init__(self, problem: Problem, model: str | Model, options: dict[str, Any]) -> None:
        self._problem, self._sampling = problem, open_sampling(model, options)
        if not (self._sampling.n or self._sampling.greedy):
            raise InputError("n: should be greater than or equal to 1, not 0")
        own = _Rounds.taken_from(options)
        self._name, self._method, self._enough = own.method, parse_method(own.method), own.agreement
        self._engine = Engine(settings := Settings.of(options))
        require_confidence(settings, self._name, self._method)
        usual = self._sampling.n if settings.min_confidence is None else USUAL_ROUND
        self._per_round = own.per_round or usual

    def cancel(self) -> None:
        self._engine.sandbox.cancelled.set()

    def run(self, ask: Ask | None = None) -> Solution:
        """`ask` is put the questions that the final candidates leave open."""
        with self._engine as engine:
            return self._solve(engine, ask)

    def _solve(self, engine: Engine, ask: Ask | None) -> Solution:
        from ..models.sampler import Sampler

        sampling = self._sampling
        sampler = Sampler(self._problem, sampling, engine.session, engine.sandbox)
        tests, runs = self._problem.tests, self._method.runs_programs
        greedy = sampler.greedy() if sampling.greedy else []
        sampled: list[Candidate] = []
        for rounds, wanted in enumerate(self._totals(), 1):
            if rounds == 1 and runs and not tests:
                # Under a budget, programs must not use up what their tests need.
                few = engine.settings.budget and max(sampling.test_samples, 1)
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
            ranking, scores = rank_task(Task.of(problem), engine, self._name, self._method)
            alike = self._alike(problem, ranking.best, scores)
            if self._is_settled(ranking, alike) or sampler.shortfall:
                break
        if ask:
            ranking, scores = rank_task(Task.of(problem), engine, self._name, self._method, ask)
            alike = self._alike(problem, ranking.best, scores)
        notes = [*sampler.warnings, *ranking.warnings]
        if sampler.shortfall:
            notes.append(f"sampling stopped early, since {sampler.shortfall}")
        return Solution(
            **vars(replace(ranking, warnings=tuple(dict.fromkeys(notes)))),
            problem=problem,
            agreement=alike / len(candidates),
            rounds=rounds,
            usage=engine.session.meter.usage,
        )

    def _is_settled(self, ranking: Ranking, alike: int) -> bool:
        if ranking.confidence is None or self._enough is not None:
            share = alike / len(ranking.scores)
            agreed = alike > 1 and share >= (self._enough or USUAL_AGREEMENT)
            return agreed and not ranking.abstained
        least = self._engine.settings.min_confidence
        return ranking.confidence >= (USUAL_CONFIDENCE if least is None else least)

    def _totals(self) -> list[int]:
        """How many samples there are after each round."""
        step = max(self._per_round, 1)
        return [*range(step, self._sampling.n, step), self._sampling.n]

    def _lend_scorer(self, engine: Engine, candidates: list[Candidate]) -> None:
        """The generator scores too, where no other model does and its samples do not suffice."""
        method = self._method
        sufficient = isinstance(method, Coder) and all(c.logprob is not None for c in candidates)
        if isinstance(method, ByLikelihood) and engine.scorer is None and not sufficient:
            engine.scorer = self._sampling.model

    def _alike(self, problem: Problem, best: int, scores: Scores) -> int:
        """Those that gave the pick's results or, where none were compared, have its program."""
        if (table := scores.basis) and not self._method.reads_only:
            marks = table.behaviours if scores.by_value else table.passed
            # Candidates that all fail have agreed on nothing.
            return int((marks == marks[best]).all(axis=1).sum() * table.passed[best].any())
        kind = self._engine.kind(Task.of(problem))
        programs = [kind.extract(candidate.text) for candidate in problem.candidates]
        return sum(p.parses and p.key == programs[best].key for p in programs)
