"""Puts one version's tests on another's code, and finds the tests that a change can affect."""

import re
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from ...languages.inline_tests import with_tests_of
from ...repositories.git import File, Files
from ...repositories.runners import TestResult
from ..patch_evidence import Patch
from .layout import BUILD_FILES, Layout, is_mentioned, is_named_as_test
from .workspace import Base

Tests = Mapping[str, TestResult]
_TOKENS = re.compile(r"\w+|[^\w\s]").findall
_TEST_WORDS = re.compile(r"(?i)\b\w*(?:test|check)\w*").findall
_NOTHING = File(b"")
_LITERAL_OR_COMMENT = re.compile(
    r"""(?P<literal> "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' | \b\d[\w.]* ) | (?://|\#)[ ].*""",
    re.VERBOSE,
)
_WORDS_AND_LOGIC = re.compile(r"[^\W\d]\w*|[=!<>|&?]+").findall
_is_inexact = re.compile(
    r"""(?ix) < | (?<![=-])> | \b(?:in|not)\b | approx | almost | close | near | delta | within
    | tol(?:erance)?\b | eps | less | greater | match | regex | contain | include
    | (?:starts|ends).?with"""
).search


class TestFiles(NamedTuple):
    """One version of some tests."""

    whole: Files
    inline: Files
    """Files that hold both code and tests, from which only the tests are taken."""

    def __bool__(self) -> bool:
        return bool(self.whole or self.inline)

    @property
    def paths(self) -> set[str]:
        return {*self.whole, *self.inline}


def own_tests(patch: Patch, layout: Layout) -> TestFiles:
    """The patch's version of the tests that it changes."""
    whole, inline = dict[str, File | None](), dict[str, File | None]()
    for path, file in patch.after.items():
        is_test = layout.is_test(path) and (path not in patch.scripts or path in layout.holders)
        if is_test or (not layout.holders and _unlists_tests(patch, path)):
            whole[path] = file
        elif file and (path in layout.holders or path.endswith(".rs")):
            if _spliced(path, file, patch.before[path]) != file:
                inline[path] = file
    return TestFiles(whole, inline)


def _unlists_tests(patch: Patch, path: str) -> bool:
    """Whether the patch takes tests out of a build file, which an exit status would not show.

    A patch that deletes a file may need to, since the base's build could not run without it.
    """
    before, after = patch.before[path], patch.after[path]
    if Path(path).name not in BUILD_FILES or not (before and after and all(patch.after.values())):
        return False
    old, new = (Counter(_TEST_WORDS(re.sub("#.*", "", file.text))) for file in (before, after))
    return bool(old - new)


def with_base_tests(base: Base, patch: Patch, layout: Layout) -> str:
    """The tree with the patch's code and the base's tests.

    A new test stays if the patch's other files mention it, since a build would miss it.
    """
    own = own_tests(patch, layout)
    code = {path: file for path, file in patch.after.items() if path not in own.whole}
    known = layout.holders | layout.support
    listed = (p for p in own.whole if not patch.before[p] and p not in known)
    kept = {path for path in listed if is_mentioned(path, code)}
    tests = TestFiles(*({p: patch.before[p] for p in files if p not in kept} for files in own))
    return with_tests(base, patch.tree, patch, tests)


def with_tests(base: Base, tree: str, patch: Patch | None, tests: TestFiles) -> str:
    """Lays `tests` over `tree`, which holds the code of `patch` or, without one, of the base."""
    files = dict(tests.whole)
    for path, donor in tests.inline.items():
        code = patch.after[path] if patch and path in patch.after else base.tree.read(path)
        files[path] = code and _spliced(path, code, donor)
    return base.repository.with_files(tree, files)


def listings(patch: Patch, own: TestFiles) -> Files:
    """The build files in which a patch lists its new files of tests."""
    new = [path for path in own.whole if not patch.before[path]]
    return {
        path: file
        for path, file in patch.after.items()
        if Path(path).name in BUILD_FILES and any(is_mentioned(test, {path: file}) for test in new)
    }


