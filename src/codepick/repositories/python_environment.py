"""The Python that a project's commands get, and how it comes to import the view's code."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import OptionError
from ..sandbox.interpreter import Interpreter, editable_modules, facts_about
from .places import is_within

_ASKED_OF_MANAGERS = {"poetry.lock": "poetry env info --path", "Pipfile": "pipenv --venv"}
"""The commands that ask Poetry and Pipenv for the project's environment.

These tools name it after the project's path, so would not find it from a copy.
"""
_ASKING_SECONDS = 60
_MANAGERS = "uv uvx poetry pipenv pdm hatch tox nox pre-commit".split()
"""What these keep in caches and environments is of no use to another version of them."""
_as_module = re.compile(r"(?:(src)/)?(\w+)(?:/__init__)?\.py").fullmatch
_chooses_package = re.compile(
    rb"""(?m)^package *= *["']?(?:editable|skip|external|deps|$)"""
).search
# It runs after the other .pth files, and so also where a command sets a PYTHONPATH of its own.
_BEFORE_INSTALLED = (
    "import sys; at = [p.endswith('-packages') for p in sys.path + ['-packages']].index(True); "
    "sys.path[at:at] = {}\n"
)
# A Python that is started by its path passes no shim, and its command may have replaced PYTHONPATH.
_FINDS_HOOKS = (
    "import os, sys; sys.path[:0] = map(os.path.dirname, filter(os.path.isdir, ["
    "p[:-5] + 'hooks/codepick_hooks' for p in os.environ.get('PATH', '').split(':') "
    "if p.endswith('/shims')]))\n"
)
PTH_NAME = "zz_codepick_editable.pth"


class PythonEnvironment:
    def __init__(self, top: str, python: str | None, files: Collection[str]) -> None:
        """`files` are the paths in the checkout `top`."""
        chosen = python or _usual_environment(top, files)
        self.facts = facts_about(chosen) if chosen else _facts_on_path()
        self.programs: str | None = os.path.dirname(self.facts["executable"]) if chosen else None
        """What goes first on `PATH`."""
        is_implied = self.programs and not python and chosen != os.environ.get("VIRTUAL_ENV")
        self.managers = {
            name: program
            for name in (_MANAGERS if is_implied else ())
            if shutil.which(name, path=self.programs) and (program := shutil.which(name))
            if os.path.isabs(program) and not is_within(os.path.realpath(program), top)
        }
        """The shell's own tools that an environment which is not active would shadow."""
        prefix = self.facts["prefixes"][0]
        self.virtual: str | None = prefix if os.path.isfile(f"{prefix}/pyvenv.cfg") else None
        editable = editable_modules(self.facts)
        self.elsewhere = {
            name: [at for at in places if not is_within(os.path.realpath(at), top)]
            for name, places in editable.items()
        }
        """The modules of other projects that are installed as editable."""
        sources = (os.path.realpath(place) for found in editable.values() for place in found)
        roots = {os.path.dirname(source) for source in sources}
        installs = Interpreter(self.facts).installs
        for module in filter(None, map(_as_module, files)):
            is_installed = module[2] not in ("test", "tests") and installs(module[2])
            if is_installed or (module[1] and module[0].endswith("__init__.py")):
                roots.add(f"{top}/src" if module[1] else top)
        self.roots = sorted(root for root in roots if is_within(root, top))
        """The checkout's folders that go before what is installed, which may be the same code."""

    def pth_file(self, home: str) -> tuple[str, bytes]:
        """The path and the content of a file that puts the roots first, and the runners' hooks."""
        version = "python{}.{}".format(*self.facts["release"])
        site = f"{self.virtual or f'{home}/.local'}/lib/{version}/site-packages"
        content = _BEFORE_INSTALLED.format(self.roots) + _FINDS_HOOKS
        return f"{os.path.realpath(site)}/{PTH_NAME}", content.encode()


def for_tox(top: str) -> dict[str, str]:
    """By default tox installs a source archive, for which pip downloads build tools each time.

    It builds a wheel with the tools that it has already.
    """
    if not os.path.isdir(f"{top}/.tox/.pkg"):
        return {}
    for name in ("tox.ini", "tox.toml", "setup.cfg", "pyproject.toml"):
        with suppress(OSError):
            if _chooses_package(Path(top, name).read_bytes()):
                return {}
    sections = "testenv", "env_run_base", "tool.tox.env_run_base"
    return {"TOX_OVERRIDE": ";".join(f"{section}.package=wheel" for section in sections)}


def _usual_environment(top: str, files: Collection[str]) -> str | None:
    for folder in (os.environ.get("VIRTUAL_ENV"), f"{top}/.venv"):
        if folder and os.path.exists(f"{folder}/bin/python"):
            return folder
    for name, question in _ASKED_OF_MANAGERS.items():
        if name in files:
            with suppress(OSError, subprocess.SubprocessError):
                answer = subprocess.check_output(
                    question.split(),
                    cwd=top,
                    stdin=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    timeout=_ASKING_SECONDS,
                )
                if os.path.exists(f"{(folder := os.fsdecode(answer).strip())}/bin/python"):
                    return folder
    return None


def _facts_on_path() -> dict[str, Any]:
    """A project in another language must not fail for the state of some Python."""
    with suppress(OptionError):
        return facts_about(shutil.which("python") or shutil.which("python3"))
    return facts_about(sys.executable)
