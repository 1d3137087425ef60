"""codepick picks the correct program out of many language-model samples."""

from .api import check, rank
from .errors import CodepickError, CodepickWarning, InputError, ModelError, SandboxError
from .evaluating import evaluate
from .formats.pool import read_pool
from .learning.training import train
from .pools import check_pool, rank_pool
from .problem import Candidate, Problem
from .results import Diagnosis, Evaluation, Failure, Grading, Group, Ranking, Verdict
from .solving import Solution, solve, solve_async

__version__ = "0.1.0"

__all__ = [
    "Candidate",
    "CodepickError",
    "CodepickWarning",
    "Diagnosis",
    "Evaluation",
    "Failure",
    "Grading",
    "Group",
    "InputError",
    "ModelError",
    "Problem",
    "Ranking",
    "SandboxError",
    "Solution",
    "Verdict",
    "check",
    "check_pool",
    "evaluate",
    "rank",
    "rank_pool",
    "read_pool",
    "solve",
    "solve_async",
    "train",
]
