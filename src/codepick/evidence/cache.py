"""A store of finished work, by content. Losing it costs time and never changes a result."""

from __future__ import annotations

import json
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import platformdirs

FORMAT_VERSION = 1
_BUSY_SECONDS = 30


def cache_folder(given: str | os.PathLike[str] | None = None) -> Path:
    named = given or os.environ.get("CODEPICK_CACHE_DIR")
    return Path(named or platformdirs.user_cache_dir("codepick")).expanduser()


class Cache:
    """JSON values under hexadecimal keys. After any trouble it warns once and acts as empty."""

    def __init__(self, path: Path | None, warn: Callable[[str], None]) -> None:
        self._path, self._warn = path, warn
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    @property
    def enabled(self) -> bool:
        return self._path is not None

    def _connect(self, path: Path) -> sqlite3.Connection:
        if self._connection is None:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._connection = sqlite3.connect(path, _BUSY_SECONDS, check_same_thread=False)
            [version] = self._connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise sqlite3.DatabaseError(f"a newer codepick wrote it, in format {version}")
            if version == 0:
                _create(self._connection)
            self._connection.execute("PRAGMA synchronous = NORMAL")
        return self._connection

    def get(self, key: str) -> Any:
        with self._lock:
            if self._path is None:
                return None
            try:
                query = "SELECT value FROM entries WHERE key = ?"
                row = self._connect(self._path).execute(query, (bytes.fromhex(key),)).fetchone()
            except (sqlite3.Error, OSError) as error:
                self._give_up(error)
                return None
        try:
            return json.loads(zlib.decompress(row[0])) if row else None
        except (zlib.error, ValueError, TypeError):
            return None

    def put(self, entries: Mapping[str, Any]) -> None:
        if self._path is None or not entries:
            return
        now = int(time.time())
        rows = [
            (bytes.fromhex(key), zlib.compress(json.dumps(value).encode(), 1), now)
            for key, value in entries.items()
        ]
        with self._lock:
            try:
                if self._path is not None:
                    with self._connect(self._path) as connection:
                        connection.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)
            except (sqlite3.Error, OSError) as error:
                self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        self._warn(
            f"the cache at {self._path} cannot be used ({error}), so work goes on without it; "
            "delete it, or set CODEPICK_CACHE_DIR to another folder"
        )
        self._path = None

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = self._path = None


def _create(connection: sqlite3.Connection) -> None:
    # Changing the journal mode does not wait for another process that is doing the same.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    connection.executescript(
        "BEGIN IMMEDIATE;"
        "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB, written INTEGER);"
        f"PRAGMA user_version = {FORMAT_VERSION};"
        "COMMIT;"
    )
