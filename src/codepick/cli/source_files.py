"""A problem made of ordinary source files, for a quick job with no pool."""

from __future__ import annotations

import ast
import io
import re
import tokenize
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..databases import Postgres, as_database
from ..errors import InputError
from ..formats.json_records import read_records
from ..formats.text import read_text
from ..languages.markdown import unix_lines
from ..languages.python import syntax
from ..languages.python.program import trusted_source
from ..languages.python.testing.discovery import split_suite
from ..problem import KindName, Problem

_KINDS: dict[str, KindName | None] = {".py": None, ".sql": "sql", ".sh": "bash", ".bash": "bash"}
_REPLIES = (".md", ".txt")
_RECORDS = (".json", ".jsonl")


def are_sources(paths: Sequence[Path]) -> bool:
    """Whether these are candidates, as against pools."""
    found = {path.suffix.lower() in _KINDS for path in paths}
    if len(paths) > 1:
        found = {path.suffix.lower() in (*_KINDS, *_REPLIES) for path in paths}
    if len(found) > 1:
        raise InputError("give either pools or candidates' files, not some of each")
    return found == {True}


def read_source(path: Path) -> str:
    if path.suffix == ".py" and path.is_file():
        data = path.read_bytes()
        try:
            declared, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
            if not declared.startswith("utf-8"):
                return unix_lines(data.decode(declared))
        except (SyntaxError, UnicodeError):
            pass  # not a declared encoding, so one for `read_text` to work out
    return unix_lines(read_text(path))


def read_tests(path: Path) -> list[Any]:
    """One test for each test function, test method or top-level assert in the file."""
    if path.suffix.lower() in _RECORDS:
        records = list(read_records(path))
        for record in records:
            if record.error:
                raise InputError(f"{record.origin}: {record.error}")
        return [record.value for record in records]
    source = trusted_source(read_source(path), str(path))
    if parts := split_suite(source):
        return parts
    body = source.tree.body
    checks = [s for s in body if isinstance(s, ast.Assert)]
    declared = (*syntax.DECLARATIONS, ast.Assert)
    # Asserts are only independent where nothing between them builds up state.
    if checks and all(isinstance(s, declared) or syntax.is_docstring(s) for s in body):
        shared = [source.statement_text(s) for s in body if s not in checks]
        return ["\n".join([*shared, source.statement_text(check)]) for check in checks]
    if not re.search(r"\b(?:assert|raise)", source.text):
        raise InputError(f"{path}: there are no tests or asserts in it")
    return [source.text]


def problem_from_files(paths: Sequence[Path], **fields: Any) -> Problem:
    """`fields` are the problem's other fields. Each candidate's `source` is its file's name."""
    if not fields.get("kind"):
        fields["kind"] = next(filter(None, (_KINDS.get(p.suffix.lower()) for p in paths)), None)
    candidates = [{"text": read_source(path), "source": str(path)} for path in paths]
    return Problem(**{**fields, "prompt": fields.get("prompt") or "", "candidates": candidates})


def database_fields(names: Sequence[str]) -> dict[str, Any]:
    """Each CSV file is a table that is named after it. `files` lists what is read."""
    try:
        given = list(map(as_database, names))
    except ValueError as error:
        raise InputError(f"database: {error}") from None
    paths = [Path(name) for name in given if not isinstance(name, Postgres)]
    if len(paths) == len(given):
        return _from_files(paths) | {"files": paths}
    if len(given) > 1:
        raise InputError("--database takes one URL, and nothing beside it")
    return {"database": given[0]}


def _from_files(paths: Sequence[Path]) -> dict[str, Any]:
    suffixes = {path.suffix.lower() for path in paths}
    if suffixes <= {".csv", ".tsv"}:
        return {"database": {path.stem: path for path in paths}}
    if suffixes == {".sql"}:
        return {"schema": "\n".join(map(read_text, paths))}
    if len(paths) > 1:
        raise InputError("--database takes one database file, or scripts, or CSV files")
    return {"database": paths[0]}
