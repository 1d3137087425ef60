"""A view's files as a copy, for where there are no overlays. A closed one is mended and reused."""

import os
import re
import shutil
import stat
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from ..sandbox import Sandbox, Shell
from ..sandbox.private_folder import PrivateFolder
from .git import LINK, File, create
from .places import Place, ViewPlan, around
from .relocation import Relocation

_LARGEST_UNLINKED, _LARGEST_SCRIPT = 4 << 10, 64 << 10
_LARGEST_RELOCATED = 256 << 20
_MANIFESTS = ("Cargo.toml", "package.json", "pyvenv.cfg")
_is_installed = re.compile("/(?:node_modules|site-packages)/|/\\.git/").search
# Elsewhere in a package, text that reads like the checkout's path is a coincidence.
_names_paths = re.compile(
    r"""(?:\.pth | \.egg-link | /direct_url\.json | /_+editable[^/]* | /site-packages/_[^/]*\.py
    | /node_modules/\.(?!pnpm/)[^/]+(?:/[^/]+)? | /\.bin/[^/]+
    | /\.git/(?:.*/)?(?:config|config\.worktree|gitdir|commondir))$""",
    re.VERBOSE,
).search
_holds_its_path = re.compile(r"-pytest-[^/]*\.pyc$").search


class Item(NamedTuple):
    kind: Literal["folder", "copy", "relocated", "link", "link to original"]
    data: bytes | None = None
    """A link's target, or what stands in for the original's content."""


class CopyList:
    """All that a copy holds, by the original's paths, with each folder before what is in it."""

    def __init__(self, plan: ViewPlan, tracked: Container[str]) -> None:
        self.plan, self.items = plan, dict[str, Item]()
        self.readable = list(plan.readable)
        self._tracked = tracked
        self._installed: set[str] = set()
        """The names of the `.dist-info` folders in the project's environments."""
        for place in sorted(plan.places, key=_is_cache):
            self._add_place(place)
        for home in plan.homes:
            self._add(home, Item("folder"))
        for path, content in plan.settings.items():
            self._add(path, Item("relocated", content))
        for name, real in plan.links.items():
            self._add(name, Item("link", os.fsencode(real)))
        for path in sorted(plan.readable):
            self._add(path, Item("link to original"))

    def _add(self, path: str, item: Item) -> None:
        if (above := os.path.dirname(path)) != "/":
            if above not in self.items:
                self._add(above, Item("folder"))
            if self.items.get(above, item).kind != "folder" or above not in self.items:
                return
        self.items.setdefault(path, item)

    def _add_place(self, place: Place) -> None:
        changes = {f"{place.path}/{path}": content for path, content in place.changes.items()}
        if place.copied != "whole":
            self.readable += around(place.path, [at for at in changes if os.path.exists(at)])
        self._add(place.path, Item("link to original" if place.copied == "never" else "folder"))
        pending = [place.path] * (place.copied != "never")
        for folder in pending:
            entries = _entries(folder)
            releases = {entry.name for entry in entries if entry.name.endswith(".dist-info")}
            if folder.endswith("/site-packages"):
                self._installed |= releases
            # uv installs a link to a folder as a link, which a walk through the files passes over.
            # A whole cache is too large to lay out, so only what the project has installed is.
            has_modules = not releases <= self._installed
            for entry in entries:
                if entry.path not in changes and (item := self._item(entry, place, has_modules)):
                    self.items[entry.path] = item
                    if item.kind == "folder" and not self._lends_objects(entry):
                        pending.append(entry.path)
        for path, content in changes.items():
            if content is not None:
                self._add(path, Item("relocated", content))

    def _item(self, entry: os.DirEntry[str], place: Place, is_module: bool) -> Item | None:
        path, is_whole = entry.path, place.copied == "whole"
        if entry.is_symlink():
            return Item("link", os.fsencode(os.readlink(path)))
        if entry.is_dir():
            is_linked = not is_whole and _is_package(entry, is_module)
            return Item("link to original" if is_linked else "folder")
        if not entry.is_file() or _holds_its_path(path):
            return None
        inside = path.removeprefix(place.path)
        if place is self.plan.places[0] and inside[1:] in self._tracked:
            return Item("copy")
        if _names_paths(path) or (is_whole and not _is_installed(inside)):
            return Item("relocated")
        if is_whole:
            return Item("copy")
        is_script = os.path.dirname(inside) == "/bin"
        if entry.stat().st_size > (_LARGEST_SCRIPT if is_script else _LARGEST_UNLINKED):
            return Item("link to original")
        return Item("relocated" if is_script else "copy")

    def _lends_objects(self, entry: os.DirEntry[str]) -> bool:
        """Git reads the original's objects where they are, and writes new ones into the copy."""
        if entry.name != "objects" or not os.path.isfile(f"{os.path.dirname(entry.path)}/HEAD"):
            return False
        self.readable.append(entry.path)
        self._add(f"{entry.path}/pack", Item("folder"))
        self._add(f"{entry.path}/info/alternates", Item("copy", os.fsencode(entry.path)))
        return True


def _is_cache(place: Place) -> bool:
    return place.copied != "whole" and not os.path.isfile(f"{place.path}/pyvenv.cfg")


