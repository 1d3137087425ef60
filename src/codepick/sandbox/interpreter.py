"""What the sandbox's interpreter is, and what it can import."""

from __future__ import annotations

import contextlib
import os
import site
import sys
from importlib.machinery import PathFinder


def is_installed(package: str) -> bool:
    if package in sys.stdlib_module_names:
        return True
    return PathFinder.find_spec(package, site.getsitepackages()) is not None


def identity() -> str:
    """Changes when a result could: with the version of Python, or of any installed package."""
    packages: list[str] = []
    for folder in site.getsitepackages():
        with contextlib.suppress(OSError):
            packages += (name for name in os.listdir(folder) if name.endswith("-info"))
    return " ".join([sys.version, sys.platform, *sorted(packages)])
