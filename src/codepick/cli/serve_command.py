"""The `serve` command."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Annotated, Any

import typer

from ..api.options import Options
from ..errors import InputError, SetupError, needs_extra
from ..server.config import KEY_VARIABLE, UPSTREAM_KEY_VARIABLE, Config
from ..settings import Settings, parse_size
from . import console, source_files
from .confidence_options import with_confidence
from .model_options import with_scoring_unbudgeted
from .options import flag, with_options
from .rank_commands import METHOD_HELP

_PICKING, _ACCESS, _LIMITS = "Best of N", "Access", "Limits"


@with_options
@with_scoring_unbudgeted
@with_confidence
def serve(
    options: Options,
    upstream: Annotated[
        str | None, flag(_PICKING, "The model's OpenAI-compatible server.", metavar="URL")
    ] = None,
    n: Annotated[int, flag(_PICKING, "Replies to sample for a program.", "-n", metavar="N")] = 5,
    method: Annotated[str, flag(_PICKING, METHOD_HELP, "--method", "-m")] = "auto",
    test_samples: Annotated[
        int, flag(_PICKING, "Replies to ask for tests; 0 for none.", metavar="N")
    ] = 2,
    database: Annotated[
        list[str] | None, flag(_PICKING, "One that requests may name.", metavar="NAME=FILE|URL")
    ] = None,
    host: Annotated[
        str, flag(_ACCESS, f"Beyond loopback, it needs {KEY_VARIABLE}.", metavar="ADDRESS")
    ] = "127.0.0.1",
    port: Annotated[int, flag(_ACCESS, "0 takes any free one.")] = 8765,
    allow_host: Annotated[
        list[str] | None, flag(_ACCESS, "Another name that clients reach it by.", metavar="NAME")
    ] = None,
    max_n: Annotated[int, flag(_LIMITS, "The most replies for one request.", metavar="N")] = 32,
    max_body: Annotated[str, flag(_LIMITS, "The largest request.", metavar="SIZE")] = "32MB",
    max_queue: Annotated[int, flag(_LIMITS, "The most requests under way.", metavar="N")] = 64,
) -> None:
    """Serve best-of-N in front of an OpenAI-compatible server, and rank and check over HTTP."""
    given = {
        "settings": Settings.of(options),
        "host": host,
        "port": port,
        "key": os.environ.get(KEY_VARIABLE, "").strip(),
        "allowed_hosts": frozenset(map(_host_name, allow_host or ())),
        "upstream": upstream,
        "upstream_key": os.environ.get(UPSTREAM_KEY_VARIABLE, "").strip(),
        "n": n,
        "method": method,
        "test_samples": test_samples,
        "databases": _databases(database or ()),
        "max_n": max_n,
        "max_body": _size(max_body),
        "max_queue": max_queue,
    }
    config = Config.of(given)
    if not all(map(find_spec, ("fastapi", "uvicorn", "httpx", "prometheus_client"))):
        raise SetupError(needs_extra("the server needs", "server"))
    from ..server.running import run

    run(config, lambda url: console.note(f"serving on {url}/v1, described at {url}/docs"))


def _size(text: str) -> int:
    try:
        return parse_size(text)
    except InputError:
        raise typer.BadParameter("give a size such as 8MB", param_hint="--max-body") from None


def _host_name(given: str) -> str:
    if not re.fullmatch(r"[\w.-]+|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]+", given):
        raise InputError(f"--allow-host takes a bare name, with no scheme or port, not {given!r}")
    return given.lower()


def _databases(given: Sequence[str]) -> dict[str, dict[str, Any]]:
    """A name that is given several times stands for several CSV files or scripts."""
    places: dict[str, list[str]] = {}
    for item in given:
        named = re.fullmatch(r"([\w.-]+)=(.+)", item)
        if not named:
            raise InputError("--database takes a name for requests to use, as in shop=shop.sqlite")
        places.setdefault(named[1], []).append(named[2])
    fields = {name: source_files.database_fields(found) for name, found in places.items()}
    return {
        name: {k: v for k, v in given.items() if k != "files"} for name, given in fields.items()
    }
