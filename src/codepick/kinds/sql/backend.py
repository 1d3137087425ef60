"""What every way of running a query gives."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

from ..base import Result

Row = tuple[Any, ...]

MOST_LIVE_ROWS = 100_000
MOST_LIVE_BYTES = 64 << 20
TOO_MANY_ROWS = Result("memory", message=f"it returns over {MOST_LIVE_ROWS:,} rows")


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

    def query(self, query: str, limit: float) -> Rows | Result:
        """The query's own failure is a result. The database's is an `InputError`."""
