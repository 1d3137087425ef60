"""Runs a test's source, and then whatever it defined but left for a test runner to call.

Test functions and unittest classes are called directly, which takes microseconds. Whatever uses
pytest's fixtures or marks is handed to pytest itself.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ...values.guest.faults import PROGRAM_FILE

TEST_FILE = "<test>"
PACKAGE = "__tests__"
SELECTED = "__selected__"
LISTED = "__listed__"
"""If a test's module sets this, the tests that it made as it ran are run too, except for these."""
BOUND_METHOD = "__entry_point__"
"""Stands for the entry point in a program that has another use for that name."""
BY_PYTEST = "__by_pytest__"
FROM_PROGRAM = "__from_program__"
"""An attribute of an exit that a tester raises on the program's behalf."""
MAY_AWAIT = 0x2000  # ast.PyCF_ALLOW_TOP_LEVEL_AWAIT

_SKIPS = ("SkipTest", "Skipped", "XFailed")
_EXPECTS_FAILURE = {"xfail", "__unittest_expecting_failure__"}
_MAKE_FIXTURES_FOR_TESTS = ("_pytest.fixtures", "_pytest.python", "_pytest.unittest")
_FILE_NAME = "test_candidate.py"
_PYTEST_FLAGS = ("-qq", "--assert=plain", "--capture=sys", "--tb=no", "--noconftest", "-x")
_UNWANTED_PLUGINS = ("cacheprovider", "faulthandler", "stepwise", "doctest", "junitxml", "pastebin")


class UnsupportedTestError(Exception):
    """pytest could not set the test up, whatever the candidate."""


class Observer:
    """Is told of a test's progress, in order to see how it deals with the program."""

    def calls(self) -> int:
        """A number that grows when the program is called."""
        return 0

    def shares_process(self) -> None:
        """The test has set up something in its process for the program."""

    def captures_output(self) -> None:
        """The test has asked pytest for what the program prints."""

    def may_patch(self, fixture: Any) -> None:
        """The test has asked for `monkeypatch`, which is this fixture's value once it is made."""

    def note_changes(self) -> None:
        """Count the changes to the process so far as the test's side effects."""

    def ignore_changes(self) -> None:
        """Forget the changes to the process so far, since pytest made them."""


def stand_for(candidate: Any, aliases: list[str], names: dict[str, Any]) -> None:
    """Make the candidate importable under the module names that a test file knows it by."""
    names["__package__"], names["__file__"] = PACKAGE, _FILE_NAME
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


def run(
    code: CodeType, test: dict[str, Any], module: ModuleType, entry: str, observer: Observer
) -> None:
    """`SELECTED`, which codepick appends to a suite, lists the tests to call."""
    names = vars(module)
    try:
        _finish(eval(code, names))
    except SystemExit as error:
        if error.code or not _is_final_exit(error, test["source"], (entry, test["entry_alias"])):
            raise
        if SELECTED in test["source"]:
            exec(test["source"].rstrip().rpartition("\n")[2], names)
    selected, takes_entry = names.get(SELECTED, ()), test["suite_function"]
    if takes_entry in selected:
        _finish(names[takes_entry](names[entry]))
    paths = [path for path in selected if path != takes_entry]
    if LISTED in names:
        paths += [path for path in _collected(names) if path not in names[LISTED]]
    if paths and names.get(BY_PYTEST):
        _run_by_pytest(module, paths, observer)
        return
    for path in paths:
        owner, _, method = path.partition(".")
        if method and not callable(getattr(names[owner], method, None)):
            continue  # a decorator has made others of it
        if method and _is_case(names[owner]):
            _run_unittest(names[owner](method), observer)
        else:
            _run_function(getattr(names[owner](), method) if method else names[owner], observer)


def _is_final_exit(error: SystemExit, source: str, entry_names: tuple[str, str]) -> bool:
    """Whether the test itself chose to exit, with none of its checks still to come."""
    import ast
    import traceback

    frames = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if hasattr(error, FROM_PROGRAM) or any(code.co_filename == PROGRAM_FILE for code, _ in frames):
        return False
    checks: dict[str, int] = {}
    pending: list[tuple[str, Any]] = [("<module>", ast.parse(source))]
    for scope, node in pending:
        name = getattr(node, "id", getattr(node, "attr", ""))
        if isinstance(node, ast.Assert) or name in entry_names or name[:6] == "assert":
            checks[scope] = max(checks.get(scope, 0), node.lineno)
        inner = node.name if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) else scope
        pending += ((inner, child) for child in ast.iter_child_nodes(node))
    statements = [node for _, node in pending if isinstance(node, (ast.Expr, ast.Raise))]
    for code, line in frames:
        ends = [s.end_lineno or 0 for s in statements if s.lineno <= line <= (s.end_lineno or 0)]
        if code.co_filename == TEST_FILE and checks.get(code.co_name, 0) > max(ends, default=line):
            return False
    return True


