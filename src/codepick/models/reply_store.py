"""Replies that cost money. Unlike the cache, this is only added to, and never given up on."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from ..errors import SetupError

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"cpRp")
_BUSY_SECONDS = 60


def default_path() -> Path:
    """Among the user's data, since systems empty their cache folders."""
    folder = os.environ.get("CODEPICK_CACHE_DIR") or platformdirs.user_data_dir("codepick")
    return Path(folder) / "replies.sqlite"


class ReplyStore:
    """JSON values, numbered under the key of their request. Without a path, none is kept."""

    def __init__(self, path: Path | None) -> None:
        self._path = path

    @contextmanager
    def _connection(self, path: Path) -> Iterator[sqlite3.Connection]:
        """One for each use, so that a reply is saved even if it arrives after its call ends."""
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            if not path.exists():
                path.touch(0o600)
            with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as connection, connection:
                # Reading takes the write lock too, which shows trouble before anything is paid for.
                connection.execute("BEGIN IMMEDIATE")
                _prepare(connection)
                yield connection
        except (sqlite3.Error, OSError, json.JSONDecodeError) as error:
            raise SetupError(
                f"replies cannot be saved in {path} ({error}): "
                "those saved before are kept. Give another file with --replies, or --replies none"
            ) from None

    def get(self, key: str) -> dict[int, Any]:
        if self._path is None:
            return {}
        with self._connection(self._path) as connection:
            rows = connection.execute("SELECT slot, value FROM replies WHERE key = ?", (key,))
            return {slot: json.loads(value) for slot, value in rows}

    def put(self, key: str, values: Mapping[int, Any]) -> None:
        if self._path is None:
            return
        rows = [(key, slot, json.dumps(value), int(time.time())) for slot, value in values.items()]
        with self._connection(self._path) as connection:
            connection.executemany("INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?)", rows)


def _prepare(connection: sqlite3.Connection) -> None:
    [owner] = connection.execute("PRAGMA application_id").fetchone()
    [version] = connection.execute("PRAGMA user_version").fetchone()
    if owner != _APPLICATION_ID:
        if connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise sqlite3.DatabaseError("it is a database of something else")
        connection.execute(
            "CREATE TABLE replies"
            " (key TEXT, slot INTEGER, value TEXT, written INTEGER, PRIMARY KEY (key, slot))"
        )
        connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    elif version > FORMAT_VERSION:
        raise sqlite3.DatabaseError(f"a newer codepick wrote it, in format {version}")
