"""The samples in one row, under any of the names that harnesses give them."""

import re
from collections.abc import Mapping
from typing import Any

from ...problem import canonical_key
from .rows import Row, is_blank
from .tasks import filled

Sample = str | dict[str, Any]

# Extracted code comes before the raw reply, since it is what the other harness graded.
SAMPLE_FIELDS = tuple(
    "candidates candidate code_list output_list completions completion samples generations "
    "generation responses response predictions prediction".split()
)
ANSWER_FIELDS = ("solution", "solutions", "code", "sample", "output", "sql", "text")
"""These hold samples in a file of samples, but often something else in a file of tasks."""
DETAILS = ("logprob", "token_count", "source")

_NUMBERED = re.compile(r"(?:candidate|completion|sample|generation|response|prediction)(\d+)")
_LIKE_A_LIST = re.compile(r"\s*\[\s*(?:[\"'{].*)?\]\s*", re.DOTALL)


def numbered_columns(row: Row) -> list[str]:
    """`sample_1`, `sample_2` and so on, in that order."""
    matches = ((_NUMBERED.fullmatch(canonical_key(name)), name) for name in row.fields)
    return [name for _, name in sorted((int(match[1]), name) for match, name in matches if match)]


def has_samples(row: Row) -> bool:
    return any(map(row.has, SAMPLE_FIELDS)) or bool(numbered_columns(row))


def has_one_sample(row: Row) -> bool:
    """Only then do the row's `DETAILS` describe a sample, and not its task."""
    return any(
        isinstance(row.fields[name], str) and not _holds_a_list(row, name)
        for name in filter(None, map(row.name, SAMPLE_FIELDS))
    )


def _holds_a_list(row: Row, field: str) -> bool:
    value, is_plural = row.fields[field], canonical_key(field).endswith(("s", "list"))
    return is_plural and isinstance(value, str) and _LIKE_A_LIST.fullmatch(value) is not None


def samples_in(row: Row, *, of_tasks: bool) -> list[Sample]:
    """`of_tasks` says that the row describes a task too."""
    names = SAMPLE_FIELDS
    if not of_tasks:
        # EvalPlus prefers `solution`, the whole program, to `completion`.
        names = (names[0], "solution", *names[1:], *ANSWER_FIELDS[1:])
    present = [own for own in map(row.name, names) if own is not None]
    if columns := numbered_columns(row):
        if all(is_blank(row.fields[name]) for name in present):
            cells = ((name, row.fields[name]) for name in columns)
            return [_sample(row, name, cell) for name, cell in cells if not is_blank(cell)]
    if not present:
        raise row.fault("completion", "this field, or `solution`, is required")
    field = next((name for name in present if not is_blank(row.fields[name])), present[0])
    value = row.decoded(field) if _holds_a_list(row, field) else row.fields[field]
    if isinstance(value, list):
        return [_sample(row, f"{field}[{index}]", item) for index, item in enumerate(value)]
    if isinstance(value, str):
        return [_detailed(row, value)]
    return [_sample(row, field, value)]


def _sample(row: Row, field: str, value: Any) -> Sample:
    if isinstance(value, str):
        return value
    if not isinstance(value, Mapping):
        raise row.unexpected(field, "text", value)
    inner = row.nested(field, value)
    return _detailed(inner, inner.text("text", required=not inner.has("text")))


def _detailed(row: Row, text: str) -> Sample:
    count = row.number("token_count")
    if count is not None and not count.is_integer():
        raise row.unexpected("token_count", "a whole number", count)
    source = row.get("source")
    details = {
        "logprob": row.number("logprob"),
        "token_count": None if count is None else int(count),
        "source": None if source is None else str(source),
    }
    return {"text": text, **filled(details)} if filled(details) else text
