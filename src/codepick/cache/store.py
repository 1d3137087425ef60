"""JSON values under content keys, shared by threads and processes."""

from __future__ import annotations

import json
import os
import shutil
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from ..errors import InputError
from ..settings import parse_size
from . import sqlite_file
from .location import Location

T = TypeVar("T")

_USUAL_SIZE = "4GB"
_LEAST_BYTES = 1 << 20
# An entry that is read is written anew, so that it is not the next to go, but only this often.
_REFRESH_SECONDS = 86_400
_MOST_REFRESHED = 256
_MOST_IN_A_QUERY = 500


def size_cap() -> int:
    given = os.environ.get("CODEPICK_CACHE_SIZE") or _USUAL_SIZE
    with suppress(InputError):
        if (size := parse_size(given)) >= _LEAST_BYTES:
            return size
    raise InputError(f"CODEPICK_CACHE_SIZE must be a size from 1MB up, such as 20GB, not {given!r}")


def open_cache(location: Location, warn: Callable[[str], None]) -> Cache:
    folder, detour, named = location
    cache = Cache(folder and folder / sqlite_file.NAME, warn)
    # A home folder on the network is no news to its owner.
    if detour and (named or folder is None):
        cache.complain(detour)
    return cache


class Cache:
    """It never raises: its trouble is a warning, and work goes on without it."""

    def __init__(self, path: Path | None, warn: Callable[[str], None]) -> None:
        self._path, self._warn = path, warn
        self._most_bytes = size_cap() if path else 0
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._restarted = self._failed = False
        self.complaints: set[str] = set()
        self._refreshed: list[tuple[bytes, bytes]] = []
        self._lock = threading.Lock()

    @property
    def enabled(self) -> bool:
        return self._path is not None

    @property
    def folder(self) -> Path | None:
        return self._path and self._path.parent

    def complain(self, message: str) -> None:
        self.complaints = self.complaints | {message}
        self._warn(message)

    def get(self, key: str) -> Any:
        return self.get_many([key]).get(key)

    def get_many(self, keys: Sequence[str]) -> dict[str, Any]:
        """Those that it has. Each query lets another thread take over, so few are made."""
        found = {}
        for start in range(0, len(keys) if self.enabled else 0, _MOST_IN_A_QUERY):
            for raw, packed, written in self._rows(keys[start : start + _MOST_IN_A_QUERY]):
                with suppress(zlib.error, ValueError, TypeError):
                    found[raw.hex()] = json.loads(zlib.decompress(packed))
                    if time.time() - written > _REFRESH_SECONDS:
                        self._refreshed.append((raw, packed))
        if len(self._refreshed) >= _MOST_REFRESHED:
            self._write([])
        return found

    def _rows(self, keys: Sequence[str]) -> list[Any]:
        query = (
            f"SELECT key, value, written FROM entries WHERE key IN ({','.join('?' * len(keys))})"
        )
        raw = list(map(bytes.fromhex, keys))
        return self._use(lambda connection: connection.execute(query, raw).fetchall()) or []

    def put(self, entries: Mapping[str, Any]) -> None:
        if self._path is not None and entries:
            self._write(
                [
                    (bytes.fromhex(key), zlib.compress(json.dumps(value).encode(), 1))
                    for key, value in entries.items()
                ]
            )

    def _write(self, rows: list[tuple[bytes, bytes]]) -> None:
        refreshed, self._refreshed = self._refreshed, []
        dated = [(*row, int(time.time())) for row in (*refreshed, *rows)]

        def write(connection: sqlite3.Connection) -> None:
            with connection:
                connection.executemany("REPLACE INTO entries VALUES (?, ?, ?)", dated)
            sqlite_file.trim(connection, self._most_bytes)

        self._use(write)

    def _use(self, action: Callable[[sqlite3.Connection], T]) -> T | None:
        with self._lock:
            while path := self._path:
                try:
                    if self._connection is None:
                        self._inode = sqlite_file.inode(path)
                        self._connection = sqlite_file.connect(path)
                        self._inode = sqlite_file.inode(path)
                    return action(self._connection)
                except (sqlite3.Error, OSError) as error:
                    if not self._recover(path, error):
                        break
        return None

    def _recover(self, path: Path, error: Exception) -> bool:
        """Whether to try again. A file that is open stays in use, since reading may still work."""
        if sqlite_file.is_damage(error):
            self._disconnect()
            if not self._restarted:
                self._restarted = True
                try:
                    sqlite_file.set_aside(path, self._inode)
                except (sqlite3.Error, OSError) as second:
                    error = second
                else:
                    self.complain(f"the cache at {path} was damaged, so a new one was begun")
                    return True
        if self._connection is None:
            self._path = None
        if not self._failed:
            self._failed = True
            self.complain(_complaint(path, error))
        return False

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def close(self) -> None:
        if self._refreshed:
            self._write([])
        with self._lock:
            self._disconnect()
            self._path = None


def _complaint(path: Path, error: Exception) -> str:
    if _is_full(path):
        return (
            f"the disk that holds the cache at {path} is full, so new results are not saved; "
            "those saved before are safe. Free some space, or give another --cache-dir"
        )
    return (
        f"the cache at {path} cannot be used ({error}), so work goes on without it; "
        "give another --cache-dir, or run `codepick cache --clear`"
    )


def _is_full(path: Path) -> bool:
    """SQLite often reports a full disk as a plain I/O error."""
    for folder in path.parents:
        with suppress(OSError):
            return shutil.disk_usage(folder).free < _LEAST_BYTES
    return False
