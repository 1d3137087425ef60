"""The check that a long-lived caller makes at its start."""

from __future__ import annotations

from dataclasses import replace

from . import pipeline
from .errors import SandboxError
from .evidence.engine import Engine
from .problem import Problem
from .settings import Settings

_SECONDS = 10


def require_sandbox(settings: Settings) -> None:
    """So that a broken sandbox cannot pass for a bad model."""
    problem = Problem(
        prompt="",
        candidates=["def f(): return 1", "def f(): return 2"],
        reference={"tests": ["assert f() == 1"]},
    )
    with Engine(replace(settings, timeout=_SECONDS, rule=None, cache=False)) as engine:
        right, wrong = pipeline.check_problem(problem, engine).verdicts
    if not right.passed or wrong.passed:
        raise SandboxError(
            f"the sandbox misjudges a trivial program ({right.message or right.status}); "
            "see `codepick doctor`"
        )
