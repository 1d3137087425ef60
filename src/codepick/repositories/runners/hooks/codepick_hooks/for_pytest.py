"""A plugin that writes down what pytest finds. Under xdist, each worker has one of its own."""

from __future__ import annotations

import dis
import inspect
import os
import re
import sys
from collections.abc import Generator
from itertools import dropwhile
from typing import TYPE_CHECKING, Any

from . import active, canary, hide, recording, show, wrap
from .recording import IS_PARTIAL, is_wanted, record, relative, skip_stack

if TYPE_CHECKING:
    Wrapper = Generator[None, Any, None]
_NO_TESTS = 5
_OWN_MARKS = {"parametrize", "usefixtures", "filterwarnings", "skipif"}
_ELSEWHERE = ("threading", "subprocess", "multiprocessing", "concurrent", "socket", "queue")
_is_source = re.compile(r"\d{3,} |\?{3} |EXAMPLE LOCATION").match


def watch(config: Any) -> None:
    def get_config(original: Any, *arguments: Any, **keywords: Any) -> Any:
        made = original(*arguments, **keywords)
        made.pluginmanager.register(Plugin(made), "codepick")
        return made

    recording.note_skips(sys.modules["_pytest.outcomes"].Skipped)
    wrap(config, "get_config", get_config)


def _around(hook: Any) -> Any:
    hook.pytest_impl = {"hookwrapper": True, "tryfirst": True}
    return hook


