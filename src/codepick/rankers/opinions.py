"""What the rest of codepick asks of a trained ranker. Importing this needs no torch."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import OptionError
from ..problem import Problem
from ..results import Diagnosis

if TYPE_CHECKING:
    from ..evidence.gathering import Gatherer
    from ..pipeline.engine import Engine


def diagnose(
    gatherer: Gatherer, method: str | None = None, name: str | None = None, feedback: bool = False
) -> list[Diagnosis] | None:
    """The view of the first ranker of this method and name, or None where there is none."""
    rankers = gatherer.executor.engine.settings.models.rankers
    suited = [ranker for ranker in rankers if method in (None, ranker.description.hparams.method)]
    named = [ranker for ranker in suited if name is None or ranker.is_called(name)]
    if rankers and not named:
        given = ", ".join(f"{r.given} is for {r.description.hparams.method}" for r in rankers)
        called = f" called {name}" if name else ""
        raise OptionError(f"no ranker{called} was given for {method}: {given}")
    if not named:
        return None
    from .predictions import diagnoses

    return diagnoses(named[0], gatherer, feedback=feedback)


def evaluation_warnings(problem: Problem, engine: Engine) -> list[str]:
    found = []
    for ranker in engine.settings.models.rankers:
        from ..training.splits import database_mark, problem_marks

        if not ranker.description.seen_problems.isdisjoint(problem_marks(problem)):
            seen = "this problem"
        elif database_mark(problem) in ranker.description.seen_databases:
            seen = "this problem's database"
        else:
            continue
        found.append(
            f"the ranker {ranker.given} has seen {seen} in training, so it may look too good"
        )
    return found
