"""A trainer's prompts, completions and columns, as the fields of a problem."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..languages.python import syntax
from ..problem import PATCH_FIELDS
from .messages import content_of

Text = str | Sequence[Mapping[str, Any]]
"""Plain text, or chat messages."""

DATA = ("database", "schema", "dialect")
TASK = (
    "kind",
    "language",
    "entry_point",
    "setup",
    "compare",
    "examples",
    "inputs",
    *DATA,
    *PATCH_FIELDS,
)
HIDDEN = ("tests", "answer", "solution")

_STRUCTURED = ("tests", "examples", "inputs", "compare", "database")
_PROGRAM = re.compile(r"^(?:```|def \w+\(|class \w+[(:])|\A\s*(?i:select\s[\s\S]*\sfrom)\s", re.M)


def text_of(given: Text, role: str) -> str:
    """The last message of that role that says anything."""
    if isinstance(given, str):
        return given
    messages = [given] if isinstance(given, Mapping) else plain(given)
    if not isinstance(messages, list) or not all(isinstance(m, Mapping) for m in messages):
        raise InputError(f"expected text or a list of messages, not {type(given).__name__}")
    own = (content_of(message) for message in reversed(messages) if message.get("role") == role)
    return next(filter(None, own), "")


def plain(value: Any) -> Any:
    """Columns that come from Parquet hold arrays, and NaN for what is missing."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list):
        return list(map(plain, value))
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return value


def from_json(value: Any) -> Any:
    """Tables often hold nested values as text."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value, strict=False)
        # As pandas writes a list to CSV.
        with suppress(ValueError):
            if isinstance(written := syntax.literal(value), list | dict):
                return written
    return value


def column_names(fields: Sequence[str], renamed: Mapping[str, str]) -> dict[str, str]:
    """A column that stands for another field is not read under its own name as well."""
    return {field: field for field in fields if field not in renamed.values()} | {
        field: renamed[field] for field in fields if field in renamed
    }


def fields_of(row: Mapping[str, Any]) -> dict[str, Any]:
    fields = {
        name: from_json(plain(value)) if name in _STRUCTURED else plain(value)
        for name, value in row.items()
    }
    if not _is_missing(fields.get("tests")):
        from .convert.test_sets import read_tests

        own = {name: value for name, value in fields.items() if not _is_missing(value)}
        found = read_tests(own.pop("tests"), own.get("entry_point"), own.get("language"))
        fields = found | own
    fields = {name: value for name, value in fields.items() if not _is_missing(value)}
    if isinstance(fields.get("answer"), str) and "tests" not in fields:
        fields["answer"] = _final_answer(fields["answer"])
    return fields


def _final_answer(text: str) -> Any:
    """Data sets keep other things under this name, which no rollout could ever equal."""
    if _PROGRAM.search(text):
        raise InputError(
            'answer: it holds a program, and not a value; give columns={"solution": "answer"}'
        )
    from .convert.benchmarks.gsm8k import FORMAT
    from .convert.rows import Row
    from .convert.tasks import Choices

    row = Row("answer", {"question": "unused", "answer": text})
    if not FORMAT.recognises(row):
        return text
    return FORMAT.build(row, Choices(), Path())["reference"]["answer"]


def _is_missing(value: Any) -> bool:
    return value is None or value in ("", []) or (isinstance(value, float) and value != value)
