"""The library's calls. They block, keep no state between calls, and are safe in any thread."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar, Unpack, cast

from ..errors import CodepickWarning
from ..formats.text import FilePath
from ..methods import parse_method
from ..pipeline import one_problem
from ..pipeline.engine import Engine
from ..pipeline.relay import relayed
from ..problem import Candidate, KindName, Problem
from ..results import Grading, Ranking, Verdict
from ..settings import Options, Settings

R = TypeVar("R", bound=Ranking | Grading)

Candidates = Iterable[str | Candidate | Mapping[str, Any]]
Tests = str | Iterable[str | Mapping[str, Any]]


class Arguments(Options, total=False):
    """The options, and the fields of a pool's problem that describe the task."""

    kind: KindName
    entry_point: str
    examples: Tests
    inputs: Iterable[str | Sequence[Any] | Mapping[str, Any]]
    database: FilePath | Mapping[str, FilePath]
    execute: Callable[[str], Any]
    dialect: str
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


def warned(result: R) -> R:
    """For a public call to return, so that the warnings point at its caller."""
    for message in result.warnings:
        warnings.warn(message, CodepickWarning, stacklevel=3)
    return result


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
        ranking = relayed(problem, lambda p: one_problem.rank_problem(p, engine, method, chosen))
    return warned(ranking)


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
        grading = relayed(problem, lambda p: one_problem.check_problem(p, engine))
    return warned(grading).verdicts
