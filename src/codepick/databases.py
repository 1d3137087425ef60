"""Databases that are no file: PostgreSQL by its URL, and any other through the user's function."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

# A Path has lost one of the slashes. One letter alone is a Windows drive.
_URL = re.compile(r"\s*(?:jdbc:)?([a-z]\w+)(?:\+\w+)?:(//?)(.*?)\s*", re.I | re.S).fullmatch
_POSTGRES = ("postgres", "postgresql", "pgsql")
_HOST = r"(?:\[[\w:.%]+\]|[\w.%~-]*+)(?::\d*+)?"
_ADDRESS = re.compile(rf"{_HOST}(?:,{_HOST})*+(?:/[^@?#/:]*)?(?:\?(?:\w+=[^&]*&?)*+)?").fullmatch
_IN_QUERY = re.compile(r"(?<=[?&])((?:ssl)?password)=(.*?)(?:&(?=\w+=)|$)", re.I | re.S)
_KEYWORDS = re.compile(r"\s*(?:host|hostaddr|port|dbname|user|password|service|sslmode)\s*=").match
_PAIR = re.compile(r"\s*(\w+)\s*=\s*('(?:\\.|[^'\\])*'|(?:\\.|[^\s'\\])(?:\\.|[^\s\\])*)", re.S)
_PASSWORDS = re.compile(
    r"(\w:/+[^\s:/@]*:)[^\n]*(?=@)|((?:password|pwd)\s*=\s*)(?:'(?:\\.|[^'\\])*'|[^\s'\"]+)", re.I
)
_UNREADABLE = "it cannot be read as postgresql://user:password@host:port/name?option=value"

Relay = Callable[[Callable[[], Any]], Any]
"""Runs a job on the thread that `execute` must be called from."""


class Postgres:
    """No dataclass, since serialisers take those apart, password and all."""

    def __init__(self, address: str, secrets: tuple[tuple[str, str], ...]) -> None:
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
    def __init__(self, execute: Callable[[str], Any], relay: Relay | None = None) -> None:
        self.execute, self.relay = execute, relay

    def __repr__(self) -> str:
        return "<execute>"


def as_database(given: Any) -> Any:
    """What a `database` field names. No complaint repeats it, since it may hold a password."""
    if isinstance(given, Mapping):
        if any(isinstance(path, str) and _is_server(path) for path in given.values()):
            raise ValueError("a table is a CSV file; give a URL as `database` itself")
        return given
    if not isinstance(given, str | os.PathLike):
        if given is None or isinstance(given, Postgres | QueryCallback):
            return given
        raise ValueError("should be a file, a URL or {table: CSV file}")
    text = str(os.fspath(given))
    if _KEYWORDS(text):
        return _from_keywords(text)
    url = _URL(text)
    if url is None:
        return given
    scheme, rest = url[1].lower(), url[3]
    if scheme in _POSTGRES:
        return _from_url(rest)
    if scheme in ("sqlite", "duckdb"):
        return Path(rest.removeprefix("/"))
    raise ValueError(
        f"codepick cannot open {scheme} URLs; in Python, pass `execute=` for any other engine"
    )


def _is_server(text: str) -> bool:
    return bool(_KEYWORDS(text) or _URL(text))


def _from_url(rest: str) -> Postgres:
    """More lenient than libpq, which takes an unescaped password for a host and then prints it."""
    secrets = {name.lower(): unquote(value) for name, value in _IN_QUERY.findall(rest)}
    rest = _IN_QUERY.sub("", rest).rstrip("?&")
    splits = [
        ("", rest),
        *((rest[: at.start()], rest[at.end() :]) for at in re.finditer("@", rest)),
    ]
    for login, address in splits:
        if _ADDRESS(address):
            user, colon, password = login.partition(":")
            secrets = ({"password": unquote(password)} if colon else {}) | secrets
            user = user.replace("@", "%40") + "@" * bool(user)
            return Postgres(f"postgresql://{user}{address}", tuple(secrets.items()))
    raise ValueError(_UNREADABLE)


def _from_keywords(text: str) -> Postgres:
    if _PAIR.sub("", text).strip():
        raise ValueError("it cannot be read as key=value pairs; quote a value that has spaces")
    shown, secrets = [], []
    for name, value in _PAIR.findall(text):
        if name.endswith("password"):
            bare = value[1:-1] if value.startswith("'") else value
            secrets.append((name, re.sub(r"\\(.)", r"\1", bare)))
        else:
            shown.append(f"{name}={value}")
    return Postgres(" ".join(shown), tuple(secrets))


def without_passwords(text: str) -> str:
    """For text that is not ours, such as a driver's error."""
    return _PASSWORDS.sub(lambda match: f"{match[1] or match[2]}***", text)
