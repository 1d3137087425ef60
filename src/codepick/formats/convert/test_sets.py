"""A task's tests, in the shapes that benchmarks and data sets for training give them."""

import importlib
import json
import re
from collections.abc import Mapping
from typing import Any

from ...errors import InputError
from ...problem import USUAL_LANGUAGE, language_name
from .benchmarks.call_tests import call, literal
from .rows import Row
from .tasks import Fields, filled

# In the order of LiveCodeBench's harness, which decides whose `pow` wins.
_STARRED = (
    "string re datetime collections heapq bisect copy math random statistics itertools functools "
    "operator io sys json builtins typing"
).split()
_LISTS = ("test_cases", "tests", "test_list", "input_output", "unit_tests")
_SOURCES = ("functional", "pytest", "assert_case", "test")
_NAMES = ("fn_name", "func_name", "entry_point")
_RETURNS_LISTS = re.compile(r"->\s*((?:List\[)+)", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"-?\d{1,100}")
_ON_SOLUTION = re.compile(r"\bSolution\(\)\.(\w+)")


def standard_names(entry_point: str = "") -> str:
    """What contest sites and their graders import for every program.

    A function that the task asks for is not among them, or a program that lacks it could pass.
    """
    modules = [name for name in _STARRED if name not in ("builtins", "typing")]
    source = "".join(f"from {name} import *\n" for name in _STARRED)
    source += f"import {', '.join(modules)}, fractions, time\nsys.setrecursionlimit(50000)\n"
    is_taken = any(hasattr(importlib.import_module(name), entry_point) for name in _STARRED)
    return source + f"{entry_point} = None\ndel {entry_point}\n" * is_taken


def read_tests(
    given: Any, entry_point: object = None, language: object = None, starter: str = ""
) -> Fields:
    """The `tests`, and what they tell of the task. Those in a pool's own forms stay as they are."""
    entry = entry_point.rpartition(".")[2] if isinstance(entry_point, str) else ""
    found = _read(given, entry, starter)
    sources = " ".join([str(entry_point), *(t for t in found["tests"] if isinstance(t, str))])
    if method := _ON_SOLUTION.search(sources):
        found.setdefault("entry_point", method[1])
    is_python = language_name(language or found.get("language")) in (None, USUAL_LANGUAGE)
    if is_python and (method or found.get("kind")):
        found["setup"] = standard_names(found.get("entry_point") or entry)
    return filled(found)


def _read(given: Any, entry: str, starter: str) -> Fields:
    if not isinstance(given, Mapping):
        items = given if isinstance(given, list) else [given]
        records = [Row("tests", item) for item in items if isinstance(item, Mapping)]
        if not (records and len(records) == len(items) and all(r.has("input") for r in records)):
            return {"tests": items}
        return _from_records(records, entry, starter)
    row = Row("tests", given)
    entry = _name_in(row) or entry
    about = filled({"language": language_name(row.get("language")), "entry_point": _name_in(row)})
    if field := row.name(*_LISTS):
        return about | _read(
            row.decoded(field) if _is_json(row.get(field)) else row.get(field), entry, starter
        )
    if field := row.name(*_SOURCES):
        return about | _read(row.get(field), entry, starter)
    for first, second in (("inputs", "outputs"), ("input", "output")):
        if row.has(first, second) and (first == "inputs" or isinstance(row.get(first), list)):
            return about | _from_pairs(row.paired(first, second), _name_in(row), starter)
    return _read([given], entry, starter)


def _is_json(value: Any) -> bool:
    return isinstance(value, str) and value.lstrip().startswith(("[", "{"))


def _name_in(row: Row) -> str:
    named = row.text(*_NAMES, required=False) or row.part("metadata").text(*_NAMES, required=False)
    return named.rpartition(".")[2]


def _from_records(records: list[Row], entry: str, starter: str) -> Fields:
    named = next(filter(None, map(_name_in, records)), "")
    if any("func" in str(record.get("testtype", "type")) for record in records):
        if not (named := named or entry):
            raise InputError("tests: these call a function, so need its `fn_name` or `entry_point`")
    sides = ((r.name("input"), r.name("output", "expected_output")) for r in records)
    pairs = [
        (r.fields[i or ""], r.fields.get(o or "")) for r, (i, o) in zip(records, sides, strict=True)
    ]
    if named:
        return _from_pairs(pairs, named, starter)
    # In a pool's own form, a list holds the outputs that are accepted.
    tests = [{"input": _stream(text), "output": output} for text, output in pairs]
    return {"kind": "stdio", "tests": tests}


def _from_pairs(pairs: list[tuple[Any, Any]], entry: str, starter: str) -> Fields:
    if not entry:
        tests = [{"input": _stream(text), "output": _stream(output)} for text, output in pairs]
        return {"kind": "stdio", "tests": tests}
    task: Fields = {"kind": "function", "entry_point": entry}
    if pairs and all(isinstance(side, str) for pair in pairs for side in pair):
        # One JSON value on each line.
        lines = (filter(str.strip, text.split("\n")) for text, _ in pairs)
        values = [
            (list(map(_value, own)), _value(pair[1]))
            for own, pair in zip(lines, pairs, strict=True)
        ]
        return task | {"tests": [{"args": args, "expected": value} for args, value in values]}
    if is_wrapped := _are_wrapped([output for _, output in pairs], starter):
        task["compare"] = {"rule": "wrapped"}
        pairs = [(arguments, output[0]) for arguments, output in pairs]
    return task | {"tests": [_call_test(entry, *pair, is_wrapped) for pair in pairs]}


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise Row("tests", {}).unexpected(
            "each argument and result", "a JSON value", text
        ) from None


def _stream(value: Any) -> Any:
    """A list here is the lines of one text."""
    return "\n".join(map(str, value)) if isinstance(value, list) else value


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def _are_wrapped(outputs: list[Any], starter: str) -> bool:
    """Many tasks store each return value inside a list of one. Some only return such lists."""
    declared = _RETURNS_LISTS.search(starter)
    as_declared = declared and _depth(outputs) - 1 <= declared[1].count("[")
    return (
        bool(outputs) and not as_declared and all(type(o) is list and len(o) == 1 for o in outputs)
    )


def _with_number_keys(value: Any) -> Any:
    if isinstance(value, dict) and all(map(_WHOLE_NUMBER.fullmatch, map(str, value))):
        return {int(key): item for key, item in value.items()}
    return value


def _call_test(entry: str, arguments: Any, expected: Any, is_wrapped: bool) -> Any:
    given = arguments if isinstance(arguments, list) else [arguments]
    restored = [*map(_with_number_keys, given[:1]), *given[1:]]
    if restored == given:
        return {"args": given, "expected": expected}
    wanted = literal(_with_number_keys(expected))
    return f"assert {call(entry, restored)} " + (
        f"in ({wanted}, [{wanted}])" if is_wrapped else f"== {wanted}"
    )
