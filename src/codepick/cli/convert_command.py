"""The command that makes a pool from other tools' files."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from ..formats.convert import registry
from ..formats.output import STANDARD_OUTPUT, folder_of, require_unread, writing_records
from . import console
from .options import flag

if TYPE_CHECKING:
    from ..formats.convert.tasks import Format

_MOST_ERRORS = 20
_SOME = "For some formats"


def convert(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="[FORMAT] FILES...",
            help="Files of tasks and of samples, in any order. The format is told from their "
            f"fields unless you name it: {', '.join(registry.MODULES)} (CSV, Parquet or JSON).",
            show_default=False,
        ),
    ],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="POOL", help="Gzipped if it ends in .gz.")
    ] = STANDARD_OUTPUT,
    all_tasks: Annotated[
        bool, typer.Option("--all-tasks", help="Keep the tasks that no sample is for.")
    ] = False,
    ordered: Annotated[
        bool, typer.Option("--ordered", help="The samples come best first.")
    ] = False,
    expose_inputs: Annotated[
        bool,
        typer.Option(
            "--expose-inputs", help="Show methods the hidden tests' inputs, as LEVER's paper does."
        ),
    ] = False,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=NAME", help="Read a field from the column of that name."),
    ] = None,
    per_task: Annotated[
        int, typer.Option(min=1, metavar="N", help="Samples without ids come N lines to a task.")
    ] = 1,
    base_only: Annotated[
        bool, flag(_SOME, "evalplus, codecontests: leave out the generated tests.", "--base-only")
    ] = False,
    shown: Annotated[
        int, flag(_SOME, "mbpp: how many of the asserts the model saw.", metavar="N")
    ] = 0,
    challenge: Annotated[
        bool, flag(_SOME, "mbpp: grade by the challenge tests too.", "--challenge")
    ] = False,
    databases: Annotated[
        Path | None, flag(_SOME, "spider, table: where the databases are.", metavar="FOLDER")
    ] = None,
    kind: Annotated[
        str | None, flag(_SOME, "openai-batch, table: the kind of program.", metavar="KIND")
    ] = None,
) -> None:
    """Make a pool from a benchmark's tasks and a model's samples."""
    from ..formats.convert.conversion import Conversion
    from ..formats.convert.tasks import Choices

    form, paths = _format_and_paths(arguments)
    require_unread("--output", output, paths)
    if shown < 0:
        raise InputError(f"--shown takes a count, not {shown}")
    choices = Choices(
        pool_folder=folder_of(output),
        all_tasks=all_tasks,
        ordered=ordered,
        expose_inputs=expose_inputs,
        columns=_columns(column or []),
        per_task=per_task,
        base_only=base_only,
        shown=shown,
        challenge=challenge,
        databases=databases,
        kind=kind,
    )
    errors: dict[str, None] = {}

    def report(message: str) -> None:
        if message not in errors and len(errors) < _MOST_ERRORS:
            console.complain(message)
        errors[message] = None

    conversion = Conversion(form, paths, choices, report)
    tasks = samples = 0
    with writing_records(output) as write, console.progress("Converting", lambda: None) as advance:
        for problem in conversion:
            write(problem)
            tasks, samples = tasks + 1, samples + len(problem["candidates"])
            advance()
        if len(errors) > _MOST_ERRORS:
            console.complain(f"and {len(errors) - _MOST_ERRORS} more")
        if not tasks:
            raise InputError("nothing could be converted, so no pool was written")
    if conversion.unexposed:
        console.warn(
            f"no input was exposed for {_count(conversion.unexposed, 'problem')}, "
            "whose hidden tests make no call with plain values"
        )
    left = conversion.unsampled
    if conversion.unread:
        console.note(f"kept in meta: {', '.join(conversion.unread)}; --column reads one as a field")
    console.note(
        f"{conversion.format.name}: {_count(tasks, 'problem')}, {_count(samples, 'candidate')}"
        + (f"; left out {_count(left, 'task')} without samples (see --all-tasks)" if left else "")
    )
    raise typer.Exit(int(bool(errors)))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _format_and_paths(arguments: list[str]) -> tuple[Format | None, list[Path]]:
    first, *rest = arguments
    is_word = first.replace("-", "").replace("_", "").rstrip("+").isalnum()
    form = registry.format_named(first) if is_word and not os.path.isfile(first) else None
    if form and not rest:
        raise InputError(f"give the files to convert: codepick convert {first} FILES...")
    if is_word and not form and not os.path.exists(first):
        names = ", ".join(registry.MODULES)
        raise InputError(f"{first} is neither a file nor a format; the formats are {names}")
    paths = [Path(name) for name in (rest if form else arguments)]
    for index, path in enumerate(paths):
        if path.resolve() in (other.resolve() for other in paths[:index]):
            raise InputError(f"{path} is given twice")
    return form, paths


def _columns(pairs: list[str]) -> dict[str, list[str]]:
    from ..formats.convert.table import FIELDS
    from ..problem import canonical_key

    known = {canonical_key(field): field for field in FIELDS}
    columns: dict[str, list[str]] = {}
    for pair in pairs:
        field, _, name = pair.partition("=")
        if not name or canonical_key(field) not in known:
            raise InputError(
                f"--column takes FIELD=NAME, not {pair!r}; the fields are {', '.join(FIELDS)}"
            )
        columns.setdefault(known[canonical_key(field)], []).append(name)
    return columns