class Plugin:
    def __init__(self, config: Any) -> None:
        self.config, self.is_cut_short = config, False
        self.tests: dict[Any, tuple[str, str, str]] = {}
        self.bodies: dict[Any, Any] = {}
        self.results: list[tuple[str, ...]] = []
        self.doubt = ""

    @_around
    def pytest_load_initial_conftests(self, early_config: Any) -> Wrapper:
        record("start", "pytest")
        active.append("pytest")
        if IS_PARTIAL:
            early_config.known_args_namespace.cov_fail_under = 0
        outcome = yield
        error = outcome.excinfo and outcome.excinfo[1]
        if hasattr(error, "path"):
            file, cause = relative(error.path), error.__cause__ or error
            record("error", file, file, "", f"{type(cause).__name__}: {cause}")
            self.pytest_unconfigure()

    @_around
    def pytest_cmdline_main(self, config: Any) -> Wrapper:
        if IS_PARTIAL:
            config.option.maxfail = 0
            config.option.continue_on_collection_errors = True
            config.option.maxprocesses = max(len(recording.FILES), 1)
        yield

    def pytest_collectstart(self) -> None:
        hide(os.environ)  # By now xdist has started its workers, which need the hooks.

    @_around
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        file = relative(_path(collector))
        name = file + "".join(collector.nodeid.partition("::")[1:])
        skip_stack.clear()
        record("begin", name, name, file, "")
        report = (yield).get_result()
        if report.passed:
            record("close", name)
        elif report.skipped:
            record("skip", name, file, "", _cause(report), *skip_stack)
        else:
            is_folder = os.path.isdir(_path(collector))
            record("error", name, f"{file}/conftest.py" if is_folder else file, "", _cause(report))

    def pytest_itemcollected(self, item: Any) -> None:
        file, own = relative(_path(item)), item.nodeid.partition("::")[2]
        title = getattr(item, "originalname", None) or item.name
        if hasattr(item, "dtest"):
            title = title.rpartition(".")[2]
        self.tests[item] = f"{file}::{own or item.name}", file, title
        function = getattr(item, "function", None) if type(item).__name__ == "Function" else None
        code = getattr(function, "__code__", None)
        if code and code.co_name == title and not inspect.iscoroutinefunction(function):
            self.bodies[item] = code

    @_around
    def pytest_collection_modifyitems(self, items: list[Any]) -> Wrapper:
        yield
        items[:] = [i for i in items if i not in self.tests or is_wanted(*self.tests[i][:2])]
        for plugin in self.config.pluginmanager.get_plugins():
            if inspect.ismodule(plugin) and str(plugin.__file__).endswith("/conftest.py"):
                record("support", relative(plugin.__file__))
        canary.check()

    @_around
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        if item not in self.tests:
            self.pytest_itemcollected(item)
        test, self.results = self.tests[item], []
        skip_stack.clear()
        record("begin", test[0], *test)
        if not (yield).excinfo:
            for status, *details in self.results:
                record(status, *test, *details)
            record("close", test[0])

    @_around
    def pytest_runtest_call(self, item: Any) -> Wrapper:
        """Sees whether a plain test's own code runs, and whether it comes to its end."""
        code, frames, modules = self.bodies.get(item), [], set()

        def look(frame: Any, event: str, argument: Any) -> None:
            modules.add(str(frame.f_globals.get("__name__")))
            if frame.f_code is code:
                sys.setprofile(None)
                frames.append(frame)

        if not code or sys.getprofile():
            yield
            return
        sys.setprofile(look)
        yield
        if sys.getprofile() is look:
            sys.setprofile(None)
            if not any(module.startswith(_ELSEWHERE) for module in modules):
                self.doubt = "pytest passes a test without running it"
        elif frames and {mark.name for mark in item.iter_markers()} <= _OWN_MARKS:
            if not dis.opname[code.co_code[frames[0].f_lasti]].startswith("RETURN"):
                self.doubt = "pytest passes a test that raised an exception"
        frames.clear()

    @_around
    def pytest_runtest_makereport(self, call: Any) -> Wrapper:
        report = (yield).get_result()
        if call.excinfo and not hasattr(report, "wasxfail"):
            self.doubt = "pytest passes a test that raised an exception"

    @_around
    def pytest_runtest_logreport(self, report: Any) -> Wrapper:
        if report.failed:
            self.results.append(("fail", _cause(report)))
        elif report.skipped:
            self.results.append(("skip", _cause(report), *skip_stack))
        elif report.passed and report.when == "call" and not hasattr(report, "context"):
            self.results.append(("pass", ""))
            if self.doubt:
                record("off", self.doubt)
        self.doubt = ""
        yield

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        # `Interrupted` is pytest's own way to stop, as after errors in collecting.
        self.is_cut_short = excinfo.typename != "Interrupted"

    def pytest_internalerror(self) -> None:
        self.is_cut_short = True

    def pytest_sessionfinish(self, session: Any) -> None:
        canary.check()
        if IS_PARTIAL and session.exitstatus == _NO_TESTS:
            session.exitstatus = 0

    def pytest_unconfigure(self) -> None:
        if active and not self.is_cut_short:
            record("end", "pytest")
        active.clear()
        show(os.environ)


def _ignore_path(self: Plugin, path: Any) -> bool | None:
    return None if recording.may_hold_wanted(relative(path)) else True


def _ignore(self: Plugin, collection_path: Any) -> bool | None:
    return _ignore_path(self, collection_path)


if IS_PARTIAL:
    # pytest 7 renamed the argument, and pytest 9 refuses its old name.
    _is_old = sys.modules["_pytest"].__version__.startswith(("5.", "6."))
    Plugin.pytest_ignore_collect = _ignore_path if _is_old else _ignore  # type: ignore[attr-defined]


def _path(node: Any) -> Any:
    return getattr(node, "path", None) or node.fspath


def _cause(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail {report.wasxfail}"
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[2]).replace("Skipped: ", "", 1)
    if crash := getattr(report.longrepr, "reprcrash", None):
        return str(crash.message)
    lines = report.longreprtext.splitlines()
    if hasattr(report.longrepr, "reprlocation_lines"):
        # A doctest's report starts with its numbered source, which ends at the failed example.
        shown = report.longrepr.reprlocation_lines[0][1]
        return " ".join(" ".join(dropwhile(_is_source, shown)).split())
    marked = [line[1:].strip() for line in lines if line.startswith("E ")]
    return str(marked[-1] if marked else "\n".join(lines[-8:]))
