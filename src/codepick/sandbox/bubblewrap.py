"""bubblewrap: a worker in a mount namespace of its own, where only what it may read exists.

It keeps the machine's process numbers, so that limits can be watched from outside. It has no
/proc to see other processes by. Signals and the network are left to seccomp, which asks less of
the kernel than more namespaces would.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from .launch import Launch, UnavailableError, real_places

_CAP_SYS_ADMIN = 1 << 21


def wrap(launch: Launch) -> list[str]:
    program = shutil.which("bwrap")
    if program is None:
        raise UnavailableError("it is not installed")
    configuration = [os.path.join(prefix, "pyvenv.cfg") for prefix in launch.prefixes]
    # Where the interpreter that made a virtual environment is looked for.
    homes = [os.path.join(prefix, "bin", "python3") for prefix in launch.prefixes]
    files = [path for path in launch.readable if not path.startswith(("/proc/", "/sys/"))]
    wanted = [launch.executable, *configuration, *homes, *files, "/proc/loadavg"]
    return [
        program,
        *(["--unshare-user"] if os.getuid() == 0 and not _may_mount() else []),
        *(word for folder in launch.listable for word in ("--dir", folder)),
        *_mounts([*wanted, os.devnull], launch.links),
        *("--bind", launch.scratch, launch.scratch, "--chdir", launch.scratch),
        *("--remount-ro", "/"),
        # Without /proc, the loader cannot tell where the interpreter's own libraries lie.
        *("--setenv", "LD_ORIGIN_PATH", os.path.dirname(os.path.realpath(launch.executable))),
    ]


def _may_mount() -> bool:
    status = Path("/proc/self/status").read_text().split()
    return bool(int(status[status.index("CapEff:") + 1], 16) & _CAP_SYS_ADMIN)


def _mounts(paths: Iterable[str], bare_links: Iterable[str]) -> list[str]:
    real, links = real_places(paths, bare_links)
    words: list[str] = []
    for path in real:
        words += ["--dev-bind" if Path(path).is_char_device() else "--ro-bind", path, path]
    for link, target in links.items():
        words += ["--symlink", target, link]
    return words
