"""Runs commands on versions of one base, in the sandbox. Each is run once, and then cached."""

import logging
import re
import shutil
import threading
from collections import defaultdict
from pathlib import Path

from ..cache.store import Cache
from ..hashing import digest, digest_of
from ..sandbox import Command, Limits, Sandbox, program_seconds, run_command
from ..sandbox.machine import usable_cores
from ..sandbox.project import MOST_FILES
from ..settings import Settings
from ..strings import shorten
from .copies import TREE, Copy
from .environment import Environment
from .git import File, Files
from .outcomes import Outcome, outcome_of
from .snapshot import Snapshot

log = logging.getLogger("codepick.runs")
_USUAL_SECONDS = 60.0
_BASE_PATIENCE, _SLOWDOWN = 10, 5
_MOST_SHARED, _DISK = 256 << 20, 4 << 30
_SHELL = shutil.which("bash", path="/bin:/usr/bin") or "/bin/sh"


class Runs:
    def __init__(
        self,
        base: Snapshot,
        environment: Environment,
        settings: Settings,
        sandbox: Sandbox,
        cache: Cache,
    ) -> None:
        self._base, self._environment, self._sandbox = base, environment, sandbox
        self._cache, self._memory = cache, settings.memory
        # The default limit is for one small test, and not for a project's suite.
        is_usual = settings.timeout == Settings.model_fields["timeout"].default
        self._least = _USUAL_SECONDS if is_usual else settings.timeout
        self._context = digest(sandbox.identity, base.identity, environment.identity, self._least)
        self._known: dict[str, Outcome] = {}
        self._locks = defaultdict[str, threading.Lock](threading.Lock)
        # Each one under way needs a copy, and a suite keeps its core busy.
        self._turns = threading.Semaphore(settings.workers or usable_cores())
        self._built: dict[str, File] = {}
        """What the first run of the base compiled. No candidate has had a part in it."""

    def on_base(self, command: str, tests: Files, repeat: int = 0) -> Outcome:
        return self._once(command, tests, repeat, _BASE_PATIENCE * self._least, is_base=True)

    def on(self, changes: Files, command: str, tests: Files) -> Outcome:
        """The files of `tests` win."""
        base = self.on_base(command, tests)
        if changes.keys() <= tests.keys():
            return base
        limit = max(self._least, _SLOWDOWN * base.seconds * (base.status != "timeout"))
        return self._once(command, {**changes, **tests}, 0, round(limit, 1), is_base=False)

    def has_module(self, name: str, added: str) -> bool:
        """Whether it is the project's own, in the base or among the `added` paths."""
        named = re.compile(rf"(?:^|[/ ]){re.escape(name)}[/.]").search
        return bool(name and (named(added) or any(map(named, self._base.files))))

    def _once(
        self, command: str, files: Files, repeat: int, limit: float, *, is_base: bool
    ) -> Outcome:
        content = sorted((path, f and (f.mode, digest_of(f.data))) for path, f in files.items())
        key = digest("command", self._context, command, content, repeat, is_base)
        with self._locks[key]:
            if key not in self._known:
                if stored := self._cache.get(key):
                    self._known[key] = Outcome(*stored)
                else:
                    self._known[key] = self._run(command, files, limit, is_base=is_base)
                    self._cache.put({key: self._known[key]})
        return self._known[key]

    def _run(self, command: str, files: Files, limit: float, *, is_base: bool) -> Outcome:
        log.info("%s: %s", "the base" if is_base else "a candidate", shorten(command, 60))
        environment = self._environment
        copies = self._sandbox.reuse_pool(f"copies of {self._base.folder}", Copy)
        with self._turns, copies.borrow() as copy:
            copy.become(self._base, files, self._built | environment.files)
            order = Command(
                [_SHELL, "-c", f"cd {TREE} || exit\n{command}"],
                copy.folder,
                Limits(limit, self._memory, disk=_DISK, files=3 * MOST_FILES),
                environment.readable,
                environment.variables(copy.folder),
            )
            started = program_seconds()
            done = run_command(self._sandbox, order)
            outcome = outcome_of(done, copy, program_seconds() - started)
            if is_base and not self._built:
                self._built = _compiled(copy)
        return outcome


def _compiled(copy: Copy) -> dict[str, File]:
    """Bytecode and Go's cache. Both are checked against their sources before they are used."""
    found, room = dict[str, File](), _MOST_SHARED
    for path in copy.written():
        # Pytest's own bytecode holds the path of its copy.
        is_bytecode = "/__pycache__/" in path and "-pytest-" not in path
        if is_bytecode or path.startswith("home/.cache/go-build/"):
            if (room := room - Path(copy.folder, path).stat().st_size) < 0:
                break
            found[path] = File(Path(copy.folder, path).read_bytes())
    return found
