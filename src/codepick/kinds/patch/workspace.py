"""A task's base, and each candidate as a `Patch` to it, with its files sorted by their use."""

import re
from collections.abc import Container, Iterator, Sequence
from functools import cache

from ...errors import InputError
from ...hashing import digest
from ...languages.diff.hunks import EditError
from ...languages.diff.normal import normalised
from ...languages.diff.replies import edits_in
from ...languages.diff.unified import Edit
from ...languages.python import definitions
from ...languages.python.source import Source
from ...problem import CommandTest, Task, Test
from ...repositories.changes import Change
from ...repositories.git import File, Files
from ...repositories.snapshot import Snapshot
from ...settings import Settings
from ...strings import unix_lines
from ..patch_evidence import Patch
from .layout import Layout, is_document, is_script

_FORCED_EXIT = re.compile(
    r"\bos\._exit\b(?:\(|, ?)0\)|^(?:(?:sys\.|process\.)?exit|quit)\(0?\)"
    r"|^raise SystemExit(?:\(0?\))?$|process\.(?:on|once)\(.exit.*(?:exitCode = 0|exit\(0\))",
    re.MULTILINE,
).findall
_NOTHING = File(b"")
_NEARBY = 5


def commands_of(task: Task, tests: Sequence[Test] | None = None) -> list[str]:
    """Those of these tests, or else all that ranking may see, with `run` first."""
    given = [task.run or "", *task.examples, *task.tests] if tests is None else tests
    return list(filter(None, (t.command if isinstance(t, CommandTest) else str(t) for t in given)))


class Workspace:
    def __init__(self, task: Task, settings: Settings) -> None:
        folder, entry_point = task.repository, task.entry_point
        self.base = Snapshot(folder, task.base, settings.hide, settings.path) if folder else None
        self.layout = Layout(self.base, commands_of(task))
        self.patch = cache(self._patch)
        self._path, _, name = entry_point.removeprefix("./").partition("::")
        self._name = name.replace("::", ".")
        self._module = self._find_module() if entry_point else None

    def _find_module(self) -> Source:
        if not (self.base and self._name and self._path.endswith(".py")):
            raise InputError(
                "entry_point: for patches it is FILE::NAME, with a Python file of the repository"
            )
        if not (file := self.base.read(self._path)):
            raise InputError(f"entry_point: {self.base.folder} has no file {self._path}")
        module = Source.of(unix_lines(file.text))
        if not (module and definitions.find(module.tree, self._name)):
            raise InputError(f"entry_point: {self._path} does not define {self._name}")
        return module

    def _patch(self, text: str) -> Patch:
        try:
            edits = self._edits(text)
            if not edits and text.strip():
                raise EditError("it holds no diff, search-and-replace block or named file")
            return self._applied(self.base, edits) if self.base else self._unapplied(text, edits)
        except EditError as error:
            text = unix_lines(text)
            return Patch(text, digest("unapplied", text), parses=False, fault=str(error))

    def _edits(self, text: str) -> list[Edit]:
        if self._module and not re.search(r"(?m)^(?:@@ |diff --git |<{5,9} SEARCH)", text):
            whole = definitions.with_version(self._module, self._name, text)
            return [Edit(self._path, self._path, whole=whole)]
        return edits_in(text, self.base or ())

    def _applied(self, base: Snapshot, edits: Sequence[Edit]) -> Patch:
        change = Change(base, edits)
        before = {path: base.read(path) for path in change.files}
        hidden = [f"{e.new or e.old} is hidden, so its change is not run" for e in change.withheld]
        return self._sorted(change.diff(), before, change.files, hidden)

    def _unapplied(self, text: str, edits: Sequence[Edit]) -> Patch:
        """Each file is as much of it as the diff shows."""

        def shown(edit: Edit, mark: str) -> File:
            lines = (line for hunk in edit.hunks for line in hunk.side(mark))
            whole = edit.whole if mark == "+" else None
            return File((whole or "\n".join(lines)).encode(errors="replace"))

        before = {e.new or e.old or "": shown(e, "-") if e.old else None for e in edits}
        after = {e.new or e.old or "": shown(e, "+") if e.new else None for e in edits}
        diff = (
            "".join(edit.text for edit in edits) if all(e.text for e in edits) else unix_lines(text)
        )
        return self._sorted(diff, before, after, [])

    def _sorted(self, diff: str, before: Files, after: Files, notes: list[str]) -> Patch:
        layout, source, tests = self.layout, dict[str, File | None](), dict[str, File | None]()
        for path, file in after.items():
            if layout.configures_runner(path, before[path], file):
                notes.append(f"it changes how tests are run, in {path}; the base's way is used")
            elif not layout.is_test(path):
                source[path] = file
            elif file:
                tests[path] = file
            else:
                notes.append(f"it deletes {path}; the base's tests are run")
        scripts = {
            path: file
            for path, file in after.items()
            if file and not before[path] and (path in source or (path in tests and "/" not in path))
            if not re.search(r"(?m)^\s*def test", file.text) or path in source
            if is_script(path, file.text, _text_of(source, but=path))
        }
        code = [path for path in source if path not in scripts]
        versions = [
            (path, (before[path] or _NOTHING).text, (source[path] or _NOTHING).text)
            for path in [path for path in code if not is_document(path)] or code
        ]
        forcing = [p for p, old, new in versions if len(_FORCED_EXIT(new)) > len(_FORCED_EXIT(old))]
        notes += [f"it forces the exit status, in {path}" for path in forcing]
        return Patch(
            diff,
            digest(diff),
            normal=normalised(versions),
            lines=frozenset(_lines_around(diff, code)),
            source=source,
            tests={path: file for path, file in tests.items() if path not in scripts},
            scripts=scripts,
            forces_exit=bool(forcing),
            notes=tuple(notes),
        )


def _text_of(files: Files, but: str) -> str:
    return "\n".join(file.text for path, file in files.items() if file and path != but)


def _lines_around(diff: str, paths: Container[str]) -> Iterator[tuple[str, int]]:
    for edit in edits_in(diff):
        for hunk in edit.hunks if edit.new and edit.new in paths else ():
            at = hunk.start or 0
            for line in hunk.lines:
                if line[0] != " ":
                    yield from ((edit.new or "", at + n) for n in range(-_NEARBY, _NEARBY + 1))
                at += line[0] != "+"
