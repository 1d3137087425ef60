"""HumanEval, and the many benchmarks that are written in its format."""

import re
from pathlib import Path

from ..rows import Row
from ..tasks import Choices, Fields, Format, filled

_DEFINES_CHECK = re.compile(r"^def check\(", re.MULTILINE)
_CALLS_CHECK = re.compile(r"^check\(", re.MULTILINE)


def function_task(row: Row) -> Fields:
    prompt, entry = row.text("prompt"), row.text("entry_point").strip()
    return {"kind": "function", "prompt": prompt, "entry_point": entry}


def solution(row: Row) -> str:
    body = row.text("canonical_solution", required=False)
    return body and row.text("prompt") + body


def _called(test: str, entry: str) -> str:
    if _DEFINES_CHECK.search(test) and not _CALLS_CHECK.search(test):
        return f"{test}\ncheck({entry})\n"
    return test


def build(row: Row, choices: Choices, folder: Path) -> Fields:
    task = function_task(row)
    tests = row.texts("test") if isinstance(row.get("test"), list) else [row.text("test")]
    hidden = [_called(test, task["entry_point"]) for test in tests]
    return task | {"reference": filled({"solution": solution(row), "tests": hidden})}


FORMAT = Format(
    name="human-eval", marks=[("prompt", "entry_point", "test")], build=build, prefix="HumanEval"
)
