"""The command that compares methods."""

from pathlib import Path
from typing import Annotated

import typer

from ..api.evaluate import evaluate
from ..api.options import PoolOptions
from ..errors import InputError
from . import console
from .flags import (
    CONFIDENCE,
    JUDGE,
    METHOD_HELP,
    MODELS,
    NO_RUN,
    RUNNING,
    SCALE,
    AsJson,
    with_options,
)
from .rank_commands import count_problems


@with_options(RUNNING | SCALE | MODELS | JUDGE | NO_RUN | CONFIDENCE)
def compare(
    pool: Annotated[Path, typer.Argument(help="A pool with references, or -.", readable=False)],
    options: PoolOptions,
    method: Annotated[
        list[str] | None,
        typer.Option("--method", "-m", metavar="M1,M2", help=f"One or more of {METHOD_HELP}"),
    ] = None,
    k: Annotated[
        list[str] | None, typer.Option("--k", metavar="K1,K2", help="More k, besides 1, 2 and 10.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a page of charts and problems.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare methods on a pool, against a random pick and the best possible one."""
    ks = [part.strip() for part in ",".join(k or []).split(",") if part.strip()]
    if not all(part.isdecimal() for part in ks):
        raise InputError(f"--k takes whole numbers, as in --k 5,20, not {','.join(ks)}")
    methods = ",".join(method or ["auto"])
    with console.progress(
        "Evaluating", lambda: count_problems(pool, options.get("shard"))
    ) as advance:
        evaluation = evaluate(
            pool, methods, k=map(int, ks), report=report, progress=advance, **options
        )
    for failure in evaluation.errors:
        console.complain(failure.error)
    console.warn_of_all(evaluation.warnings.items())
    if as_json:
        console.emit(evaluation.to_dict())
    elif evaluation.problems:
        from .display import show_evaluation

        show_evaluation(evaluation)
    raise typer.Exit(int(bool(evaluation.errors)))
