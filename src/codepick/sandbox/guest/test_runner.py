"""Runs a test's source, and then whatever it defined but left for a test runner to call.

Plain functions and unittest classes are called directly, which takes microseconds. Whatever uses
pytest's fixtures or marks is handed to pytest itself.
"""

from __future__ import annotations

import os
import sys
from types import CodeType, ModuleType
from typing import Any

TEST_FILE = "<test>"
PACKAGE = "__tests__"
CANDIDATE = "__candidate__"
SELECTED = "__selected__"
BY_PYTEST = "__by_pytest__"
MAY_AWAIT = 0x2000  # ast.PyCF_ALLOW_TOP_LEVEL_AWAIT

_FILE_NAME = "test_candidate.py"
_PYTEST_FLAGS = ("-qq", "--assert=plain", "--capture=sys", "--tb=no", "--noconftest", "-x")
_UNWANTED_PLUGINS = ("cacheprovider", "faulthandler", "stepwise", "doctest", "junitxml", "pastebin")


class UnsupportedTestError(Exception):
    """pytest could not set the test up, whatever the candidate."""


def stand_for(candidate: Any, aliases: list[str], names: dict[str, Any]) -> None:
    """Make the candidate importable under the module names that a test file knows it by."""
    names[CANDIDATE], names["__package__"], names["__file__"] = candidate, PACKAGE, _FILE_NAME
    for alias in aliases:
        sys.modules[alias] = candidate
        parent, _, last = alias.rpartition(".")
        if parent:
            vars(candidate).setdefault(last, candidate)


def install(candidate: Any, entry: str, homes: list[str]) -> list[tuple[Any, str, Any]]:
    """Put the entry point in the project's modules that it is meant for. Gives what was there."""
    replaced = []
    for home in homes:
        try:
            __import__(home)
        except ModuleNotFoundError as error:
            if error.name != home:
                raise
            replaced.append((sys.modules, home, None))
            sys.modules[home] = candidate
        else:
            names = vars(sys.modules[home])
            replaced.append((names, entry, names.get(entry)))
            names[entry] = getattr(candidate, entry)
    return replaced


def restore(replaced: list[tuple[Any, str, Any]]) -> None:
    for names, name, value in reversed(replaced):
        if value is None:
            names.pop(name, None)
        else:
            names[name] = value


def run(code: CodeType, module: ModuleType, entry: str) -> None:
    """`SELECTED`, which codepick appends to a suite, lists the tests to call."""
    names = vars(module)
    _finish(eval(code, names))
    selected = names.get(SELECTED, ())
    if "check" in selected:
        _finish(names["check"](names[entry]))
    paths = [path for path in selected if path != "check"]
    if paths and names.get(BY_PYTEST):
        _run_by_pytest(module, paths)
        return
    for path in paths:
        owner, _, method = path.partition(".")
        unittest = sys.modules.get("unittest")
        if not method:
            _finish(names[owner]())
        elif unittest and issubclass(names[owner], unittest.TestCase):
            _run_unittest(names[owner](method), unittest)
        else:
            _finish(getattr(names[owner](), method)())


def _finish(result: Any) -> None:
    """An `async def` test has asserted nothing until it is awaited."""
    if hasattr(type(result), "cr_code"):
        import asyncio

        asyncio.run(result)


def _run_unittest(case: Any, unittest: Any) -> None:
    failures: list[BaseException] = []

    def record(self: Any, *details: Any) -> None:
        if details[-1]:
            failures.append(details[-1][1])

    hooks = dict.fromkeys(("addError", "addFailure", "addSubTest"), record)
    unittest.TestSuite([case]).run(type("Result", (unittest.TestResult,), hooks)())
    if failures:
        raise failures[0]


def _run_by_pytest(module: ModuleType, paths: list[str]) -> None:
    import inspect

    import pytest

    failures: list[BaseException] = []

    # pytest prods every member of a module, and each prod of a proxy would be a step.
    visible = ModuleType(module.__name__)
    members = vars(module).items()
    vars(visible).update(
        (n, v) for n, v in members if type(v).__module__.partition(".")[0] != __package__
    )

    class Loaded(pytest.Module):
        def _getobj(self) -> ModuleType:
            return visible

    class Plugin:
        def pytest_pycollect_makemodule(self, module_path: Any, parent: Any) -> Any:
            return Loaded.from_parent(parent, path=module_path)

        def pytest_collection_modifyitems(self, items: list[Any]) -> None:
            def path(item: Any) -> str:
                return ".".join(node.name for node in item.listchain())

            tails = tuple(f"{_FILE_NAME}.{wanted}" for wanted in paths)
            items[:] = [item for item in items if path(item).partition("[")[0].endswith(tails)]

        @pytest.hookimpl(tryfirst=True)
        def pytest_pyfunc_call(self, pyfuncitem: Any) -> bool | None:
            if not inspect.iscoroutinefunction(pyfuncitem.obj):
                return None
            wanted = inspect.signature(pyfuncitem.obj).parameters
            _finish(pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in wanted}))
            return True

        def pytest_exception_interact(self, call: Any) -> None:
            error = call.excinfo.value
            if isinstance(error, pytest.FixtureLookupError):
                error = UnsupportedTestError(f"there is no fixture {error.argname!r}")
            failures.append(error)

    with open(_FILE_NAME, "w"):
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    unwanted = [f"-pno:{name}" for name in _UNWANTED_PLUGINS]
    here = ["-c", os.devnull, "--rootdir=.", "--confcutdir=.", "--basetemp=temporary"]
    status = pytest.main([*_PYTEST_FLAGS, *unwanted, *here, _FILE_NAME], [Plugin()])
    if failures:
        raise failures[0]
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        raise UnsupportedTestError(f"pytest ended with {status!r}")
