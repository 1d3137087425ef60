"""Raw Linux system calls, for the few that Python does not wrap."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable

_libc = ctypes.CDLL(None, use_errno=True)
_syscall = _libc.syscall
_syscall.restype = ctypes.c_long

PR_SET_PDEATHSIG, PR_SET_SECCOMP, PR_SET_SECUREBITS, PR_SET_NO_NEW_PRIVS = 1, 22, 28, 38
SECBIT_NO_SETUID_FIXUP = 1 << 2
_CAPABILITY_VERSION_3 = 0x20080522
_CAP_DAC_OVERRIDE_AND_READ_SEARCH = 0b110


def _checked(result: int, name: str) -> int:
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{name}: {os.strerror(code)}")
    return result


def _words(arguments: tuple[int | bytes, ...]) -> list[object]:
    return [ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]


def syscall(name: str, number: int, *arguments: int | bytes) -> int:
    return _checked(_syscall(*_words((number, *arguments))), name)


def prepared(name: str, *arguments: int) -> Callable[[], object]:
    """A call made ready in the worker, so that a child touches as few pages as it can."""
    function, words = getattr(_libc, name), _words(arguments)
    return lambda: _checked(function(*words), name)


def prctl(option: int, second: int = 0, third: int | bytes = 0) -> None:
    _checked(_libc.prctl(*_words((option, second, third, 0, 0))), "prctl")


def drop_capabilities() -> None:
    """Keep only root's freedom from file modes. Landlock narrows it to the paths allowed."""
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    sets = (ctypes.c_uint32 * 6)()
    _checked(_libc.capget(header, sets), "capget")
    kept = sets[1] & _CAP_DAC_OVERRIDE_AND_READ_SEARCH
    _checked(_libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)), "capset")
