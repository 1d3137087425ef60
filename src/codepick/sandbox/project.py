"""The part of the user's project that programs may read, and the modules in it."""

import fnmatch
import functools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath

from ..errors import OptionError
from ..hashing import digest
from .secrets import LARGEST_KEY, holds_key, is_private, is_private_unless_code

MOST_FILES = 100_000

_CODE = (".py", ".pyi", ".pyc", ".so")
_NAMED_AS_TESTS = re.compile(r"(?:test_.*|.*_test|tests?)\.py").fullmatch
_HOLDS_TESTS = re.compile(
    rb"^[ \t]*(?:async +)?def test|^assert\b|^def check\(", re.MULTILINE
).search
_LINK_TREE = "/__editable__."
"""setuptools' strict mode installs a folder of links to the sources."""
_LARGEST_TEST = 1 << 20


class Project:
    """A look at the project's files, as they are now."""

    def __init__(
        self, paths: Sequence[str], installed: Mapping[str, Sequence[str]], hide: Sequence[str]
    ) -> None:
        """`installed` says where editable installs keep their modules."""
        self.readable: list[str] = []
        """Files, and folders in which nothing is left out."""
        self.listable: list[str] = []
        """Folders in which something is."""
        self.links: list[str] = []
        """The symbolic links in those. They give no access of their own."""
        self.hidden: list[str] = []
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._named = {os.path.realpath(path) for path in paths}
        self._hide = {os.path.realpath(path) for path in hide}
        self._patterns = [pattern.rstrip("/") for pattern in hide if not os.path.isabs(pattern)]
        places = (os.path.realpath(place) for found in installed.values() for place in found)
        self._roots = sorted(self._named | {p for p in places if self._may_show(p)})
        self._seen: set[str] = set()
        for root in self._roots:
            if root not in self._seen and self._scan(root, root):
                self.readable.append(root)
        self.modules: dict[str, list[str]] = {}
        """Where each top-level module lies. Only a namespace package has several places."""
        given = (module for path in paths for module in modules_at(os.path.realpath(path)))
        editable = ((n, os.path.realpath(p)) for n, found in installed.items() for p in found)
        for name, place in (*given, *editable):
            if place in self._seen and place not in self.modules.setdefault(name, []):
                self.modules[name].append(place)
        for found in self.modules.values():
            found.sort(key=is_namespace)
        self.identity = digest(sorted(self._stamps.items()), sorted(self.modules.items()))

    def hidden_in(self, message: str) -> str | None:
        """The file or module left out that an error message is about."""
        named = re.search(r"(No module named )?'([^']+)'$", message)
        if named is None:
            return None
        module = "/" + named[2].replace(".", "/") + ".py"
        path = os.path.join(os.path.normpath(named[2]), "")
        for hidden in self.hidden:
            if hidden.endswith(module) if named[1] else path.startswith(os.path.join(hidden, "")):
                return hidden
        return None

    def _may_show(self, path: str) -> bool:
        return os.path.exists(path) and not self._is_left_out(path, os.path.dirname(path))

    def _scan(self, path: str, root: str) -> bool:
        """Whether all of it may be read. If only a part may, that part is listed."""
        self._seen.add(path)
        if len(self._seen) > MOST_FILES:
            raise OptionError(
                f"path: {root} holds over {MOST_FILES:,} files; name the package's own folder, "
                "or leave the data out with --hide"
            )
        try:
            if not os.path.isdir(path):
                found = os.stat(path)
                self._stamps[path] = found.st_size, found.st_mtime_ns, found.st_ctime_ns
                return True
            with os.scandir(path) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError:
            return False
        # Bytecode comes and goes. It is readable only where all of its sources are.
        entries = [entry for entry in entries if entry.name != "__pycache__"]
        whole, links = [], []
        for entry in entries:
            if entry.path not in self._named and self._is_left_out(entry.path, root):
                self.hidden.append(entry.path)
            elif entry.is_symlink():
                links.append(entry.path)
                self._seen.add(entry.path)
                self._stamps[f"{entry.path} -> {os.readlink(entry.path)}"] = ()
                if _LINK_TREE in path:
                    self._follow(entry.path)
            elif self._scan(entry.path, root):
                whole.append(entry.path)
        if len(whole) + len(links) == len(entries):
            return True
        self.readable += whole
        self.links += links
        self.listable.append(path)
        return False

    def _follow(self, link: str) -> None:
        target = os.path.realpath(link)
        if os.path.isfile(target) and self._may_show(target) and self._scan(target, target):
            self.readable.append(target)

    def _is_left_out(self, path: str, root: str) -> bool:
        name = os.path.basename(path)
        if path in self._hide or is_private(name):
            return True
        if self._patterns:
            inside = PurePath(path).relative_to(root).as_posix()
            if any(fnmatch.fnmatch(text, p) for p in self._patterns for text in (name, inside)):
                return True
        if os.path.isdir(path):
            is_environment = any(_has(path, mark) for mark in ("pyvenv.cfg", "conda-meta"))
            return is_environment or bool(is_private_unless_code(name) and is_namespace(path))
        if name.endswith(_CODE):
            return bool(_NAMED_AS_TESTS(name)) and _holds(path, tests=True)
        return bool(is_private_unless_code(name)) or _holds(path, tests=False)


def _has(folder: str, name: str) -> bool:
    return os.path.exists(os.path.join(folder, name))


def is_namespace(place: str) -> bool:
    return os.path.isdir(place) and not _has(place, "__init__.py")


def _holds(path: str, *, tests: bool) -> bool:
    """Whether it holds tests, or else a private key. Pipes and devices are left out too."""
    try:
        found = os.stat(path)
        if not os.path.isfile(path):
            return True
        if not tests and (found.st_size > LARGEST_KEY or path.endswith(_DATABASES)):
            return False
        return _read_for(path, tests, found.st_ctime_ns, found.st_size)
    except OSError:
        return True


# Closing one of these would drop the locks of the user's own connections to it.
_DATABASES = (".db", ".db3", ".sqlite", ".sqlite3", ".duckdb", "-wal", "-shm", "-journal", ".wal")


@functools.lru_cache(maxsize=MOST_FILES)
def _read_for(path: str, tests: bool, *_stamp: int) -> bool:
    with open(path, "rb") as file:
        return bool((_HOLDS_TESTS if tests else holds_key)(file.read(_LARGEST_TEST)))


def modules_at(path: str) -> Iterator[tuple[str, str]]:
    """The names and places of what a `--path` makes importable."""
    if os.path.isfile(path):
        yield from _modules_among([path])
        return
    if not is_namespace(path):
        yield from _modules_among([path])
    yield from project_modules(path)
    if is_namespace(source := os.path.join(path, "src")):
        yield from project_modules(source)


def project_modules(folder: str) -> Iterator[tuple[str, str]]:
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return
    yield from _modules_among(os.path.join(folder, name) for name in names)


def _modules_among(paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    for path in paths:
        name, _, suffix = os.path.basename(path).partition(".")
        if name.isidentifier() and not name.startswith("__"):
            if suffix == "py" or path.endswith(".so") or (not suffix and _holds_code(path, 3)):
                yield name, path


def _holds_code(folder: str, depth: int) -> bool:
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
    except OSError:
        return False
    return any(entry.name.endswith(".py") for entry in entries) or any(
        depth > 1 and e.name.isidentifier() and e.is_dir() and _holds_code(e.path, depth - 1)
        for e in entries
    )
