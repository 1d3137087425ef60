"""Works out, from the checkout and the user's shell, what a view must hold."""

import os
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from glob import escape, glob
from itertools import islice
from pathlib import Path

from ..hashing import digest
from ..lazy import lazy
from ..sandbox.packages import stamp_of
from ..sandbox.project import Project
from ..settings import Settings
from . import tool_homes
from .credentials import harmless_words, holds_credential, without_credentials
from .git import GitError, git
from .git_folders import borrowed_objects, changes_to_git, common_folder
from .hidden import Hidden, git_folder
from .history import changes_to_history
from .installations import Installations, is_installation
from .places import Changes, Place, ViewPlan, around, is_within
from .python_environment import PythonEnvironment, for_tox

_STEADY = {"PYTHONHASHSEED": "0", "MPLBACKEND": "Agg", "CI": "true"}
_SPARE_HOME = "/home/codepick"
_SYSTEM_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm", "/usr/local", "/etc", "/bin", "/usr/sbin")
_OF_THE_SHELL = ("PATH", "HOME", "PWD", "OLDPWD", "TMPDIR", "_", "VIRTUAL_ENV", "PYTHONPATH")
_NEVER_MATTERS = ("__pycache__", ".git", ".pytest_cache", ".mypy_cache", ".ruff_cache")
_MOST_STAMPS_OF_A_TOOL = 2000
_MOST_STAMPS_OF_A_CACHE = 50_000


