"""What a ranker reads of each candidate. Training and ranking both get it from here."""

from collections.abc import Sequence
from typing import NamedTuple

from ..kinds.base import Kind, continuation
from ..languages.cases import Case, Program, Result

SHOWN_CALLS = 3
_LONGEST_CALL, _LONGEST_VALUE = 80, 300


class RankerInput(NamedTuple):
    language: str
    task: str
    lines: tuple[str, ...]
    results: tuple[str, ...] = ()
    flaws: tuple[bool, ...] = ()
    """Whether it does not parse, is broken, and ignores an argument."""


class Listing(NamedTuple):
    """The lines of a program that are shown, each with its number in the candidate."""

    lines: tuple[str, ...]
    numbers: tuple[int, ...]

    def place_of(self, line: int | None) -> int | None:
        return self.numbers.index(line) if line in self.numbers else None


def ranker_input(
    kind: Kind, listing: Listing, cases: Sequence[Case], results: Sequence[Result]
) -> RankerInput:
    gave = tuple(
        f"{case.label()[:_LONGEST_CALL]} -> " * bool(kind.invented_inputs) + _told(result, kind)
        for case, result in zip(cases, results, strict=True)
    )
    return RankerInput(kind.language.name, kind.task.prompt.strip(), listing.lines, gave)


def continuing_input(
    kind: Kind, program: Program, *, comments: bool
) -> tuple[RankerInput, Listing]:
    """As a language model would meet it: the task as code, and the lines that follow that."""
    language, stub = kind.language, kind.stub
    remarks = (f"{language.comment} {line}" for line in kind.task.prompt.strip().split("\n"))
    task = stub.text.strip() if stub else "\n".join(remarks)
    written = language.listed(continuation(kind, program.code), comments=comments)
    lines = tuple(line.rstrip() for line in written if line.strip())
    own, given = language.listed(program.code, comments=comments), _given_lines(program.code, kind)
    places: dict[str, list[int]] = {}
    for number, line in enumerate(own, 1):
        places.setdefault(line.strip(), []).extend([] if number in given else [number])
    # A line that was reworded on its way here is known only to follow the one before it.
    numbers = [given.stop - 1 if given else 0]
    for line in lines:
        numbers.append((places.get(line.strip()) or [min(numbers[-1] + 1, len(own))]).pop(0))
    flaws = not program.parses, program.flaws.broken, program.flaws.ignores_argument
    return RankerInput(language.name, task, lines, (), flaws), Listing(lines, tuple(numbers[1:]))


def _told(result: Result, kind: Kind) -> str:
    if result.status != "pass":
        cause = filter(None, ["ERROR", result.error or result.status, result.message])
        return " ".join(cause)[:_LONGEST_VALUE]
    text = result.value or ""
    return (kind.language.with_type(text) if kind.gives_typed_values else text)[:_LONGEST_VALUE]


def listing_of(code: str, kind: Kind, *, comments: bool) -> Listing:
    """Without blank lines, or the part of the prompt that the program continues."""
    given, lines = _given_lines(code, kind), kind.language.listed(code, comments=comments)
    shown = {n: line.rstrip() for n, line in enumerate(lines, 1) if line.strip() and n not in given}
    return Listing(_with_tabs(list(shown.values())), tuple(shown))


def _given_lines(code: str, kind: Kind) -> range:
    stem = kind.task.prompt.strip() + "\n"
    start = f"\n{code}\n".find(f"\n{stem}") if kind.functions else -1
    if start < 0:
        return range(0)
    first = code.count("\n", 0, start) + 1
    return range(first, first + stem.count("\n"))


def _with_tabs(lines: list[str]) -> tuple[str, ...]:
    """One token for each level. A mix of tabs and spaces may be the fault, so it stays."""
    indents = [line[: len(line) - len(line.lstrip(" \t"))] for line in lines]
    if any("\t" in indent for indent in indents):
        return tuple(lines)
    return tuple(
        line.replace("    ", "\t", len(i) // 4) for line, i in zip(lines, indents, strict=True)
    )
