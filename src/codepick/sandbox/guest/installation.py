"""What this interpreter is, and where its libraries lie. As a script, it prints that as JSON."""

from __future__ import annotations

import importlib.util
import json
import os
import site
import sys
import sysconfig
from typing import Any

_SYSTEM_PATHS = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store"),
    *("/etc/ld.so.cache", "/usr/share/zoneinfo", "/dev/urandom", "/dev/random", "/dev/zero"),
)


def describe() -> dict[str, Any]:
    paths = sysconfig.get_paths()
    user = site.getusersitepackages() if site.ENABLE_USER_SITE else ""
    users = [user] if os.path.isdir(user) else []
    return {
        "executable": sys.executable,
        "version": f"{sys.version} {sys.platform}",
        "release": list(sys.version_info[:2]),
        "magic": importlib.util.MAGIC_NUMBER.hex(),
        "prefixes": [sys.prefix, sys.base_prefix],
        "sites": [*users, *site.getsitepackages()],
        "user_sites": users,
        # Not all of `sys.path`: an editable install puts a whole project there.
        "libraries": [
            *(paths[name] for name in ("stdlib", "platstdlib", "purelib", "platlib")),
            *users,
            *site.getsitepackages(),
            os.path.join(sys.base_prefix, "lib"),
            os.path.join(sys.base_prefix, "share", "zoneinfo"),
            *_SYSTEM_PATHS,
        ],
    }


def _add_borrowed_libraries(facts: dict[str, Any]) -> None:
    """An environment may chain to another's packages, or link to them one by one."""
    for entry in sys.path:
        if entry.endswith(("site-packages", "dist-packages")) and entry not in facts["sites"]:
            facts["sites"].append(entry)
            facts["libraries"].append(entry)
    for folder in filter(os.path.isdir, facts["sites"]):
        with os.scandir(folder) as entries:
            facts["libraries"] += (entry.path for entry in entries if entry.is_symlink())


def _standard_modules() -> list[str]:
    if known := getattr(sys, "stdlib_module_names", None):
        return sorted(known)
    import pkgutil

    library = os.path.dirname(os.__file__)
    found = pkgutil.iter_modules([library, os.path.join(library, "lib-dynload")])
    return sorted({*sys.builtin_module_names, *(module.name for module in found)})


def _hooked_modules(sites: list[str]) -> dict[str, list[str]]:
    """Editable installs that work through an import hook, and not through `sys.path`."""
    found: dict[str, list[str]] = {}
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            found.update((key, [path]) for key, path in getattr(module, "MAPPING", {}).items())
    names = {name for finder in sys.meta_path for name in getattr(finder, "_redirections", ())}
    for folder in filter(os.path.isdir, sites):
        for entry in os.listdir(folder):
            origin = os.path.join(folder, entry, "direct_url.json")
            if entry.endswith(".dist-info") and os.path.isfile(origin):
                names.add(entry.partition("-")[0].lower())
    for name in sorted(filter(str.isidentifier, names)):
        try:
            spec = importlib.util.find_spec(name)
        except Exception:
            continue
        if spec and (places := list(spec.submodule_search_locations or [spec.origin or ""])):
            found[name] = places
    return found


if __name__ == "__main__":
    _facts = describe()
    _add_borrowed_libraries(_facts)
    _facts["standard"] = _standard_modules()
    _facts["hooked"] = _hooked_modules(_facts["sites"])
    _facts["search_path"] = [entry for entry in sys.path if os.path.isabs(entry)]
    # On a line of its own, since a start-up hook may have printed something.
    print("\n" + json.dumps(_facts))
