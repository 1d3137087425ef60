"""From a trainer's prompts, completions and columns to problems."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..kinds import infer_kind, kind_class
from ..messages import content_of
from ..problem import Problem

Text = str | Sequence[Mapping[str, Any]]
"""Plain text, or chat messages."""

_DATA = ("database", "schema", "dialect")
TASK = ("kind", "entry_point", "setup", "compare", "examples", "inputs", *_DATA)
HIDDEN = ("tests", "answer", "solution")

_STRUCTURED = ("tests", "examples", "inputs", "compare", "database")
_CALL = re.compile(r"(?<![\w.])[^\W\d]\w*\(")
_USUAL_VARIABLE = "answer"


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
    return value


def fields_of(row: Mapping[str, Any]) -> dict[str, Any]:
    fields = {
        name: from_json(plain(value)) if name in _STRUCTURED else plain(value)
        for name, value in row.items()
    }
    if isinstance(tests := fields.get("tests"), Mapping):
        fields = _from_paired_lists(tests) | {n: v for n, v in fields.items() if v and n != "tests"}
    return {name: value for name, value in fields.items() if not _is_missing(value)}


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
    """Its kind and name are settled without the rollouts, lest one choose how it is judged."""
    problem = Problem(prompt=prompt, candidates=list(texts), **fields)
    hidden = problem.reference
    trusted = Problem(prompt="", candidates=[hidden.solution] if hidden and hidden.solution else [])
    tests = [*(hidden.tests if hidden else ()), *problem.tests, *problem.examples, *problem.inputs]
    calls = " ".join(_CALL.findall(" ".join(test for test in tests if isinstance(test, str))))
    blind = problem.model_copy(update={"candidates": trusted.candidates})
    if not hidden and not tests and not problem.kind:
        return problem  # there is nothing to go by but what most rollouts do
    kind = infer_kind(blind)
    try:
        # Names that the tests call count as named by the prompt.
        name = kind_class(kind).entry_point(
            blind.model_copy(update={"prompt": f"{prompt}\n{calls}"})
        )
    except InputError:
        if problem.entry_point:
            raise
        name = _USUAL_VARIABLE if kind == "script" else _named_in(prompt)
        if hidden and not name:
            raise
    if name == "candidate" and not problem.entry_point:
        name = _named_in(prompt)
        if not name:
            raise InputError("cannot tell which function the tests check: add `entry_point`")
    return problem.model_copy(update={"kind": kind, "entry_point": name or None})


def _named_in(prompt: str) -> str:
    names = set(_CALL.findall(prompt))
    return names.pop().removesuffix("(") if len(names) == 1 else ""
