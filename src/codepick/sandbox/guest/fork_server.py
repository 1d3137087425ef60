"""A warm interpreter that forks one confined child at a time.

No program, test or result ever passes through it, so its children inherit none.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import itertools
import marshal
import os
import signal
import socket
import sys
from typing import Any, NoReturn

from . import codec, pandas_codec
from .channel import HEADER_BYTES, OUT_OF_MEMORY, READY, REFUSED, Channel, frame
from .confinement import CONFINEMENTS, Limits
from .project_imports import Project
from .selfcheck import failed_guard

_DESCRIPTOR_SPACE = socket.CMSG_SPACE(4 * 4)
_WARM_UP_ROUNDS = 60


def serve(control_fd: int) -> None:
    settings = Channel(control_fd, -1).receive()
    control = socket.socket(fileno=control_fd)
    scratch = settings["scratch"]
    os.umask(0o077)
    # Ignored and blocked signals are inherited, and this one is the time limit.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    child = 0
    try:
        project = Project(settings)
        service = importlib.import_module(f"{__package__}.{settings['service']}_service")
        _preload(settings["preload"])
        try:
            limits = CONFINEMENTS[settings["inside"]](settings)
            if guard := failed_guard(limits, settings):
                raise OSError(f"it failed its self-check, since {guard}")
        except (OSError, AttributeError, ImportError) as error:
            control.sendall(frame({"refused": str(error)}))
            return
        _empty(scratch)
        os.dup2(1, 2)
        # Python rewrites code as it grows hot. Done here, no child has to copy those pages.
        for _ in range(_WARM_UP_ROUNDS):
            service.warm_up()
        gc.collect()
        gc.freeze()
        control.sendall(
            frame(
                {"landlock": limits.version, "caps_memory": limits.caps_memory, "pid": os.getpid()}
            )
        )
        while True:
            header, attached, _, _ = control.recvmsg(HEADER_BYTES, _DESCRIPTOR_SPACE)
            if not header:
                return
            order = marshal.loads(os.read(control_fd, int.from_bytes(header, "big")))
            if order["do"] == "fork":
                descriptors = memoryview(attached[0][2]).cast("i").tolist()
                if order["preload"] and _preload(order["preload"]):
                    _empty(scratch)
                    gc.collect()
                    gc.freeze()
                    limits.measure()
                child = os.fork()
                if child == 0:
                    os.close(control_fd)
                    if settings["modules"]:
                        project.enter()
                    _run_child(service, limits, order, descriptors)
                for descriptor in descriptors:
                    os.close(descriptor)
            else:
                status, child = _reap(child, limits), 0
                if os.listdir(scratch):
                    _empty(scratch)
                if order["report"]:
                    control.sendall(frame({"exit": status}))
    except (ConnectionError, KeyboardInterrupt):
        return
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        if child:
            _reap(child, limits)
        _empty(scratch)
        if not settings["wrapped"]:
            os.rmdir(scratch)


def _preload(modules: list[str]) -> bool:
    missing = [name for name in modules if name not in sys.modules]
    for name in missing:
        # The program's own import will meet the same error, and be blamed for it.
        with contextlib.suppress(Exception):
            importlib.import_module(name)
            if name == "pandas":
                pandas_codec.warm_up(lambda value: codec.decoder()(codec.dumps(value)))
    return bool(missing)


def _run_child(
    service: Any, limits: Limits, order: dict[str, Any], descriptors: list[int]
) -> NoReturn:
    line, spool, *streams = descriptors
    try:
        try:
            for target, stream in enumerate(streams):
                os.dup2(stream, target)
                os.close(stream)
            limits.enter(order)
        except BaseException as error:
            os.write(line, REFUSED + repr(error).encode())
        else:
            os.write(line, READY + os.getpid().to_bytes(4, "big"))
            service.serve(Channel(line, spool))
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    finally:
        os._exit(70)


def _reap(child: int, limits: Limits) -> int:
    limits.kill(child)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def _empty(folder: str) -> None:
    """Delete all that is inside, at any depth: nested folders are first moved up to the top."""
    spare_names = (f"{folder}/{os.urandom(8).hex()}" for _ in itertools.count())
    while entries := list(os.scandir(folder)):
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                os.unlink(entry.path)
                continue
            with contextlib.suppress(PermissionError):
                os.chmod(entry.path, 0o700)
            for name in os.listdir(entry.path):
                os.rename(f"{entry.path}/{name}", next(spare_names))
            os.rmdir(entry.path)
