"""CodeContests, as rows. Its public tests are the ones in the statement."""

from pathlib import Path
from typing import Any

from ..rows import Row
from ..tasks import Choices, Fields, Format, filled

_PYTHON_3 = ("3", "PYTHON3")
_COMPARE = {"rule": "ignore-case", "atol": 1e-5, "rtol": 0}


def _pairs(row: Row, field: str, first: str, second: str) -> list[tuple[Any, Any]]:
    """The protocol buffer has a list of records, and the Parquet files a record of lists."""
    if isinstance(row.decoded(field), list):
        return [(part.get(first) or "", part.get(second) or "") for part in row.parts(field)]
    return row.part(field).paired(first, second)


def _tests(row: Row, field: str) -> list[Fields]:
    pairs = _pairs(row, field, "input", "output")
    return [{"input": text, "output": output} for text, output in pairs]


def _build(row: Row, choices: Choices, folder: Path) -> Fields:
    public = _tests(row, "public_tests")
    generated = [] if choices.base_only else _tests(row, "generated_tests")
    solutions = _pairs(row, "solutions", "language", "solution")
    python = (code for language, code in solutions if str(language) in _PYTHON_3)
    hidden = [*public, *_tests(row, "private_tests"), *generated]
    return {
        "kind": "stdio",
        "prompt": row.text("description"),
        "examples": public,
        "compare": _COMPARE,
        "reference": filled({"solution": next(python, ""), "tests": hidden}),
        "meta": row.subset("source", "difficulty", "cf_rating", "input_file", "output_file"),
    }


FORMAT = Format(
    name="codecontests",
    marks=[("name", "description", "public_tests"), ("name", "description", "private_tests")],
    build=_build,
    id_fields=["name"],
    flags=["base_only"],
)
