"""From a trainer's prompts, completions and columns to problems."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..formats.messages import content_of
from ..kinds import infer_kind, kind_class
from ..languages.python import syntax
from ..problem import PATCH, PATCH_FIELDS, USUAL_LANGUAGE, Problem, Sample, Task, fenced_language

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
_CALL = re.compile(r"(?<![\w.])[^\W\d]\w*\(")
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
    if isinstance(tests := fields.get("tests"), Mapping):
        fields = _from_paired_lists(tests) | {n: v for n, v in fields.items() if v and n != "tests"}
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
    from ..formats.convert.benchmarks.gsm8k import FORMAT
    from ..formats.convert.rows import Row
    from ..formats.convert.tasks import Choices

    row = Row("answer", {"question": "unused", "answer": text})
    if not FORMAT.recognises(row):
        return text
    return FORMAT.build(row, Choices(), Path())["reference"]["answer"]


def _is_missing(value: Any) -> bool:
    return value is None or value in ("", []) or (isinstance(value, float) and value != value)


def _from_paired_lists(tests: Mapping[str, Any]) -> dict[str, Any]:
    """APPS' `{"inputs", "outputs", "fn_name"}`, which most data sets for training use."""
    if "inputs" not in tests or "outputs" not in tests:
        return {"tests": [tests]}
    from ..formats.convert.benchmarks.apps import FORMAT
    from ..formats.convert.rows import Row
    from ..formats.convert.tasks import Choices

    row = Row("tests", {"question": "unused", "input_output": dict(tests)})
    built = FORMAT.build(row, Choices(), Path())
    task = {name: built[name] for name in ("kind", "entry_point", "setup")}
    return task | {"tests": built["reference"].get("tests")}


def problem_of(prompt: str, texts: Sequence[str], fields: Mapping[str, Any]) -> Problem:
    """Its kind, language and name are settled without the rollouts, lest one choose its judge."""
    if "repository" in fields and not fields.keys() & {"kind", "entry_point", *DATA}:
        tests = [*fields.get("tests", ()), *(fields.get("reference") or {}).get("tests", ())]
        if "run" in fields or any(
            isinstance(test, Mapping) and "command" in test for test in tests
        ):
            fields = {"kind": PATCH, **fields}
    problem = Problem(prompt=prompt, candidates=list(texts), **fields)
    language = problem.language or fenced_language(prompt) or USUAL_LANGUAGE
    problem, hidden = problem.model_copy(update={"language": language}), problem.reference
    if not (hidden or problem.tests or problem.examples or problem.inputs or problem.kind):
        return problem  # there is nothing to go by but what most rollouts do
    trusted = [Sample(hidden.solution)] if hidden and hidden.solution else []
    task = replace(Task.of(problem), samples=trusted)
    kind = kind_class(infer_kind(task, hidden))
    try:
        name = kind.entry_point(task, hidden)
    except InputError:
        if problem.entry_point:
            raise
        name = kind.stated_entry_point(task, hidden) or _named_in(prompt)
        if hidden and not name:
            raise
    if name == "candidate" and not problem.entry_point and not (name := _named_in(prompt)):
        raise InputError("cannot tell which function the tests check: add `entry_point`")
    return problem.model_copy(update={"kind": kind.name, "entry_point": name or None})


def _named_in(prompt: str) -> str:
    names = set(_CALL.findall(prompt))
    return names.pop().removesuffix("(") if len(names) == 1 else ""
