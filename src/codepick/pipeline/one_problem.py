"""The one way through for a single problem, behind the library, the commands and all else."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from ..errors import InputError, OptionError
from ..evaluation.grading import Grader
from ..evaluation.scoreboard import Measured, measure
from ..evidence.executor import Executor
from ..evidence.gathering import Evidence, Gatherer
from ..kinds import open_kind
from ..methods.base import Method, Scores
from ..problem import Problem
from ..rankers.opinions import evaluation_warnings
from ..results import Grading, Ranking, Verdict
from ..settings import Settings
from .engine import Engine
from .explanation import leading_groups
from .questions import Ask, clarified

NOT_ISOLATED = (
    "a test needed the candidates' live objects, so its verdicts could be forged; "
    "the strict option refuses such tests"
)


@contextmanager
def workbench(problem: Problem, engine: Engine) -> Iterator[Executor]:
    if not problem.candidates:
        raise InputError("candidates: there are none")
    with closing(Executor(open_kind(problem, engine.settings), engine)) as executor:
        yield executor


def _warnings(
    executor: Executor, scores: Sequence[Scores] = (), verdicts: Sequence[Verdict] = ()
) -> tuple[str, ...]:
    found = [*(s.warning for s in scores if s.warning), *executor.warnings()]
    if not all(verdict.isolated for verdict in verdicts) and not executor.engine.settings.strict:
        found.append(NOT_ISOLATED)
    return tuple(dict.fromkeys([*found, *executor.engine.take_warnings()]))


def require_confidence(settings: Settings, name: str, method: Method) -> None:
    if settings.min_confidence and not method.gives_confidence:
        raise OptionError(f"{name} gives no confidence to abstain by; auto does")


def rank_problem(problem: Problem, engine: Engine, name: str, method: Method) -> Ranking:
    return rank_with_scores(problem, engine, name, method)[0]


def rank_with_scores(
    problem: Problem, engine: Engine, name: str, method: Method, ask: Ask | None = None
) -> tuple[Ranking, Scores]:
    require_confidence(engine.settings, name, method)
    least = engine.settings.min_confidence
    with workbench(problem, engine) as executor:
        evidence = Evidence(Gatherer(executor))
        scores = method.rank(evidence)
        if ask:
            scores = clarified(evidence, method, scores, ask)
        groups = leading_groups(scores)
    best = int(scores.values.argmax())
    ranking = Ranking(
        id=problem.id,
        method=name,
        best=best,
        code=executor.candidates[best].code,
        scores=scores.values.tolist(),
        confidence=scores.confidence,
        abstained=least is not None and (scores.confidence or 0.0) < least,
        language=executor.kind.language,
        groups=groups,
        wrong_tests=tuple(scores.wrong_tests),
        diagnoses=tuple(scores.diagnoses),
        warnings=_warnings(executor, [scores]),
        meta=problem.meta,
    )
    return ranking, scores


def check_problem(problem: Problem, engine: Engine) -> Grading:
    with workbench(problem, engine) as executor:
        verdicts = Grader(executor, problem.reference).verdicts()
    warnings = _warnings(executor, verdicts=verdicts)
    return Grading(id=problem.id, verdicts=verdicts, warnings=warnings, meta=problem.meta)


def measure_problem(
    problem: Problem,
    engine: Engine,
    methods: Mapping[str, Method],
    ks: Sequence[int],
    *,
    for_report: bool = False,
) -> Measured:
    with workbench(problem, engine) as executor:
        grader, gatherer, found = Grader(executor, problem.reference), Gatherer(executor), None
        if grader.runs_programs:
            executor.afterwards = grader.grade_in
        scores = {name: method.rank(Evidence(gatherer)) for name, method in methods.items()}
        verdicts = grader.verdicts()
        warnings = _warnings(executor, list(scores.values()), verdicts)
        if for_report:
            from ..evaluation.report.study import study

            found = study(problem, gatherer, methods, scores, verdicts)
    solution = problem.reference and problem.reference.solution
    overlaps = executor.kind.overlaps(executor.candidates, solution) if solution else None
    figures = measure(scores, verdicts, ks, ran=grader.runs_programs, overlaps=overlaps)
    picks = {
        name: (s.confidence, verdicts[int(s.values.argmax())].passed)
        for name, s in scores.items()
        if s.confidence is not None
    }
    return Measured(figures, (*warnings, *evaluation_warnings(problem, engine)), picks, found)