class Planner:
    def __init__(self, top: Path, hidden: Hidden, settings: Settings, python: str | None) -> None:
        self._top, self._given_top = os.path.realpath(top), os.path.abspath(top)
        self._hidden, self._inventory, self._settings = hidden, hidden.inventory, settings
        home = os.path.realpath(os.path.expanduser("~"))
        self._home = home if _can_be_replaced(home) else _SPARE_HOME
        self._homes = tool_homes.ToolHomes(self._home)
        self._python = PythonEnvironment(self._top, python, self._inventory.files)
        folders = self._python.programs, *os.get_exec_path(), os.path.dirname(sys.executable)
        self._path = list(dict.fromkeys(filter(None, folders)))
        self._tools = Installations(home, self._top)
        for folder in self._path:
            self._tools.add_programs(folder)
        names = set(map(os.path.basename, self._inventory.files))
        self._caches = [cache for cache in self._homes.caches(names) if os.path.isdir(cache.path)]
        self._linked = [
            f"{self._top}/{path}"
            for path, facts in self._inventory.files.items()
            if stat.S_ISLNK(facts.st_mode) and path not in hidden.tracked
        ]
        self._own_folders = [
            os.path.realpath(folder)
            for folder in (settings.cache_dir, tempfile.gettempdir())
            if folder and is_within(os.path.dirname(os.path.realpath(folder)), self._top)
        ]
        """The cache and the temporary folder, if they lie in the checkout."""

    @lazy
    def plan(self) -> ViewPlan:
        places, changes, readable = self._checkout()
        virtual = self._python.virtual
        wanted = [*([Place(virtual, "around packages")] if virtual else []), *self._caches]
        links = {self._given_top: self._top}
        for place in sorted(wanted, key=lambda place: len(place.path)):
            real = os.path.realpath(place.path)
            if any(is_within(other.path, real) for other in places) or is_within(self._home, real):
                continue
            if not any(is_within(real, other.path) for other in places):
                places.append(Place(real, place.copied))
                links[place.path] = real
        settings = dict(self._homes.settings)
        if self._python.roots or virtual:
            path, content = self._python.pth_file(self._home)
            (changes if virtual else settings)[path] = content
        for folder in (virtual, *(f"{self._top}/{path}" for path in self._inventory.installed)):
            for path in (
                glob(f"{escape(os.path.realpath(folder))}/bin/*activate*") if folder else ()
            ):
                with suppress(OSError):
                    if holds_credential(script := Path(path).read_bytes()):
                        changes[path] = without_credentials(script)
        for path, change in changes.items():
            for place in places:
                if is_within(path, place.path):
                    place.changes[os.path.relpath(path, place.path)] = change
        variables, named = self._variables(places)
        readable += [*self._readable(), *named]
        # A tool that lies around the checkout must not show the original.
        left_out = [self._top, *self._homes.unreadable]
        readable = [part for path in dict.fromkeys(readable) for part in around(path, left_out)]
        homes = [self._home]
        for folder in sorted(map(os.path.realpath, self._homes.chosen.values())):
            taken = [*homes, *(place.path for place in places), *readable]
            if _can_be_replaced(folder) and not any(is_within(folder, other) for other in taken):
                homes.append(folder)
        links = {name: real for name, real in links.items() if name != real}
        partly_read, preferred = self._other_projects.listable, self._python.managers
        return ViewPlan(places, readable, partly_read, homes, settings, links, variables, preferred)

    def _checkout(self) -> tuple[list[Place], Changes, list[str]]:
        """The checkout's places, their changes by absolute path, and what else git must read."""
        top, inventory = self._top, self._inventory
        places, readable = [Place(top, "whole")], list[str]()
        changes: Changes = dict.fromkeys(self._own_folders)
        changes |= {f"{top}/{path}": None for path in inventory.hidden}
        changes |= {f"{top}/{path}": data or None for path, data in inventory.cleaned.items()}
        for dot_git in (f"{top}/{path}" for path in inventory.repositories):
            common = common_folder(dot_git)
            is_new = not any(is_within(common, place.path) for place in places)
            if os.path.isfile(f"{common}/HEAD") and (dot_git == f"{top}/.git" or not is_new):
                places += [Place(common, "whole")] * is_new
                changes |= changes_to_git(common, git_folder(dot_git))
                readable += borrowed_objects(common)
        if ".git" in inventory.repositories:
            changes |= changes_to_history(Path(top), self._hidden)
        return places, changes, readable

    @lazy
    def _imported(self) -> list[str]:
        """What `--path` and the user's PYTHONPATH name."""
        given = [*self._settings.path, *os.environ.get("PYTHONPATH", "").split(":")]
        return [path for path in given if path and os.path.exists(path)]

    @lazy
    def _other_projects(self) -> Project:
        linked = (os.path.realpath(link) for link in self._linked_packages())
        paths = (os.path.realpath(path) for path in (*self._imported, *linked))
        outside = [path for path in paths if not is_within(path, self._top)]
        return Project(outside, self._python.elsewhere, [*self._settings.hide, self._top])

    def _linked_packages(self) -> Iterator[str]:
        """The links that `npm link` or a `file:` dependency has left in `node_modules`."""
        return (link for link in self._linked if os.path.dirname(link).endswith("/node_modules"))

    def _readable(self) -> list[str]:
        facts = self._python.facts
        for prefix in facts["prefixes"]:
            self._tools.add_prefix(prefix)
        return [
            *self._tools.readable,
            *self._homes.readable,
            *filter(os.path.isdir, self._homes.wheels()),
            *filter(os.path.exists, facts["libraries"]),
            *self._other_projects.readable,
            *(os.path.realpath(link) for link in self._linked if link.endswith("/node_modules")),
        ]

    def _variables(self, places: list[Place]) -> tuple[dict[str, str], list[str]]:
        """The variables that commands get, and the folders that those name.

        A variable whose value is the path of something shown gives no secret away, so is kept.
        """
        variables, named = dict(self._homes.chosen), list[str]()
        shown = [*(place.path for place in places), *self._tools.readable]
        for name, value in os.environ.items():
            paths = value.split(":")
            if name in _OF_THE_SHELL or name.startswith("GIT_") or name in variables:
                continue
            if tool_homes.is_harmless_variable(name):
                variables[name] = harmless_words(value)
            elif tool_homes.is_search_path(name):
                variables[name] = value
                named += (p for p in paths if os.path.isabs(p) and not is_within(self._home, p))
            elif len(paths) == 1 and os.path.isabs(value) and os.path.exists(value):
                if is_installation(value):
                    self._tools.add_prefix(value)
                    variables[name] = value
                elif any(is_within(value, at) or os.path.dirname(at) == value for at in shown):
                    variables[name] = value
        variables |= (
            _STEADY | tool_homes.OFFLINE | {"HOME": self._home, "PATH": ":".join(self._path)}
        )
        outside = (
            p for p in map(os.path.realpath, self._settings.path) if not is_within(p, self._top)
        )
        own = os.environ.get("PYTHONPATH", "").split(":")
        if imports := [*self._python.roots, *outside, *filter(None, own)]:
            variables["PYTHONPATH"] = ":".join(imports)
        if self._python.virtual and self._python.programs:
            variables["VIRTUAL_ENV"] = self._python.virtual
        variables["MAVEN_OPTS"] = f"{self._homes.for_maven} {variables.get('MAVEN_OPTS', '')}"
        variables["GIT_CONFIG_NOSYSTEM"] = "1"  # its harmless part is in the home folder's
        variables["MISE_TRUSTED_CONFIG_PATHS"] = self._top
        return variables | for_tox(self._top) | self._settings.variables(), named

    @lazy
    def identity(self) -> str:
        plan, top, inventory = self.plan, self._top, self._inventory
        keyed_by_git = set(self._hidden.tracked)
        with suppress(GitError):
            listing = git(Path(top), "ls-files", "-z", "--others", "--exclude-standard")
            keyed_by_git.update(os.fsdecode(listing).split("\0"))
        ignored = [
            (path, facts.st_size, facts.st_mtime_ns, facts.st_mode)
            for path, facts in sorted(inventory.files.items())
            if path not in keyed_by_git and _matters(path)
            if not any(is_within(f"{top}/{path}", own) for own in self._own_folders)
        ]
        installed = [f"{top}/{path}" for path in inventory.installed if _matters(path)]
        installed += (link for link in self._linked if link.endswith("/node_modules"))
        sites = (at for at in self._python.facts["sites"] if not is_within(at, top))
        tools = [*self._path, *self._tools.readable, *self._homes.readable]
        return digest(
            ignored,
            [digest(list(_stamps(folder))) for folder in sorted(installed)],
            stamp_of(sites),
            _first_stamps((at for at in tools if not is_within(at, top)), _MOST_STAMPS_OF_A_TOOL),
            _first_stamps((cache.path for cache in self._caches), _MOST_STAMPS_OF_A_CACHE),
            self._other_projects.identity,
            self._python.facts["version"],
            sorted(inventory.hidden & self._hidden.tracked),
            sorted(self._settings.hide),
            sorted(plan.variables.items()),
            plan.settings,
            plan.preferred,
        )


def _can_be_replaced(folder: str) -> bool:
    return not any(is_within(needed, folder) for needed in _SYSTEM_FOLDERS)


def _matters(path: str) -> bool:
    return not any(part in _NEVER_MATTERS for part in path.split("/"))


def _first_stamps(paths: Iterable[str], most: int) -> list[str]:
    """Stamps only the `most` entries nearest the top of each path, where an install shows."""
    return [digest(list(islice(_stamps(path), most))) for path in dict.fromkeys(paths)]


def _stamps(path: str) -> Iterator[object]:
    """Yields each file's path, size and time, nearest the top first.

    A folder's own time is left out, since writing bytecode would change it.
    """
    if os.path.isfile(path):
        yield os.stat(path).st_mtime_ns
    pending = [path]
    for folder in pending:
        with suppress(OSError):
            for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
                if not entry.is_dir(follow_symlinks=False):
                    facts = entry.stat(follow_symlinks=False)
                    yield entry.path, facts.st_size, facts.st_mtime_ns
                elif entry.name not in _NEVER_MATTERS:
                    pending.append(entry.path)
                    yield entry.path
