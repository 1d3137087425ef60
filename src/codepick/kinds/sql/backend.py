"""What every way of running a query gives, and the first rows as text, which alone are kept."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from ...sandbox import Failed
from ...strings import shorten
from ..base import Oddities

Row = tuple[Any, ...]

MOST_LIVE_ROWS = 100_000
MOST_LIVE_BYTES = 64 << 20
TOO_MANY_ROWS = Failed("memory", f"it returns over {MOST_LIVE_ROWS:,} rows")


_SHOWN_ROWS = 5
_TEXT = r"""b?'(?:[^'\\]|\\.)*'|b?"(?:[^"\\]|\\.)*\""""
_SHOWN_ROW = re.compile(rf"""\((?:{_TEXT}|[^()'"])*+\)|{_TEXT}|[^,\s][^,]*""")


class Rows(NamedTuple):
    columns: list[str]
    rows: list[Row]


class Backend(Protocol):
    @property
    def dialect(self) -> str:
        """As sqlglot names it."""

    @property
    def identity(self) -> str:
        """Changes whenever the data may have, unless the database is live."""

    @property
    def warnings(self) -> tuple[str, ...]: ...

    def query(self, query: str, limit: float) -> Rows | Failed:
        """The query's own failure is returned. The database's is an `InputError`."""


def show(rows: Sequence[Row]) -> str:
    shown = ", ".join(repr(row[0] if len(row) == 1 else row) for row in rows[:_SHOWN_ROWS])
    more = f", ... {len(rows)} rows" if len(rows) > _SHOWN_ROWS else ""
    return shorten(shown, 200) + more if rows else "no rows"


def oddities(shown: str) -> Oddities:
    rows = _SHOWN_ROW.findall(shown)
    return Oddities(
        empty=shown in ("no rows", "None"),
        nulls="None" in re.sub(_TEXT, "", shown),
        repeats=len(set(rows)) < len(rows),
    )
