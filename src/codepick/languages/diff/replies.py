"""Finds the edits in a reply: diffs, search-and-replace blocks and whole files."""

import re
from collections.abc import Container
from pathlib import PurePosixPath

from ..chat_tokens import after_reasoning, code_in_json, own_turn
from .hunks import EditError, Hunk
from .unified import Edit, read_file, read_hunks, starts_file

LONGEST_PATCH = 32 << 20
_STARTS_AS_DIFF = re.compile(r"\s*(?:diff |--- |Index: |From \w{40} |commit \w{40})").match
_FENCE = re.compile(r"( {0,8})(`{3,}|~{3,})([^`]*)").fullmatch
_SEARCH, _DIVIDER, _REPLACE = (
    re.compile(rf"\s*{mark}\s*").fullmatch
    for mark in ("[<-]{5,9} ?SEARCH>?", "={5,9}", "[>+]{5,9} ?REPLACE")
)
_PATHS = re.compile(r"[\w./@+~-]{1,300}").findall
_HAS_SUFFIX = re.compile(r"(?<!\.)\.[A-Za-z]\w{0,12}$|file$").search
_COMMENT = re.compile(r"\s*(?:#|//|--|/\*|<!--)\s*(?:file(?:name|path)?:\s*)?(\S+)[\s*/>-]*", re.I)
_NOT_A_FILE = {"bash", "sh", "shell", "console", "text", "output", "plaintext"}


def edits_in(reply: str, files: Container[str] = ()) -> list[Edit]:
    """`files` are those that exist, which tells a path from other words."""
    if len(reply) > LONGEST_PATCH:
        raise EditError(f"it is over {LONGEST_PATCH >> 20} MB")
    reply = reply.removeprefix("\ufeff")
    if reply.partition("\n")[0].endswith("\r"):
        reply = reply.replace("\r\n", "\n")
    if not _STARTS_AS_DIFF(reply):
        reply = after_reasoning(own_turn(reply))
        reply = (reply.lstrip().startswith("{") and code_in_json(reply)) or reply
    edits = _Reader(reply.removesuffix("\n").split("\n"), files).edits()
    # Beside an edit of a file, a block under its name only quotes it.
    edited = {edit.new for edit in edits if edit.whole is None}
    return [edit for edit in edits if edit.whole is None or edit.new not in edited]


class _Reader:
    def __init__(self, lines: list[str], files: Container[str]) -> None:
        self._lines, self._files = lines, files
        self._found: list[Edit] = []
        self._path: str | None = None
        """The file that was named last."""
        self._introduced: str | None = None
        """The one that the last line of prose named."""

    def edits(self) -> list[Edit]:
        at, lines, is_fenced = 0, self._lines, False
        while at < len(lines):
            if starts_file(lines, at):
                edit, at = read_file(lines, at)
                self._found.append(edit)
            elif _SEARCH(lines[at]):
                at = self._replacement(at)
            elif lines[at].startswith("@@") and self._path:
                hunks, at = read_hunks(lines, at)
                self._found.append(Edit(self._path, self._path, hunks))
            elif (fence := _FENCE(lines[at])) and not is_fenced:
                end = self._whole_file(at, fence)
                at, is_fenced = end or at + 1, end is None
            else:
                is_fenced &= not fence
                if lines[at].strip():
                    self._introduced = self._path_in(lines[at])
                    self._path = self._introduced or self._path
                at += 1
        return self._found

    def _path_in(self, line: str) -> str | None:
        """One that does not exist yet must stand alone, or be marked as code."""
        words = [word.rstrip(".").removeprefix("./") for word in _PATHS(line[:1000])]
        marked = _PATHS(" ".join(re.findall(r"`[^`]+`|\*\*[^*]+\*\*", line[:1000])))
        new = [word for word in (words if len(words) <= 3 else marked) if _HAS_SUFFIX(word)]
        new = [word for word in new if word.lower() != "file" and f"{word}(" not in line]
        return next(iter([word for word in words if word in self._files] + new), None)

    def _replacement(self, at: int) -> int:
        lines, rest = self._lines, range(at + 1, len(self._lines))
        end = next((n for n in rest if _REPLACE(lines[n])), at)
        divider = next((n for n in range(at, end) if _DIVIDER(lines[n])), None)
        if divider is None:
            raise EditError("a search-and-replace block is not finished")
        if self._path is None:
            raise EditError("a search-and-replace block names no file")
        old, new = lines[at + 1 : divider], lines[divider + 1 : end]
        hunk = Hunk([f"-{line}" for line in old] + [f"+{line}" for line in new])
        self._found.append(Edit(self._path, self._path, [hunk]))
        return end + 1

    def _whole_file(self, at: int, fence: re.Match[str]) -> int | None:
        """The line after the block, or None if it holds edits, which are then read in place."""
        lines, (margin, marks, info) = self._lines, fence.groups()
        closing = (n for n in range(at + 1, len(lines)) if lines[n].rstrip() == margin + marks)
        end = next(closing, len(lines))
        body = lines[at + 1 : end] = [line.removeprefix(margin) for line in lines[at + 1 : end]]
        named = self._path_in(re.sub(r"^[\w+#]+[: ]|\w+=", " ", info)) or self._introduced
        self._path, self._introduced = named or self._path, None
        if any(_SEARCH(s) or s[:2] == "@@" or starts_file(body, n) for n, s in enumerate(body)):
            return None
        tag = info.strip().lower()
        if tag == "diff" and named:
            self._found.append(Edit(named, named, read_hunks(body, 0)[0]))
            return end + 1
        if body and (comment := _COMMENT.fullmatch(body[0])) and self._path_in(comment[1]):
            if named in (None, self._path_in(comment[1])):
                named, body = self._path_in(comment[1]), body[1:]
        if named and (tag not in _NOT_A_FILE or PurePosixPath(named).suffix in (".sh", ".txt")):
            if end == len(lines):
                raise EditError(f"the reply is cut off inside {named}")
            self._found.append(Edit(named, named, whole="".join(f"{line}\n" for line in body)))
        return end + 1
