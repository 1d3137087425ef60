"""Comparing and showing encoded pandas values, without pandas.

Two frames agree if their labels and cells do. Dtypes, and the names of series and indexes, do not
count, and all kinds of missing value are one.
"""

from collections.abc import Callable
from typing import Any

_SHOWN_ROWS = 20
_MOST_LABEL_CHARACTERS = 1 << 27


def plain(tag: str, payload: Any) -> Any:
    """A pandas scalar as the encoded Python value that it equals, or else None."""
    if tag == "pd.Timestamp":
        return {"datetime": payload[0]}
    if tag == "pd.Timedelta" and not payload[3]:
        return {"timedelta": payload[:3]}
    return None


def normal(tag: str, payload: Any, form: Callable[[Any], Any], *, loose: bool) -> Any:
    """`loose` gives what JSON would say: a series is a list, and a frame a list of records."""

    def cells(column: list[Any]) -> list[Any]:
        return [None if _is_missing(cell) else form(cell) for cell in column]

    if tag == "pd.DataFrame":
        index, names = (cells(_labels(part)) for part in payload[:2])
        columns = [cells(column[1]) for column in payload[2]]
        if loose:
            return form(_records(payload))
        rows = (["row", *row] for row in zip(index, *columns, strict=True))
        return ["DataFrame", ["columns", *names], *rows]
    if tag == "pd.Series" and not loose:
        pairs = zip(cells(_labels(payload[0])), cells(payload[2][1]), strict=True)
        return ["Series", *(["row", *pair] for pair in pairs)]
    if tag in ("pd.Series", "pd.Index", "pd.array"):
        return ["list" if loose else tag[3:], *cells(_items(tag, payload))]
    return [tag[3:], form(payload)]


def _is_missing(cell: Any) -> bool:
    return bool(cell != cell) or (type(cell) is dict and "pd.missing" in cell)


def _labels(index: Any) -> list[Any]:
    levels = [level[1] for level in index["pd.Index"][1]]
    if len(levels) == 1:
        return list(levels[0])
    return [{"tuple": list(label)} for label in zip(*levels, strict=True)]


def _items(tag: str, payload: Any) -> list[Any]:
    if tag == "pd.Index":
        return _labels({tag: payload})
    return list((payload[2] if tag == "pd.Series" else payload)[1])


def _records(frame: Any) -> list[Any]:
    names, rows = _labels(frame[1]), zip(*(column[1] for column in frame[2]), strict=True)
    if frame[2] and len(repr(names)) * len(frame[2][0][1]) > _MOST_LABEL_CHARACTERS:
        raise ValueError("its labels are too long to repeat in each record")
    return [{"dict": [names, [None if _is_missing(c) else c for c in row]]} for row in rows]


def show(tag: str, payload: Any, text: Callable[[Any], str]) -> str:
    """On one line, as the call that would make it."""
    if tag in ("pd.DataFrame", "pd.Series"):
        if tag == "pd.DataFrame":
            body = text({"dict": [_labels(payload[1]), [c[1][:_SHOWN_ROWS] for c in payload[2]]]})
        else:
            body = text(payload[2][1][:_SHOWN_ROWS])
        labels = _labels(payload[0])
        index = "" if labels == list(range(len(labels))) else f", index={text(labels)}"
        more = f", ... {len(labels)} rows" if len(labels) > _SHOWN_ROWS else ""
        return f"{tag[3:]}({body}{index}{more})"
    if tag in ("pd.Index", "pd.array"):
        return f"{tag[3:]}({text(_items(tag, payload))})"
    if tag == "pd.missing":
        return str(payload)
    if tag in ("pd.Timestamp", "pd.Period"):
        return f"{tag[3:]}({text(payload[0].replace('T', ' ').removesuffix(' 00:00:00'))})"
    return f"{tag[3:]}({text(payload)})"
