"""bubblewrap: a worker in a mount namespace of its own, where only what it may read exists.

It keeps the machine's process numbers, so that limits can be watched from outside. It has no
/proc to see other processes by. Signals and the network are left to seccomp, which asks less of
the kernel than more namespaces would.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path, PurePath

from .launch import Launch, UnavailableError

_CAP_SYS_ADMIN = 1 << 21
_MOST_LINKS = 40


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
    """Each path at its real place, with the symbolic links that lead there."""
    present = list(filter(os.path.exists, paths))
    real = set(map(os.path.realpath, present))
    links = {*bare_links, *(link for path in present for link in _links_along(path))}

    def is_covered(path: str) -> bool:
        return not real.isdisjoint(map(str, PurePath(path).parents))

    words: list[str] = []
    for path in sorted(path for path in real if not is_covered(path)):
        is_device = Path(path).is_char_device()
        words += ["--dev-bind" if is_device else "--ro-bind", path, path]
    for link in sorted(link for link in links if not is_covered(link)):
        words += ["--symlink", os.readlink(link), link]
    return words


def _links_along(path: str) -> list[str]:
    links: list[str] = []
    here, ahead = "/", list(PurePath(path).parts)
    while ahead and len(links) < _MOST_LINKS:
        step = os.path.normpath(os.path.join(here, ahead.pop(0)))
        if os.path.islink(step):
            links.append(step)
            ahead[:0] = PurePath(os.readlink(step)).parts
        else:
            here = step
    return links
