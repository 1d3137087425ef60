"""LiveCodeBench's code generation tasks. Its public tests are the ones in the statement."""

import base64
import json
import pickletools
import zlib
from pathlib import Path
from typing import Any

from ..rows import Row
from ..tasks import Choices, Fields, Format, filled, with_starter_code

# Its harness runs this before every program. The order decides which module's `pow` wins.
_MODULES = (
    "string re datetime collections heapq bisect copy math random statistics itertools functools "
    "operator io sys json"
).split()
_SETUP = (
    "".join(f"from {module} import *\n" for module in [*_MODULES, "builtins", "typing"])
    + f"import {', '.join(_MODULES)}\nsys.setrecursionlimit(50000)\n"
)
_LARGEST_TESTS = 1 << 30
_SIDES = ("input", "output")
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


def _test(case: Row, entry: str) -> Fields:
    given = {name: case.fields[case.name(name) or ""] for name in _SIDES if case.has(name)}
    for name in _SIDES:
        if not isinstance(given.get(name), str):
            raise case.unexpected(name, "text", given.get(name))
    if not entry:
        return given
    arguments = [_value(case, "input", line) for line in given["input"].split("\n") if line.strip()]
    return {"args": arguments, "expected": _value(case, "output", given["output"])}


def _value(case: Row, field: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise case.unexpected(field, "a JSON value", text) from None


def _build(row: Row, choices: Choices, folder: Path) -> Fields:
    entry = row.part("metadata").text("func_name", required=False)
    public, private = (_cases(row, f"{part}_test_cases") for part in ("public", "private"))
    if not entry and any(case.get("testtype") == "functional" for case in public + private):
        raise row.fault("metadata.func_name", "this field is required for functional tests")
    tests = [_test(case, entry) for case in public + private]
    starter = row.text("starter_code", required=False)
    return {
        "kind": "function" if entry else "stdio",
        "prompt": with_starter_code(row.text("question_content"), starter),
        "entry_point": entry,
        "setup": _SETUP,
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
