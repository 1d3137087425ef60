"""Queries on a task's database, each run in the sandbox and interrupted at its limit."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from ...errors import InputError
from ...sandbox import Process, Sandbox, Service
from .. import outcomes
from ..base import Result
from .database import Database

MOST_ROWS = 1_000_000

_SERVICE = Service("sql", runs_python=False)
_OPENING_SECONDS = 60.0

Row = tuple[Any, ...]


class Rows(NamedTuple):
    columns: list[str]
    rows: list[Row]


class Connections:
    def __init__(self, sandbox: Sandbox, database: Database) -> None:
        self._sandbox, self._database = sandbox, database
        self._stock = sandbox.stock(database.identity, self._open)
        self._replies = outcomes.Replies()

    def _open(self) -> Process:
        process = self._sandbox.start(_SERVICE, readable=self._database.readable)
        with process.closed_on_error():
            spec = self._database.spec | {"seconds": _OPENING_SECONDS}
            lines, ending = process.ask(spec, _OPENING_SECONDS)
            if lines or ending:
                cause = ending.detail if ending and not lines else json.loads(lines[0])[1]
                raise InputError(f"{self._database.name}: {cause}")
        return process

    def query(self, query: str, limit: float) -> Rows | Result:
        reply = self._replies.get(query, limit)
        if reply is None:
            with self._stock.borrow() as process:
                lines, ending = process.ask((query, limit, MOST_ROWS), limit)
            reply = lines[0].decode() if lines and not ending else outcomes.reply_for(ending)
            if reply.startswith('["database"'):
                raise InputError(f"{self._database.name}: {json.loads(reply)[1]}")
            self._replies.put(query, limit, reply)
        fields = outcomes.read(reply)
        if isinstance(fields, Result):
            return fields
        columns, rows = fields
        return Rows(columns, [_row(row) if list in map(type, row) else tuple(row) for row in rows])


def _row(cells: list[Any]) -> Row:
    return tuple(bytes.fromhex(cell[0]) if type(cell) is list else cell for cell in cells)
