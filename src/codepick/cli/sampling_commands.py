"""The commands that sample from a model."""

from __future__ import annotations

import os
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from ..api.options import ModelOptions, Options, SolveArguments
from ..api.solve import solver_for
from ..errors import InputError
from ..formats import text
from ..formats.output import STANDARD_OUTPUT, folder_of, require_unread, writing_records
from ..models.loader import open_sampling
from ..settings import Settings
from . import console, usage
from .asking import ask_at_terminal
from .confidence_options import with_confidence
from .model_options import with_models, with_models_unranked, with_sampling
from .options import AllowSuperuser, AsJson, CacheDir, Context, with_options, with_task_fields
from .rank_commands import METHOD_HELP, count_problems

ModelName = Annotated[
    str,
    typer.Option(
        "--model",
        metavar="MODEL",
        envvar="CODEPICK_MODEL",
        show_default=False,
        help="NAME on the server of OPENAI_BASE_URL, NAME@URL on another, or local:NAME for a hub "
        "name or a folder. Put base: before the name of a model that has no chat.",
    ),
]


@with_options
@with_confidence
@with_models
@with_sampling
@with_task_fields
def solve(
    prompt: Annotated[
        str,
        typer.Argument(
            metavar="TASK",
            help="What to write, in words or as a function's signature. - is standard input.",
        ),
    ],
    model: ModelName,
    task: dict[str, Any],
    sampling: dict[str, Any],
    models: ModelOptions,
    options: Options,
    method: Annotated[str, typer.Option("--method", "-m", help=METHOD_HELP)] = "auto",
    per_round: Annotated[
        int | None,
        typer.Option(metavar="N", help="Sample N at a time, and stop early once confident."),
    ] = None,
    agreement: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Stop instead once this share behaves like the pick."),
    ] = None,
    interactive: Annotated[
        bool, typer.Option("--interactive", help="Ask you which output is right, and rank again.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Sample programs and tests for a task, run them, and pick the best."""
    if prompt == text.STANDARD_INPUT:
        if interactive:
            raise InputError("--interactive needs standard input, so give the task as text")
        prompt = text.read_text(prompt)
    elif not any(map(str.isspace, prompt)) and os.path.isfile(prompt):
        raise InputError(
            f"the task is text. To read it from that file: codepick solve - < {prompt}"
        )
    task.pop("files", None)
    own = {"method": method, "per_round": per_round, "agreement": agreement}
    with usage.reported(models, live=not interactive) as counted:
        arguments = cast(SolveArguments, {**task, **sampling, **options, **counted, **own})
        solution = solver_for(prompt, model, arguments).run(
            ask_at_terminal if interactive else None
        )
    if as_json:
        console.emit(solution.to_dict())
    else:
        from .display import show_ranking

        show_ranking(solution)
        console.out().print(
            f"{solution.agreement:.0%} of the candidates behave like the pick; "
            f"tests: {len(solution.problem.tests)}; rounds: {solution.rounds}",
            style="dim",
        )
    console.warn_of_all((warning, 1) for warning in solution.warnings)


@with_models_unranked
@with_sampling
def generate(
    problems: Annotated[
        Path,
        typer.Argument(help="A pool, whose problems need only a prompt, or -.", readable=False),
    ],
    model: ModelName,
    sampling: dict[str, Any],
    models: ModelOptions,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The pool to write.")
    ] = Path(STANDARD_OUTPUT),
    logprobs: Annotated[
        bool,
        typer.Option("--logprobs", help="Score the candidates that have no log-probability."),
    ] = False,
    seed: Annotated[int, typer.Option(help="Another seed draws other samples.")] = 0,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Neither read nor write local models' scores.")
    ] = False,
    cache_dir: CacheDir = None,
    context: Context = None,
    allow_superuser: AllowSuperuser = False,
) -> None:
    """Fill a pool with the candidates, tests and log-probabilities that it lacks."""
    from ..pipeline.generation import Generation

    require_unread("--output", output, [problems])
    errors, warnings = set[str](), Counter[str]()
    with usage.reported(models) as counted:
        options = {**sampling, **counted, "seed": seed, "cache": not no_cache}
        options |= {"cache_dir": cache_dir, "context": context, "allow_superuser": allow_superuser}
        generation = Generation(
            open_sampling(model, options),
            Settings.of(options),
            logprobs=logprobs or models["scorer"] is not None,
            folder=folder_of(output),
        )
        with (
            writing_records(output) as write,
            console.progress("Generating", lambda: count_problems(problems)) as advance,
            closing(generation.fill(problems)) as lines,
        ):
            for line in lines:
                if line.record is not None:
                    write(line.record)
                if line.error and line.error not in errors:
                    errors.add(line.error)
                    console.complain(line.error)
                warnings.update(line.warnings)
                advance()
    console.warn_of_all(warnings.most_common())
    raise typer.Exit(int(bool(errors)))
