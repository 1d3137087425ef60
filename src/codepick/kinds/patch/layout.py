"""Which files of a repository are code, and which are tests or their runner's configuration."""

import configparser
import json
import re
import sys
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from ...repositories.git import File
from ...repositories.snapshot import Snapshot

is_named_as_test = re.compile(
    r"(?:.*/)?(?:test_[^/]*|tests?|[^/]*_(?:test|spec)|[^/]*\.(?:test|spec)|[A-Z]\w*Tests?)"
    r"\.(?:py|[cm]?[jt]sx?|go|rs|c|cc|cpp|java|kt|rb|php|sh)"
).fullmatch
is_document = re.compile(
    r"(?i:docs?/.*|.*\.(?:md|rst|adoc)|(?:changes|changelog|news)[^/]*)"
).fullmatch
_FOR_TESTS = {"test", "tests", "spec"}
_ONLY_FOR_TESTS = {"__tests__", "__snapshots__", "__mocks__", "testdata"}
_CONFIGURES = re.compile(
    r"(?:.*/)?(?:conftest\.py|\.?pytest\.(?:ini|toml)|tox\.ini|noxfile\.py|(?:site|user)customize\.py"
    r"|[^/]*\.pth|\.coveragerc|\.mocharc\.\w+|(?:jest|vitest|ava|karma)\.(?:conf|setup)[^/]*"
    r"|\.npmrc|phpunit\.xml[^/]*|\.cargo/config[^/]*|[^/]*\.(?:egg|dist)-info/entry_points\.txt)"
).fullmatch
_RUNNERS_MODULES = {*sys.stdlib_module_names, "pytest", "_pytest", "pluggy", "codepick_pytest"}
_STARTED = re.compile(r"(?:\b(?:(?:ba|z)?sh|python[\d.]*|node|ruby)\s+(?:-\S+\s+)*|\./)([\w./-]+)")
_CHECKS = re.compile(r"test|check|verify|\bci\b|grade|^run\.sh$").search
_PROGRAM = re.compile(r"(?:(?:scripts?|examples?)/)?([\w-]+)\.(?:py|[cm]?js|sh)").fullmatch
_ACTS = re.compile(r"^(?:if __name__|assert\b|try:|with |for |[\w.]+\()", re.MULTILINE).search


def started_by(command: str) -> set[str]:
    """The files through which a command runs its tests. The program under test is not one."""
    scripts = {path.removeprefix("./") for path in _STARTED.findall(command) if _CHECKS(path)}
    return scripts | ({"Makefile", "GNUmakefile"} if re.search(r"\bmake\b", command) else set())


class Layout:
    def __init__(self, base: Snapshot | None, commands: Iterable[str]) -> None:
        self._base, text = base, "\n".join(commands)
        files = base.files if base else ()
        self._holding_tests = {path.rpartition("/")[0] for path in files if is_named_as_test(path)}
        self._started = started_by(text)

    def is_test(self, path: str) -> bool:
        """A framework's own `test` package is code, and is told by holding no tests."""
        if self._base and path in self._base and path.endswith("/test.py"):
            return False
        return bool(is_named_as_test(path)) or self.is_for_tests(path.rpartition("/")[0])

    def is_for_tests(self, folder: str) -> bool:
        for place in (PurePosixPath(folder), *PurePosixPath(folder).parents):
            if place.name in _ONLY_FOR_TESTS or place.name == "tests":
                return True
            is_new = self._base and str(place) not in self._base.folders
            is_usual = str(place.parent) in (".", "src") or str(place) in self._holding_tests
            if place.name in _FOR_TESTS and (is_new or is_usual):
                return True
        return False

    def configures_runner(self, path: str, before: File | None, after: File | None) -> bool:
        if _CONFIGURES(path) or path in self._started:
            return True
        top = re.fullmatch(r"(?:src/)?(\w+)(?:/__(?:init|main)__)?\.py", path)
        if top and before is None and top[1] in _RUNNERS_MODULES - {"test"}:
            return self._base is None or path.rpartition("/")[0] not in self._base.folders - {"src"}
        return bool(_runners_part(path, before) != _runners_part(path, after))


def _runners_part(path: str, file: File | None) -> Any:
    """Of a file that configures other things too."""
    name, text = path.rpartition("/")[2], file.text if file else ""
    with suppress(ValueError, AttributeError, RecursionError, configparser.Error):
        if name == "pyproject.toml":
            return tomllib.loads(text).get("tool", {}).get("pytest")
        if name == "package.json":
            package = json.loads(text or "{}")
            scripts = {n: s for n, s in package.get("scripts", {}).items() if "test" in n}
            return scripts, *map(package.get, ("jest", "mocha", "ava", "tap"))
        if name == "setup.cfg":
            (parser := configparser.RawConfigParser()).read_string(text)
            return {section: dict(parser[section]) for section in parser if "pytest" in section}
    return None


def is_script(path: str, text: str, rest: str) -> bool:
    """Whether a new file is a program by itself. `rest` is the code that was added beside it."""
    named = _PROGRAM(path)
    if not named or named[1] in ("setup", "__main__") or re.search(rf"\b{named[1]}\b", rest):
        return False
    return bool(_ACTS(text)) or path.endswith(".sh")
