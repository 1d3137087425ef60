"""The cache's SQLite file: opening it, keeping it within its size, and mending it."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ..locking import locked

FORMAT_VERSION = 1
NAME = "runs.sqlite"

_BUSY_SECONDS = 30
_LOG_BYTES = 8 << 20
_SHARE_KEPT = 0.9
_ROWS_AT_ONCE = 32
_FARTHEST_SKIP = 1 << 40


class NewerFormatError(sqlite3.DatabaseError):
    pass


def connect(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    # Choosing a journal mode does not wait for another process that is doing the same.
    with locked(path.parent):
        return _open(path)


def _open(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, _BUSY_SECONDS, check_same_thread=False)
    try:
        [version] = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise NewerFormatError(f"a newer codepick wrote it, in format {version}")
        if version == 0:
            connection.executescript(
                "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE;"
                "CREATE TABLE IF NOT EXISTS entries"
                " (key BLOB PRIMARY KEY, value BLOB, written INTEGER);"
                f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            )
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")
    except BaseException:
        connection.close()
        raise
    return connection


def files(path: Path) -> list[Path]:
    return [Path(f"{path}-wal"), Path(f"{path}-shm"), path]


def inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def trim(connection: sqlite3.Connection, most_bytes: int) -> None:
    """Drop the oldest entries. Some room is left, so that not every write has to."""
    if _used_bytes(connection) <= most_bytes:
        return
    oldest = f"SELECT rowid FROM entries ORDER BY rowid LIMIT {_ROWS_AT_ONCE}"
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        while _used_bytes(connection) > _SHARE_KEPT * most_bytes:
            if not connection.execute(f"DELETE FROM entries WHERE rowid IN ({oldest})").rowcount:
                break
    connection.executescript("PRAGMA incremental_vacuum")


def _used_bytes(connection: sqlite3.Connection) -> int:
    pages, free, size = (
        connection.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)


def remove(path: Path) -> None:
    """A process that has the file open goes on with its own copy, and harms no later one."""
    with locked(path.parent):
        _unlink(files(path))


def _unlink(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


def mend(path: Path, damaged: int | None) -> None:
    """Replace the file with the inode `damaged` by a new one with all that can still be read."""
    fresh = path.with_name(f"{path.name}.new")
    with locked(path.parent):
        if inode(path) != damaged:
            return  # another process was quicker
        _unlink(files(fresh))
        try:
            with closing(_open(fresh)) as new, new, closing(sqlite3.connect(path)) as old:
                new.executemany("REPLACE INTO entries VALUES (?, ?, ?)", _readable_rows(old))
            _unlink(files(path)[:-1])
            os.replace(fresh, path)
        finally:
            _unlink(files(fresh))


def _readable_rows(connection: sqlite3.Connection) -> Iterator[list[Any]]:
    """Damage ends a scan, so the next one starts ever further on until it finds rows again."""
    query = (
        "SELECT rowid, key, value, written FROM entries WHERE rowid > ? AND"
        " typeof(key) = 'blob' AND typeof(value) = 'blob' AND typeof(written) = 'integer'"
    )
    last, skip = 0, 1
    with suppress(sqlite3.DatabaseError):
        # Or a file that was cut short would be refused as a whole.
        connection.execute("PRAGMA writable_schema = ON")
    while skip < _FARTHEST_SKIP:
        try:
            for rowid, *row in connection.execute(query, (last,)):
                if rowid > last:
                    last, skip = rowid, 1
                    yield row
            return
        except sqlite3.DatabaseError:
            last, skip = last + skip, 2 * skip
