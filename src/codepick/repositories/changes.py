"""Applies edits to the base, in memory. No path or link can lead out of the tree."""

import posixpath
import re
from collections.abc import Sequence

from ..languages.diff.hunks import EditError, applied
from ..languages.diff.replies import LONGEST_PATCH
from ..languages.diff.unified import Edit
from .git import EXECUTABLE, LINK, PLAIN, File, GitError, as_bytes, diff_between, with_binary_patch
from .snapshot import Snapshot, folders_of

_LONGEST_NAME, _LONGEST_PATH = 255, 2000


class Change:
    def __init__(self, base: Snapshot, edits: Sequence[Edit]) -> None:
        """Raises `EditError` where they do not apply."""
        self._base = base
        self.files: dict[str, File | None] = {}
        self.withheld: list[Edit] = []
        """Those of hidden files. They are not applied, since the result would show the secret."""
        for edit in edits:
            try:
                self._apply(edit)
            except (EditError, GitError) as error:
                raise EditError(f"{edit.new or edit.old or 'a file'}: {error}") from None
        self.files = {path: file for path, file in self.files.items() if file != base.read(path)}
        self._require_a_tree()

    def diff(self) -> str:
        before = {path: self._base.read(path) for path in self.files}
        text = diff_between(before, self.files) if self.files else ""
        return text + "".join(edit.text for edit in self.withheld)

    def _now(self, path: str) -> File | None:
        return self.files[path] if path in self.files else self._base.read(path)

    def _apply(self, edit: Edit) -> None:
        old, new = self._paths(edit)
        before = self._now(old) if old else None
        if not self._base.hidden.isdisjoint((old, new)):
            self.withheld.append(edit)
            return
        adds_only = edit.whole is not None or not any(hunk.side("-") for hunk in edit.hunks)
        if old and not before and not (new == old and adds_only):
            raise EditError("there is no such file")
        if new:
            try:
                data = _edited(before, edit)
            except EditError:
                if old not in self.files:
                    raise
                data = _edited(self._base.read(new), edit)  # a reply's second try at this file
            mode = edit.mode or (before.mode if before else PLAIN)
            self.files[new] = File(data, mode if mode in (LINK, EXECUTABLE) else PLAIN)
        if old and old != new and not edit.keeps_old:
            self.files[old] = None

    def _paths(self, edit: Edit) -> tuple[str | None, str | None]:
        old, new = (name and _inside(name) for name in (edit.old, edit.new))
        if not (old or new):
            raise EditError("its name cannot be read")
        if old and new and edit.keeps_old is None and not (self._now(old) and not self._now(new)):
            # As in `diff -u a.py.orig a.py`, `diff -ru old new`, or a prefix of another tool's.
            names = new, old, new.partition("/")[2]
            old = new = next((name for name in names if self._now(name)), new)
        return old, new

    def _require_a_tree(self) -> None:
        made = {path: file for path, file in self.files.items() if file}
        for folder in folders_of(made):
            if self._now(folder):
                raise EditError(f"it writes through {folder}, which is a link or a file")
        for path, file in made.items():
            if path in self._base.folders:
                if any(self._now(at) for at in self._base.files if at.startswith(f"{path}/")):
                    raise EditError(f"{path} is a folder")
            if file.mode == LINK:
                try:
                    _inside(posixpath.join(posixpath.dirname(path), file.text or "/"))
                except EditError:
                    raise EditError(f"the link {path} leads out of the repository") from None


def _inside(path: str) -> str:
    parts = posixpath.normpath(path).split("/")
    if parts[0] in ("", "..") or ".git" in map(str.lower, parts):
        raise EditError("that is outside the repository's files")
    sizes = [len(as_bytes(part)) for part in parts]
    if re.search("[\0\ud800-\udc7f\udd00-\udfff]|^\\.?$", "/".join(parts)):
        raise EditError("no file can have that name")
    if max(sizes) > _LONGEST_NAME or sum(sizes) + len(sizes) > _LONGEST_PATH:
        raise EditError("its name is too long")
    return "/".join(parts)


def _edited(before: File | None, edit: Edit) -> bytes:
    if edit.binary == "":
        raise EditError("the diff lacks its binary content; make it with `git diff --binary`")
    if edit.binary:
        if sum(map(int, re.findall(r"(?m)^\w+ (\d{1,20})$", edit.binary))) > 2 * LONGEST_PATCH:
            raise EditError(f"it is over {LONGEST_PATCH >> 20} MB")
        return with_binary_patch(before, edit.binary)
    text = before.text if before else ""
    if edit.whole is None:
        return as_bytes(applied(text, edit.hunks))
    is_crlf = text.partition("\n")[0].endswith("\r")
    return as_bytes(re.sub("\r?\n", "\r\n", edit.whole) if is_crlf else edit.whole)
