"""APPS, as its own folders or as rows. A task reads standard input, or is called by `fn_name`."""

from pathlib import Path

from ..rows import Row
from ..tasks import Choices, Fields, Format, filled, with_starter_code
from ..test_sets import read_tests


def _build(row: Row, choices: Choices, folder: Path) -> Fields:
    given, starter = row.part("input_output"), row.text("starter_code", required=False)
    pairs = given.paired("inputs", "outputs")
    found = read_tests({"inputs": [], "outputs": [], **given.fields}, starter=starter)
    solution = next(iter(row.texts("solutions")), "")
    return {
        "kind": "function" if starter and not pairs else found["kind"],
        "prompt": with_starter_code(row.text("question"), starter),
        **{name: found.get(name) for name in ("entry_point", "setup", "compare")},
        "reference": filled({"solution": solution, "tests": found.get("tests")}),
        "meta": row.subset("difficulty", "url"),
    }


FORMAT = Format(name="apps", marks=[("question", "input_output")], build=_build, prefix="APPS")
