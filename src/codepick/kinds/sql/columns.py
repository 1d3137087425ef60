"""Infers the types of a CSV file's columns."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from ...errors import InputError
from ...formats.csv_tables import Table

_MISSING = frozenset(
    {
        "",
        "na",
        "n/a",
        "#n/a",
        "nan",
        "null",
        "none",
        "\\n",
        "-",
        "–",
        "#div/0!",
        "#value!",
        "#ref!",
        "#num!",
    }
)
_SPACES = str.maketrans({"\u00a0": " ", "\u202f": " ", "'": " ", "’": " ", "−": "-"})


def _number_pattern(point: str, thousands: str) -> Any:
    # A leading zero marks a code, such as a postcode, and not a number.
    whole = rf"(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{thousands} ][0-9]{{3}})+)"
    fraction = rf"[{point}][0-9]+"
    return re.compile(
        rf"(?:-|\+(?!.* ))?(?:{whole}(?:{fraction})?|{fraction})(?:[eE][+-][0-9]+|e[0-9]+)?"
    ).fullmatch


_AMOUNT = re.compile(r"[-+$€£]{0,2} ?[0-9][0-9.,]* ?[%$€£]?").fullmatch
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|summe):?", re.IGNORECASE).fullmatch
_NUMBERS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def typed_columns(table: Table, name: str) -> list[tuple[str, list[Any]]]:
    """Each column's SQL type and its values. An empty cell is NULL."""
    columns = [[row[index] for row in table.rows] for index in range(len(table.columns))]
    tidy = [[cell.strip().translate(_SPACES) for cell in column] for column in columns]
    given = [[cell for cell in column if cell.lower() not in _MISSING] for column in tidy]
    ranker_inputs = [
        {point for point, fits in _NUMBERS.items() if cells and all(map(fits, cells))}
        for cells in given
    ]
    # Beside numbers with a decimal point, "1,2" is a list.
    if table.delimiter == "," and {"."} in ranker_inputs:
        ranker_inputs = [points - {","} for points in ranker_inputs]
    certain = {point for points in ranker_inputs if len(points) == 1 for point in points}
    typed = []
    for index, points in enumerate(ranker_inputs):
        if len(points) == 2:
            # Semicolons are what spreadsheets write where the point separates thousands.
            marks = {",", "."} if table.delimiter == ";" else {","}
            doubtful = next((cell for cell in given[index] if marks & {*cell}), None)
            if doubtful and len(certain) != 1 and table.delimiter != ",":
                line = table.lines[tidy[index].index(doubtful)]
                raise InputError(
                    f"{name}:{line}: {doubtful!r} in column {table.columns[index]!r} could have a "
                    "decimal comma or point, or a thousands separator; "
                    "save the numbers without thousands separators"
                )
            points = {","} if certain == {","} and table.delimiter != "," else {"."}
        numbers = _numbers(tidy[index], points.pop()) if points else None
        texts = [cell if cell.strip() else None for cell in columns[index]]
        typed.append(numbers or ("TEXT", texts))
    return typed


def doubts(table: Table, types: Sequence[str], name: str) -> list[str]:
    """What was read as it stands, but may not give the sums and orders that the user expects."""
    found = []
    for index, (title, sql_type) in enumerate(zip(table.columns, types, strict=True)):
        cells = [row[index].strip() for row in table.rows if row[index].strip()]
        amounts = sum(bool(_AMOUNT(cell)) for cell in cells)
        odd = next((c for c in cells if not _NUMBERS["."](c) and not c.isdigit()), None)
        if sql_type == "TEXT" and odd and amounts > 0.6 * len(cells):
            found.append(f"{name}: column {title!r} is read as text, because of {odd[:30]!r}")
    if table.rows and any(_TOTAL(cell.strip()) for cell in table.rows[-1][:2]):
        found.append(f"{name}: the last row looks like a total, and is read as data")
    return found


def _numbers(cells: list[str], point: str) -> tuple[str, list[Any]] | None:
    bare = str.maketrans({" ": None, "." if point == "," else ",": None, point: "."})
    texts = [None if cell.lower() in _MISSING else cell.translate(bare) for cell in cells]
    if not all(text is None or text.lstrip("+-").isdigit() for text in texts):
        return "REAL", [text and float(text) for text in texts]
    # Too long for SQLite's integers, so an identifier, which a float would spoil.
    if any(text and (len(text) > 20 or abs(int(text)) >= 1 << 63) for text in texts):
        return None
    return "INTEGER", [text and int(text) for text in texts]
