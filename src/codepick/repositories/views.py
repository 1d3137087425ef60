"""Views of a checkout: commands see it as it is, with all that they need, and writes go nowhere."""

import os
import shutil
import stat
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from ..errors import InputError, LostRunError
from ..hashing import digest
from ..lazy import lazy
from ..sandbox import Command, Completed, Limits, NoOverlayError, Sandbox
from ..sandbox.guest.folders import empty
from ..settings import Settings
from .checkouts import changed_files, checked_out
from .copied import CopiedFiles, CopyList
from .git import LINK, SUBMODULE, File, Files, create
from .hidden import Hidden
from .overlaid import Masks, OverlaidFiles
from .planning import Planner
from .repository import Repository

_BASH = shutil.which("bash", path="/bin:/usr/bin") or "/bin/sh"
_SECOND = 10**9
_IDLE_SECONDS = 60
_NEVER_READ = _SECOND
"""The access time of a file that is given to a view."""
_REINSTALLS_FOR_UV = ("pyproject.toml", "setup.py", "setup.cfg", "uv.lock")


class Views:
    def __init__(
        self, top: Path, hidden: Hidden, settings: Settings, sandbox: Sandbox, python: str | None
    ) -> None:
        """`python` is the environment that goes first on `PATH`, if not the project's usual one."""
        self._top, self._hidden, self._settings = top, hidden, settings
        self._sandbox, self._python = sandbox, python
        self._lock, self._name = threading.Lock(), f"copies {uuid4()}"
        self._may_overlay = True

    @lazy
    def identity(self) -> str:
        """A digest of all that a result depends on, except the files that a tree already covers."""
        with self._lock:
            files = self._planner.identity
        if not self._sandbox.mechanism(tree=True):
            with closing(self.open()) as view:
                view.run("", {}, Limits(_IDLE_SECONDS))
        return digest(files, self._settings.port, self._sandbox.mechanism(tree=True))

    def open(self) -> "View":
        with ExitStack() as cleanup, _as_lost_run():
            files = self._overlaid(cleanup) or self._copied(cleanup)
            return self._view_of(files, cleanup)

    def copy(self) -> "View":
        """A new copy, whose `root` is a real folder that any process can work in."""
        with self._lock:
            wanted = self._copy_list
        with ExitStack() as cleanup, _as_lost_run():
            cleanup.callback((files := CopiedFiles(wanted, self._sandbox)).close)
            return self._view_of(files, cleanup)

    def _view_of(self, files: OverlaidFiles | CopiedFiles, cleanup: ExitStack) -> "View":
        variables = dict(files.variables)
        if preferred := self._planner.plan.preferred:
            os.mkdir(folder := f"{files.private}/preferred")
            for name, program in preferred.items():
                os.symlink(program, f"{folder}/{name}")
            variables["PATH"] = f"{folder}:{variables['PATH']}"
        return View(files, variables, self._hidden, self._settings, cleanup.pop_all())

    @lazy
    def _planner(self) -> Planner:
        return Planner(self._top, self._hidden, self._settings, self._python)

    @lazy
    def _masks(self) -> Masks:
        return Masks(self._planner.plan)

    @lazy
    def _copy_list(self) -> CopyList:
        return CopyList(self._planner.plan, self._hidden.tracked)

    def _overlaid(self, cleanup: ExitStack) -> OverlaidFiles | None:
        try:
            with self._lock:
                # Only root can write to files of another owner through an overlay.
                is_owner = os.geteuid() == 0 or not self._hidden.inventory.has_other_owners
                if not (self._may_overlay and is_owner and self._sandbox.may_have_namespaces):
                    return None
                plan, masks = self._planner.plan, self._masks
            files = OverlaidFiles(plan, masks, self._sandbox)
            cleanup.callback(files.close)
            files.way_in()
        except (NoOverlayError, PermissionError):
            self._may_overlay = False
            cleanup.close()
            return None
        return files

    def _copied(self, cleanup: ExitStack) -> CopiedFiles:
        with self._lock:
            wanted, sandbox = self._copy_list, self._sandbox
        copies = sandbox.reuse_pool(self._name, lambda: CopiedFiles(wanted, sandbox))
        files = cleanup.enter_context(copies.borrow())
        files.restore()
        files.is_used = True
        return files


