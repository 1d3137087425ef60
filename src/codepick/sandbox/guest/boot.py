"""Starts a worker: `python boot.py CONTROL_FD GUEST_FOLDER...`."""

import importlib
import os
import resource
import sys

_USUAL_STACK = 8 << 20


def _undo_soft_limits() -> None:
    """What the caller's `ulimit -S` has set must not change a program's result."""
    for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA, resource.RLIMIT_CPU):
        soft, hard = resource.getrlimit(kind)
        if soft != hard:
            resource.setrlimit(kind, (hard, hard))
    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    if sys.platform == "linux" and soft != _USUAL_STACK:
        resource.setrlimit(resource.RLIMIT_STACK, (_USUAL_STACK, hard))
        # The C library and Python have already sized their stacks by the old limit.
        os.execv(sys.executable, [sys.executable, "-s", *sys.argv])


def _add_package(folder: str, top: str) -> str:
    """Makes it importable without running any `__init__.py`, which would import all of codepick."""
    name = "codepick_guest"
    if folder != top:
        name = f"{_add_package(os.path.dirname(folder), top)}.{os.path.basename(folder)}"
    sys.modules.setdefault(name, type(sys)(name)).__path__ = [folder]
    return name


if __name__ == "__main__":
    _undo_soft_limits()
    os.environ.pop("LD_BIND_NOW", None)
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != here]
    for guest in sys.argv[2:]:
        _add_package(guest, top=os.path.dirname(os.path.dirname(here)))
    control = int(sys.argv[1])
    sys.argv[:] = ["program.py"]
    importlib.import_module("codepick_guest.sandbox.guest.fork_server").serve(control)
    os._exit(0)  # codepick is waiting, and unloading a large library can take seconds
