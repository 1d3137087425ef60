"""SQL queries, judged by the rows that they return."""

from __future__ import annotations

import re
import sqlite3
from contextlib import closing
from pathlib import Path

from ...databases import Postgres, QueryCallback
from ...errors import InputError, NoSandboxError
from ...hashing import digest
from ...languages.markdown import after_reasoning, answers, blocks, readable
from ...lazy import lazy
from ...sandbox import Sandbox
from ..base import Kind, Oddities, Program, Result
from . import showing
from .backend import Backend
from .catalogue import Catalogue, given_catalogue, read_catalogue, unconfined_catalogue
from .database import open_database
from .embedded import Connections
from .runner import SqlRunner
from .statements import known_dialect

_LANGUAGES = frozenset(
    "sql sqlite sqlite3 mysql postgresql postgres psql pgsql duckdb tsql bigquery snowflake".split()
)
_TITLES = {
    "": "SQL",
    "sqlite": "SQLite",
    "postgres": "PostgreSQL",
    "duckdb": "DuckDB",
    "mysql": "MySQL",
    "bigquery": "BigQuery",
    "tsql": "SQL Server",
}
_COMMENTS = r"(?:\s|--[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/)*+"
_OPENERS = r"\({0,40}+\s{0,80}+"  # bounded, since a search tries them at every place
_QUERY = _OPENERS + r"(?:SELECT\b|VALUES\s*\(|WITH\s+(?:RECURSIVE\s+)?\S+\s*(?:\([^()]*\)\s*)?AS\b)"
# These also start sentences, in which only their first letter is a capital.
_COMMANDS = (
    "TRUNCATE|COPY|SET|RESET|BEGIN|COMMIT|ROLLBACK|GRANT|REVOKE|CALL|DO|LOCK|INSTALL|LOAD|EXPORT|"
    "CREATE|DROP|ALTER|UPDATE"
)
_OTHER = (
    r"(?:INSERT\s+(?:INTO|OR)|REPLACE\s+INTO|UPDATE\s+\S+\s+SET|DELETE\s+FROM|ATTACH|DETACH|PRAGMA|"
    r"VACUUM|REINDEX|(?:CREATE|DROP|ALTER)\s+(?:TEMP\w*|UNIQUE|VIRTUAL|TABLE|VIEW|INDEX|TRIGGER)|"
    rf"MERGE\s+INTO|(?-i:{_COMMANDS})|(?-i:(?:{_COMMANDS.lower()})(?=[^.\n]*(?:;|\Z))))\b"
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
_QUOTED = re.compile(r"""'[^']*'|("[^"\n]*"|--[^\n]*|/\*.*?(?:\*/|\Z))""", re.DOTALL)
"""A string, or else a name or a comment, in which an apostrophe opens nothing."""
_MOST_SEMICOLONS = 200
_FROM_FIRST = re.compile(rf"{_COMMENTS}(?:FROM|TABLE|PIVOT|UNPIVOT)\s").match


class SqlKind(Kind):
    name = "sql"
    language = "sql"
    rules = ("spider", "bird", "wikitq")
    nothing = None

    def extract(self, text: str) -> Program:
        reply = after_reasoning(readable(text))
        if not _is_statement(reply) or "```" in reply or reply.strip().split("\n")[0].endswith(":"):
            reply = _from_chat(reply)
        code = _without_prose(reply).strip()
        return Program(code, digest(code.rstrip("; \n")), parses=_is_query(code))

    @property
    def is_live(self) -> bool:
        return isinstance(self.task.database, Postgres | QueryCallback)

    def words(self, program: Program) -> tuple[str, ...]:
        return tuple(map(str.lower, super().words(program)))

    def oddities(self, result: Result) -> Oddities:
        return showing.oddities(result.value or "")

    def runner(self, sandbox: Sandbox) -> SqlRunner:
        return SqlRunner(self, sandbox, self._backend(sandbox))

    def _backend(self, sandbox: Sandbox) -> Backend:
        given, dialect = self.task.database, self._stated_dialect
        if isinstance(given, QueryCallback):
            from .callback import Callback

            return Callback(given, dialect)
        if isinstance(given, Postgres):
            from .postgres import Server

            if dialect not in ("", "postgres"):
                raise InputError(f"dialect: the database is PostgreSQL, and not {dialect}")
            return Server(sandbox, given, allow_superuser=self.settings.allow_superuser)
        return Connections(sandbox, open_database(self.task, dialect), self.settings.memory)

    @lazy
    def _stated_dialect(self) -> str:
        return known_dialect(self.task.dialect) if self.task.dialect else ""

    @property
    def dialect(self) -> str:
        """As sqlglot names it. Empty where it is not known."""
        if isinstance(self.task.database, Postgres):
            return "postgres"
        if self._stated_dialect or self.is_live:
            return self._stated_dialect
        return self._inspected[0] if isinstance(self.task.database, Path) else "sqlite"

    @property
    def dialect_title(self) -> str:
        return _TITLES.get(self.dialect, self.dialect.capitalize())

    @lazy
    def catalogue(self) -> Catalogue:
        runs_here = not self.is_live and self._stated_dialect in ("", "sqlite", "duckdb")
        if self.task.schema and not runs_here:
            return given_catalogue(self.task.schema, self.dialect)
        return self._inspected[1]

    @lazy
    def _inspected(self) -> tuple[str, Catalogue]:
        """In a sandbox, like every query: a schema script is code too."""
        settings = self.settings
        with closing(Sandbox(mode=settings.sandbox, memory=settings.memory, workers=1)) as sandbox:
            backend = self._backend(sandbox)
            try:
                return backend.dialect, read_catalogue(backend)
            except NoSandboxError:
                found = unconfined_catalogue(open_database(self.task, self._stated_dialect))
                if found is None:
                    raise
                return self._stated_dialect or "sqlite", found


def _is_query(text: str) -> bool:
    return bool(_IS_QUERY(text) or _FROM_FIRST(text))


def _is_statement(text: str) -> bool:
    return bool(_IS_STATEMENT(text) or _FROM_FIRST(text))


def _from_chat(reply: str) -> str:
    texts = [block.code for block in answers(blocks(reply, _LANGUAGES))]
    for looks_right in (_is_query, _is_statement):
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
    quoting = _QUOTED.sub(lambda part: part[0].replace("'", " ") if part[1] else part[0], text)
    quotes = counted = 0
    for prose in _PROSE_BELOW.finditer(text):
        quotes, counted = quotes + quoting.count("'", counted, prose.start()), prose.start()
        if quotes % 2 == 0:
            text = text[: prose.start()]
            break
    for match in list(re.finditer(";", text))[:_MOST_SEMICOLONS]:
        head, rest = text[: match.end()], text[match.end() :]
        if "\0" not in head:
            if sqlite3.complete_statement(head.encode(errors="replace").decode()):
                return text if _IS_STATEMENT(rest) else head
    return text
