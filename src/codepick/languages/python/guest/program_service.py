"""Runs a whole program as `__main__` on real file descriptors: once, or each in a fork."""

from __future__ import annotations

import _thread
import atexit
import contextlib
import gc
import os
import resource
import sys
from collections.abc import Container
from types import FunctionType, ModuleType
from typing import Any

from ....sandbox.guest import tasks
from ....sandbox.guest.channel import Channel, start_clock, to_text
from ...values.guest import faults, object_codec
from ...values.guest.codec import dumps
from .process_state import import_all, reset_library_state
from .process_state import warm_up_library as warm_up_library

if sys.platform == "linux":
    from ....sandbox.guest import forks

# Contest judges allow deep recursion, and solutions rely on it.
_RECURSION_LIMIT = 1_000_000
_STACK_BYTES = 512 << 20


def _open_streams() -> None:
    """New objects, since the worker's own remember what they were first opened on."""
    sys.stdin = sys.__stdin__ = open(0, encoding="utf-8", closefd=False)  # type: ignore[misc]  # noqa: SIM115
    sys.stdout = sys.__stdout__ = open(1, "w", encoding="utf-8", closefd=False)  # type: ignore[misc]  # noqa: SIM115
    hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
    size = _STACK_BYTES if hard == resource.RLIM_INFINITY else min(hard, _STACK_BYTES)
    with contextlib.suppress(ValueError):  # macOS fixes the stack at start-up
        resource.setrlimit(resource.RLIMIT_STACK, (size, hard))
        if sys.version_info[:2] >= (3, 14) and sys.platform == "linux":
            _announce_stack(size)
    sys.setrecursionlimit(_RECURSION_LIMIT)


def _announce_stack(size: int) -> None:
    """Newer Pythons measure the stack when they start, and stop a recursion there."""
    import ctypes

    api = ctypes.pythonapi
    with contextlib.suppress(AttributeError):  # 3.14.0 cannot be told
        top = ctypes.c_size_t.in_dll(api, "__libc_stack_end").value
        api.PyThreadState_Get.restype = ctypes.c_size_t
        arguments = api.PyThreadState_Get(), top - size, size
        api.PyUnstable_ThreadState_SetStackProtection(*map(ctypes.c_size_t, arguments))


def _execute(code: Any, setup: Any, names: dict[str, Any]) -> None:
    failures: list[BaseException] = []
    if threading := sys.modules.get("threading"):
        threading.excepthook = lambda hook: failures.append(hook.exc_value)  # type: ignore[attr-defined]
    try:
        exec(faults.compiled(setup, "<setup>"), names)
        exec(faults.compiled(code), names)
    except SystemExit as leaving:
        if leaving.code not in (None, 0):
            raise
    # Python waits for threads only once, and the warm-up must leave that once to its forks.
    if _thread._count() and (threading := sys.modules.get("threading")):
        threading._shutdown()
    for failure in failures:
        if not isinstance(failure, SystemExit):
            raise failure


def _flush() -> None:
    for stream in (sys.stdout, sys.__stdout__):
        if stream is not None and not getattr(stream, "closed", False):
            stream.flush()


def _leave(names: dict[str, Any], imported: Container[str], bound: list[str]) -> None:
    """What Python does on its way out, which is when some programs' buffers are written.

    The `imported` names stay unless the program has `bound` them, since a fork would copy the
    page of each.
    """
    atexit._run_exitfuncs()
    _flush()
    own = [names.pop(name, None) for name in reversed(bound)]
    while names and next(reversed(names)) not in imported:
        own.append(names.popitem())
    del own
    gc.collect()


def _as_number_or_text(value: Any) -> Any:
    if described := object_codec.describe(value, object_codec.Everything(), _as_number_or_text):
        return described
    try:
        return float(value)
    except (TypeError, ValueError):
        return str(value)


def _answer(names: dict[str, Any], variable: str) -> str:
    if variable not in names:
        raise NameError(f"the program never sets {variable!r}")
    value = names[variable]
    return dumps(value() if isinstance(value, FunctionType) else value, _as_number_or_text)


def _new_main(spec: dict[str, Any]) -> dict[str, Any]:
    """The program's namespace, with what the setup begins by importing."""
    if not spec["variable"]:
        _open_streams()
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = sys.argv[0]
    exec(faults.compiled(spec["setup_imports"], "<setup>"), vars(module))
    return vars(module)


def _run(
    spec: dict[str, Any], request: Any, names: dict[str, Any], imported: Container[str]
) -> str:
    limit, code, bound = request
    start_clock(limit)
    try:
        names = names or _new_main(spec)
        _execute(code, spec["setup"], names)
        if spec["variable"]:
            return f'["ok",{_answer(names, spec["variable"])}]'
        if spec["self_contained"]:
            _flush()
        else:
            _leave(names, imported, bound)
    except BaseException as error:
        return to_text(faults.describe(error))
    return '["ok",null]'


_WARM_UP = faults.compiled(
    "import sys\nprint(*map(int, input().split()), end=sys.stdin.readline().strip())\n"
    "a = len(sys.stdin.read().split()) / 2"
)


def warm_up() -> None:
    usual = sys.stdin
    for variable in ("a", ""):
        reading, writing = os.pipe()
        with open(reading, encoding="utf-8") as sys.stdin, open(writing, "w") as given:
            given.write("1 2\n3\n4\n")
            given.close()
            spec = {"setup": faults.compiled(""), "variable": variable, "self_contained": True}
            _run(spec, (0, _WARM_UP, []), {"a": 0}, ())
    sys.stdin = usual


def serve(channel: Channel) -> None:
    channel.expect_streams()
    spec = channel.receive()
    if spec["prepare"]:
        start_clock(spec["import_seconds"])
        import_all(spec["imports"])
        reset_library_state()
        if not spec["self_contained"]:
            atexit._clear()
            tasks.watch()
        names: dict[str, Any] = {}
        if spec["forks"] and tasks.writable and not _thread._count():
            # The run itself will meet the same error, and report it.
            with contextlib.suppress(Exception):
                names = _new_main(spec)
        if imported := set(names):
            start_clock(0)
            channel.reply("ok", "it forks")
            channel.finish()
            request = forks.next_request(channel, tasks.writable)
            channel.reply_line(_run(spec, request, names, imported))
            os._exit(0)
        channel.finish()
    channel.reply_line(_run(spec, channel.receive(), {}, ()))
    channel.finish(spent=True)
    os._exit(0)
