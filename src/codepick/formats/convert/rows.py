"""One record of an input file, whose faults are reported by place and field."""

from __future__ import annotations

import io
import json
import re
import tokenize
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import Any

from ...errors import InputError
from ...languages.python import syntax
from ...problem import canonical_key
from ...strings import shorten

Id = str | int
Report = Callable[[str], None]

MAY_BE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")

_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?!\.\d+$)([,. ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_NO_NUMBER = ("nan", "na", "n/a", "#n/a", "null", "none")
_SHOWN = 60


@contextmanager
def reported(report: Report) -> Iterator[None]:
    """A fault in one record is reported, and the rest go on."""
    try:
        yield
    except InputError as error:
        report(str(error))


class Row:
    """Fields are found whatever their case and punctuation. Null and blank mean absent."""

    def __init__(
        self, origin: str, fields: Mapping[str, Any], error: str | None = None, within: str = ""
    ) -> None:
        self.origin, self.fields, self.error, self._within = origin, fields, error, within
        self._names: dict[str, list[str]] = {}
        for name in fields:
            self._names.setdefault(canonical_key(str(name)), []).append(name)

    def fault(self, field: str, cause: str) -> InputError:
        return InputError(f"{self.origin}: {self._within}{field}: {cause}")

    def unexpected(self, field: str, wanted: str, value: Any) -> InputError:
        shown = "null" if value is None else shorten(repr(value), _SHOWN)
        return self.fault(field, f"should be {wanted}, not {shown}")

    def check(self) -> None:
        if self.error:
            raise InputError(f"{self.origin}: {self.error}")

    def name(self, *names: str) -> str | None:
        """The row's own spelling of the first of these fields that it has, even if empty."""
        for name in names:
            spellings = self._names.get(canonical_key(name), [])
            if len(spellings) > 1:
                raise self.fault(name, f"given twice, as {' and '.join(map(repr, spellings))}")
            if spellings:
                return spellings[0]
        return None

    def has(self, *names: str) -> bool:
        return all(canonical_key(name) in self._names for name in names)

    def get(self, *names: str) -> Any:
        values = (self.fields[own] for own in map(self.name, names) if own is not None)
        return next((value for value in values if not is_blank(value)), None)

    def need(self, *names: str) -> Any:
        value = self.get(*names)
        if value is None:
            raise self.fault(self.name(*names) or names[0], "this field is required")
        return value

    def text(self, *names: str, required: bool = True) -> str:
        value = self.need(*names) if required else self.get(*names)
        if not isinstance(value, str | None):
            raise self.unexpected(self.name(*names) or names[0], "text", value)
        return value or ""

    def id(self, *names: str) -> Id | None:
        value = self.get(*names)
        if isinstance(value, float) and value.is_integer():
            return int(value)
        if isinstance(value, bool) or not isinstance(value, str | int | None):
            raise self.unexpected(self.name(*names) or names[0], "text or a whole number", value)
        return value.strip() if isinstance(value, str) else value

    def number(self, name: str) -> float | None:
        value = self.get(name)
        if value is None or isinstance(value, float):
            return value
        text = unicodedata.normalize("NFKC", str(value)).strip().replace("\N{MINUS SIGN}", "-")
        if text.lower() in _NO_NUMBER:
            return None
        if MAY_BE_THOUSANDS.fullmatch(text):
            raise self.fault(name, f"the comma in {text!r} is ambiguous; use a decimal point")
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        try:
            return float(text.replace(",", "."))
        except ValueError:
            raise self.unexpected(name, "a number", value) from None

    def decoded(self, name: str) -> Any:
        """Data sets and CSV files keep a list or an object as text."""
        value = self.get(name)
        try:
            return _decode(value) if isinstance(value, str) else value
        except ValueError as error:
            raise self.fault(name, str(error)) from None

    def items(self, name: str) -> list[Any]:
        value = self.decoded(name)
        if value is None or value == {}:
            return []
        if not isinstance(value, list):
            raise self.unexpected(name, "a list", value)
        return value

    def texts(self, name: str) -> list[str]:
        items = self.items(name)
        for index, item in enumerate(items):
            if not isinstance(item, str):
                raise self.unexpected(f"{name}[{index}]", "text", item)
        return items

    def part(self, name: str) -> Row:
        """The object in a field, or an empty one."""
        return self.nested(name, self.decoded(name) or {})

    def parts(self, name: str) -> list[Row]:
        return [self.nested(f"{name}[{i}]", item) for i, item in enumerate(self.items(name))]

    def nested(self, field: str, value: Any) -> Row:
        if not isinstance(value, Mapping):
            raise self.unexpected(field, "an object", value)
        return Row(self.origin, value, within=f"{self._within}{field}.")

    def paired(self, first: str, second: str) -> list[tuple[Any, Any]]:
        left, right = self.items(first), self.items(second)
        if len(left) != len(right):
            raise self.fault(second, f"there are {len(right)}, but {len(left)} under {first!r}")
        return list(zip(left, right, strict=True))

    def subset(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := self.get(name)) is not None}


def is_blank(value: Any) -> bool:
    # Data frames mark a missing value with NaN.
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def _decode(text: str) -> Any:
    """JSON, or the Python notation in which data frames write a list."""
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        cause = f"not valid JSON: {error.msg.removesuffix(' at')} at character {error.pos + 1}"
    except RecursionError:
        cause = "it is nested too deeply"
    with suppress(ValueError, TypeError):
        value = syntax.literal(text)
        if not _joins_strings(text.strip()):
            return json.loads(json.dumps(value))
        cause = "its items have no commas between them, as in a printed array; write it as JSON"
    raise ValueError(cause)


def _joins_strings(text: str) -> bool:
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    kinds = (token.type for token in tokens if token.type != tokenize.NL)
    return (tokenize.STRING, tokenize.STRING) in pairwise(kinds)