def _is_package(folder: os.DirEntry[str], is_module: bool) -> bool:
    """Whether the folder is an installed or unpacked package, which no tool writes to again."""
    if os.path.dirname(folder.path).endswith("/site-packages"):
        return not os.path.exists(f"{folder.path}/direct_url.json")
    if is_module:  # uv installs an unpacked wheel entry by entry, and then writes to these two
        return not folder.name.endswith((".dist-info", ".data"))
    return any(entry.name in _MANIFESTS for entry in _entries(folder.path))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with suppress(OSError):
        return list(os.scandir(folder))
    return []


class CopiedFiles(PrivateFolder):
    def __init__(self, listing: CopyList, sandbox: Sandbox) -> None:
        super().__init__()
        plan, self._items = listing.plan, listing.items
        self._top = plan.places[0].path
        self._files, self.private = f"{self.folder}/files", f"{self.folder}/private"
        self.root = self.changed = self._files + self._top
        moved = [*(place.path for place in plan.places), *plan.links, *plan.partly_read]
        self._relocation = Relocation(moved, self._files, self._top)
        everywhere = Relocation([*moved, *plan.homes], self._files, self._top)
        self.variables = {name: everywhere.in_text(text) for name, text in plan.variables.items()}
        # Programs find the rest of their installation from where they lie.
        self.variables["PATH"] = self._relocation.in_text(plan.variables["PATH"])
        # In its other modes, uv gives up on a link to a folder.
        self.variables.setdefault("UV_LINK_MODE", "hardlink")
        self._held: dict[str, tuple[int, int]] = {}
        """Each entry's inode and `ctime`, which no command can set back."""
        os.mkdir(self._files)
        os.mkdir(self.private)
        self.is_used = True
        self.restore()
        sizes = (os.lstat(self._files + path).st_size for path in self._held)
        self.size = sum(sizes), len(self._held)
        readable = [*listing.readable, *filter(None, [self._relocation.alias])]
        self.shell = Shell(sandbox, self.folder, [self._files, self.private], readable)

    def way_in(self) -> tuple[str, str]:
        """A folder that no command can replace, and the root's path from there."""
        return self._files, self._top.lstrip("/")

    def restore(self) -> None:
        """Undoes all that was written and run."""
        if not self.is_used:
            return
        self.clear("private")
        kept = set(self._tidy())
        for path, item in self._items.items():
            if path not in kept:
                with suppress(FileNotFoundError, PermissionError):  # the original's may be so
                    self._make(path, item)
                    facts = os.lstat(self._files + path)
                    self._held[path] = facts.st_ino, facts.st_ctime_ns
        self.is_used = False

    def _tidy(self) -> Iterator[str]:
        """Removes all that is not as it was made, and gives the paths of the rest."""
        pending = [""]
        os.chmod(self._files, 0o755)
        for folder in pending:
            for entry in list(os.scandir(self._files + folder)):
                path, facts = f"{folder}/{entry.name}", entry.stat(follow_symlinks=False)
                if not stat.S_ISDIR(facts.st_mode):
                    if self._held.get(path) == (facts.st_ino, facts.st_ctime_ns):
                        yield path
                    else:
                        os.unlink(entry.path)
                elif path in self._items and self._items[path].kind == "folder":
                    if stat.S_IMODE(facts.st_mode) != 0o755:
                        os.chmod(entry.path, 0o755)
                    pending.append(path)
                    yield path
                else:
                    self.clear(entry.path)
                    os.rmdir(entry.path)

    def _make(self, path: str, item: Item) -> None:
        copy, (kind, data) = self._files + path, item
        if kind == "folder":
            os.mkdir(copy, 0o755)
        elif kind == "link to original":
            os.symlink(path, copy)
        elif kind == "link":
            create(copy, File(self._relocation.in_file(data or b""), LINK))
            with suppress(FileNotFoundError):
                shutil.copystat(path, copy, follow_symlinks=False)
        elif data is not None:
            create(copy, File(self._relocation.in_file(data) if kind == "relocated" else data))
        else:
            self._copy(path, copy, relocates=kind == "relocated")

    def _copy(self, path: str, copy: str, *, relocates: bool) -> None:
        with open(path, "rb", buffering=0) as original, open(copy, "xb") as made:
            facts = os.fstat(original.fileno())
            if relocates and facts.st_size <= _LARGEST_RELOCATED:
                made.write(self._relocation.in_file(original.readall()))
            elif not _cloned(original.fileno(), made.fileno(), facts.st_size):
                shutil.copyfileobj(original, made)
            made.flush()
            os.fchmod(made.fileno(), facts.st_mode & 0o777)
            os.utime(made.fileno(), ns=(facts.st_atime_ns, facts.st_mtime_ns))

    def close(self) -> None:
        self.shell.close()
        super().close()


def _cloned(original: int, copy: int, size: int) -> bool:
    """Copies with `copy_file_range`, which shares blocks where the file system can."""
    with suppress(AttributeError, OSError):  # it is Linux's own, and needs one file system
        return os.copy_file_range(original, copy, size) == size
    return False
