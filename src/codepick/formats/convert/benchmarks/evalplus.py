"""HumanEval+ and MBPP+, graded as EvalPlus 0.3.1 grades them: against the solution's values."""

import json
import re
from pathlib import Path
from typing import Any

from ..rows import Row
from ..tasks import Choices, Fields, Format
from . import humaneval
from .call_tests import as_input
from .mbpp_plus import restored

_ATOL, _RTOL = 1e-6, 1e-7
_MAY_MAKE_FLOATS = re.compile(
    r"(?<!/)/(?!/)|\d\.|\.\d|\de-?\d|\*\*|float|complex|pow|eval|math|np\."
)
_WRITTEN_FLOAT = re.compile(r"\d[.e]|Infinity|NaN")

_ANY_ORDER = {f"Mbpp/{number}" for number in (2, 7, 111, 140, 232, 249, 579, 769)}
_MATCH_OR_NONE = {"Mbpp/737", "Mbpp/787", "Mbpp/794"}

# Tasks with several right answers. Each is the body of `check(input, expected, actual)`.
_CHECKS = {
    "HumanEval/32": "return abs(sum(c * actual**n for n, c in enumerate(input[0]))) <= {atol}",
    "Mbpp/164": "return True",
    "Mbpp/295": "return actual in (expected, 0)",
    "Mbpp/558": """\
width = max(len(str(number)) for number in input)
    digits = (map(int, str(number).zfill(width)) for number in input)
    return actual == expected or actual == sum(abs(a - b) for a, b in zip(*digits))""",
    "Mbpp/581": """\
edge, height = input
    upright = round(edge**2 + 2 * edge * ((edge / 2) ** 2 + height**2) ** 0.5)
    return actual == expected or abs(actual - upright) <= {atol}""",
    **dict.fromkeys(
        _MATCH_OR_NONE,
        "return expected == (actual if isinstance(actual, bool) else actual is not None)",
    ),
}
# A match object cannot leave the solution's process, but whether there is one can.
_WHETHER_MATCHED = """

_search = {entry}


def {entry}(*args):
    return _search(*args) is not None
"""


def _inputs(row: Row, field: str, name: str, entry: str) -> list[Any]:
    inputs = []
    for index, arguments in enumerate(row.items(field)):
        if not isinstance(arguments, list):
            raise row.unexpected(f"{field}[{index}]", "a list of arguments", arguments)
        try:
            inputs.append(as_input(entry, restored(name, arguments)))
        except (TypeError, ValueError, OverflowError):
            raise row.unexpected(f"{field}[{index}]", f"arguments for {name}", arguments) from None
    return inputs


def _compare(row: Row, name: str, inputs: list[Any]) -> Fields:
    atol = row.number("atol") or 0
    if name in _CHECKS:
        body = _CHECKS[name].format(atol=atol)
        return {"checker": f"def check(input, expected, actual):\n    {body}\n"}
    if name in _ANY_ORDER:
        return {"rule": "set"}
    # EvalPlus is only tolerant of a float. Elsewhere a tolerance would pass a rounded integer.
    floats = _MAY_MAKE_FLOATS.search(row.text("canonical_solution"))
    if atol or floats or _WRITTEN_FLOAT.search(json.dumps(inputs)):
        return {"atol": atol or _ATOL, "rtol": _RTOL}
    return {}


def _build(row: Row, choices: Choices, folder: Path) -> Fields:
    task = humaneval.function_task(row)
    name, entry = str(row.id("task_id")), task["entry_point"]
    row.need("canonical_solution")
    solution = humaneval.solution(row)
    if name in _MATCH_OR_NONE:
        solution += _WHETHER_MATCHED.format(entry=entry)
    fields = ["base_input"] if choices.base_only else ["base_input", "plus_input"]
    inputs = [item for field in fields for item in _inputs(row, field, name, entry)]
    if not inputs:
        raise row.fault("base_input", "there are no inputs to grade by")
    reference = {"solution": solution, "inputs": inputs}
    return task | {"compare": _compare(row, name, inputs), "reference": reference}


FORMAT = Format(
    name="evalplus",
    other_names=["humanevalplus", "mbppplus"],
    marks=[("prompt", "entry_point", "base_input", "plus_input")],
    build=_build,
    flags=["base_only"],
)