def _is_case(kind: type) -> bool:
    return "unittest" in sys.modules and issubclass(kind, sys.modules["unittest"].TestCase)


def _collected(names: dict[str, Any]) -> Iterator[str]:
    """The tests that a runner would find, now that the source has run."""
    for name, member in list(names.items()):
        if type(member) is FunctionType and member.__code__.co_filename == TEST_FILE:
            required = member.__code__.co_argcount - len(member.__defaults__ or ())
            yield from [name] * (name.startswith("test") and not required)
        elif issubclass(type(member), type) and (name.startswith("Test") or _is_case(member)):
            if member.__module__ == names["__name__"]:
                tests = [n for n in dir(member) if n[:4] == "test" and callable(getattr(member, n))]
                for test in tests or ["runTest"] * hasattr(member, "runTest"):
                    yield f"{name}.{test}"


def _skipped_late() -> AssertionError:
    """A program could bring about a late skip. One before any call is the test's own choice."""
    return AssertionError("the test was skipped after it had called the program")


def _run_function(function: Any, observer: Observer) -> None:
    calls = observer.calls()
    try:
        _finish(function())
    except BaseException as error:
        if type(error).__name__ not in _SKIPS or observer.calls() != calls:
            raise


def _finish(result: Any) -> None:
    """An `async def` test has asserted nothing until it is awaited."""
    if hasattr(type(result), "cr_code"):
        import asyncio

        asyncio.run(result)


def _run_unittest(case: Any, observer: Observer) -> None:
    unittest = sys.modules["unittest"]
    failures: list[BaseException] = []
    calls, set_up = [observer.calls()], case.setUp

    def record(self: Any, *details: Any) -> None:
        calls.append(observer.calls())
        if details[-1]:
            failures.append(details[-1][1])

    def skip(*_: object) -> None:
        failures.extend([_skipped_late()] * (observer.calls() != calls[-1]))

    def unexpected_success(*_: object) -> None:
        failures.append(AssertionError("the test was expected to fail"))

    def noted_set_up() -> None:
        set_up()
        calls.append(observer.calls())

    case.setUp = noted_set_up
    hooks: dict[str, Any] = dict.fromkeys(("addError", "addFailure", "addSubTest"), record)
    hooks.update(addSkip=skip, addUnexpectedSuccess=unexpected_success)
    unittest.TestSuite([case]).run(type("Result", (unittest.TestResult,), hooks)())
    if failures:
        raise failures[0]


def _run_by_pytest(module: ModuleType, paths: list[str], observer: Observer) -> None:
    import inspect

    import pytest

    failures: list[BaseException] = []

    # pytest prods every member of a module, and each prod of a proxy would be a step.
    visible = ModuleType(module.__name__)
    members = vars(module).items()
    vars(visible).update(
        (n, v) for n, v in members if type(v).__module__.partition(".")[0] != "codepick_guest"
    )

    class Loaded(pytest.Module):
        def _getobj(self) -> ModuleType:
            return visible

    class VerdictPlugin:
        calls = 0

        @pytest.hookimpl(tryfirst=True)
        def pytest_runtest_setup(self) -> None:
            observer.ignore_changes()
            self.calls = observer.calls()

        @pytest.hookimpl(tryfirst=True)
        def pytest_runtest_call(self) -> None:
            self.calls = observer.calls()

        @pytest.hookimpl(trylast=True)
        def pytest_runtest_teardown(self) -> None:
            observer.note_changes()

        @pytest.hookimpl(tryfirst=True)
        def pytest_fixture_setup(self, fixturedef: Any) -> None:
            home = str(fixturedef.func.__module__)
            if home == "_pytest.capture":
                observer.captures_output()
            elif home == "_pytest.monkeypatch":
                observer.may_patch(fixturedef)
            elif home.startswith("_pytest.") and home not in _MAKE_FIXTURES_FOR_TESTS:
                observer.shares_process()

        def pytest_runtest_logreport(self, report: Any) -> None:
            is_expected = hasattr(report, "wasxfail") and _EXPECTS_FAILURE & set(report.keywords)
            if report.skipped and not is_expected and observer.calls() != self.calls:
                failures.append(_skipped_late())

        def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
            failures.append(excinfo.value)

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

    observer.note_changes()
    with open(_FILE_NAME, "w"):
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    unwanted = [f"-pno:{name}" for name in _UNWANTED_PLUGINS]
    here = ["-c", os.devnull, "--rootdir=.", "--confcutdir=.", "--basetemp=temporary"]
    status = pytest.main([*_PYTEST_FLAGS, *unwanted, *here, _FILE_NAME], [VerdictPlugin()])
    if failures:
        raise failures[0]
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        raise UnsupportedTestError(f"pytest ended with {status!r}")
