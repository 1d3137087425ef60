"""The user's compilers and runtimes, and what a command must be able to read to use them."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from .worker import SYSTEM_PATH

_PARTS = (
    "bin lib lib64 libexec include share pkg src conf api go.env VERSION release go jmods".split()
)
# They hold the user's own work too. A command reads the system's parts of them anyway.
_SHARED = ("/", "/usr", "/usr/local")
_WITHOUT_NETWORK = {"GOPROXY": "off", "GOTOOLCHAIN": "local", "CARGO_NET_OFFLINE": "true"}


@dataclass
class Tools:
    readable: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    """For `PATH`."""
    variables: dict[str, str] = field(default_factory=lambda: dict(_WITHOUT_NETWORK))
    found: dict[str, str] = field(default_factory=dict)

    @property
    def path(self) -> str:
        return ":".join(dict.fromkeys([*self.folders, *SYSTEM_PATH.split(":")]))

    @property
    def identity(self) -> object:
        files = {name: os.stat(path) for name, path in self.found.items()}
        return {name: (file.st_size, file.st_mtime_ns) for name, file in sorted(files.items())}


def tools_named(names: Iterable[str]) -> Tools:
    """Those on the user's `PATH`, each with its installation but none of its settings."""
    tools, home = Tools(), Path.home()
    for name in dict.fromkeys(names):
        if "/" in name or not (found := shutil.which(name)) or not os.path.isabs(found):
            continue
        tools.found[name] = found
        tools.readable.append(found)
        for prefix in {Path(found).parent.parent, Path(found).resolve().parent.parent}:
            if str(prefix) not in _SHARED and prefix not in (home, home / ".local"):
                # conda's compilers keep their headers under the name of their target.
                tools.readable += map(str, [*map(prefix.joinpath, _PARTS), *prefix.glob("*-gnu")])
    used = set(map(os.path.dirname, tools.found.values()))
    tools.folders = [folder for folder in os.get_exec_path() if folder.rstrip("/") in used]
    if "go" in tools.found:
        modules = os.environ.get("GOPATH", f"{home}/go").partition(":")[0] + "/pkg/mod"
        _add_home(tools, "GOMODCACHE", modules, "")
    if tools.found.keys() & {"cargo", "rustc"}:
        _add_home(tools, "RUSTUP_HOME", f"{home}/.rustup", "")
        _add_home(tools, "CARGO_HOME", f"{home}/.cargo", "registry", "git")
    return tools


def _add_home(tools: Tools, variable: str, usual: str, *parts: str) -> None:
    if os.path.isdir(folder := os.environ.get(variable) or usual):
        tools.variables[variable] = folder
        tools.readable += (os.path.join(folder, part) for part in parts)
