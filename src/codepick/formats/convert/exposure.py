"""Shows methods the hidden tests' inputs, but never what is expected of them."""

from __future__ import annotations

import json
from typing import Any

from ...languages.python.function_programs import PythonFunctions
from ...languages.python.functions.arguments import plain_calls_in
from ...problem import CallInput, CallTest, Problem, StdioTest, Task
from .tasks import Fields


def with_exposed_inputs(fields: Fields, problem: Problem) -> Fields | None:
    """None where there are hidden tests, but no call in them can be told without running them."""
    hidden = problem.reference
    if hidden is None or not (hidden.tests or hidden.inputs):
        return fields
    found: list[Any] = []
    sources = [test for test in hidden.tests if isinstance(test, str)]
    entry_point = PythonFunctions.entry_point(Task.of(problem), sources) if sources else ""
    for test in hidden.tests:
        if isinstance(test, str):
            found += plain_calls_in(test, entry_point)
        else:
            found.append(test.input if isinstance(test, StdioTest) else _arguments(test))
    found += (given if isinstance(given, str) else _arguments(given) for given in hidden.inputs)
    distinct = {
        json.dumps(item, default=repr): item for item in [*fields.get("inputs", ()), *found]
    }
    return fields | {"inputs": list(distinct.values())} if found else None


def _arguments(call: CallTest | CallInput) -> Any:
    return {"args": call.args, "kwargs": call.kwargs} if call.kwargs else call.args
