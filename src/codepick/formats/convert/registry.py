"""The formats by name, and which of them some files are in."""

from __future__ import annotations

from collections.abc import Sequence

from ...errors import InputError
from ...problem import canonical_key
from . import openai_batch, table
from .benchmarks import (
    apps,
    codecontests,
    codet_files,
    evalplus,
    gsm8k,
    humaneval,
    livecodebench,
    mbpp,
    spider,
)
from .files import InputFile
from .tasks import Format

# Where one format's fields include another's, it comes first.
_MODULES = (
    evalplus,
    humaneval,
    mbpp,
    apps,
    codecontests,
    livecodebench,
    spider,
    gsm8k,
    openai_batch,
)
FORMATS: dict[str, Format] = {m.FORMAT.name: m.FORMAT for m in (*_MODULES, codet_files, table)}

_OTHER_NAMES = {
    "humanevalplus": "evalplus",
    "mbppplus": "evalplus",
    "lcb": "livecodebench",
    "openai": "openai-batch",
    "csv": "table",
    "tsv": "table",
    "parquet": "table",
    "pool": "table",
}


def format_named(name: str) -> Format | None:
    names = {canonical_key(own): own for own in FORMATS} | _OTHER_NAMES
    return FORMATS.get(names.get(canonical_key(name.replace("+", "plus")), ""))


def detect(files: Sequence[InputFile]) -> Format:
    if any(codet_files.is_samples(file.first) for file in files):
        if any(codet_files.FORMAT.recognises(file.first) for file in files):
            return codet_files.FORMAT
    found: dict[str, str] = {}
    for file in files:
        names = (name for name, form in FORMATS.items() if form.recognises(file.first))
        if name := next(names, None):
            found.setdefault(name, file.name)
    if len(found) > 1:
        found.pop(table.FORMAT.name, None)  # samples may repeat their prompts
    if len(found) > 1:
        described = ", ".join(f"{file} is {name}" for name, file in found.items())
        raise InputError(f"the tasks are in several formats ({described}); convert each on its own")
    if found:
        return FORMATS[next(iter(found))]
    if all(openai_batch.is_output(file.first) for file in files):
        return openai_batch.FORMAT
    raise InputError(
        f"no file holds tasks in a known format ({describe(files[0])}). Add the benchmark's "
        "file of tasks, or say where the prompts are with --column prompt=NAME"
    )


def describe(file: InputFile) -> str:
    fields = ", ".join(map(str, file.first.fields)) or "none"
    return f"{file.first.origin} has the fields {fields}"
