"""sandbox-exec: a worker under a macOS profile that denies all that it does not name."""

import os
from collections.abc import Iterable

from .launch import Launch, UnavailableError

PROGRAM = "/usr/bin/sandbox-exec"

_SYSTEM = (
    *("/System/Library", "/System/Volumes/Preboot/Cryptexes", "/private/var/db/dyld"),
    *("/private/var/db/timezone", "/usr/share", "/opt/local/lib"),
    # Homebrew's Python links to libraries of other formulas.
    *("/opt/homebrew/Cellar", "/opt/homebrew/lib", "/usr/local/Cellar"),
)
# Not kern.procargs2, which gives the environment of the user's other processes.
_SYSCTLS = (
    '(sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os") '
    '(sysctl-name "kern.hostname" "kern.version" "kern.usrstack64" "kern.maxfilesperproc")'
)


def wrap(launch: Launch) -> list[str]:
    if not os.path.exists(PROGRAM):
        raise UnavailableError(f"there is no {PROGRAM}")
    return [PROGRAM, "-p", profile(launch)]


def profile(launch: Launch) -> str:
    # The interpreter of a framework build only starts another, in its Resources.
    framework = os.path.join(launch.prefixes[-1], "Resources")
    runtime = [os.path.join(launch.prefixes[-1], name) for name in ("Python", "Python3")]
    configuration = [os.path.join(prefix, "pyvenv.cfg") for prefix in launch.prefixes]
    programs = _filters("subpath", [launch.executable, framework])
    readable = _filters("subpath", [*_SYSTEM, *runtime, *configuration, *launch.readable])
    writable = _filters("subpath", [launch.scratch, os.devnull])
    rules = [
        "(version 1)",
        "(deny default)",
        "(allow process-fork)",  # for the worker; a child's process limit is zero
        f"(allow process-exec {programs})",
        "(allow signal (target self) (target children))",
        "(allow process-info* (target self))",
        f"(allow sysctl-read {_SYSCTLS})",
        "(allow file-read-metadata)",
        f"(allow file-read* {programs} {readable} {_filters('literal', ['/', *launch.listable])})",
        f"(allow file-map-executable {programs} {readable})",
        f"(allow file-read* file-write* {writable})",
    ]
    return "\n".join(rules)


def _filters(kind: str, paths: Iterable[str]) -> str:
    """A profile is matched against real paths."""
    real = dict.fromkeys(map(os.path.realpath, paths))
    quoted = (path.replace("\\", "\\\\").replace('"', '\\"') for path in real)
    return " ".join(f'({kind} "{path}")' for path in quoted)
