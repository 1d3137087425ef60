"""What the rest of codepick asks of a trained ranker. Importing this needs no torch."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..problem import Problem
from ..results import Diagnosis

if TYPE_CHECKING:
    from ..evidence.engine import Engine
    from ..evidence.gathering import Gatherer


def diagnose(gatherer: Gatherer, **asked: Any) -> list[Diagnosis] | None:
    """The ranker's view of each candidate, or None where no ranker was given."""
    return None


def evaluation_warnings(problem: Problem, engine: Engine) -> list[str]:
    return []
