"""The database of an SQL task: an SQLite file, a script, or CSV files."""

from __future__ import annotations

import functools
import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...formats.tables import read_table
from ...hashing import digest
from ...problem import Task
from .columns import doubts, typed_columns


@dataclass(frozen=True)
class Database:
    name: str
    identity: str
    """Changes whenever the data may have."""
    spec: dict[str, Any]
    """What the sandbox needs in order to open it."""
    readable: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def open_database(task: Task) -> Database:
    given = task.database
    if given and task.schema:
        raise InputError("give either `database` or `schema`, not both")
    if task.schema:
        return Database("schema", digest(task.schema), {"script": task.schema})
    if not given:
        raise InputError("an sql problem needs a `database` or a `schema` to run on")
    if isinstance(given, Path) and given.suffix.lower() not in (".csv", ".tsv"):
        return _sqlite_file(given)
    files = given if isinstance(given, dict) else {given.stem: given}
    stamps = [(name, _stamp(path)) for name, path in files.items()]
    tables = [_csv_table(name, files[name], stamp) for name, stamp in stamps]
    spec = {"tables": [table[:3] for table in tables]}
    doubtful = tuple(warning for table in tables for warning in table[3])
    return Database("database", digest(stamps), spec, warnings=doubtful)


def _stamp(path: Path) -> tuple[object, ...]:
    try:
        found = path.stat()
    except OSError as error:
        raise InputError(f"database: {os.path.normpath(path)}: {error.strerror}") from None
    if not stat.S_ISREG(found.st_mode):
        raise InputError(f"database: {os.path.normpath(path)} is not a file")
    return os.path.realpath(path), found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _sqlite_file(path: Path) -> Database:
    """The file is never opened here: closing it would drop the locks of the user's connections."""
    stamp, real = _stamp(path), path.resolve()
    log, index = Path(f"{real}-wal"), Path(f"{real}-shm")
    logged = log.exists() and log.stat().st_size > 0
    return Database(
        f"database: {os.path.normpath(path)}",
        digest(stamp, logged and _stamp(log)),
        {"path": str(real), "uri": real.as_uri(), "logged": logged},
        tuple(map(str, (real, log, index))),
    )


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@functools.lru_cache(maxsize=16)
def _csv_table(
    name: str, path: Path, _stamp: object
) -> tuple[str, str, list[tuple[Any, ...]], list[str]]:
    table = read_table(path)
    types, values = zip(*typed_columns(table, str(path)), strict=True)
    columns: dict[str, str] = {}
    for position, (title, sql_type) in enumerate(zip(table.columns, types, strict=True), 1):
        title = title or f"column_{position}"
        while title.lower() in columns:
            title = f"{title}_{position}"
        columns[title.lower()] = f"{quoted(title)} {sql_type}"
    return (
        f"CREATE TABLE {quoted(name)} ({', '.join(columns.values())})",
        f"INSERT INTO {quoted(name)} VALUES ({', '.join('?' * len(columns))})",
        list(zip(*values, strict=True)),
        doubts(table, types, path.name),
    )
