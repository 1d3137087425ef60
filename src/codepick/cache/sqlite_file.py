"""The cache's SQLite file: opening it, keeping it within its size, and setting it aside."""

import sqlite3
from contextlib import AbstractContextManager
from pathlib import Path

FORMAT_VERSION = 1
NAME = "runs.sqlite"

_BUSY_SECONDS = 30
_LOG_BYTES = 8 << 20
_SHARE_KEPT = 0.9
_ROWS_AT_ONCE = 32


class NewerFormatError(sqlite3.DatabaseError):
    pass


def locked(folder: Path) -> AbstractContextManager[object]:
    from filelock import FileLock  # slow to import, and many calls use no cache

    return FileLock(folder / ".lock")


def connect(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    # Choosing a journal mode does not wait for another process that is doing the same.
    with locked(path.parent):
        return _open(path)


def _open(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, check_same_thread=False)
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
    """Its two logs, itself, and the last one that was set aside."""
    return [Path(f"{path}{suffix}") for suffix in ("-wal", "-shm", "", ".damaged")]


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
        for file in files(path):
            file.unlink(missing_ok=True)


def set_aside(path: Path, damaged: int | None) -> None:
    """Rename the file with the inode `damaged`, unless another process was quicker."""
    with locked(path.parent):
        if inode(path) == damaged:
            for log in files(path)[:2]:
                log.unlink(missing_ok=True)
            path.replace(files(path)[-1])
