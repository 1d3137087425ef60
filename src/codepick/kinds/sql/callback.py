"""Queries that the user's own function runs, on any engine."""

import threading
from collections.abc import Mapping
from functools import partial
from itertools import islice
from typing import Any

from ...databases import QueryCallback
from ...errors import CodepickError, InputError, without_passwords
from ...results import Status
from ...sandbox import Failed
from ...sandbox.guest.cells import plain_cell
from .backend import MOST_LIVE_ROWS, TOO_MANY_ROWS, Rows
from .statements import objection

# A connection serves one query at a time, and several problems may share it.
_one_at_a_time = threading.RLock()
_OUR_FAULTS = (ConnectionError, NameError, AttributeError, ImportError, TypeError)
_NO_ROWS = "execute must return the rows: a list, a cursor or a DataFrame"


class Callback:
    identity, warnings = "execute", ()

    def __init__(self, executor: QueryCallback, dialect: str) -> None:
        self._executor, self.dialect = executor, dialect

    def query(self, query: str, limit: float) -> Rows | Failed:
        if refusal := objection(query, self.dialect):
            return refusal
        if relay := self._executor.relay:
            found: Rows | Failed = relay(partial(self._run, query))
            return found
        with _one_at_a_time:
            return self._run(query)

    def _run(self, query: str) -> Rows | Failed:
        try:
            return _read(self._executor.execute(query))
        except CodepickError:
            raise
        except Exception as error:
            name, message = type(error).__name__, without_passwords(str(error))[:1000]
            if isinstance(error, _OUR_FAULTS) or name == "InterfaceError" or _is_misuse(message):
                raise InputError(f"execute failed with {name}: {message}") from None
            status: Status = "timeout" if isinstance(error, TimeoutError) else "error"
            return Failed(status, message, error=name)


def _is_misuse(message: str) -> bool:
    signs = ("same thread", "closed database", "connection is closed", "transaction is aborted")
    return any(sign in message for sign in signs)


def _read(result: Any) -> Rows | Failed:
    names = [column[0] for column in getattr(result, "description", None) or ()]
    if hasattr(result, "itertuples"):
        part = result.head(MOST_LIVE_ROWS + 1)
        names = list(part.columns)
        result = part.astype(object).where(part.notna(), None).itertuples(index=False)
    elif hasattr(result, "fetchone"):
        result = iter(result.fetchone, None)
    elif isinstance(result, str | bytes | Mapping) or not hasattr(result, "__iter__"):
        raise InputError(f"{_NO_ROWS}, not {type(result).__name__}")
    rows = [_cells(row) for row in islice(result, MOST_LIVE_ROWS + 1)]
    if len(rows) > MOST_LIVE_ROWS:
        return TOO_MANY_ROWS
    if len(set(map(len, rows))) > 1:
        raise InputError(f"{_NO_ROWS}, all of one length")
    return Rows(list(map(str, names)) or [""] * len(rows[0] if rows else ()), rows)


def _cells(row: Any) -> tuple[Any, ...]:
    if isinstance(row, Mapping):
        row = row.values()
    elif isinstance(row, str | bytes) or not (hasattr(row, "__iter__") or hasattr(row, "keys")):
        row = [row]
    return tuple(map(plain_cell, row))
