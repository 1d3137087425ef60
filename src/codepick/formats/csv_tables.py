"""Reads a CSV file as people save it: any usual delimiter, and perhaps a title above the header."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from typing import NamedTuple

from ..errors import InputError
from .text import FilePath, display_name, read_text

_DELIMITERS = ",;\t|"
_SAMPLED_ROWS = 200
_MOST_TITLE_ROWS = 20


class Table(NamedTuple):
    columns: list[str]
    rows: list[list[str]]
    """The cells as written, each row as long as the header."""
    lines: list[int]
    """The line on which each row starts."""
    delimiter: str


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def read_table(path: FilePath) -> Table:
    name, text = display_name(path), read_text(path).rstrip("\x1a")
    if csv.field_size_limit() < len(text):
        csv.field_size_limit(len(text))
    if declared := re.match(r'"?sep=(.)"?[ \t]*(?=[\r\n])', text):
        delimiter, text = declared[1], text[declared.end() :]
    else:
        delimiter = max(_DELIMITERS, key=lambda mark: _fit(text, mark))
    rows = [row for row in _rows(text, delimiter, name) if row.filled]
    if not rows:
        raise InputError(f"{name}: the file is empty")
    header, *body = rows[_header_position(rows) :]
    columns = [cell.strip() for cell in header.cells]
    # Spreadsheets write empty columns for cells that were only ever formatted.
    width = max(_used_width(row.cells[: len(columns)]) for row in [header, *body])
    for row in body:
        if _used_width(row.cells) > width or (len(row.cells) == 1 and width > 1):
            raise InputError(
                f"{name}:{row.line}: this row has {_used_width(row.cells)} cells, but the header "
                f"on line {header.line} has {width}; quote cells that hold {delimiter!r}, "
                "and remove any notes"
            )
    cells = [(row.cells + [""] * width)[:width] for row in body]
    return Table(columns[:width], cells, [row.line for row in body], delimiter)


def _used_width(cells: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)


def _rows(text: str, delimiter: str, name: str, most: int | None = None) -> list[_Row]:
    # A space after a delimiter is layout where a whole line of plain cells has one each time.
    mark = re.escape(delimiter)
    cell = rf'(?:"[^"\n]*"|[^"\n{mark}]+)'
    opening = text[:100_000].split("\n")[:_MOST_TITLE_ROWS]
    fitting = [line for line in opening if re.fullmatch(rf"{cell}(?:{mark} *+{cell})+\r?", line)]
    spaced = fitting and all(
        re.fullmatch(rf"{cell}(?:{mark} ++{cell})+\r?", line) for line in fitting[-2:]
    )
    header = opening[0].split(delimiter)[1:]
    spaced = spaced or (
        len(header) > 1
        and all(part.startswith(" ") for part in header)
        and opening[0].count(delimiter) == opening[:2][-1].count(delimiter)
    )
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=delimiter,
        skipinitialspace=bool(spaced),
        strict=most is None,
    )
    rows, line = list[_Row](), 1
    try:
        for cells in reader:
            rows.append(_Row(line, [cell.replace("\r\n", "\n") for cell in cells]))
            line = reader.line_num + 1
            if len(rows) == most:
                break
    except csv.Error as error:
        if most is None:
            raise InputError(
                f"{name}:{line}: the quotes in this row do not pair up ({error})"
            ) from None
    return rows


def _fit(text: str, delimiter: str) -> tuple[bool, float, int]:
    """How well a delimiter explains the file: the share of rows that have the usual width."""
    rows = [row for row in _rows(text, delimiter, "", _SAMPLED_ROWS) if row.filled]
    widths = Counter(len(row.cells) for row in rows)
    width = max(widths, key=lambda w: (widths[w], w), default=1)
    # Under a one-word header, "Smith; J" is a value.
    spaced = text.count(delimiter) == text.count(f"{delimiter} ")
    if rows and len(rows[0].cells) == 1 and spaced and delimiter != ",":
        return False, 0.0, 0
    return width > 1, round(widths[width] / max(len(rows), 1), 2), width


def _header_position(rows: list[_Row]) -> int:
    """Titles are the leading rows with a cell or two, above a row that fills the table's width."""
    width = max(row.filled for row in rows[:_SAMPLED_ROWS])
    for position, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        below = rows[position + 1] if position + 1 < len(rows) else None
        lone = row.filled == 1 and bool(row.cells[0].strip()) and width > 1
        set_apart = below is not None and below.line > row.line + 1 and row.filled < width
        narrow = row.filled <= 2 and row.filled < width - 1 and bool(row.cells[0].strip())
        if below is None or not (lone or narrow or (set_apart and row.filled <= 2)):
            # A header names things. Under a row that does not, there was no title.
            numeric = any(re.fullmatch(r"-?\d+[.,]\d+", cell.strip()) for cell in row.cells)
            return 0 if numeric else position
    return 0
