"""A task as prompt templates see it."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..languages.python.context import ContextFile, read_context
from ..languages.python.functions.stub import Stub
from ..problem import CallTest, KindName, StdioTest, Test
from .base import Kind

_MOST_EXAMPLES = 3
_LONGEST_EXAMPLE = 2000


@dataclass(frozen=True, kw_only=True)
class PromptFields:
    """Users' templates rely on these fields."""

    kind: KindName
    language: str
    text: str
    entry_point: str = ""
    signature: str = ""
    is_stub: bool = False
    """Whether `text` is an unfinished function, to be continued."""
    preamble: str = ""
    docstring: str = ""
    indent: str = "    "
    examples: tuple[str, ...] = ()
    database: str = ""
    schema: str = ""
    tables: dict[str, list[str]] = field(default_factory=dict)
    dialect: str = "SQLite"
    context: tuple[ContextFile, ...] = ()
    program: str = ""
    """A demonstration's solution, or the candidate under review."""


def fields_for_prompt(kind: Kind) -> PromptFields:
    task = kind.task
    fields: dict[str, Any] = {"text": task.prompt.strip()}
    if stub := Stub.of(kind):
        fields = {
            "text": stub.text.rstrip() + "\n",
            "is_stub": True,
            "signature": stub.signature,
            "preamble": stub.preamble,
            "docstring": stub.docstring or "",
            "indent": stub.indent,
        }
    elif kind.name == "sql":
        from .sql import SqlKind

        assert isinstance(kind, SqlKind)
        schema, tables = kind.catalogue
        fields |= {"schema": schema.strip(), "tables": tables, "dialect": kind.dialect_title}
        if isinstance(task.database, Path):
            fields["database"] = task.database.stem
    shown = (_shown(test, task.entry_point) for test in task.examples)
    examples = [text for text in shown if len(text) <= _LONGEST_EXAMPLE]
    return PromptFields(
        kind=kind.name,
        language=kind.language,
        entry_point=task.entry_point,
        context=read_context(kind.settings.context),
        examples=tuple(examples[:_MOST_EXAMPLES]),
        **fields,
    )


def _shown(test: Test, entry_point: str) -> str:
    if isinstance(test, StdioTest):
        given, wanted = (json.dumps(t, ensure_ascii=False) for t in (test.input, test.output[0]))
        return f"The input {given} gives the output {wanted}"
    if isinstance(test, CallTest):
        arguments = [*map(repr, test.args), *(f"{k}={v!r}" for k, v in test.kwargs.items())]
        return f"assert {entry_point}({', '.join(arguments)}) == {test.expected!r}"
    return test.strip()
