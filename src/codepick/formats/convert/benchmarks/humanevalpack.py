"""HumanEvalPack and HumanEval-X, whose ids start with the language."""

from pathlib import Path

from ....problem import USUAL_LANGUAGE, language_name
from ..rows import Row
from ..tasks import Choices, Fields, Format, filled
from . import humaneval


def _build(row: Row, choices: Choices, folder: Path) -> Fields:
    language = language_name(str(row.get("task_id")).partition("/")[0]) or USUAL_LANGUAGE
    prompt, test = row.text("prompt"), row.text("test")
    if language == USUAL_LANGUAGE and row.has("entry_point"):
        return humaneval.build(row, choices, folder)
    if prompt.rstrip().endswith("*/"):  # Rust's is only the comment
        prompt += row.text("declaration")
    entry = row.text("entry_point", required=False)
    return {
        "kind": "function",
        "language": language,
        "prompt": prompt,
        "entry_point": entry if entry in prompt else "",
        "examples": list(filter(str.strip, [row.text("example_test", required=False)])),
        "reference": filled(
            {"tests": [test], "solution": row.text("canonical_solution", required=False)}
        ),
    }


FORMAT = Format(
    name="humanevalpack",
    other_names=["humaneval-x"],
    marks=[("task_id", "prompt", "declaration", "test")],
    build=_build,
)
