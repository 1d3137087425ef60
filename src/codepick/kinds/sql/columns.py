"""Infers the types of a CSV file's columns."""

from __future__ import annotations

import re
from typing import Any

from ...errors import InputError
from ...formats.tables import Table

_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"})
_SPACES = str.maketrans({"\u00a0": " ", "\u202f": " ", "'": " ", "’": " ", "−": "-"})


def _number_pattern(point: str, thousands: str) -> Any:
    # A leading zero marks a code, such as a postcode, and not a number.
    whole = rf"(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{thousands} ][0-9]{{3}})+)"
    fraction = rf"[{point}][0-9]+"
    return re.compile(rf"[+-]?(?:{whole}(?:{fraction})?|{fraction})(?:[eE][+-]?[0-9]+)?").fullmatch


_NUMBERS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def typed_columns(table: Table, name: str) -> list[tuple[str, list[Any]]]:
    """Each column's SQL type and its values. An empty cell is NULL."""
    columns = [[row[index] for row in table.rows] for index in range(len(table.columns))]
    tidy = [[cell.strip().translate(_SPACES) for cell in column] for column in columns]
    given = [[cell for cell in column if cell.lower() not in _MISSING] for column in tidy]
    readings = [
        {point for point, fits in _NUMBERS.items() if cells and all(map(fits, cells))}
        for cells in given
    ]
    # In a comma-separated file, "1,2" is far likelier a list than a number.
    if table.delimiter == "," and {"."} in readings:
        readings = [points - {","} for points in readings]
    certain = {point for points in readings if len(points) == 1 for point in points}
    typed = []
    for index, points in enumerate(readings):
        if len(points) == 2:
            doubtful = next((cell for cell in given[index] if "," in cell), None)
            if doubtful and len(certain) != 1 and table.delimiter != ",":
                line = table.lines[tidy[index].index(doubtful)]
                raise InputError(
                    f"{name}:{line}: {doubtful!r} in column {table.columns[index]!r} could have a "
                    "decimal comma or a thousands separator; save the numbers without separators"
                )
            points = {","} if certain == {","} and table.delimiter != "," else {"."}
        numbers = _numbers(tidy[index], points.pop()) if points else None
        texts = [cell if cell.strip() else None for cell in columns[index]]
        typed.append(numbers or ("TEXT", texts))
    return typed


def _numbers(cells: list[str], point: str) -> tuple[str, list[Any]] | None:
    bare = str.maketrans({" ": None, "." if point == "," else ",": None, point: "."})
    texts = [None if cell.lower() in _MISSING else cell.translate(bare) for cell in cells]
    if not all(text is None or text.lstrip("+-").isdigit() for text in texts):
        return "REAL", [text and float(text) for text in texts]
    # Too long for SQLite's integers, so an identifier, which a float would spoil.
    if any(text and (len(text) > 20 or abs(int(text)) >= 1 << 63) for text in texts):
        return None
    return "INTEGER", [text and int(text) for text in texts]
