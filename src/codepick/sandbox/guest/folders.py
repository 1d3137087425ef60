"""Empties a folder, whatever a program has made of it. Codepick imports this on Windows too."""

from __future__ import annotations

import contextlib
import itertools
import os
import stat
from collections.abc import Container


def empty(folder: str, but: Container[str] = ()) -> None:
    """Delete all that is inside, at any depth: nested folders are first moved up to the top."""
    spare_names = (f"{folder}/{os.urandom(8).hex()}" for _ in itertools.count())
    while names := [name for name in os.listdir(folder) if name not in but]:
        for path in (f"{folder}/{name}" for name in names):
            if not stat.S_ISDIR(os.lstat(path).st_mode):
                os.unlink(path)
                continue
            _open_up(path)
            for inner in os.scandir(path):
                if inner.is_dir(follow_symlinks=False):
                    _open_up(inner.path)
                os.rename(inner.path, next(spare_names))
            os.rmdir(path)


def _open_up(folder: str) -> None:
    with contextlib.suppress(PermissionError):
        os.chmod(folder, 0o700)
