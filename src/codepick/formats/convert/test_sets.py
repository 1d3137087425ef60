"""A task's tests, in the shapes that benchmarks and data sets for training give them."""

import importlib
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ...errors import InputError
from ...languages.python import syntax
from ...problem import USUAL_LANGUAGE, fenced_language, language_name
from .benchmarks.call_tests import call, literal
from .leetcode import names_asked_for
from .rows import Row
from .tasks import Fields, filled
from .written_calls import BY_KEYWORD, read_calls

# In the order of LiveCodeBench's harness, which decides whose `pow` wins.
_STARRED = (
    "string re datetime collections heapq bisect copy math random statistics itertools functools "
    "operator io sys json builtins typing"
).split()
_LISTS = ("test_cases", "tests", "test_list", "input_output", "unit_tests", "official_tests")
_SOURCES = ("functional", "pytest", "assert_case", "test")
_NAMES = ("fn_name", "func_name", "entry_point")
_RETURNS_LISTS = re.compile(r"->\s*((?:List\[)+)", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"-?\d{1,100}")
_ON_SOLUTION = re.compile(r"\bSolution\(\)\.(\w+)")
_METHOD = re.compile(r"^class Solution\b.*\n(?:\s*\n|\s+#.*\n)*\s+def (\w+)", re.MULTILINE)
_STDIO, _FUNCTION = "stdio", "function"
_COMMENTED_CLASS = re.compile(r"^# ?class \w+.*:\n(?:#(?: {2,}.*)?\n)+", re.MULTILINE).findall
_NODES = {
    "ListNode": "val=0, next=None): self.val, self.next = val, next",
    "TreeNode": "val=0, left=None, right=None): self.val, self.left, self.right = val, left, right",
}


class Told(NamedTuple):
    """What the rest of the row says of its tests."""

    entry: str
    starter: str = ""
    statement: str = ""
    kind: object = None


def standard_names(*asked_for: str) -> str:
    """What contest sites and their graders import for every program.

    A name that the task asks for is not among them, or a program that lacks it could pass.
    """
    modules = [name for name in _STARRED if name not in ("builtins", "typing")]
    source = "".join(f"from {name} import *\n" for name in _STARRED)
    source += f"import {', '.join(modules)}, fractions, time\nsys.setrecursionlimit(50000)\n"
    starred = list(map(importlib.import_module, _STARRED))
    taken = {name for name in asked_for if any(hasattr(module, name) for module in starred)}
    return source + "".join(f"{name} = None\ndel {name}\n" for name in sorted(taken))


def _given_classes(statement: str, tests: str) -> str:
    """LeetCode gives every program the classes that its starter code shows in a comment.

    Data sets that are modelled on it use its two usual ones without showing them.
    """
    shown = (re.sub(r"(?m)^# ?", "", text) for text in _COMMENTED_CLASS(statement))
    classes = list(filter(syntax.parse, shown))
    for name, rest in _NODES.items():
        is_own = name in tests and re.search(
            rf"\b(?:class|import)\b.*\b{name}\b|\.(?:value|data)\b", tests
        )
        if f"{name}(" in tests and name not in statement and not is_own:
            classes.append(f"class {name}:\n    def __init__(self, {rest}\n")
    return "".join(dict.fromkeys(classes))


def read_tests(
    given: Any,
    entry_point: object = None,
    language: object = None,
    starter: str = "",
    *,
    statement: str = "",
    kind: object = None,
) -> Fields:
    """The `tests`, and what they tell of the task. Those in a pool's own forms stay as they are."""
    entry = entry_point.rpartition(".")[2] if isinstance(entry_point, str) else ""
    method = _METHOD.search(statement)
    found = _read(given, Told(entry or (method[1] if method else ""), starter, statement, kind))
    texts = [str(entry_point), *(t for t in found["tests"] if isinstance(t, str))]
    sources = "\n".join(texts)
    if method := _ON_SOLUTION.search(sources):
        found.setdefault("entry_point", method[1])
    named = language_name(language or found.get("language"))
    is_python = named in (None, USUAL_LANGUAGE)
    # A test in Java or C++ may happen to parse as Python.
    may_be_leetcode = (named or fenced_language(statement)) in ("", USUAL_LANGUAGE)
    may_be_leetcode &= not found.get("kind") and (kind or _FUNCTION) == _FUNCTION
    asked_for = names_asked_for(statement, texts) if may_be_leetcode else set()
    if is_python and (asked_for or found.get("kind")):
        found["setup"] = standard_names(found.get("entry_point") or entry, *asked_for)
    if is_python and statement and found.get("kind") != _STDIO:
        found["setup"] = found.get("setup", "") + _given_classes(statement, sources)
    return filled(found)


