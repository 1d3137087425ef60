"""Applies hunks by what they say, since a model's line numbers and whitespace are often off."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ...strings import shorten

_MOST_FUZZ = 3
_COMPARISONS: tuple[Callable[[str], str], ...] = (str, str.rstrip, lambda s: "".join(s.split()))


class EditError(Exception):
    """A candidate cannot be applied, which is its own failure."""


@dataclass
class Hunk:
    lines: list[str]
    """Each starts with a space, a minus or a plus."""
    start: int | None = None
    """Where it claims to be, from 0."""
    heading: str = ""
    """A line above it, such as its function's first."""
    ends_line: bool | None = None
    """Whether the file ends with a newline afterwards, if it says."""

    def side(self, mark: str) -> list[str]:
        return [line[1:] for line in self.lines if line[0] in (" ", mark)]


def applied(text: str, hunks: Sequence[Hunk]) -> str:
    lines = text.split("\n")
    if ends_line := not lines[-1]:
        lines.pop()
    shift = done = 0
    for hunk in hunks:
        near = None if hunk.start is None else hunk.start + shift
        at, size, new = _placed(lines, hunk, near, done)
        lines[at : at + size] = new
        shift, done = shift + len(new) - size, at + len(new)
        if hunk.ends_line is not None and done == len(lines):
            ends_line = hunk.ends_line
    return "\n".join(lines) + "\n" * (ends_line and bool(lines))


def _placed(
    lines: list[str], hunk: Hunk, near: int | None, done: int
) -> tuple[int, int, list[str]]:
    """Where it goes, how many lines it replaces, and with what."""
    if not (old := hunk.side("-")):
        return len(lines) if near is None else min(near, len(lines)), 0, _new(hunk, [], lines)
    for part, cut in _with_less_context(hunk):
        for form in _COMPARISONS:
            wanted = list(map(form, part.side("-")))
            places = [
                at
                for at, line in enumerate(lines)
                if form(line) == wanted[0] and [*map(form, lines[at : at + len(wanted)])] == wanted
            ]
            if len(places) == 1 or (places and part is hunk):
                at = _chosen(places, lines, hunk, near and near + cut, done)
                return at, len(wanted), _new(part, lines[at : at + len(wanted)], lines)
    if len(holding := [at for at, line in enumerate(lines) if old[0] in line]) == len(old) == 1:
        if hunk.start is None and lines[holding[0]].count(old[0]) == 1:  # a part of one line
            return holding[0], 1, [lines[holding[0]].replace(old[0], "\n".join(hunk.side("+")))]
    present = set(map(str.strip, lines))
    if absent := next((line for line in map(str.strip, old) if line not in present), None):
        raise EditError(f"it has no line {shorten(absent, 80)!r}")
    raise EditError(f"the lines from {shorten(old[0].strip(), 80)!r} on do not match")


def _with_less_context(hunk: Hunk) -> Iterator[tuple[Hunk, int]]:
    """As `patch` tries it, with how many lines were cut from its top."""
    yield hunk, 0
    changed = [at for at, line in enumerate(hunk.lines) if line[0] != " "]
    above, below = (changed[0], len(hunk.lines) - 1 - changed[-1]) if changed else (0, 0)
    cuts = [(a, b) for a in range(above + 1) for b in range(below + 1) if max(a, b) <= _MOST_FUZZ]
    for top, bottom in sorted(cuts, key=sum)[1:]:
        part = Hunk(hunk.lines[top : len(hunk.lines) - bottom])
        if "".join(part.side("-")).strip():
            yield part, top


def _chosen(places: list[int], lines: list[str], hunk: Hunk, near: int | None, done: int) -> int:
    if near is not None:
        return min(places, key=lambda at: abs(at - near))
    headings = (at for at, line in enumerate(lines) if hunk.heading and hunk.heading in line)
    if (heading := next(headings, None)) is not None:
        return next((at for at in places if at >= heading), places[-1])
    if len(later := [at for at in places if at >= done] or places) > 1:
        first = shorten(hunk.side("-")[0].strip(), 80)
        raise EditError(f"the lines from {first!r} on match in {len(later)} places")
    return later[0]


def _new(hunk: Hunk, found: list[str], lines: list[str]) -> list[str]:
    """Context stays as the file has it. Added lines get the file's endings and indentation."""
    old = hunk.side("-")
    is_crlf = bool(lines) and lines[0].endswith("\r") and not any("\r" in line for line in old)
    indents = {(_indent(a), _indent(b)) for a, b in zip(old, found, strict=True) if a.strip()}
    extra = {real.removesuffix(given) if real.endswith(given) else "" for given, real in indents}
    margin = extra.pop() if len(extra) == 1 else ""
    own, new = iter(found), []
    for line in hunk.lines:
        if line[0] == "+":
            text = margin * bool(line[1:].strip()) + line[1:]
            new.append(text.removesuffix("\r") + "\r" if is_crlf and old != found else text)
        elif line[0] == " ":
            new.append(next(own))
        else:
            next(own)
    return new


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
