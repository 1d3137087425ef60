"""LiveCodeBench's code generation tasks. Its public tests are the ones in the statement."""

import base64
import pickletools
import zlib
from pathlib import Path

from ....errors import InputError
from ..rows import Row
from ..tasks import Choices, Fields, Format, filled, with_starter_code
from ..test_sets import read_tests, standard_names

_LARGEST_TESTS = 1 << 30
_TEXT_OPCODES = {"UNICODE", "SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8"}
_FRAMING_OPCODES = {"PROTO", "FRAME", "MEMOIZE", "PUT", "BINPUT", "STOP"}


def _pickled_text(packed: str) -> str:
    """Reads the pickle's instructions without carrying any out."""
    inflater = zlib.decompressobj()
    data = inflater.decompress(base64.b64decode(packed), _LARGEST_TESTS)
    if not inflater.eof:
        raise ValueError("it is cut short, or over 1 GB")
    steps = [step for step in pickletools.genops(data) if step[0].name not in _FRAMING_OPCODES]
    if len(steps) != 1 or steps[0][0].name not in _TEXT_OPCODES:
        raise ValueError("the pickle holds more than text, and is not safe to load")
    return str(steps[0][1])


def _cases(row: Row, field: str) -> list[Row]:
    value = row.get(field)
    if not isinstance(value, str) or value.lstrip().startswith("["):
        return row.parts(field)
    try:
        return Row(row.origin, {field: _pickled_text(value)}).parts(field)
    except (ValueError, zlib.error) as error:
        raise row.fault(field, f"cannot be unpacked: {error}") from None


def _build(row: Row, choices: Choices, folder: Path) -> Fields:
    entry = row.part("metadata").text("func_name", required=False)
    public, private = (_cases(row, f"{part}_test_cases") for part in ("public", "private"))
    if not entry and any(case.get("testtype") == "functional" for case in public + private):
        raise row.fault("metadata.func_name", "this field is required for functional tests")
    try:
        tests = read_tests([{**case.fields, "fn_name": entry} for case in public + private]).get(
            "tests", []
        )
    except InputError as error:
        raise InputError(f"{row.origin}: {error}") from None
    starter = row.text("starter_code", required=False)
    return {
        "kind": "function" if entry else "stdio",
        "prompt": with_starter_code(row.text("question_content"), starter),
        "entry_point": entry,
        "setup": standard_names(entry),
        "examples": tests[: len(public)],
        "reference": filled({"tests": tests}),
        "meta": row.subset("question_title", "platform", "contest_date", "difficulty"),
    }


FORMAT = Format(
    name="livecodebench",
    other_names=["lcb"],
    marks=[("question_content", "public_test_cases")],
    build=_build,
)