def _read(given: Any, told: Told) -> Fields:
    if not isinstance(given, Mapping):
        items = given if isinstance(given, list) else [given]
        records = [Row("tests", item) for item in items if isinstance(item, Mapping)]
        if not (records and len(records) == len(items) and all(r.has("input") for r in records)):
            return {"tests": items}
        return _from_records(records, told)
    row = Row("tests", given)
    told = told._replace(entry=_name_in(row) or told.entry)
    about = filled({"language": language_name(row.get("language")), "entry_point": _name_in(row)})
    if field := row.name(*_LISTS):
        return about | _read(
            row.decoded(field) if _is_json(row.get(field)) else row.get(field), told
        )
    if field := row.name(*_SOURCES):
        return about | _read(row.get(field), told)
    for first, second in (("inputs", "outputs"), ("input", "output")):
        if row.has(first, second) and (first == "inputs" or isinstance(row.get(first), list)):
            pairs = row.paired(first, second)
            return about | _from_pairs(pairs, _name_in(row) or _called(pairs, told), told)
    return _read([given], told)


def _is_json(value: Any) -> bool:
    return isinstance(value, str) and value.lstrip().startswith(("[", "{"))


def _name_in(row: Row) -> str:
    named = row.text(*_NAMES, required=False) or row.part("metadata").text(*_NAMES, required=False)
    return named.rpartition(".")[2]


def _called(pairs: list[tuple[Any, Any]], told: Told) -> str:
    """The function that tests call which name none themselves, or "" if they are standard input."""
    if told.kind == _STDIO or not pairs:
        return ""
    inputs = [given for given, _ in pairs]
    ends_lines = any(isinstance(given, str) and given.endswith("\n") for given in inputs)
    if all(isinstance(g, Mapping) or (isinstance(g, str) and BY_KEYWORD(g)) for g in inputs):
        if not (told.entry or ends_lines):
            raise InputError(
                "tests: these look like keyword arguments, so give the function's `entry_point`, "
                "or else the kind stdio"
            )
        return told.entry
    is_asked_for = told.kind or _METHOD.search(told.statement)
    return told.entry if is_asked_for or not (ends_lines or told.entry == "main") else ""


def _from_records(records: list[Row], told: Told) -> Fields:
    named = next(filter(None, map(_name_in, records)), "")
    if any("func" in str(record.get("testtype", "type")) for record in records):
        if not (named := named or told.entry):
            raise InputError("tests: these call a function, so need its `fn_name` or `entry_point`")
    sides = ((r.name("input"), r.name("output", "expected_output")) for r in records)
    pairs = [
        (r.fields[i or ""], r.fields.get(o or "")) for r, (i, o) in zip(records, sides, strict=True)
    ]
    is_stream = any("std" in str(record.get("testtype", "type")) for record in records)
    if named := named or ("" if is_stream else _called(pairs, told)):
        return _from_pairs(pairs, named, told)
    # In a pool's own form, a list holds the outputs that are accepted.
    tests = [{"input": _stream(text), "output": output} for text, output in pairs]
    return {"kind": "stdio", "tests": tests}


def _from_pairs(pairs: list[tuple[Any, Any]], entry: str, told: Told) -> Fields:
    if not entry:
        tests = [{"input": _stream(text), "output": _stream(output)} for text, output in pairs]
        return {"kind": "stdio", "tests": tests}
    task: Fields = {"kind": "function", "entry_point": entry}
    if pairs and all(map(_is_written, pairs)):
        return task | read_calls(pairs, entry, f"{told.statement}\n{told.starter}")
    if is_wrapped := _are_wrapped([output for _, output in pairs], told.starter):
        task["compare"] = {"rule": "wrapped"}
        pairs = [(arguments, output[0]) for arguments, output in pairs]
    return task | {"tests": [_call_test(entry, *pair, is_wrapped) for pair in pairs]}


def _is_written(pair: tuple[Any, Any]) -> bool:
    """As against a list of arguments, or the only argument itself."""
    given, result = pair
    if isinstance(given, str):
        return isinstance(result, str) or bool(BY_KEYWORD(given))
    return isinstance(given, Mapping)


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
