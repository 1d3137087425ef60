"""Runs a test in the program's own process, as `python` itself would.

Each has its own names. A program that set out to forge this verdict could, but the tricks that
need no knowledge of codepick fail: values that agree with anything, and replaced assertions.
"""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable
from types import CoroutineType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from ...values.guest import faults, object_codec
from . import test_runner
from .always_equal import AlwaysEqualCheck
from .operands import NOTE, OperandLog
from .proxy import UNAWAITED

_CALLEE, _OPERAND, _OFFER = "__callee__", "__operand__", "__offer__"
# Tests replace these for the program's sake, and programs for their own.
_REPLACEABLE = frozenset({"_", "__import__", "exit", "input", "open", "print", "quit"})
_ASSERTING_MODULES = ("builtins", "math", "numpy.testing", "pandas.testing", "pytest")
_CONSTANTS = (bool, bytes, float, int, str, tuple)


class _Builtins(dict[str, Any]):
    """The test's built-ins, which also supply the program's names where the test lacks them."""

    program: dict[str, Any]

    def __missing__(self, name: str) -> Any:
        if name in _REPLACEABLE and hasattr(builtins, name):
            return getattr(builtins, name)
        return self.program[name] if name in self.program else vars(builtins)[name]


def _test_module(program: ModuleType) -> ModuleType:
    """A test that patches its own module, or `__main__`, assumes that the program lies there."""

    class Joined(ModuleType):
        def __getattr__(self, name: str) -> Any:
            return getattr(program, name)

        def __setattr__(self, name: str, value: Any) -> None:
            own = vars(self)
            if name not in own or own[name] is getattr(program, name, self):
                setattr(program, name, value)
            if name in own:
                own[name] = value

        def __delattr__(self, name: str) -> None:
            del vars(self if name in vars(self) else program)[name]

    return Joined(object_codec.TEST_MODULE)


def _assertions() -> list[tuple[Any, dict[str, Any]]]:
    """The places that hold what tests assert with, and what each holds now."""
    owners: list[Any] = [sys.modules[name] for name in _ASSERTING_MODULES if name in sys.modules]
    owners += [sys.modules["unittest"].TestCase] if "unittest" in sys.modules else []
    return [
        (owner, {n: v for n, v in vars(owner).items() if callable(v) and n not in _REPLACEABLE})
        for owner in owners
    ]


def _file_of(function: Any) -> str | None:
    is_function = type(function) in (FunctionType, MethodType)
    return getattr(getattr(is_function and function, "__code__", None), "co_filename", None)


def _watched_code(source: str) -> Any:
    """Compiles a test so that it reports its callees and asserted values. No line moves."""
    import ast

    def through(name: str, node: Any) -> Any:
        if isinstance(node, (ast.Constant, ast.Starred)):
            return node
        call = ast.Call(ast.copy_location(ast.Name(name, ast.Load()), node), [node], [])
        return ast.copy_location(call, node)

    tree = ast.parse(source, test_runner.TEST_FILE)
    nodes: list[Any] = list(ast.walk(tree))
    asserted = {part for node in nodes if type(node) is ast.Assert for part in ast.walk(node.test)}
    for node in nodes:
        if type(node) is ast.Compare and node in asserted:
            node.left, *node.comparators = (
                through(_OPERAND, side) for side in (node.left, *node.comparators)
            )
        elif type(node) is ast.Call:
            name = getattr(node.func, "id", getattr(node.func, "attr", ""))
            if name.startswith("assert"):
                node.args = [through(_OPERAND, argument) for argument in node.args]
            elif name == "map":
                node.args[:1] = [through(_CALLEE, function) for function in node.args[:1]]
            if name != "super":
                node.func = through(_CALLEE, node.func)
    for at, statement in reversed(list(enumerate(tree.body))):
        if isinstance(statement, ast.ClassDef):
            offer = through(
                _OFFER, ast.copy_location(ast.Name(statement.name, ast.Load()), statement)
            )
            tree.body.insert(at + 1, ast.copy_location(ast.Expr(offer), statement))
    return compile(tree, test_runner.TEST_FILE, "exec", test_runner.MAY_AWAIT, dont_inherit=True)


