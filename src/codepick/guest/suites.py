"""Runs a test's source, and then whatever it defined but left for a test runner to call."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, GeneratorType
from typing import Any

TEST_FILE = "<test>"
PACKAGE = "__tests__"
CANDIDATE = "__candidate__"
SELECTED = "__selected__"


def stand_for(candidate: Any, aliases: list[str], names: dict[str, Any]) -> None:
    """Make the candidate importable under the module names that a test file knows it by."""
    names[CANDIDATE], names["__package__"] = candidate, PACKAGE
    for alias in aliases:
        sys.modules[alias] = candidate
        parent, _, last = alias.rpartition(".")
        if parent:
            vars(candidate).setdefault(last, candidate)


def run(code: CodeType, names: dict[str, Any], entry: str) -> None:
    """`SELECTED`, which codepick appends to a suite, lists the tests to call."""
    exec(code, names)
    for path in names.get(SELECTED, ()):
        owner, _, method = path.partition(".")
        if owner == "check" and not method:
            names["check"](names[entry])
        elif not method:
            _run_function(names[owner], names)
        elif (unittest := sys.modules.get("unittest")) and issubclass(
            names[owner], unittest.TestCase
        ):
            _run_unittest(names[owner], method, unittest)
        else:
            _run_method(names[owner](), method, names)


def _run_unittest(case: Any, method: str, unittest: Any) -> None:
    failures: list[BaseException] = []

    def record(self: Any, *details: Any) -> None:
        if details[-1]:
            failures.append(details[-1][1])

    hooks = dict.fromkeys(("addError", "addFailure", "addSubTest"), record)
    unittest.TestSuite([case(method)]).run(type("Result", (unittest.TestResult,), hooks)())
    if failures:
        raise failures[0]


def _run_method(instance: Any, method: str, names: dict[str, Any]) -> None:
    test = getattr(instance, method)
    if setup := getattr(instance, "setup_class", None):
        setup()
    if setup := getattr(instance, "setup_method", None):
        setup(*[test][: len(_parameters(setup))])
    members = {name: getattr(instance, name) for name in vars(type(instance))}
    _run_function(test, names | members, getattr(instance, "pytestmark", []))


def _parameters(function: Any) -> list[str]:
    import inspect

    found = inspect.signature(function).parameters.values()
    return [p.name for p in found if p.default is p.empty and p.kind == p.POSITIONAL_OR_KEYWORD]


def _is_waived(marks: list[Any]) -> bool:
    return any(
        mark.name in ("skip", "xfail") or (mark.name == "skipif" and mark.args[0]) for mark in marks
    )


def _run_function(test: Any, names: dict[str, Any], inherited: Any = ()) -> None:
    marks = [*getattr(test, "pytestmark", []), *inherited]
    if _is_waived(marks):
        return
    if isinstance(test, FunctionType) and not test.__code__.co_argcount and not marks:
        if "pytest" not in sys.modules:
            _finish(test())
            return
    automatic = [n for n, value in names.items() if getattr(_marker(value), "autouse", False)]
    for given in _combinations([mark for mark in marks if mark.name == "parametrize"]):
        with contextlib.ExitStack() as stack:
            for name in automatic:
                _fixture(name, given, names, stack)
            _finish(test(**{n: _fixture(n, given, names, stack) for n in _parameters(test)}))


def _finish(result: Any) -> None:
    """An `async def` test has asserted nothing until it is awaited."""
    if hasattr(type(result), "cr_code"):
        import asyncio

        asyncio.run(result)


def _combinations(marks: list[Any]) -> Iterator[dict[str, Any]]:
    if not marks:
        yield {}
        return
    keys, rows = _parametrized(*marks[0].args, **marks[0].kwargs)
    for row in rows:
        if type(row).__name__ == "ParameterSet":
            if _is_waived(list(row.marks)):
                continue
            row = row.values
        elif isinstance(keys, str):
            row = [row]
        for rest in _combinations(marks[1:]):
            yield dict(zip([keys] if isinstance(keys, str) else keys, row, strict=True)) | rest


def _parametrized(argnames: Any, argvalues: Any, **_: Any) -> tuple[Any, list[Any]]:
    """A lone name stays a string, because its values are then not wrapped in tuples."""
    if isinstance(argnames, str):
        parts = [part.strip() for part in argnames.split(",") if part.strip()]
        argnames = parts[0] if len(parts) == 1 else parts
    return argnames, list(argvalues)


def _marker(value: Any) -> Any:
    """What `@pytest.fixture` left on a function, before and since pytest 8.4."""
    members = getattr(value, "__dict__", {})
    return members.get("_fixture_function_marker") or members.get("_pytestfixturefunction")


def _fixture(
    name: str, given: dict[str, Any], names: dict[str, Any], stack: contextlib.ExitStack
) -> Any:
    if name not in given:
        if _marker(names.get(name)) is None:
            given[name] = _built_in_fixture(name, stack)
        else:
            make = names[name].__wrapped__
            value = make(**{n: _fixture(n, given, names, stack) for n in _parameters(make)})
            if isinstance(value, GeneratorType):
                stack.callback(next, value, None)
                value = next(value)
            given[name] = value
    return given[name]


def _built_in_fixture(name: str, stack: contextlib.ExitStack) -> Any:
    import io
    import pathlib
    import tempfile

    if name == "tmp_path":
        return pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory()))
    if name == "monkeypatch":
        return stack.enter_context(__import__("pytest").MonkeyPatch.context())
    if name == "capsys":
        out = stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        err = stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
        return _Capture(out, err)
    raise UnsupportedTestError(f"the test needs the fixture {name!r}, which it does not define")


class UnsupportedTestError(Exception):
    pass


class _Capture:
    def __init__(self, *streams: Any) -> None:
        self._streams = streams

    def readouterr(self) -> Any:
        import collections

        texts = [stream.getvalue() for stream in self._streams]
        for stream in self._streams:
            stream.seek(0)
            stream.truncate()
        return collections.namedtuple("Captured", "out err")(*texts)