def with_listings(base: Base, tree: str, patch: Patch | None, theirs: Files) -> str:
    """Lays another patch's build files over `tree`. If `patch` changes one too, both are merged."""
    files = dict(theirs)
    for path, file in theirs.items():
        if file and patch and (ours := patch.after.get(path)):
            with tempfile.TemporaryDirectory(dir=base.repository.store.folder) as folder:
                names = [f"{folder}/{side}" for side in ("ours", "base", "theirs")]
                for name, side in zip(names, (ours, patch.before[path], file), strict=True):
                    Path(name).write_bytes((side or _NOTHING).data)
                merged = base.repository.git("merge-file", "--union", "--stdout", *names)
            files[path] = File(merged, ours.mode)
    return base.repository.with_files(tree, files) if files else tree


def _spliced(path: str, code: File, donor: File | None) -> File:
    data = with_tests_of(path, code.data, (donor or _NOTHING).data)
    return code if data is None else File(data, code.mode)


def given_tests(before: Files, after: Files, layout: Layout) -> TestFiles:
    """A given diff's files. Where it changes only the tests in a file of code, the code stays."""

    def code_of(path: str, file: File) -> list[bytes]:
        return _spliced(path, file, None).data.split()

    inline = {
        path: new
        for path, new in after.items()
        if new and (old := before[path]) and not layout.is_test(path)
        if path.endswith(".rs") and code_of(path, old) == code_of(path, new)
    }
    return TestFiles({path: f for path, f in after.items() if path not in inline}, inline)


class Affected(NamedTuple):
    """The names of the base's tests whose meaning a patch changes, and of all that it may."""

    surely: set[str]
    perhaps: set[str]


def affected(patch: Patch, own: TestFiles, layout: Layout, old: Tests, new: Tests) -> Affected:
    """Finds the base's tests that the patch changes. `old` ran on the base, and `new` with it."""
    surely, perhaps = set[str](), set[str]()
    added = {test.title for name, test in new.items() if name not in old}
    for path in own.paths:
        before, after = patch.before[path], patch.after[path] or _NOTHING
        if before and path in own.inline:
            after = _spliced(path, before, after)
        held = {name: test.title for name, test in old.items() if test.file == path}
        titles, is_all = _touched(before, after, set(held.values()), added)
        surely |= {name for name, title in held.items() if title in titles}
        if is_all and (held or not is_named_as_test(path) or not layout.holders):
            near = path if held else layout.tests_near(path)
            perhaps |= {name for name, test in old.items() if test.file.startswith(near)}
    return Affected(surely, surely | perhaps)


def is_kept(patch: Patch, test: TestResult) -> bool:
    """Whether the patch leaves that test of the base in its file."""
    if test.file not in patch.after:
        return bool(test.file)
    return bool(_named({test.title}, [(patch.after[test.file] or _NOTHING).text]))


def is_adapted(patch: Patch, own: TestFiles, test: TestResult) -> bool:
    """Whether the patch only adds lines around that test, as to what sets it up."""
    for path in {test.file} & own.paths or own.paths:
        before, after = patch.before[path], patch.after[path] or _NOTHING
        lines = (before or _NOTHING).text.split("\n"), after.text.split("\n")
        if path in own.inline or any(lost for _, _, lost, _ in _hunks(*lines)):
            return False
        if test.file and _touched(before, after, {test.title}, set())[0]:
            return False
    return True


def has_other_values(patch: Patch, test: TestResult) -> bool:
    """Whether the patch keeps every check of that test, and only gives it other values.

    Another value for a bound, a tolerance or a pattern may ask for less, so does not count.
    """
    before, after = patch.before.get(test.file), patch.after.get(test.file)
    if not (before and after):
        return False
    old, new = (_source_of(test.title, file) for file in (before, after))
    was, now = (_without_values("\n".join(lines)) for lines in (old, new))
    lost = [line for _, _, lines, _ in _hunks(old, new) for line in lines]
    if not lost or _is_inexact(_without_values("\n".join(lost))):
        return False
    tokens = iter(_TOKENS(now))
    is_whole = all(token in tokens for token in _TOKENS(was))
    return is_whole and _WORDS_AND_LOGIC(was) == _WORDS_AND_LOGIC(now)


