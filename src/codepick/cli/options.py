"""Flags that several commands share, declared once."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable, Container
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from ..api.options import Options

Command = Callable[..., None]

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs to read.")]
Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="POOL | FILES...",
        help="A pool (- for standard input), or the candidates' own files.",
        show_default=False,
        readable=False,
    ),
]


def expands(
    name: str, build: Callable[..., Any], but: Container[str] = ()
) -> Callable[[Command], Command]:
    """Give a command the flags of `build`, and pass it what `build` makes of them as `name`."""
    offered = inspect.signature(build, eval_str=True).parameters
    extra = {flag: parameter for flag, parameter in offered.items() if flag not in but}

    def decorate(command: Command) -> Command:
        own = inspect.signature(command, eval_str=True).parameters

        @functools.wraps(command)
        def expanded(**given: Any) -> None:
            built = build(**{flag: given.pop(flag) for flag in extra})
            command(**given, **{name: built})

        parameters = [*(p for p in own.values() if p.name != name), *extra.values()]
        keywords = [p.replace(kind=p.KEYWORD_ONLY) for p in parameters]
        expanded.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
        expanded.__annotations__ = {p.name: p.annotation for p in parameters}
        return expanded

    return decorate


def adds_options(
    build: Callable[..., Any],
    around: Callable[[Any], AbstractContextManager[Any]] = nullcontext,
    but: Container[str] = (),
) -> Callable[[Command], Command]:
    """Give a command the flags of `build`. It runs within `around`, which gives more `options`."""
    name = build.__name__

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def merged(*, options: Options, **given: Any) -> None:
            with around(given.pop(name)) as more:
                command(options=options | more, **given)

        return expands(name, build, but)(merged)

    return decorate


def flag(panel: str, help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, metavar=metavar)


_RUN = "Running programs"
_OWN = "Your own code and databases"

AllowSuperuser = Annotated[
    bool, flag(_OWN, "Query PostgreSQL even as a superuser.", "--allow-superuser")
]
CacheDir = Annotated[Path | None, flag(_RUN, "Where the cache is kept.", metavar="FOLDER")]
Context = Annotated[
    list[str] | None, flag(_OWN, "Shows a model the API that it is to use.", metavar="FILE")
]


def _options(
    workers: Annotated[
        int | None, flag(_RUN, "Programs to run at once. By default, cores + 1.", metavar="N")
    ] = None,
    timeout: Annotated[float, flag(_RUN, "The most CPU time for one test.", metavar="SECONDS")] = 3,
    memory: Annotated[str, flag(_RUN, "The most memory for one program.", metavar="SIZE")] = "1GB",
    seed: Annotated[int, flag(_RUN, "Seeds sampling, invented inputs and intervals.")] = 0,
    no_cache: Annotated[
        bool, flag(_RUN, "Neither read nor write the cache.", "--no-cache")
    ] = False,
    cache_dir: CacheDir = None,
    sandbox: Annotated[
        str,
        flag(
            _RUN,
            "auto, landlock or bubblewrap; container exposes files, and none the network too.",
            metavar="MODE",
        ),
    ] = "auto",
    python: Annotated[
        str | None,
        flag(
            _OWN, "The interpreter or environment to run programs in.", "--python", metavar="PATH"
        ),
    ] = None,
    path: Annotated[
        list[str] | None,
        flag(_OWN, "A project that programs may read and import, less secrets.", metavar="FOLDER"),
    ] = None,
    hide: Annotated[
        list[str] | None, flag(_OWN, "More to leave out of it.", metavar="PATH|PATTERN")
    ] = None,
    context: Context = None,
    allow_superuser: AllowSuperuser = False,
    exhaustive: Annotated[
        bool, flag(_RUN, "Give every test the full limit when ranking.", "--exhaustive")
    ] = False,
    rule: Annotated[
        str | None, flag(_RUN, "Compare by this rule, such as spider or bird.", metavar="NAME")
    ] = None,
    strict: Annotated[
        bool, flag(_RUN, "Refuse tests whose verdict a candidate could forge.", "--strict")
    ] = False,
    repair: Annotated[
        bool, flag(_RUN, "Mend missing imports, wrong names and broken tails.", "--repair")
    ] = False,
) -> Options:
    options = dict(locals(), cache=not no_cache)
    del options["no_cache"]
    return cast(Options, options)


_TASK = "The task, when there is no pool"


def _task(
    prompt: Annotated[str | None, flag(_TASK, "What was asked for.", metavar="TEXT")] = None,
    kind: Annotated[
        str | None, flag(_TASK, "function, stdio, script, sql or bash.", metavar="KIND")
    ] = None,
    entry_point: Annotated[
        str | None, flag(_TASK, "The function, or the script's answer variable.", metavar="NAME")
    ] = None,
    tests: Annotated[
        list[Path] | None,
        flag(_TASK, "Asserts, a pytest or unittest file, or JSON tests.", metavar="FILE"),
    ] = None,
    examples: Annotated[
        list[Path] | None, flag(_TASK, "Like --tests, but trusted.", metavar="FILE")
    ] = None,
    database: Annotated[
        list[str] | None,
        flag(
            _TASK,
            "An SQLite or DuckDB file, a PostgreSQL URL, a .sql script, or a CSV file a table.",
            metavar="FILE|URL",
        ),
    ] = None,
) -> dict[str, Any]:
    """The fields of a problem that these flags give, with the files that were read as `files`."""
    from . import source_files

    fields: dict[str, Any] = {"prompt": prompt, "kind": kind, "entry_point": entry_point}
    for name, paths in (("tests", tests), ("examples", examples)):
        fields[name] = paths and [test for path in paths for test in source_files.read_tests(path)]
    fields |= source_files.database_fields(database) if database else {}
    fields["files"] = [*(tests or ()), *(examples or ()), *fields.get("files", ())]
    return {name: value for name, value in fields.items() if value}


def with_options(command: Command, but: Container[str] = ()) -> Command:
    """Also hides the command's own files from programs, since they hold the expected values."""

    @functools.wraps(command)
    def hiding(*, options: Options, **given: Any) -> None:
        if options["python"] or options["path"]:
            values = (
                v for each in given.values() for v in (each if type(each) is list else [each])
            )
            files = [os.path.abspath(v) for v in values if isinstance(v, Path) and v.is_file()]
            options["hide"] = [*cast(list[str], options["hide"] or ()), *files]
        command(options=options, **given)

    return expands("options", _options, but)(hiding)


# For the commands that run only programs of their own.
with_machine_options = functools.partial(
    with_options, but=["context", "allow_superuser", "exhaustive", "rule", "strict", "repair"]
)
with_task = expands("task", _task)
with_task_fields = expands("task", _task, but=["prompt"])
