"""Python loads this as it starts. It writes down what unittest finds, and has pytest do the same.

It runs in the project's own interpreter, so imports nothing of codepick's.
"""

from __future__ import annotations

import json
import os
from typing import Any

_VARIABLE = "CODEPICK_RESULTS"
_RESULTS = os.environ.get(_VARIABLE, "")
_open, _write, _close, _dumps = os.open, os.write, os.close, json.dumps  # which tests may replace
_running: list[Any] = []


def record(status: str, test: str = "", message: str = "") -> None:
    if _RESULTS:
        os.environ.pop(_VARIABLE, None)  # a runner that a test starts is not the project's
        file = _open(_RESULTS, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
        _write(file, _dumps([status, test, message[:500]]).encode() + b"\n")
        _close(file)


def _report(status: str, test: Any = None, *details: Any) -> None:
    if test is None:
        record(status)
        return
    # A module that cannot be imported, or a class that cannot be set up, stands in for its tests.
    is_stand_in = type(test).__name__ in ("_FailedTest", "_ErrorHolder")
    fault = next((detail for detail in details if isinstance(detail, tuple)), None)
    if status == "subtest":
        if fault is None:
            return
        status = "fail"
    try:
        message = f"{fault[0].__name__}: {fault[1]}" if fault else ""
    except Exception:
        message = ""
    if is_stand_in:
        status, message = status.replace("fail", "error"), message.strip().rpartition("\n")[2]
    record(status, getattr(test, "test_case", test).id(), message)


def _watch(kind: Any, method: str, status: str) -> None:
    original = getattr(kind, method)

    def watched(result: Any, *arguments: Any, **keywords: Any) -> Any:
        # While a test runs, another result is one that the test has made.
        if not _running or _running[0] is result:
            if status == "begin":
                _running[:] = [result]
            elif status == "end":
                _running.clear()
            else:
                _report(status, *arguments, *keywords.values())
        return original(result, *arguments, **keywords)

    setattr(kind, method, watched)


if _RESULTS:
    import unittest

    os.environ["PYTEST_PLUGINS"] = "codepick_pytest"
    for _method, _status in {
        "startTestRun": "started",
        "stopTestRun": "finished",
        "startTest": "begin",
        "stopTest": "end",
        "addSuccess": "pass",
        "addFailure": "fail",
        "addError": "fail",
        "addSubTest": "subtest",
        "addSkip": "skip",
        "addExpectedFailure": "skip",
        "addUnexpectedSuccess": "pass",
    }.items():
        _watch(unittest.TestResult, _method, _status)
