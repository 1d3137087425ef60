"""When two query results are the same answer."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from ...hashing import digest
from ...languages.cases import Mismatch
from ...languages.values.mismatch import classify_items
from ..answers import Tolerance, as_number
from .backend import Row

_MOST_ARRANGEMENTS = 720


class Tier(NamedTuple):
    """The next `size` rows of a result are any of `rows`, in any order."""

    size: int
    rows: Sequence[Row]


def any_order(rows: Sequence[Row]) -> list[Tier]:
    return [Tier(len(rows), rows)]


def strict_order(rows: Sequence[Row]) -> list[Tier]:
    return [Tier(1, [row]) for row in rows]


def matches(actual: Sequence[Row], tiers: Sequence[Tier], tolerance: Tolerance | None) -> bool:
    """Whether some order of the columns makes the rows fit the tiers."""
    if len(actual) != sum(tier.size for tier in tiers):
        return False
    if not actual:
        return True
    allowed = [row for tier in tiers for row in tier.rows]
    if len(actual[0]) != len(allowed[0]):
        return False
    if _fits(actual, tiers):
        return True
    if tolerance and any(float in map(type, row) for rows in (actual, allowed) for row in rows):
        snap = _Snap(allowed, tolerance)
        actual, allowed = snap.rows(actual), snap.rows(allowed)
        tiers = [Tier(tier.size, snap.rows(tier.rows)) for tier in tiers]
    ours, theirs = (
        [Counter(column) for column in zip(*rows, strict=True)] for rows in (actual, allowed)
    )
    options = [[at for at, column in enumerate(ours) if column <= wanted] for wanted in theirs]
    if not all(options) or len(set().union(*options)) < len(ours):
        return False
    columns = list(zip(*actual, strict=True))
    arrangements = islice(_arrangements(options, columns, []), _MOST_ARRANGEMENTS)
    return any(
        _fits(list(zip(*(columns[at] for at in order), strict=True)), tiers)
        for order in arrangements
    )


def _arrangements(
    options: list[list[int]], columns: list[Row], taken: list[int]
) -> Iterator[list[int]]:
    if len(taken) == len(options):
        yield taken
        return
    # Identical columns are interchangeable, so one of them is enough to try.
    for at in {columns[at]: at for at in options[len(taken)] if at not in taken}.values():
        yield from _arrangements(options, columns, [*taken, at])


def _fits(actual: Sequence[Row], tiers: Sequence[Tier]) -> bool:
    rows = iter(actual)
    return all(Counter(islice(rows, tier.size)) <= Counter(tier.rows) for tier in tiers)


class _Snap:
    """Replaces each number by the reference's number that it is close to, so that `==` will do."""

    def __init__(self, reference: Sequence[Row], tolerance: Tolerance) -> None:
        self._tolerance = tolerance
        self._anchors: list[float] = []
        for number in sorted({c for row in reference for c in row if type(c) in (int, float)}):
            if not (self._anchors and tolerance.accepts(number, self._anchors[-1])):
                self._anchors.append(number)

    def _cell(self, cell: Any) -> Any:
        if type(cell) not in (int, float):
            return cell
        at = bisect_left(self._anchors, cell)
        near = sorted(self._anchors[max(at - 1, 0) : at + 1], key=lambda a: abs(a - cell))
        return next((anchor for anchor in near if self._tolerance.accepts(cell, anchor)), cell)

    def rows(self, rows: Sequence[Row]) -> list[Row]:
        return [tuple(map(self._cell, row)) for row in rows]


def mismatch(actual: Sequence[Row], expected: Sequence[Row]) -> Mismatch:
    if actual and len(actual) != len(expected):
        return "wrong-length"
    first_rows = (rows[0] if rows else () for rows in (actual, expected))
    ours, theirs = ([_as_scalar(cell) for cell in row] for row in first_rows)
    if len(actual) > 1 and len(ours) == len(theirs):
        return "other-output"
    return classify_items(ours, theirs)


def _as_scalar(cell: Any) -> Any:
    """An `answer` often gives a number as text."""
    number = as_number(cell)
    return number if number is not None or cell is None else str(cell)


def behaviour(rows: Sequence[Row], in_order: bool = False) -> str:
    """Equal for the same rows, whatever the order of the columns."""
    columns = [[_rounded(cell) for cell in column] for column in zip(*rows, strict=True)]
    arranged = list(zip(*sorted(columns, key=sorted), strict=True))
    return digest(arranged if in_order else sorted(arranged))


def _rounded(cell: Any) -> str:
    if type(cell) is float:
        cell = cell if cell.is_integer() else float(f"{cell:.{9 if abs(cell) < 1000 else 12}g}")
        return repr(int(cell) if cell.is_integer() else cell)
    return repr(int(cell) if type(cell) is bool else cell)
