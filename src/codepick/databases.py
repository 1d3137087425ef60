"""What `database` names: a file, a server whose password stays secret, or a callback."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from .errors import needs_extra

# A Path has lost one of the slashes. One letter alone is a Windows drive.
_URL = re.compile(r"\s*(?:jdbc:)?([a-z]\w+)(?:\+\w+)?://?(.*?)\s*", re.I | re.S).fullmatch
_KEYWORDS = re.compile(r"\s*(?:host|hostaddr|port|dbname|user|password|service|sslmode)\s*=").match
_HOST = r"(?:\[[\w:.%]+\]|[\w.%~-]*+)(?::\d*+)?"
_LOGIN = re.compile(
    rf"(?:([^:]*?)(?::(.*?))?@)??({_HOST}(?:,{_HOST})*+(?:/[^@?#/:]*)?(?:\?\w+=.*)?)", re.S
).fullmatch
_PASSWORD_IN_QUERY = re.compile(r"(?<=[?&])((?:ssl)?password)=(.*?)(?:&(?=\w+=)|$)", re.I | re.S)


class Postgres:
    """A server's address. No dataclass, since serialisers take those apart, password and all."""

    def __init__(self, address: str, secrets: Mapping[str, Any]) -> None:
        self.address, self.secrets = address, secrets

    def __str__(self) -> str:
        return self.address

    def __repr__(self) -> str:
        return repr(self.address)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Postgres) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.address)


class QueryCallback:
    """The user's `execute`. `relay` runs a job on the thread that it must be called from."""

    def __init__(
        self, execute: Callable[[str], Any], relay: Callable[[Callable[[], Any]], Any] | None = None
    ) -> None:
        self.execute, self.relay = execute, relay

    def __repr__(self) -> str:
        return "<execute>"


def as_database(given: Any) -> Any:
    """What a `database` field names. No complaint repeats it, since it may hold a password."""
    if given is None or isinstance(given, Postgres | QueryCallback):
        return given
    if isinstance(given, Mapping):
        if any(isinstance(p, str) and (_KEYWORDS(p) or _URL(p)) for p in given.values()):
            raise ValueError("a table is a CSV file; give a URL as `database` itself")
        return given
    if not isinstance(given, str | os.PathLike):
        raise ValueError("should be a file, a URL or {table: CSV file}")
    text = str(os.fspath(given))
    if _KEYWORDS(text):
        return _from_conninfo(text)
    if (url := _URL(text)) is None:
        return given
    if (scheme := url[1].lower()) in ("postgres", "postgresql", "pgsql"):
        return _from_url(url[2])
    if scheme in ("sqlite", "duckdb"):
        return Path(url[2].removeprefix("/"))
    raise ValueError(
        f"codepick cannot open {scheme} URLs; in Python, pass `execute=` for any other engine"
    )


def _from_url(rest: str) -> Postgres:
    """libpq reads it, less the passwords: it takes an unescaped one for a host, and prints that."""
    secrets = {name.lower(): unquote(value) for name, value in _PASSWORD_IN_QUERY.findall(rest)}
    parts = _LOGIN(_PASSWORD_IN_QUERY.sub("", rest).rstrip("?&"))
    if parts is None:
        raise ValueError("it cannot be read as postgresql://user:password@host:port/name")
    user = f"{parts[1].replace('@', '%40')}@" if parts[1] else ""
    password = {} if parts[2] is None else {"password": unquote(parts[2])}
    return Postgres(f"postgresql://{user}{parts[3]}", password | secrets)


def _from_conninfo(text: str) -> Postgres:
    try:
        import psycopg
    except ImportError:
        raise ValueError(needs_extra("PostgreSQL needs", "postgres")) from None
    try:
        given: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(text)
    except psycopg.Error:
        raise ValueError("it cannot be read as key=value pairs; quote one with spaces") from None
    secrets = {name: given.pop(name) for name in list(given) if name.endswith("password")}
    return Postgres(psycopg.conninfo.make_conninfo(**given), secrets)
