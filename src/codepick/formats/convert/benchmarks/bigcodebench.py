"""BigCodeBench, whose tasks each come with a unittest suite."""

from pathlib import Path

from ..rows import Row
from ..tasks import Choices, Fields, Format, filled


def _build(row: Row, choices: Choices, folder: Path) -> Fields:
    prompt, body = row.text("complete_prompt"), row.text("canonical_solution", required=False)
    return {
        "kind": "function",
        "prompt": prompt,
        "entry_point": row.text("entry_point").strip(),
        "reference": filled({"solution": body and prompt + body, "tests": [row.text("test")]}),
        "meta": row.subset("libs"),
    }


FORMAT = Format(
    name="bigcodebench",
    marks=[("complete_prompt", "entry_point", "test")],
    build=_build,
    prefix="BigCodeBench",
)
