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
ARCHITECTURES = {"x86_64": (1, 0xC000003E), "aarch64": (2, 0xC00000B7)}

# The kernel's numbers, each as name:x86_64:aarch64.
# These touch only the caller, or files that Landlock has a say over.
HARMLESS = """
    read:0:63 write:1:64 readv:19:65 writev:20:66 pread64:17:67 pwrite64:18:68 preadv:295:69
    pwritev:296:70 preadv2:327:286 pwritev2:328:287 close:3:57 close_range:436:436 lseek:8:62
    dup:32:23 dup2:33:- dup3:292:24 pipe:22:- pipe2:293:59 sendfile:40:71 stat:4:- fstat:5:80
    lstat:6:- newfstatat:262:79 statx:332:291 statfs:137:43 fstatfs:138:44 access:21:-
    faccessat:269:48 faccessat2:439:439 readlink:89:- readlinkat:267:78 getdents:78:-
    getdents64:217:61 getcwd:79:17 chdir:80:49 fchdir:81:50 creat:85:- rmdir:84:- unlink:87:-
    unlinkat:263:35 rename:82:- renameat:264:38 renameat2:316:276 ftruncate:77:46 fsync:74:82
    fdatasync:75:83 fadvise64:221:223 flock:73:32 brk:12:214 mmap:9:222 munmap:11:215
    mremap:25:216 mprotect:10:226 madvise:28:233 msync:26:227 futex:202:98
    set_robust_list:273:99 set_tid_address:218:96 rseq:334:293 membarrier:324:283
    sched_yield:24:124 sched_getaffinity:204:123 getcpu:309:168 rt_sigaction:13:134
    rt_sigprocmask:14:135 rt_sigreturn:15:139 rt_sigpending:127:136 rt_sigsuspend:130:133
    rt_sigtimedwait:128:137 sigaltstack:131:132 restart_syscall:219:128 pause:34:- alarm:37:-
    getitimer:36:102 setitimer:38:103 clock_gettime:228:113 clock_getres:229:114
    clock_nanosleep:230:115 nanosleep:35:101 gettimeofday:96:169 time:201:- times:100:153
    getrusage:98:165 getrlimit:97:163 poll:7:- ppoll:271:73 select:23:- pselect6:270:72
    epoll_create1:291:20 epoll_ctl:233:21 epoll_wait:232:- epoll_pwait:281:22
    epoll_pwait2:441:441 eventfd2:290:19 sendto:44:206 recvfrom:45:207 recvmsg:47:212
    getsockname:51:204 getpeername:52:205 getsockopt:55:209 shutdown:48:210 getpid:39:172
    gettid:186:178 getppid:110:173 getpgrp:111:- getuid:102:174 geteuid:107:175 getgid:104:176
    getegid:108:177 getgroups:115:158 getresuid:118:148 getresgid:120:150 uname:63:160
    sysinfo:99:179 getrandom:318:278 wait4:61:260 exit:60:93 exit_group:231:94
    landlock_create_ruleset:444:444 landlock_add_rule:445:445 landlock_restrict_self:446:446
"""

# These are allowed for some arguments only.
GUARDED = """
    open:2:- openat:257:56 mkdir:83:- mkdirat:258:34 umask:95:166 clone:56:220 clone3:435:435
    fork:57:- kill:62:129 tgkill:234:131 fcntl:72:25 ioctl:16:29 prctl:157:167 prlimit64:302:261
    socketpair:53:199
"""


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


def numbers(table: str, machine: str) -> dict[str, int]:
    column = ARCHITECTURES[machine][0]
    rows = (entry.split(":") for entry in table.split())
    return {row[0]: int(row[column]) for row in rows if row[column] != "-"}
