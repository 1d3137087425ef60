"""Reads one file's part of a unified diff, however wrong its counts are."""

import codecs
import os
import re
from dataclasses import dataclass, field

from .hunks import Hunk

NO_FILE = "/dev/null"
_RANGES = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@").match
_GIT_NAMES = re.compile(r'diff --git ("?\w/(.+?)"?) ("?\w/\2"?)$|diff --git (\S+) (\S+)$').match
_DETAIL = re.compile(
    r"(new file mode|deleted file mode|old mode|new mode|index|(?:dis)?similarity index|"
    r"(?:rename|copy) (?:from|to)|Binary files|\*\*\* Move to:) (.+)"
).fullmatch
_CODEX = re.compile(r"\*\*\* (Add|Update|Delete) File: (.+)").fullmatch
_BINARY_LINE = re.compile(r"(?:literal|delta) \d+|[A-Za-z]\S*|").fullmatch


@dataclass
class Edit:
    """What is done to one file. A file that is made has no `old`, and a deleted one no `new`."""

    old: str | None
    new: str | None
    hunks: list[Hunk] = field(default_factory=list)
    mode: int | None = None
    keeps_old: bool | None = None
    """True for a copy and False for a rename. Otherwise the two names are one file's."""
    whole: str | None = None
    binary: str | None = None
    """Git's binary patch, from its `index` line on. Empty where the diff leaves that out."""
    text: str = ""
    """As it was written."""


def starts_file(lines: list[str], at: int) -> bool:
    return lines[at].startswith("diff --git ") or _names_both(lines, at) or bool(_CODEX(lines[at]))


def _names_both(lines: list[str], at: int) -> bool:
    return [line[:4] for line in lines[at : at + 2]] == ["--- ", "+++ "]


def read_file(lines: list[str], start: int) -> tuple[Edit, int]:
    """The edit that starts at that line, and the line after it."""
    at, edit = start, Edit(None, None)
    if codex := _CODEX(lines[at]):
        edit.old, edit.new = (
            codex[2].strip() if codex[1] != v else None for v in ("Add", "Delete")
        )
        at += 1
    elif lines[at].startswith("diff --git "):
        if names := _GIT_NAMES(lines[at]):
            edit = Edit(*_names(names[1] or names[4], names[3] or names[5]))
        at += 1
    while at < len(lines) and (detail := _DETAIL(lines[at])):
        _add_detail(edit, detail[1], detail[2])
        at += 1
    if _names_both(lines, at):
        if edit.keeps_old is None:
            edit.old, edit.new = _names(lines[at][4:], lines[at + 1][4:])
        at += 2
    if lines[at : at + 1] == ["GIT binary patch"]:
        first = at = at + 1
        while at < len(lines) and _BINARY_LINE(lines[at]):
            at += 1
        index = [line for line in lines[start:first] if line.startswith("index ")]
        edit.binary = "\n".join([*index, *lines[first - 1 : at]]).rstrip() + "\n\n"
    edit.hunks, at = read_hunks(lines, at)
    edit.text = "\n".join(lines[start:at]) + "\n"
    return edit, at


def _add_detail(edit: Edit, name: str, value: str) -> None:
    if name in ("new file mode", "new mode") and re.fullmatch("[0-7]{6}", value):
        edit.mode = int(value, 8)
    if name == "new file mode":
        edit.old = None
    elif name == "deleted file mode":
        edit.new = None
    elif name == "Binary files":
        edit.binary = ""
    elif name.endswith("from"):
        edit.old, edit.keeps_old = _unquoted(value), name.startswith("copy")
    elif name.endswith(("to", "to:")):
        edit.new, edit.keeps_old = _unquoted(value), name.startswith("copy")


def _unquoted(name: str) -> str:
    name = name.partition("\t")[0].strip()
    if re.fullmatch(r'"(?:[^"\\]|\\[0-3][0-7]{2}|\\[abtnvfr"\\])*"', name):
        return os.fsdecode(codecs.escape_decode(name[1:-1].encode(errors="replace"))[0])
    return name


def _names(*given: str) -> tuple[str | None, str | None]:
    """Without git's prefixes. `diff -N` dates a missing file at the start of 1970."""
    old, new = (
        None if name.endswith(NO_FILE) or re.search(r"\t19(?:70-01-01|69-12-31)", line) else name
        for line, name in zip(given, map(_unquoted, given), strict=True)
    )
    prefixes = [name[:2] for name in (old, new) if name]
    if all(re.fullmatch("[abciow]/", prefix) for prefix in prefixes):
        return old and old[2:], new and new[2:]
    return old, new


def read_hunks(lines: list[str], at: int) -> tuple[list[Hunk], int]:
    hunks: list[Hunk] = []
    while at < len(lines) and not starts_file(lines, at):
        has_header = lines[at].startswith("@@")
        if not has_header and (hunks or lines[at][:1] not in (" ", "+", "-")):
            break
        ranges, first = _RANGES(lines[at]), at + has_header
        end = (ranges and _counted_end(lines, first, ranges)) or _apparent_end(lines, first)
        hunk = _hunk(lines[first:end])
        if ranges:
            hunk.start = max(int(ranges[1]) - (ranges[2] != "0"), 0)
        elif has_header:
            hunk.heading = lines[at].strip("@. ")
        hunks.append(hunk)
        at = following = max(end, at + 1)
        while following < len(lines) and not lines[following]:
            following += 1
        if following < len(lines) and lines[following].startswith("@@"):
            at = following
    return [hunk for hunk in hunks if hunk.lines], at


def _counted_end(lines: list[str], at: int, ranges: re.Match[str]) -> int | None:
    """None where the counts are wrong. They alone tell a removed `-- a` from a file's header."""
    old, new = int(ranges[2] or 1), int(ranges[3] or 1)
    while at < len(lines) and (old > 0 or new > 0 or lines[at].startswith("\\")):
        if (mark := lines[at][:1] or " ") not in " +-\\":
            return None
        old, new, at = old - (mark in " -"), new - (mark in " +"), at + 1
    is_signed = lines[at : at + 1] == ["-- "]
    return at if old == new == 0 and (is_signed or _apparent_end(lines, at) == at) else None


def _apparent_end(lines: list[str], at: int) -> int:
    end = at
    while at < len(lines) and lines[at][:1] in " +-\\" and not starts_file(lines, at):
        if lines[at].strip():
            # After an empty line, this starts a list in the prose below.
            if not lines[at - 1] and re.match(r"- [A-Z`*]|---$", lines[at]):
                break
            end = at + 1
        at += 1
    return end


def _hunk(lines: list[str]) -> Hunk:
    hunk = Hunk([])
    for line in lines:
        if not line.startswith("\\"):
            hunk.lines.append(line or " ")
        elif hunk.lines:
            hunk.ends_line = hunk.lines[-1][0] == "-"
    return hunk
