"""Which orders of its rows a reference query allows."""

import re
from collections.abc import Callable
from itertools import groupby
from typing import Any

from ...sandbox import Failed
from .backend import Rows
from .matching import Tier, any_order, matches, strict_order
from .statements import load_sqlglot

SAYS_ORDER_BY = re.compile(r"\border\s+by\b", re.IGNORECASE).search


def allowed_orders(
    query: str, result: Rows, dialect: str, run: Callable[[str], Rows | Failed]
) -> list[Tier]:
    """Rows with equal sort keys may come in any order, and any of them may fall within a LIMIT.

    The keys come from running the query again with them as extra columns. Where that cannot be
    done, the reference's own order is the only one allowed.
    """
    if not SAYS_ORDER_BY(query):
        return any_order(result.rows)
    sqlglot = load_sqlglot()
    try:
        tree = sqlglot.parse_one(query, dialect=dialect or None)
        if not tree.args.get("order"):
            return any_order(result.rows)
        skipped = _offset(tree)
        keys = _add_keys(tree, result.columns)
        keyed = run(tree.sql(dialect=dialect or None))
    except (sqlglot.errors.SqlglotError, ValueError, RecursionError):
        return strict_order(result.rows)
    if isinstance(keyed, Failed):
        return strict_order(result.rows)
    no_case = "nocase" in tree.args["order"].sql().lower()
    tiers, start, end = [], 0, skipped + len(result.rows)
    for _, tied in groupby(keyed.rows, lambda row: [_fold(row[at], no_case) for at in keys]):
        rows = [row[: len(result.columns)] for row in tied]
        if (size := min(start + len(rows), end) - max(start, skipped)) > 0:
            tiers.append(Tier(size, rows))
        start += len(rows)
    # Extra columns can change what DISTINCT keeps, so the reference must fit its own tiers.
    return tiers if matches(result.rows, tiers, None) else strict_order(result.rows)


def _fold(key: Any, no_case: bool) -> Any:
    return key.lower() if no_case and isinstance(key, str) else key


def _offset(tree: Any) -> int:
    offset = tree.args.get("offset")
    return int(offset.expression.sql()) if offset else 0


def _add_keys(tree: Any, columns: list[str]) -> list[int]:
    """Lift the limit, select the sort keys too, and say in which columns they are."""
    from sqlglot import exp

    tree.set("limit", None)
    tree.set("offset", None)
    selected = list(tree.selects)
    known: dict[str, int] = {}
    if len(selected) == len(columns):
        known = {s.unalias().sql().lower(): at for at, s in enumerate(selected)}
        known |= {s.alias.lower(): at for at, s in enumerate(selected) if s.alias}
    positions, width = [], len(columns)
    for ordered in tree.args["order"].expressions:
        key = ordered.this
        name = key.name if isinstance(key, exp.Column) and not key.table else key.sql()
        if key.is_int:
            positions.append(int(key.sql()) - 1)
        elif name.lower() in known:
            positions.append(known[name.lower()])
        elif isinstance(tree, exp.Select):
            tree.select(key.copy(), copy=False)
            positions.append(width)
            width += 1
        else:
            positions.append([column.lower() for column in columns].index(name.lower()))
    return positions