class View:
    """One view, for one thread at a time. No command is left running between calls."""

    def __init__(
        self,
        files: OverlaidFiles | CopiedFiles,
        variables: dict[str, str],
        hidden: Hidden,
        settings: Settings,
        cleanup: ExitStack,
    ) -> None:
        self._files, self._hidden, self._ports, self._cleanup = (
            files,
            hidden,
            settings.port,
            cleanup,
        )
        self.root: str = files.root
        """Where commands see the checkout."""
        self.folder: str = files.folder
        """It holds all that is written in the view."""
        self.private: str = files.private
        """A writable folder outside the tree, at the same path inside and outside."""
        self.variables = variables
        self._given: dict[str, int] = {}
        """The `ctime` of each file that `write` put into the view."""
        self._versions: set[tuple[str, int, int]] = set()
        self._run_started = 0
        if self._is_synced_by_uv():
            self.variables.setdefault("UV_NO_SYNC", "1")

    def _is_synced_by_uv(self) -> bool:
        """uv would install the project again in each view, which needs its cache to be whole."""
        with suppress(OSError):
            is_built = b"cache-keys" in Path(self._reached("pyproject.toml")).read_bytes()
            return not is_built and os.path.exists(self._reached(".venv/pyvenv.cfg"))
        return False

    def move(self, repository: Repository, old: str, new: str) -> None:
        """Changes the view from the tree `old` to the tree `new`, leaving out the hidden files."""
        hides, changes = self._hidden.hides, changed_files(repository, old, new)
        files = checked_out(repository, {p: d.new for p, d in changes.items() if not hides(p)})
        self.write({path: f for path, f in files.items() if not hides(path, f and f.data)})

    def write(self, files: Files) -> None:
        """Writes the files, dated later than all that was built so far. No link is followed."""
        for path in files:
            if {"", ".", ".."} & set(path.split("/")):
                raise InputError(f"{path!r} is not a path inside the repository")
        with _as_lost_run():
            given = {path: self._cleaned(path, file) for path, file in files.items() if file}
            for path in files:
                self._remove(path, with_folders=path not in given)
            now = self._distinct_time(given)
            for path, file in given.items():
                place = self._reached(path, makes_way=True)
                if file.mode == SUBMODULE:
                    os.makedirs(place, exist_ok=True)
                    continue
                create(place, file)
                os.utime(place, ns=(_NEVER_READ, now), follow_symlinks=False)
                self._given[path] = os.lstat(place).st_ctime_ns
        if any(path.endswith(_REINSTALLS_FOR_UV) for path in files):
            self.variables.pop("UV_NO_SYNC", None)

    def _cleaned(self, path: str, file: File) -> File:
        return file if file.mode == LINK else File(self._hidden.cleaned(path, file.data), file.mode)

    def _remove(self, path: str, *, with_folders: bool) -> None:
        """As git does, it also removes the folders that a deletion leaves empty."""
        self._given.pop(path, None)
        try:
            facts = os.lstat(place := self._reached(path))
        except (FileNotFoundError, NotADirectoryError):
            return
        if stat.S_ISDIR(facts.st_mode):
            os.chmod(place, 0o700)
            with suppress(OSError):  # it is quick, but gives up on a folder that is locked
                shutil.rmtree(place)
            if os.path.lexists(place):
                empty(place)
                os.rmdir(place)
        else:
            self._versions.add((path, facts.st_size, facts.st_mtime_ns // _SECOND))
            os.unlink(place)
        with suppress(OSError):
            while with_folders and (path := os.path.dirname(path)):
                os.rmdir(self._reached(path))

    def _distinct_time(self, files: Mapping[str, File]) -> int:
        """Python's bytecode and git know a file by its size and its time in whole seconds.

        The make of macOS compares whole seconds too. A time in the future would upset builds.
        """
        second = time.time_ns() // _SECOND
        is_taken = any((p, len(file.data), second) in self._versions for p, file in files.items())
        if is_taken or (sys.platform == "darwin" and self._run_started):
            time.sleep(max(second + 1 - time.time(), 0))
        return time.time_ns()

    def _reached(self, path: str, *, makes_way: bool = False) -> str:
        """Where codepick finds a path of the tree. Only folders lead to it, and no link."""
        place, root = self._files.way_in()
        *folders, name = os.path.join(root, path).split("/")
        for folder in (".", *folders):
            place = f"{place}/{folder}"
            if makes_way and (os.path.islink(place) or not os.path.isdir(place)):
                Path(place).unlink(missing_ok=True)
                os.mkdir(place)
            if not stat.S_ISDIR(mode := os.lstat(place).st_mode):
                raise NotADirectoryError(place)
            if mode & 0o700 != 0o700:
                os.chmod(place, mode | 0o700)
        return f"{place}/{name}"

    def run(self, script: str, variables: Mapping[str, str], limits: Limits) -> Completed:
        """Runs the script with bash in the root, with `variables` laid over the view's own."""
        with _as_lost_run():
            self._reached(".", makes_way=True)
            self._run_started = _next_tick(self._files.folder)
        disk, files = self._files.size
        command = Command(
            [_BASH, "-c", script],
            self.root,
            replace(limits, disk=limits.disk + disk, files=limits.files + files),
            environment=self.variables | dict(variables),
            ports=self._ports,
        )
        return self._files.shell.run(command)

    def written(self) -> dict[str, str]:
        """The regular files that the last run made or changed, and where each can be read."""
        found, pending = dict[str, str](), [""] * bool(self._run_started)
        if os.path.realpath(self._files.changed) != self._files.changed:
            return {}
        for folder in pending:
            with suppress(OSError):
                for entry in list(os.scandir(f"{self._files.changed}/{folder}")):
                    path = folder + entry.name
                    if entry.is_dir(follow_symlinks=False):
                        pending += [f"{path}/"] * (entry.name != ".git")
                    elif entry.is_file(follow_symlinks=False) and os.access(entry, os.R_OK):
                        changed = entry.stat().st_ctime_ns
                        if changed >= self._run_started and changed != self._given.get(path):
                            found[path] = entry.path
        return found

    def unread(self) -> set[str] | None:
        """The given files that no run has read since, or None if the file system cannot tell."""
        probe = Path(self._files.folder, "probe")
        probe.write_bytes(b".")
        os.utime(probe, ns=(_NEVER_READ, time.time_ns()))
        probe.read_bytes()
        if probe.stat().st_atime_ns == _NEVER_READ:
            return None
        found = set()
        for path in self._given:
            with suppress(OSError):
                if os.lstat(self._reached(path)).st_atime_ns == _NEVER_READ:
                    found.add(path)
        return found

    def close(self) -> None:
        self._cleanup.close()


def _next_tick(folder: str) -> int:
    """A time of the file system's clock that is later than every change so far."""
    os.utime(folder)
    before = os.stat(folder).st_ctime_ns
    while True:
        os.utime(folder)
        if (now := os.stat(folder).st_ctime_ns) != before:
            return now
        time.sleep(0.001)


@contextmanager
def _as_lost_run() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LostRunError(f"a view of the repository cannot be made: {error}") from None
