"""Refuses, before a live database sees it, what is not one query that only reads."""

import logging
import re
from typing import Any

from ...errors import InputError
from ...sandbox import Failed

_LONGEST = 200_000
_QUERY_STARTS = {"SELECT", "WITH", "VALUES", "(", "FROM", "TABLE"}
_WRITES = {"INSERT", "UPDATE", "DELETE", "MERGE", "INTO", "DROP", "CREATE", "ALTER", "TRUNCATE"}


def load_sqlglot() -> Any:
    import sqlglot

    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    return sqlglot


def known_dialect(name: str) -> str:
    bare = re.sub(r"[\W_]", "", name.lower())
    aliases = {"postgresql": "postgres", "mssql": "tsql", "sqlserver": "tsql", "mariadb": "mysql"}
    bare = aliases.get(bare, bare)
    known = sorted(filter(None, (dialect.value for dialect in load_sqlglot().Dialects)))
    if bare not in known:
        raise InputError(f"dialect: {name!r} is none of {', '.join(known)}")
    return bare


def refused(cause: str) -> Failed:
    return Failed("error", cause, error="Refused")


def objection(query: str, dialect: str) -> Failed | None:
    """The parser has the last word where it can read the query, and its keywords elsewhere."""
    sqlglot = load_sqlglot()
    if len(query) > _LONGEST:
        return refused(f"it is over {_LONGEST:,} characters")
    try:
        tokens = sqlglot.tokenize(query, dialect or None)
    except sqlglot.errors.SqlglotError:
        return refused("it has a quote or a comment that is never closed")
    words = [t.text.upper() for t in tokens if not re.search("STRING|IDENTIF", t.token_type.name)]
    while words[-1:] == [";"]:
        words.pop()
    if ";" in words:
        return refused("there must be exactly one statement")
    if not words or words[0] not in _QUERY_STARTS or "/*!" in query:
        return refused("only a query that reads may run")
    if _WRITES.isdisjoint(words) or _only_reads(query, dialect):
        return None
    return refused("only a query that reads may run")


def _only_reads(query: str, dialect: str) -> bool:
    sqlglot = load_sqlglot()
    exp = sqlglot.exp
    try:
        tree = sqlglot.parse_one(query, dialect=dialect or None)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return False
    writes = exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Into, exp.Lock, exp.Command
    return isinstance(tree, exp.Query) and not tree.find(*writes, exp.Create, exp.Drop)
