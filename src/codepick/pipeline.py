"""The one way through for a single problem, behind the library, the commands and all else."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from .errors import InputError
from .evaluation.grading import Grader
from .evaluation.scoreboard import Measured, measure
from .evidence.engine import Engine
from .evidence.gathering import Evidence, Gatherer
from .evidence.workbench import Workbench
from .explanation import leading_groups
from .kinds import open_kind
from .learning.opinions import evaluation_warnings
from .methods.base import Method, Scores
from .problem import Problem
from .results import Grading, Ranking, Verdict

NOT_ISOLATED = (
    "a test needed the candidates' live objects, so its verdicts could be forged; "
    "the strict option refuses such tests"
)


@contextmanager
def _workbench(problem: Problem, engine: Engine) -> Iterator[Workbench]:
    if not problem.candidates:
        raise InputError("candidates: there are none")
    with closing(Workbench(open_kind(problem, engine.settings), engine)) as bench:
        yield bench


def _warnings(
    bench: Workbench, scores: Sequence[Scores] = (), verdicts: Sequence[Verdict] = ()
) -> tuple[str, ...]:
    found = [*(s.warning for s in scores if s.warning), *bench.warnings()]
    if not all(verdict.isolated for verdict in verdicts) and not bench.engine.settings.strict:
        found.append(NOT_ISOLATED)
    return tuple(dict.fromkeys([*found, *bench.engine.take_warnings()]))


def rank_problem(problem: Problem, engine: Engine, name: str, method: Method) -> Ranking:
    return rank_with_scores(problem, engine, name, method)[0]


def rank_with_scores(
    problem: Problem, engine: Engine, name: str, method: Method
) -> tuple[Ranking, Scores]:
    with _workbench(problem, engine) as bench:
        scores = method.rank(Evidence(Gatherer(bench)))
        groups = leading_groups(scores)
    best = int(scores.values.argmax())
    ranking = Ranking(
        id=problem.id,
        method=name,
        best=best,
        code=bench.candidates[best].code,
        scores=scores.values.tolist(),
        language=bench.kind.language,
        groups=groups,
        diagnoses=tuple(scores.diagnoses),
        warnings=_warnings(bench, [scores]),
        meta=problem.meta,
    )
    return ranking, scores


def check_problem(problem: Problem, engine: Engine) -> Grading:
    with _workbench(problem, engine) as bench:
        verdicts = Grader(bench, problem.reference).verdicts()
    warnings = _warnings(bench, verdicts=verdicts)
    return Grading(id=problem.id, verdicts=verdicts, warnings=warnings, meta=problem.meta)


def measure_problem(
    problem: Problem, engine: Engine, methods: Mapping[str, Method], ks: Sequence[int]
) -> Measured:
    with _workbench(problem, engine) as bench:
        grader = Grader(bench, problem.reference)
        if grader.runs_programs:
            bench.afterwards = grader.grade_in
        evidence = Evidence(Gatherer(bench))
        scores = {name: method.rank(evidence) for name, method in methods.items()}
        verdicts = grader.verdicts()
    solution = problem.reference and problem.reference.solution
    overlaps = bench.kind.overlaps(bench.candidates, solution) if solution else None
    figures = measure(scores, verdicts, ks, ran=grader.runs_programs, overlaps=overlaps)
    warnings = _warnings(bench, list(scores.values()), verdicts)
    return Measured(figures, (*warnings, *evaluation_warnings(problem, engine)))
