"""The formats by name, and which of them some files are in."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from ...errors import InputError
from ...problem import canonical_key

if TYPE_CHECKING:
    from .files import InputFile
    from .tasks import Format

# The module that has each format's `FORMAT`, which is not imported just to show the help.
# Where one format's fields include another's, it comes first.
MODULES = {
    "evalplus": ".benchmarks.evalplus",
    "humanevalpack": ".benchmarks.humanevalpack",
    "multipl-e": ".benchmarks.multiple",
    "bigcodebench": ".benchmarks.bigcodebench",
    "human-eval": ".benchmarks.humaneval",
    "mbpp": ".benchmarks.mbpp",
    "codet": ".benchmarks.codet_files",
    "apps": ".benchmarks.apps",
    "codecontests": ".benchmarks.codecontests",
    "livecodebench": ".benchmarks.livecodebench",
    "bird": ".benchmarks.bird",
    "spider": ".benchmarks.spider",
    "gsm8k": ".benchmarks.gsm8k",
    "swe-bench": ".benchmarks.swebench",
    "openai-batch": ".openai_batch",
    "lm-eval": ".lm_eval",
    "table": ".table",
    "messages": ".chats",
}


def formats() -> list[Format]:
    found = (import_module(module, __package__).FORMAT for module in MODULES.values())
    return sorted(found, key=lambda form: form.generic)


def format_named(name: str) -> Format | None:
    names = {canonical_key(n): form for form in formats() for n in (form.name, *form.other_names)}
    return names.get(canonical_key(name.replace("+", "plus")))


def detect(files: Sequence[InputFile]) -> Format:
    known = formats()
    if claimed := next((form for form in known if form.claims(files)), None):
        return claimed
    found: dict[str, tuple[Format, InputFile]] = {}
    for file in files:
        if form := next((form for form in known if form.recognises(file.first)), None):
            found.setdefault(form.name, (form, file))
    # Samples may repeat their prompts, and so look like tasks in a generic format.
    matches = [match for match in found.values() if not match[0].generic] or [*found.values()]
    if len(matches) > 1:
        described = ", ".join(f"{file.name} is {form.name}" for form, file in matches)
        raise InputError(f"the tasks are in several formats ({described}); convert each on its own")
    if matches:
        return matches[0][0]
    raise InputError(
        f"no file holds tasks in a known format ({describe(files[0])}). Add the benchmark's "
        "file of tasks, or say where the prompts are with --column prompt=NAME"
    )


def describe(file: InputFile) -> str:
    fields = ", ".join(map(str, file.first.fields)) or "none"
    return f"{file.first.origin} has the fields {fields}"
