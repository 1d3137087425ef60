"""The commands that rank, grade and compare. Each is a thin front on a library call."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from .. import pools
from ..errors import CodepickError, InputError
from ..evaluating import evaluate
from ..formats import sources, text
from ..formats.output import writing_records
from ..formats.pool import Pool
from ..formats.samples import sample_record
from ..methods import METHODS
from ..results import Failure, Grading, Ranking
from ..settings import Options
from . import console
from .model_options import with_scoring
from .options import AsJson, Files, with_options, with_task

R = TypeVar("R", Ranking, Grading)

METHOD_HELP = f"{', '.join(METHODS)}. Add options as in codet:dedupe=both."


def _pool(files: Sequence[Path], task: dict[str, Any]) -> tuple[Pool, list[str]]:
    """The problems, and the candidates' names where they are files."""
    if task or sources.are_sources(files):
        if not sources.are_sources(files) and any(".json" in file.name for file in files):
            raise InputError("a pool holds its own task, so it takes no flags that describe one")
        problem = sources.problem_from_files(files, **task)
        return [problem], [str(file) for file in files]
    if len(files) > 1:
        raise InputError(
            "give one pool at a time, or join them: cat a.jsonl b.jsonl | codepick ... -"
        )
    return files[0], []


def count_problems(pool: Pool) -> int | None:
    """For the progress bar, so only a guess: the lines that start an object."""
    if not isinstance(pool, str | os.PathLike) or not Path(pool).is_file():
        return None
    try:
        return sum(line.startswith("{") for line in text.lines(pool)) or None
    except CodepickError:
        return None


def _report(
    results: Iterator[R | Failure],
    pool: Pool,
    verb: str,
    show: Callable[[R], None],
    *,
    as_json: bool,
) -> int:
    """Print results as they come, and return the exit status."""
    failures, warnings = 0, Counter[str]()
    with closing(results), console.progress(verb, lambda: count_problems(pool)) as advance:  # type: ignore[type-var]
        for result in results:
            if as_json:
                console.emit(result.to_dict())
            if isinstance(result, Failure):
                failures += 1
                # The files of a quick job are not a pool with problems in it.
                if isinstance(pool, list):
                    raise InputError(result.error.removeprefix("problem 0: "))
                console.complain(result.error)
            else:
                warnings.update(result.warnings)
                show(result)
            advance()
    console.warn_of_all(warnings.most_common())
    return int(failures > 0)


@with_options
@with_scoring
@with_task
def rank(
    files: Files,
    task: dict[str, Any],
    options: Options,
    method: Annotated[str, typer.Option("--method", "-m", help=METHOD_HELP)] = "auto",
    samples: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write the picks for human-eval or EvalPlus."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Pick the best candidate for each problem."""
    read = [*files, *task.pop("files", ())]
    pool, names = _pool(files, task)
    if samples and samples.exists() and any(f.exists() and samples.samefile(f) for f in read):
        raise InputError(f"--samples would overwrite {samples}, which is being read")
    results = pools.rank_pool(pool, method, **options)
    with writing_records(samples) if samples else nullcontext() as write:

        def show(ranking: Ranking) -> None:
            if write:
                write(sample_record(ranking))
            if not as_json:
                from .display import show_ranking

                show_ranking(ranking, names)

        status = _report(results, pool, "Ranking", show, as_json=as_json)
    raise typer.Exit(status)


@with_options
@with_task
def check(files: Files, task: dict[str, Any], options: Options, as_json: AsJson = False) -> None:
    """Grade every candidate by its problem's reference, or by --tests."""
    task.pop("files", None)
    trusted = [*task.pop("examples", []), *task.pop("tests", [])]
    pool, names = _pool(files, task | ({"reference": {"tests": trusted}} if trusted else {}))
    if names and not trusted:
        raise InputError("there is nothing to grade by: add --tests FILE")

    def show(grading: Grading) -> None:
        if not as_json:
            from .display import show_grading

            show_grading(grading, names)

    results = pools.check_pool(pool, **options)
    raise typer.Exit(_report(results, pool, "Checking", show, as_json=as_json))


@with_options
def demo(options: Options) -> None:
    """Rank a small bundled pool, offline."""
    from .display import show_evaluation, show_ranking

    console.out().print(
        "An illustration: these candidates and tests were written for this demo.\n",
        style="dim",
    )
    with resources.as_file(resources.files("codepick") / "demo.jsonl") as pool:
        status = _report(
            pools.rank_pool(pool, **options), pool, "Ranking", show_ranking, as_json=False
        )
        console.out().print("Graded by hidden tests that no method saw:\n")
        show_evaluation(evaluate(pool, "auto,first", **options))
    raise typer.Exit(status)