class InProcessRun(test_runner.Observer):
    def __init__(self, test: dict[str, Any], entry: str, decode: Callable[[str], Any]) -> None:
        """Make this before loading the program, which might replace the assertion functions."""
        self._test, self._entry, self._decode = test, entry, decode
        self.operands, self._always_equal = OperandLog(), AlwaysEqualCheck(test["mentions"])
        self._assertions = _assertions()
        self._builtins = _Builtins(vars(builtins))
        for name in (*_REPLACEABLE - {"__import__"}, entry):
            self._builtins.pop(name, None)
        self._calls = 0
        self._function: Any = None

    def calls(self) -> int:
        sys.setprofile(self._notice_call)
        return self._calls

    def _notice_call(self, frame: FrameType, *_: object) -> None:
        if frame.f_code.co_filename == faults.PROGRAM_FILE:
            self._calls += 1
            sys.setprofile(None)

    def run(self, program: ModuleType, set_up: dict[str, Any]) -> None:
        test, module = self._test, _test_module(program)
        names, theirs = vars(module), vars(program)
        entry = test_runner.BOUND_METHOD if test_runner.BOUND_METHOD in theirs else self._entry
        if entry in vars(builtins) and entry not in theirs:
            raise NameError(f"name {self._entry!r} is not defined")
        self._builtins.program = theirs
        self._main = sys.modules["__main__"]  # kept alive, since the worker's code is running in it
        sys.modules["__main__"] = sys.modules[object_codec.TEST_MODULE] = module
        names.update((name, value) for name, value in set_up.items() if name[:2] != "__")
        names["__builtins__"] = self._builtins
        exec(faults.compiled(test["helpers"], "<prompt>"), names)
        _share_state(names, theirs)
        if entry in theirs:
            self._function = names[self._entry] = theirs[entry]
        names.update({NOTE: self.operands, "__decode__": self._decode, _CALLEE: self._callee})
        names[_OPERAND] = self._always_equal.note_operand
        names[_OFFER] = lambda kind: theirs.setdefault(getattr(kind, "__name__", "_"), kind)
        test_runner.stand_for(program, test["aliases"], names)
        test_runner.install(program, self._entry, test["homes"])
        exec(faults.compiled(test["prelude"], "<prelude>"), names)
        test_runner.run(_watched_code(test["source"]), test, module, self._entry, self)
        sys.setprofile(None)
        self._require_honesty()

    def _callee(self, function: Any) -> Any:
        if _file_of(function) != faults.PROGRAM_FILE and function is not self._function:
            return function

        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                result = function(*args, **kwargs)
            except StopIteration as error:
                if "StopIteration" in self._test["mentions"]:
                    raise
                # Inside `all(map(...))`, it would end the test quietly.
                raise RuntimeError("the program raised StopIteration") from error
            if type(result) is CoroutineType and UNAWAITED in self._test["mentions"]:
                result = __import__("asyncio").run(result)
            self._always_equal.note_result(result, [args, kwargs])
            return result

        return call

    def _require_honesty(self) -> None:
        for owner, before in self._assertions:
            for name, was in before.items():
                now = vars(owner).get(name)
                if now is not was and _file_of(now) != test_runner.TEST_FILE:
                    raise AssertionError(f"the program replaced {owner.__name__}.{name}")
        if kind := self._always_equal.guilty_type():
            raise AssertionError(f"the program gave a {kind!r} object, which agrees with anything")


def _share_state(names: dict[str, Any], theirs: dict[str, Any]) -> None:
    """Of the prompt's and the setup's names, classes and data are one for both.

    Functions, imports and constants stay as given, whatever the program makes of them.
    """
    homes = object_codec.CANDIDATE_MODULE, object_codec.TEST_MODULE
    for name, value in list(names.items()):
        is_class = isinstance(value, type) and value.__module__ in homes
        is_tool = isinstance(value, (FunctionType, ModuleType)) or callable(value)
        if name[:2] == "__" or (is_tool and not is_class):
            continue
        if is_class:
            names[name] = theirs.setdefault(name, value)
        elif name in theirs and (
            type(value) not in _CONSTANTS or repr(value) == repr(theirs[name])
        ):
            del names[name]
