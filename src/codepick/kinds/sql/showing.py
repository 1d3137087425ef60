"""A result's first rows as text, which is all of it that is kept, and what that can tell."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...languages.values import shorten
from ..base import Oddities
from .backend import Row

_SHOWN_ROWS = 5
_TEXT = r"""b?'(?:[^'\\]|\\.)*'|b?"(?:[^"\\]|\\.)*\""""
_SHOWN_ROW = re.compile(rf"""\((?:{_TEXT}|[^()'"])*+\)|{_TEXT}|[^,\s][^,]*""")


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
