"""seccomp: which system calls a process may make.

Compiling a filter costs the kernel more than a fork does. So the long list is installed once, in
the worker, and inherited; a child adds the short filter only where nothing cheaper does its job.
"""

from __future__ import annotations

import ctypes
import errno
import os
import struct
from collections.abc import Iterable

from . import libc
from .syscalls import ARCHITECTURES, GUARDED, HARMLESS, numbers

Instruction = tuple[int, int, int, int]
Block = list[Instruction]

_LOAD, _AND, _IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET, _ARGUMENTS_OFFSET = 0, 4, 16
_FILTER_MODE = 2

_ALLOW: Block = [(_RETURN, 0, 0, 0x7FFF0000)]
_DENY: Block = [(_RETURN, 0, 0, 0x50000 | errno.EPERM)]
_MISSING: Block = [(_RETURN, 0, 0, 0x50000 | errno.ENOSYS)]
_KILL: Block = [(_RETURN, 0, 0, 0x80000000)]

_CLONE_THREAD, _CLONE_NAMESPACES = 0x10000, 0x7E020000
_AF_UNIX = _SOCK_STREAM = 1
_SIGKILL, _PR_SET_NAME = 9, 15
# Descriptor flags and locks. Not F_SETOWN, leases or notifications, which send signals.
_FCNTLS = (0, 1, 2, 3, 4, 5, 6, 7, 1030)
# TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX, FIOCLEX
_IOCTLS = (0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)


def _switch(cases: Iterable[tuple[int, Block]], otherwise: Block) -> Block:
    program: Block = []
    for value, block in cases:
        program += [(_IF_EQUAL, 0, len(block), value), *block]
    return program + otherwise


def _argument(
    index: int,
    values: Iterable[int],
    then: Block = _ALLOW,
    otherwise: Block = _DENY,
    mask: int = 0xFFFFFFFF,
) -> Block:
    load = [(_LOAD, 0, 0, _ARGUMENTS_OFFSET + 8 * index), (_AND, 0, 0, mask)]
    return load + _switch(((value, then) for value in values), otherwise)


def _install(rules: dict[str, Block], otherwise: Block, table: str) -> None:
    machine = os.uname().machine
    if machine not in ARCHITECTURES or ctypes.sizeof(ctypes.c_void_p) != 8:
        raise OSError(f"there is no seccomp filter for this processor ({machine})")
    known = numbers(table, machine)
    cases = ((number, rules[name]) for name, number in known.items() if name in rules)
    program = [
        (_LOAD, 0, 0, _ARCHITECTURE_OFFSET),
        (_IF_EQUAL, 1, 0, ARCHITECTURES[machine][1]),
        *_KILL,
        (_LOAD, 0, 0, _NUMBER_OFFSET),
        *_switch(cases, otherwise),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    libc.prctl(libc.PR_SET_SECCOMP, _FILTER_MODE, header)


def confine_worker() -> None:
    """Allow computing and files. No sockets, programs, tracing, owners, modes or namespaces."""

    def opening(flags: int) -> Block:
        # Before its third version, Landlock lets a read-only open truncate the file.
        return _argument(flags, [os.O_TRUNC], _DENY, _ALLOW, mask=os.O_TRUNC | 0b11)

    rules = {entry.split(":")[0]: _ALLOW for entry in HARMLESS.split()} | {
        "open": opening(1),
        "openat": opening(2),
        # A folder that its owner cannot enter could not be cleared away afterwards.
        "mkdir": _argument(1, [0o700], mask=0o700),
        "mkdirat": _argument(2, [0o700], mask=0o700),
        "umask": _argument(0, [0], mask=0o700),
        # Its flags are behind a pointer. The C library falls back to clone.
        "clone3": _MISSING,
        "clone": _argument(0, [0], mask=_CLONE_NAMESPACES),
        "fork": _ALLOW,
        "kill": _ALLOW,
        "tgkill": _ALLOW,
        "fcntl": _argument(1, _FCNTLS),
        "ioctl": _argument(1, _IOCTLS),
        "prctl": _argument(
            0,
            [libc.PR_SET_PDEATHSIG],
            _argument(1, [_SIGKILL]),
            _argument(0, [libc.PR_SET_SECCOMP, _PR_SET_NAME]),
        ),
        "prlimit64": _argument(0, [0]),
        # asyncio needs a pair. A datagram pair could write to any named socket.
        "socketpair": _argument(0, [_AF_UNIX], _argument(1, [_SOCK_STREAM], mask=0xF)),
    }
    _install(rules, _DENY, HARMLESS + GUARDED)


def confine_child() -> None:
    """Take away what only the worker needs: starting and signalling other processes."""
    only_itself = _argument(0, [os.getpid()])
    rules = {
        "clone": _argument(0, [_CLONE_THREAD], mask=_CLONE_THREAD),
        "fork": _DENY,
        "kill": only_itself,
        "tgkill": only_itself,
    }
    _install(rules, _ALLOW, GUARDED)
