"""SQL queries on SQLite, judged by the rows that they return."""

from __future__ import annotations

import re
import sqlite3
from contextlib import closing

from ...errors import InputError
from ...hashing import digest
from ...lazy import lazy
from ...sandbox import Sandbox
from ..base import Kind, Program, Result
from ..outcomes import cause
from ..replies import after_reasoning, answers, blocks, unix_lines
from .connection import Connections
from .database import open_database
from .runner import SqlRunner

_LANGUAGES = frozenset({"sql", "sqlite", "sqlite3", "mysql", "postgresql", "postgres", "psql"})
_COMMENTS = r"(?:\s|--[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/)*+"
_QUERY = r"\(*\s*(?:SELECT\b|VALUES\s*\(|WITH\s+(?:RECURSIVE\s+)?\S+\s*(?:\([^()]*\)\s*)?AS\b)"
_OTHER = (
    r"(?:INSERT\s+(?:INTO|OR)|REPLACE\s+INTO|UPDATE\s+\S+\s+SET|DELETE\s+FROM|ATTACH|DETACH|PRAGMA|"
    r"VACUUM|REINDEX|(?:CREATE|DROP|ALTER)\s+(?:TEMP\w*|UNIQUE|VIRTUAL|TABLE|VIEW|INDEX|TRIGGER))\b"
)
_IS_QUERY = re.compile(_COMMENTS + _QUERY, re.IGNORECASE).match
_IS_STATEMENT = re.compile(f"{_COMMENTS}(?:{_QUERY}|{_OTHER})", re.IGNORECASE).match
_IN_PROSE = (
    re.compile(rf"(?:^|:)[ \t]*({_QUERY}.*)", re.IGNORECASE | re.MULTILINE | re.DOTALL),
    re.compile(rf"`({_QUERY}[^`]*)`", re.IGNORECASE),
    re.compile(rf"({_QUERY}.*)", re.DOTALL),
)
# A line that starts with a word in ordinary case, no keyword, and goes on as a sentence or a label.
_CLAUSES = "Select|From|Where|Join|Inner|Left|Right|Cross|Group|Order|Having|Limit|Union|Except"
_JOINERS = "Intersect|And|Or|On|Case|When|Then|Else|With"
_OPERATORS = "as|in|like|between|and|or|not|from|where|join|on|asc|desc|is (?:not|null)"
_PROSE_BELOW = re.compile(
    rf"\n(?:```|\n(?:\*\*|#)|[A-Z][A-Za-z]+:(?!:)|(?!(?:{_CLAUSES}|{_JOINERS})\b)"
    rf"[A-Z][a-z']*,? (?!(?:{_OPERATORS})\b)[a-z]+[ .;,:])"
)
_MOST_SEMICOLONS = 200
_SCHEMA_SECONDS = 20.0
_OWN = "name NOT LIKE 'sqlite\\_%' ESCAPE '\\' AND type IN ('table', 'view')"


class SqlKind(Kind):
    name = "sql"
    language = "sql"
    rules = ("spider", "bird", "wikitq")

    def extract(self, text: str) -> Program:
        reply = after_reasoning(unix_lines(text))
        if not _IS_STATEMENT(reply) or "```" in reply or reply.strip().split("\n")[0].endswith(":"):
            reply = _from_chat(reply)
        code = _without_prose(reply).strip()
        return Program(code, digest(code.rstrip("; \n")), parses=bool(_IS_QUERY(code)))

    def runner(self, sandbox: Sandbox) -> SqlRunner:
        return SqlRunner(self, sandbox)

    def tables(self) -> dict[str, list[str]]:
        """Each table's columns."""
        found: dict[str, list[str]] = {}
        for table, _, column in self._catalogue:
            found.setdefault(table, []).append(column)
        return found

    def schema_text(self) -> str:
        return "\n".join({f"{create};": None for _, create, _ in self._catalogue})

    @lazy
    def _catalogue(self) -> list[tuple[str, ...]]:
        """Read in a sandbox, like every query: a schema script is code too."""
        settings = self.settings
        sandbox = Sandbox(mode=settings.sandbox, memory=settings.memory, workers=1)
        query = (
            f"SELECT t.name, t.sql, c.name FROM (SELECT name, sql FROM sqlite_master WHERE {_OWN}) "
            "AS t, pragma_table_info(t.name) AS c"
        )
        with closing(sandbox):
            found = Connections(sandbox, open_database(self.task)).query(query, _SCHEMA_SECONDS)
        if isinstance(found, Result):
            raise InputError(f"database: cannot read its schema: {cause(found)}")
        return found.rows


def _from_chat(reply: str) -> str:
    texts = [block.code for block in answers(blocks(reply, _LANGUAGES))]
    for looks_right in (_IS_QUERY, _IS_STATEMENT):
        if found := [text for text in texts if looks_right(text)]:
            return found[-1]
    reply = re.sub(r"^(?i:select|with) [^\n]*:\n", "", reply.lstrip(), count=1)
    if _IS_STATEMENT(reply):
        return reply
    for pattern in _IN_PROSE:
        if match := pattern.search(reply):
            return match[1]
    return texts[-1] if texts else reply


def _without_prose(text: str) -> str:
    """A second statement stays, and fails: dropping it would hide what the model wrote."""
    for prose in _PROSE_BELOW.finditer(text):
        if text.count("'", 0, prose.start()) % 2 == 0:
            text = text[: prose.start()]
            break
    for match in list(re.finditer(";", text))[:_MOST_SEMICOLONS]:
        head, rest = text[: match.end()], text[match.end() :]
        if "\0" not in head:
            if sqlite3.complete_statement(head.encode(errors="replace").decode()):
                return text if _IS_STATEMENT(rest) else head
    return text
