"""MultiPL-E's tasks, with the completions or the results that its scripts write beside each."""

from pathlib import Path

from ....problem import language_name
from ..rows import Row
from ..tasks import Choices, Fields, Format


def _build(row: Row, choices: Choices, folder: Path) -> Fields:
    prompt, tests = row.text("prompt"), row.text("tests")
    if (language := language_name(row.text("language").rpartition(".")[2])) is None:
        raise row.fault("language", f"codepick does not know {row.text('language')}")
    programs = (result.text("program") for result in row.parts("results"))
    return {
        "kind": "function",
        "language": language,
        "prompt": prompt,
        "candidates": [p.removeprefix(prompt).removesuffix(f"\n{tests}") for p in programs],
        "reference": {"tests": [tests]},
    }


FORMAT = Format(
    name="multipl-e",
    marks=[("name", "language", "prompt", "tests")],
    build=_build,
    id_fields=["name"],
)
