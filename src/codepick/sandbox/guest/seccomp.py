"""seccomp: which system calls a process may make.

Compiling a filter costs the kernel more than a fork does. So the long list is installed once, in
the worker, and inherited; a child adds the short filter only where nothing cheaper does its job.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import os
import stat
import struct
from collections.abc import Callable, Iterable
from typing import Any

from . import libc
from . import system_calls as calls

Instruction = tuple[int, int, int, int]
Block = list[Instruction]

_LOAD, _AND, _IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET, _ARGUMENTS_OFFSET = 0, 4, 16
_FILTER_MODE = 2
_RECEIVE_QUESTION, _SEND_ANSWER = 0xC0502100, 0xC0182101
_SECCOMP, _SET_FILTER, _WITH_LISTENER = {"x86_64": 317, "aarch64": 277}, 1, 8

_ALLOW: Block = [(_RETURN, 0, 0, 0x7FFF0000)]
_DENY: Block = [(_RETURN, 0, 0, 0x50000 | errno.EPERM)]
_MISSING: Block = [(_RETURN, 0, 0, 0x50000 | errno.ENOSYS)]
_UNSUPPORTED: Block = [(_RETURN, 0, 0, 0x50000 | errno.EOPNOTSUPP)]
_NO_TERMINAL: Block = [(_RETURN, 0, 0, 0x50000 | errno.ENOTTY)]
_DO_NOTHING: Block = [(_RETURN, 0, 0, 0x50000)]
_ASK: Block = [(_RETURN, 0, 0, 0x7FC00000)]
_KILL: Block = [(_RETURN, 0, 0, 0x80000000)]

_CLONE_THREAD, _CLONE_NAMESPACES = 0x10000, 0x7E020000
_AF_UNIX = _SOCK_STREAM = 1
_SOCK_SEQPACKET = 5
_SIGKILL, _PR_SET_NAME, _RLIMIT_CPU = 9, 15, 0
# Descriptor flags and locks. Not F_SETOWN, leases or notifications, which send signals.
_FCNTLS = (0, 1, 2, 3, 4, 5, 6, 7, 1030)
# Locks of an open file, and the size of a pipe.
_MORE_FCNTLS = (36, 37, 38, 1031, 1032)
_TERMINAL_AND_SOCKET_IOCTLS = (0x5400, 0x8900)
_OWN_FAMILIES = (_AF_UNIX, 2, 10)
_AF_NETLINK = 16
# The name, the signal at a parent's death, dumping, reaping, filters, and what only asks.
_TREE_PRCTLS = (1, 2, 3, 4, 15, 16, 21, 22, 23, 36, 37, 38, 39)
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


def _compiled(
    rules: dict[str, Block], otherwise: Block, *, asks: bool = False
) -> Callable[[], Any]:
    """A call that installs the filter. If it `asks`, that gives the descriptor to answer on."""
    machine = os.uname().machine
    if machine not in calls.ARCHITECTURES or ctypes.sizeof(ctypes.c_void_p) != 8:
        raise OSError(f"there is no seccomp filter for this processor ({machine})")
    known = calls.numbers(calls.ALL, machine)
    cases = ((known[name], rule) for name, rule in rules.items() if name in known)
    program = [
        (_LOAD, 0, 0, _ARCHITECTURE_OFFSET),
        (_IF_EQUAL, 1, 0, calls.ARCHITECTURES[machine][1]),
        *_KILL,
        (_LOAD, 0, 0, _NUMBER_OFFSET),
        *_switch(cases, otherwise),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))

    def install() -> int | None:
        header = struct.pack("HP", len(program), ctypes.addressof(code))
        if asks:
            return libc.syscall("seccomp", _SECCOMP[machine], _SET_FILTER, _WITH_LISTENER, header)
        libc.prctl(libc.PR_SET_SECCOMP, _FILTER_MODE, header)
        return None

    return install


def _each(rule: Block, *tables: str) -> dict[str, Block]:
    return {entry.split(":")[0]: rule for entry in " ".join(tables).split()}


def _computing_and_files() -> dict[str, Block]:
    """No sockets, programs, tracing, owners, modes or namespaces."""

    def opening(flags: int) -> Block:
        # Before its third version, Landlock lets a read-only open truncate the file.
        return _argument(flags, [os.O_TRUNC], _DENY, _ALLOW, mask=os.O_TRUNC | 0b11)

    return _each(_ALLOW, calls.HARMLESS) | {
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
        # At a limit on CPU time the kernel sends SIGKILL, which would seem to come from outside.
        "prlimit64": _argument(
            0, [0], _argument(1, [_RLIMIT_CPU], _argument(2, [0], otherwise=_DO_NOTHING), _ALLOW)
        ),
        # asyncio needs a pair. A datagram pair could write to any named socket.
        "socketpair": _argument(0, [_AF_UNIX], _argument(1, [_SOCK_STREAM], mask=0xF)),
    }


def confine_worker() -> None:
    _compiled(_computing_and_files(), _DENY)()


def confine_child() -> None:
    """Take away what only the worker needs: starting and signalling other processes."""
    rules = {"clone": _argument(0, [_CLONE_THREAD], mask=_CLONE_THREAD), "fork": _DENY}
    _compiled(rules | _signals(others=_DENY), _ALLOW)()


def _signals(others: Block) -> dict[str, Block]:
    """A SIGKILL for this process ends its sender by SIGSYS, so that one from outside shows."""
    own = os.getpid()

    def rule(signal: int, *targets: int) -> Block:
        return _argument(0, targets, _argument(signal, [_SIGKILL], _KILL, _ALLOW), others)

    return {"kill": rule(1, own), "tgkill": rule(2, own), "tkill": rule(1, own)}


def _first_process(others: Block) -> dict[str, Block]:
    rules = _signals(others)
    groups = [0, -os.getpgrp() & 0xFFFFFFFF, 0xFFFFFFFF]
    rules["kill"] = _argument(0, groups, _argument(1, [_SIGKILL], _KILL, others), rules["kill"])
    return rules


def guard_first_process() -> None:
    """For the process at the top of a tree, which signals cannot leave."""
    _compiled(_first_process(others=_ALLOW), _ALLOW)()


def ask_about_signals() -> int | None:
    """Has a signal to another process wait for an answer, or be refused where it cannot."""
    try:
        listener: int = _compiled(_first_process(others=_ASK), _ALLOW, asks=True)()
    except OSError:
        _compiled(_first_process(others=_DENY), _ALLOW)()
        return None
    return listener


def answer_about_signal(listener: int, group: int) -> None:
    """Let one through if it is for this process group."""
    with contextlib.suppress(OSError):  # the sender has gone
        fcntl.ioctl(listener, _RECEIVE_QUESTION, question := bytearray(80))
        number, target = struct.unpack_from("=Q24xi", question)
        try:
            goes_to = os.getpgid(target) if target > 0 else -target or group
            error = 0 if goes_to == group else errno.EPERM
        except ProcessLookupError:
            error = errno.ESRCH
        fcntl.ioctl(listener, _SEND_ANSWER, struct.pack("=QqiI", number, 0, -error, not error))


def _for_any_tree() -> dict[str, Block]:
    only_itself = _argument(0, [0])
    return {
        **_computing_and_files(),
        **_each(_ALLOW, calls.HARMLESS_IN_TREES),
        **dict.fromkeys(("setxattr", "lsetxattr", "fsetxattr"), _UNSUPPORTED),
        "tkill": _ALLOW,
        "fcntl": _argument(1, (*_FCNTLS, *_MORE_FCNTLS)),
        "prctl": _argument(0, _TREE_PRCTLS),
        # Its other modes take space beyond the limit on a file's size.
        "fallocate": _argument(1, [0], otherwise=_UNSUPPORTED),
        "sched_setaffinity": only_itself,
        # Runtimes such as Mono give up if they cannot set a thread's priority.
        **dict.fromkeys(("sched_setscheduler", "sched_setparam"), _DO_NOTHING),
        "setpriority": _argument(0, [0], _argument(1, [0])),
    }


def for_namespaces() -> Callable[[], None]:
    """Mounts, sockets and processes are the tree's own there.

    Any other call is said to be missing, so that libraries try an older one.
    """
    route_netlink = _argument(0, [_AF_NETLINK], _argument(2, [0]))
    rules = {
        **_for_any_tree(),
        **_each(_ALLOW, calls.SOCKETS, calls.LOOKS, calls.OWNERS_AND_TIMES, calls.GROUPS),
        **dict.fromkeys(("mkdir", "mkdirat", "umask", "truncate", "socketpair"), _ALLOW),
        **dict.fromkeys(("chmod", "fchmod"), _argument(1, [0], mask=stat.S_ISUID)),
        **dict.fromkeys(("fchmodat", "fchmodat2"), _argument(2, [0], mask=stat.S_ISUID)),
        "socket": _argument(0, _OWN_FAMILIES, otherwise=route_netlink),
        "ioctl": _argument(1, _TERMINAL_AND_SOCKET_IOCTLS, otherwise=_NO_TERMINAL, mask=0xFF00),
    }
    return _compiled(rules, _MISSING)


def for_process_group() -> Callable[[], None]:
    """Without namespaces, a tree stays one group, which one signal can end.

    Landlock has no say over modes, owners and times. Compilers set them, so those calls do nothing.
    """
    rules = {
        **_for_any_tree(),
        **_each(_DENY, calls.SOCKETS),
        **_each(_UNSUPPORTED, calls.LOOKS),
        **_each(_DO_NOTHING, calls.MODES, calls.OWNERS_AND_TIMES, calls.GROUPS),
        "ioctl": _argument(1, _IOCTLS, otherwise=_NO_TERMINAL),
        # Rust's standard library starts processes over a pair of this connected type.
        "socketpair": _argument(
            0, [_AF_UNIX], _argument(1, [_SOCK_STREAM, _SOCK_SEQPACKET], mask=0xF)
        ),
    }
    return _compiled(rules, _MISSING)
