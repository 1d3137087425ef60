"""Programs that a likelihood favours for the wrong reason: empty ones, and repetitive ones."""

from __future__ import annotations

import ast
import zlib
from collections.abc import Sequence

from ..kinds.base import Kind, Program
from ..languages.python import syntax
from ..languages.python.functions.stub import Stub, find_function
from ..languages.python.source import Source

_LEAST_COMPRESSION_RATIO = 0.25


def degenerate(kind: Kind, programs: Sequence[Program]) -> list[bool]:
    stub = Stub.of(kind)

    def judge(code: str) -> bool:
        written = (stub.continuation(code) if stub else code.strip()).encode(errors="replace")
        if not written or (kind.language == "python" and _is_empty(kind, code)):
            return True
        return len(zlib.compress(written)) / len(written) <= _LEAST_COMPRESSION_RATIO

    verdicts = {code: judge(code) for code in {program.code for program in programs}}
    return [verdicts[program.code] for program in programs]


def _is_empty(kind: Kind, code: str) -> bool:
    """As in the paper, code that does not parse counts too."""
    source = Source.of(code)
    if source is None:
        return True
    function = find_function(source, kind.task.entry_point) if kind.name == "function" else None
    return all(
        syntax.is_docstring(statement)
        or isinstance(statement, ast.Pass | ast.Import | ast.ImportFrom)
        or (isinstance(statement, ast.Return) and statement.value is None)
        for statement in (function or source.tree).body
    )
