"""A plugin that writes down what pytest finds."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from typing import Any

import pytest

_hooks: Any = sys.modules["sitecustomize"]
os.environ.pop("PYTEST_PLUGINS", None)
_hooks._running.append("pytest")  # any result of unittest's is then a test's own
_hooks.record("started")


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests() -> Generator[None, Any, None]:
    outcome = yield
    if outcome.excinfo:
        _hooks.record("error", "conftest.py", str(outcome.excinfo[1]))
        _hooks.record("finished")


def pytest_collectreport(report: Any) -> None:
    if not report.passed:
        _hooks.record("error" if report.failed else "skip", report.nodeid, _cause(report))


def pytest_runtest_logreport(report: Any) -> None:
    if report.failed:
        _hooks.record("fail", report.nodeid, _cause(report))
    elif report.skipped or report.when == "call":
        _hooks.record("skip" if report.skipped else "pass", report.nodeid)


def pytest_unconfigure() -> None:
    _hooks.record("finished")


def _cause(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longreprtext.rpartition("\n")[2].lstrip("E "))
