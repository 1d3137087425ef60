"""codepick picks the correct program out of many language-model samples."""

from .api.evaluate import evaluate
from .api.rank import check, rank
from .api.solve import Solution, solve, solve_async
from .api.train import train
from .errors import CodepickError, CodepickWarning, InputError, ModelError, SandboxError
from .formats.pool_files import read_pool
from .pipeline.pools import check_pool, rank_pool
from .problem import Candidate, Problem
from .results import Diagnosis, Evaluation, Failure, Grading, Group, Ranking, Verdict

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
