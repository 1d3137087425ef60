"""The base that patches are applied to: a commit, or the files as they are. It holds no secret."""

import fnmatch
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..hashing import digest
from ..lazy import lazy
from ..sandbox import secrets
from ..sandbox.project import MOST_FILES
from .git import SUBMODULE, File, GitError, blobs, commit_of, file_at, listed

CODE = tuple(
    ".py .pyi .so .js .mjs .cjs .jsx .ts .tsx .go .rs .c .h .cc .cpp .hpp .java .rb .php".split()
)
_BUILT = (".py", ".pyi", ".so", ".mo")
_INSTALLED = "node_modules"


class Entry(NamedTuple):
    version: str
    """Changes whenever its content or mode may have."""
    blob: str = ""
    """Git's name for it, where it is not read from the folder."""
    mode: int = 0


class Snapshot:
    def __init__(
        self, folder: Path, base: str | None, hide: Sequence[str] = (), show: Sequence[str] = ()
    ) -> None:
        """`hide` and `show` are as `--hide` and `--path` give them."""
        if not folder.is_dir():
            raise InputError(f"repository: {folder} is not a folder")
        self.folder = folder.resolve()
        self.files: dict[str, Entry] = {}
        self.hidden: set[str] = set()
        self.installed: list[str] = []
        """The folders of dependencies, which copies only link to."""
        self._hide, self._show = (
            {os.path.relpath(os.path.realpath(path), self.folder) for path in paths}
            for paths in (hide, show)
        )
        self._patterns = [pattern.rstrip("/") for pattern in hide if not os.path.isabs(pattern)]
        self._hides_folder = cache(self._is_hidden_folder)
        self._read: dict[str, File | None] = {}
        if base:
            self._add_commit(base)
        elif tracked := self._tracked():
            for path in tracked:
                self._add_file(path, committed=True)
            for path in listed(self.folder, "ls-files", "--others", "--exclude-standard"):
                self._add_file(path, committed=False)
        else:
            self._add_folder("")
            return
        self._add_ignored()

    def __contains__(self, path: object) -> bool:
        return path in self.files

    @lazy
    def identity(self) -> str:
        installed = [os.stat(self.folder / path).st_mtime_ns for path in self.installed]
        return digest(sorted(self.files.items()), installed)

    @lazy
    def folders(self) -> set[str]:
        return folders_of(self.files)

    def read(self, path: str) -> File | None:
        if path not in self._read:
            self._read[path] = next(self.contents([path])) if path in self.files else None
        return self._read[path]

    def contents(self, paths: Sequence[str]) -> Iterator[File | None]:
        """None for one that turns out to hold a key."""
        stored = blobs(self.folder, [blob for path in paths if (blob := self.files[path].blob)])
        for path in paths:
            _, blob, mode = self.files[path]
            file = File(next(stored), mode) if blob else file_at(self.folder / path)
            if file and len(file.data) <= secrets.LARGEST_KEY and secrets.holds_key(file.data):
                if not path.endswith(CODE) and path not in self._show:
                    self.hidden.add(path)
                    file = None
            yield file

    def _tracked(self) -> list[str]:
        with suppress(GitError):
            return listed(self.folder, "ls-files", "--recurse-submodules")
        return []

    def _add_commit(self, base: str) -> None:
        try:
            commit = commit_of(self.folder, base)
        except GitError as error:
            raise InputError(f"base: {self.folder}: {error}") from None
        if commit is None:
            raise InputError(f"base: {self.folder} has no revision {base!r}")
        for line in listed(self.folder, "ls-tree", "-r", commit):
            about, _, path = line.partition("\t")
            mode, _, blob = about.split()
            if int(mode, 8) == SUBMODULE:
                self._add_folder(path)
            elif self._admits(path, committed=True):
                self.files[path] = Entry(about, blob, int(mode, 8))

    def _add_file(self, path: str, *, committed: bool) -> None:
        if self._admits(path, committed=committed):
            with suppress(FileNotFoundError, NotADirectoryError):
                found = os.lstat(f"{self.folder}/{path}")
                if stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode):
                    self.files[path] = Entry(f"{found.st_ino} {found.st_size} {found.st_ctime_ns}")

    def _add_folder(self, top: str) -> None:
        """One that git knows nothing of."""
        for place, folders, files in os.walk(self.folder / top):
            inside = os.path.join(os.path.relpath(place, self.folder), "").removeprefix("./")
            links = [name for name in folders if os.path.islink(f"{place}/{name}")]
            self.installed += [inside + _INSTALLED] * (_INSTALLED in folders)
            folders[:] = [name for name in folders if not self._hides_folder(inside + name, False)]
            for name in (*files, *links):
                self._add_file(inside + name, committed=False)

    def _add_ignored(self) -> None:
        """What an install leaves in a package, such as its version or an extension."""
        others = "--others", "--ignored", "--exclude-standard", "--directory"
        for path in listed(self.folder, "ls-files", *others):
            folder, name = os.path.split(path.rstrip("/"))
            if name == _INSTALLED and path.rstrip("/") not in self.installed:
                self.installed.append(path.rstrip("/"))
            elif path.endswith(_BUILT) and f"{folder}/__init__.py" in self and path not in self:
                self._add_file(path, committed=False)

    def _admits(self, path: str, *, committed: bool) -> bool:
        if len(self.files) > MOST_FILES:
            raise InputError(
                f"repository: {self.folder} holds over {MOST_FILES:,} files; give one of its "
                "folders, or leave some out with --hide"
            )
        folder, _, name = path.rpartition("/")
        if path in self._show:
            return True
        if committed:
            is_private = bool(secrets.is_private_though_committed(name))
        else:
            is_word = secrets.is_private_unless_code(name) and not name.endswith(CODE)
            is_private = bool(secrets.is_private(name) or is_word)
        if is_private or self._is_named(path) or self._hides_folder(folder, committed):
            self.hidden.add(path)
            return False
        return True

    def _is_named(self, path: str) -> bool:
        texts = path, os.path.basename(path)
        return path in self._hide or any(fnmatch.filter(texts, p) for p in self._patterns)

    def _is_hidden_folder(self, path: str, committed: bool) -> bool:
        if not path or path in self._show:
            return False
        above, _, name = path.rpartition("/")
        if self._is_named(path) or self._hides_folder(above, committed):
            return True
        if committed:
            return name.startswith(".") and bool(secrets.is_private_though_committed(name))
        place = self.folder / path
        if secrets.is_private(name) or name == "__pycache__":
            return True
        if secrets.is_private_unless_code(name):
            return not any(entry.endswith(CODE) for entry in os.listdir(place))
        return any(os.path.exists(place / mark) for mark in ("pyvenv.cfg", "conda-meta", ".git"))


def folders_of(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    return found