def _without_values(source: str) -> str:
    return _LITERAL_OR_COMMENT.sub(lambda found: "0" if found["literal"] else "", source)


def _source_of(title: str, file: File) -> list[str]:
    """The lines that have that title, and those that are indented under them."""
    found, depth = list[str](), None
    for line in filter(str.strip, file.text.split("\n")):
        indent = len(line) - len(line.lstrip())
        if depth is None or (indent <= depth and line.lstrip()[0] not in "{)"):
            depth = indent if _named({title}, [line]) else None
        if depth is not None:
            found.append(line)
    return found


def is_replaced(patch: Patch, test: TestResult, added: Collection[TestResult]) -> bool:
    """Whether one of the `added` tests stands where this test stood, or its file has moved."""
    if not (before := patch.before.get(test.file)) or not (after := patch.after[test.file]):
        return bool(added)
    hunks = [hunk[2:] for hunk in _hunks(before.text.split("\n"), after.text.split("\n"))]
    titles = {new.title for new in added}
    if any(_named({test.title}, lost) and _named(titles, gained) for lost, gained in hunks):
        return True
    # A case in a table is named after its values, so it has another name once they change.
    beside = {new.title for new in added if new.file == test.file}
    is_case = test.title in beside or (
        not _named({test.title}, [before.text]) and beside != _named(beside, [after.text])
    )
    return is_case and any(lost and gained for lost, gained in hunks)


def _hunks(old: list[str], new: list[str]) -> Iterator[tuple[int, int, list[str], list[str]]]:
    """Where each change starts and ends in the old lines, and what it takes and gives."""
    for verb, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        lost, gained = (list(filter(str.strip, s)) for s in (old[start:end], new[first:last]))
        if verb != "equal" and (lost or gained):
            yield start, end, lost, gained


def _touched(
    before: File | None, after: File, titles: set[str], added: set[str]
) -> tuple[set[str], bool]:
    """The titles of the tests whose source changes, and whether something that all may use does.

    A change belongs to the lines that it is indented under, which holds in every usual language.
    """
    found, is_all = set[str](), False
    old = before.text.split("\n") if before else []
    for start, end, lost, gained in _hunks(old, after.text.split("\n")) if before else ():
        heads = list(_heads(old, start, (lost or gained)[0]))
        lines = [*heads, *lost, *gained]
        # A decorator or an attribute belongs to the definition below it.
        if (gained or lost)[-1].lstrip().startswith(("@", "#[")):
            lines += next(([s] for s in old[end:] if not s.lstrip().startswith(("@", "#["))), [])
        named = _named(titles, lines)
        tokens = iter(_TOKENS("\n".join(gained)))
        only_adds = all(token in tokens for token in _TOKENS("\n".join(lost)))
        is_import = all(re.search(r"\b(?:import|require|use)\b", s) for s in (heads or lost))
        is_harmless = only_adds and (is_import or (not lost and _named(added, gained)))
        found, is_all = found | named, is_all or not (named or is_harmless)
    return found, is_all


def _heads(lines: list[str], at: int, line: str) -> Iterator[str]:
    """The lines above that place that `line` is indented under."""
    depth = len(line) - len(line.lstrip())
    for above in reversed(lines[:at]):
        indent = len(above) - len(above.lstrip())
        if indent < depth and re.search(r"\w", above) and above.lstrip()[0] not in ")]":
            depth = indent
            yield above


def _named(titles: set[str], lines: list[str]) -> set[str]:
    text = "\n".join(lines)
    present = (title for title in titles if title and title in text)
    return {title for title in present if re.search(rf"(?<!\w){re.escape(title)}(?!\w)", text)}
