"""APPS, as its own folders or as rows. A task reads standard input, or is called by `fn_name`."""

import re
from pathlib import Path
from typing import Any

from ..rows import Row
from ..tasks import Choices, Fields, Format, filled, with_starter_code
from .call_tests import call, literal

# What APPS' own harness imports for every program, less numpy, which is slow to load.
_SETUP = """\
import collections, fractions, heapq, itertools, math, random, sys, time
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque
from functools import lru_cache
from heapq import *
from itertools import accumulate, combinations, permutations, product
from math import ceil, cos, exp, fabs, floor, gcd, log, log2, sin, sqrt, tan
from typing import List, Tuple
"""
_RETURNS_LISTS = re.compile(r"->\s*((?:List\[)+)", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"-?\d{1,100}")


def _stream(value: Any) -> Any:
    """A list here is the lines of one text, though in a pool it would be alternative outputs."""
    return "\n".join(map(str, value)) if isinstance(value, list) else value


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def _unwrapped(outputs: list[Any], starter: str) -> list[Any]:
    """Many tasks store each return value inside a list of one."""
    declared = _RETURNS_LISTS.search(starter)
    as_declared = declared and _depth(outputs) - 1 <= declared[1].count("[")
    if as_declared or not all(isinstance(item, list) and len(item) == 1 for item in outputs):
        return outputs
    return [item[0] for item in outputs]


def _with_number_keys(value: Any) -> Any:
    if isinstance(value, dict) and all(map(_WHOLE_NUMBER.fullmatch, value)):
        return {int(key): item for key, item in value.items()}
    return value


def _call_test(entry: str, arguments: Any, expected: Any) -> Any:
    given = arguments if isinstance(arguments, list) else [arguments]
    restored = [*map(_with_number_keys, given[:1]), *given[1:]]
    if restored == given:
        return {"args": given, "expected": expected}
    return f"assert {call(entry, restored)} == {literal(_with_number_keys(expected))}"


def _build(row: Row, choices: Choices, folder: Path) -> Fields:
    given, starter = row.part("input_output"), row.text("starter_code", required=False)
    entry, pairs = given.text("fn_name", required=False), given.paired("inputs", "outputs")
    if entry:
        outputs = _unwrapped([output for _, output in pairs], starter)
        tests = [_call_test(entry, p[0], output) for p, output in zip(pairs, outputs, strict=True)]
    else:
        tests = [{"input": _stream(text), "output": _stream(output)} for text, output in pairs]
    return {
        "kind": "function" if entry or (starter and not pairs) else "stdio",
        "prompt": with_starter_code(row.text("question"), starter),
        "entry_point": entry,
        "setup": _SETUP,
        "reference": filled({"solution": next(iter(row.texts("solutions")), ""), "tests": tests}),
        "meta": row.subset("difficulty", "url"),
    }


FORMAT = Format(name="apps", marks=[("question", "input_output")], build=_build, prefix="APPS")
