"""A temporary folder for commands, which can be removed whatever they have made of it."""

import os
import shutil
import tempfile
import weakref
from contextlib import suppress

from .guest.folders import empty


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        with suppress(RecursionError):
            shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):  # what is too deep, or locked
            _clear(folder)
            os.rmdir(folder)


def _clear(folder: str) -> None:
    os.chmod(folder, 0o700)
    empty(folder)


class PrivateFolder:
    usable = True

    def __init__(self) -> None:
        self.folder = os.path.realpath(tempfile.mkdtemp(prefix="codepick-"))
        self._finalize = weakref.finalize(self, _remove, self.folder, os.getpid())

    def clear(self, inside: str = "") -> None:
        _clear(os.path.join(self.folder, inside))

    def close(self) -> None:
        self._finalize()
