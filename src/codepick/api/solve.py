"""The calls that sample programs for a task, and pick the best."""

from collections.abc import Mapping
from typing import Any, Unpack

from ..models import Model
from ..pipeline.solver import Solution, Solver
from ..problem import Problem, require_language
from .options import FIELDS, SolveArguments
from .rank import warned


def solve(task: str, model: str | Model, **arguments: Unpack[SolveArguments]) -> Solution:
    """Sample programs and tests for the task, run them, and pick the best program.

    >>> solve("Write is_prime(n).", "local:Qwen/Qwen2.5-Coder-1.5B-Instruct", n=20).code
    """
    return warned(solver_for(task, model, arguments).run())


async def solve_async(
    task: str, model: str | Model, **arguments: Unpack[SolveArguments]
) -> Solution:
    """`solve`, off the event loop. Cancelling it stops the sampling and ends the programs."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    solver = solver_for(task, model, arguments)
    # The loop's own few threads also resolve host names, and this would hold one for long.
    thread = ThreadPoolExecutor(1, "codepick-solve")
    try:
        return warned(await asyncio.get_running_loop().run_in_executor(thread, solver.run))
    finally:
        solver.cancel()
        thread.shutdown(wait=False)


def solver_for(task: str, model: str | Model, arguments: Mapping[str, Any]) -> Solver:
    options = dict(arguments)
    fields = {name: options.pop(name, None) for name in (*FIELDS, "tests")}
    require_language(fields["language"])
    return Solver(Problem(prompt=task, candidates=[], **fields), model, options)
