"""The library's calls. They block, keep no state between calls, and are safe in any thread."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar, Unpack, cast

from . import pipeline
from .errors import CodepickError, CodepickWarning, InputError, SetupError
from .evaluation.scoreboard import Scoreboard
from .evidence.engine import Engine
from .formats.pool import Entry, Pool, entries
from .formats.text import FilePath
from .methods import parse_method
from .problem import Candidate, KindName, Problem
from .results import Evaluation, Failure, Grading, Ranking, Verdict
from .sandbox import CancelledError
from .settings import Options, Settings

R = TypeVar("R")
Candidates = Iterable[str | Candidate | Mapping[str, Any]]
Tests = str | Iterable[str | Mapping[str, Any]]
USUAL_KS = (1, 2, 10)


class Arguments(Options, total=False):
    """The options, and the fields of a pool's problem that describe the task."""

    kind: KindName
    entry_point: str
    examples: Tests
    inputs: Iterable[str | Sequence[Any] | Mapping[str, Any]]
    database: FilePath | Mapping[str, FilePath]
    schema: str
    setup: str
    compare: Mapping[str, Any]
    ordered: bool


FIELDS = Arguments.__annotations__.keys() - Options.__annotations__.keys()


def _split(
    prompt: str | Problem, candidates: Candidates | None, arguments: Arguments, **fields: Any
) -> tuple[Problem, Settings]:
    options = {name: value for name, value in arguments.items() if name not in FIELDS}
    settings = Settings.of(cast(Options, options))
    fields |= {name: value for name, value in arguments.items() if name in FIELDS}
    fields = {name: value for name, value in fields.items() if value is not None}
    if not isinstance(prompt, Problem):
        return Problem(prompt=prompt, candidates=candidates, **fields), settings
    if fields or candidates is not None:
        raise TypeError("give either a Problem, or a prompt with its candidates and tests")
    return prompt, settings


def _warn(messages: Sequence[str]) -> None:
    for message in messages:
        warnings.warn(message, CodepickWarning, stacklevel=3)


def rank(
    prompt: str | Problem,
    candidates: Candidates | None = None,
    tests: Tests | None = None,
    *,
    method: str = "auto",
    **arguments: Unpack[Arguments],
) -> Ranking:
    """Pick the best of the candidates. The tests may be a model's own, and partly wrong.

    >>> rank("Write double(x).", replies, tests=["assert double(2) == 4"]).code
    """
    problem, settings = _split(prompt, candidates, arguments, tests=tests)
    chosen = parse_method(method)
    with Engine(settings) as engine:
        ranking = pipeline.rank_problem(problem, method, chosen, engine)
    _warn(ranking.warnings)
    return ranking


def check(
    prompt: str | Problem,
    candidates: Candidates | None = None,
    tests: Tests | None = None,
    *,
    solution: str | None = None,
    answer: Any = None,
    **arguments: Unpack[Arguments],
) -> list[Verdict]:
    """Grade each candidate by trusted tests, by an answer, or by what a solution gives."""
    given = {"tests": tests, "solution": solution, "answer": answer}
    reference = {name: value for name, value in given.items() if value is not None} or None
    problem, settings = _split(prompt, candidates, arguments, reference=reference)
    with Engine(settings) as engine:
        grading = pipeline.check_problem(problem, engine)
    _warn(grading.warnings)
    return grading.verdicts


def over_pool(
    pool: Pool, settings: Settings, work: Callable[[Problem, Engine], R]
) -> Iterator[R | Failure]:
    """Results in the pool's order. One problem's trouble is a `Failure`, and the rest go on."""
    with Engine(settings) as engine:

        def handle(entry: Entry | Failure) -> R | Failure:
            if isinstance(entry, Failure):
                return entry
            try:
                return work(entry.problem, engine)
            except (SetupError, CancelledError):
                raise
            except CodepickError as error:
                cause = str(error)
            except Exception as error:
                cause = f"codepick itself failed, with {type(error).__name__}: {error}"
            return Failure(id=entry.problem.id, error=f"{entry.origin}: {cause}")

        yield from engine.stream(handle, entries(pool))


def rank_pool(
    pool: Pool, method: str = "auto", **options: Unpack[Options]
) -> Iterator[Ranking | Failure]:
    """Rank each problem of a file, or of any iterable, as the results are asked for."""
    chosen = parse_method(method)
    return over_pool(
        pool,
        Settings.of(options),
        lambda problem, engine: pipeline.rank_problem(problem, method, chosen, engine),
    )


def check_pool(pool: Pool, **options: Unpack[Options]) -> Iterator[Grading | Failure]:
    """Grade each problem of a file, or of any iterable, by its `reference`."""
    return over_pool(pool, Settings.of(options), pipeline.check_problem)


def evaluate(
    pool: Pool,
    methods: str | Iterable[str] = "auto",
    *,
    k: Iterable[int] = (),
    progress: Callable[[], object] | None = None,
    **options: Unpack[Options],
) -> Evaluation:
    """Compare methods on a pool that has references. `k` adds to the usual 1, 2 and 10.

    `progress` is called once for each problem that is finished.
    """
    given = methods.split(",") if isinstance(methods, str) else methods
    names = [name.strip() for name in given if name.strip()]
    chosen = {name: parse_method(name).expected() for name in names if name != "oracle"}
    ks = sorted({*USUAL_KS, *k})
    if ks[0] < 1:
        raise InputError(f"k must be 1 or more, not {ks[0]}")
    settings, board = Settings.of(options), Scoreboard([n for n in names if n != "oracle"])
    for result in over_pool(
        pool,
        settings,
        lambda problem, engine: pipeline.measure_problem(problem, chosen, ks, engine),
    ):
        board.add(result)
        if progress:
            progress()
    signature = {n: v for n, v in vars(settings).items() if n not in ("workers", "cache", "models")}
    return board.evaluation(settings.seed, signature | settings.models.signature())
