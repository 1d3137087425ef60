"""Makes the user's project importable, without putting its folders on `sys.path`."""

from __future__ import annotations

import errno
import os
import site
import sys
from importlib.machinery import ModuleSpec
from typing import Any

PACKAGES: set[str] = set()
"""The project's top-level names."""


class _Finder:
    def __init__(self) -> None:
        self.places: dict[str, list[str]] = {}

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        places = self.places.get(name)
        if not places:
            return None
        from importlib.util import spec_from_file_location

        file = os.path.join(places[0], "__init__.py") if os.path.isdir(places[0]) else places[0]
        if os.path.isfile(file):
            return spec_from_file_location(name, file)
        namespace = ModuleSpec(name, None, is_package=True)
        namespace.submodule_search_locations = list(places)
        return namespace


class _StatWithout:
    """Settings libraries look for a .env file, and fail if it is there and cannot be read."""

    def __init__(self, hidden: list[str]) -> None:
        self._stat, self._hidden = os.stat, set(hidden)

    def __call__(self, path: Any, *args: Any, **kwargs: Any) -> os.stat_result:
        if ".env" in str(path) and os.path.realpath(path) in self._hidden:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        return self._stat(path, *args, **kwargs)


class Project:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._modules, self._finder = settings["modules"], _Finder()
        for folder in settings["user_sites"]:
            site.addsitedir(folder)
        PACKAGES.update(name.partition(".")[0] for name in self._modules)
        self._finder.places.update(settings["lent"])
        if self._modules or settings["lent"]:
            sys.meta_path.insert(0, self._finder)
        if settings["env_files"]:
            os.stat = _StatWithout(settings["env_files"])

    def enter(self) -> None:
        """Only in a child: a worker is less confined, so must never run the project's code."""
        self._finder.places.update(self._modules)
