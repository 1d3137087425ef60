"""What a project's commands are given besides its files: Python, other tools, and the hooks."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ..hashing import digest
from ..sandbox.interpreter import Interpreter, editable_modules, facts_about
from ..sandbox.project import Project
from ..sandbox.toolchains import tools_named
from ..settings import Settings
from .copies import TREE
from .git import EXECUTABLE, LINK, File
from .outcomes import GO_RESULTS, RESULTS
from .snapshot import Snapshot

_HOOKS = Path(__file__).with_name("hooks")
_USUAL_TOOLS = "node npm npx yarn pnpm go cargo rustc java javac mvn ruby php make cmake cc c++ git"
_FIRST_WORDS = re.compile(r"(?:^|[;&|(]\s*)(?:\w+=\S*\s+)*([\w+.-]+)").findall
# A command may set its own PYTHONPATH, which would drop the hooks.
_PYTHON = """#!/bin/sh
PYTHONPATH="$CODEPICK_COPY/hooks${{PYTHONPATH:+:$PYTHONPATH}}$CODEPICK_IMPORTS" exec {} "$@"
"""
_GO = f"""#!/bin/sh
[ "$1" = test ] || exec {{0}} "$@"
shift
{{0}} test -json "$@" > "$CODEPICK_COPY/{GO_RESULTS}-$$"
"""


class Environment:
    def __init__(self, base: Snapshot, settings: Settings, commands: Iterable[str]) -> None:
        self._base, commands = base, list(commands)
        facts = facts_about(settings.python or os.environ.get("VIRTUAL_ENV"))
        self._programs = os.path.dirname(facts["executable"])
        named = [word for command in commands for word in _FIRST_WORDS(command)]
        self._tools = tools_named(
            name
            for name in (*_USUAL_TOOLS.split(), *named)
            if not name.startswith("py") and not shutil.which(name, path=self._programs)
        )
        editable = editable_modules(facts)
        places = {os.path.realpath(place) for found in editable.values() for place in found}
        own = {place for place in places if Path(place).is_relative_to(base.folder)}
        # The original must be out of reach, so that no run can use it in place of its copy.
        paths = [p for p in settings.path if not Path(p).resolve().is_relative_to(base.folder)]
        project = Project(paths, editable, [*settings.hide, *own])
        interpreter = Interpreter(facts, project)
        self._imports = self._import_roots(own, interpreter)
        self._outside = [os.path.realpath(path) for path in paths]
        self.readable: list[str] = [
            *facts["libraries"],
            *(f"{prefix}/{name}" for prefix in facts["prefixes"] for name in ("bin", "pyvenv.cfg")),
            facts["executable"],
            *project.readable,
            *self._tools.readable,
            *(str(base.folder / path) for path in base.installed),
        ]
        self.files = self._own_files(facts["executable"], facts["prefixes"][0])
        package = base.read("package.json")
        asked = " ".join([*commands, package.text if package else ""])
        self._reports_node = "--test" in asked and "--test-reporter" not in asked
        self.identity = digest(interpreter.identity, self._tools.identity, self.files)

    def _import_roots(self, editable: set[str], interpreter: Interpreter) -> list[str]:
        """The folders of the tree that go before what is installed, which may be the same code."""
        base = self._base
        roots = {os.path.relpath(os.path.dirname(place), base.folder) for place in editable}
        for path in base.files:
            if module := re.fullmatch(r"(?:(src)/)?(\w+)(?:/__init__)?\.py", path):
                is_installed = module[2] not in ("test", "tests") and interpreter.installs(
                    module[2]
                )
                if is_installed or (module[1] and path.endswith("__init__.py")):
                    roots.add(module[1] or ".")
        return sorted(root for root in roots if not root.startswith(".."))

    def _own_files(self, python: str, prefix: str) -> dict[str, File]:
        files = {f"hooks/{path.name}": File(path.read_bytes()) for path in _HOOKS.glob("*.*")}
        programs = {"python": python, "python3": python, "pytest": f"{self._programs}/pytest"}
        for name, program in programs.items():
            if os.path.exists(program):
                files[f"bin/{name}"] = File(
                    _PYTHON.format(shlex.quote(program)).encode(), EXECUTABLE
                )
        if go := self._tools.found.get("go"):
            files["bin/go"] = File(_GO.format(shlex.quote(go)).encode(), EXECUTABLE)
        linked = list(self._base.installed)
        if Path(prefix).resolve().is_relative_to(self._base.folder):
            linked.append(os.path.relpath(Path(prefix).resolve(), self._base.folder))
        for path in linked:
            files[f"{TREE}/{path}"] = File(os.fsencode(self._base.folder / path), LINK)
        return files | {"home/.keep": File(b"")}

    def variables(self, folder: str) -> dict[str, str]:
        roots = [os.path.normpath(f"{folder}/{TREE}/{root}") for root in self._imports]
        imports = "".join(f":{root}" for root in (*roots, *self._outside))
        variables = self._tools.variables | {
            "PATH": f"{folder}/bin:{self._programs}:{self._tools.path}",
            "HOME": f"{folder}/home",
            "CODEPICK_COPY": folder,
            "CODEPICK_IMPORTS": imports,
            "CODEPICK_RESULTS": f"{folder}/{RESULTS}",
            "PYTHONPATH": f"{folder}/hooks{imports}",
            "PYTHONHASHSEED": "0",
            "MPLBACKEND": "Agg",
            "MOCHA_OPTIONS": f"--reporter xunit --reporter-option output={folder}/mocha.xml",
            "npm_config_update_notifier": "false",
            "CI": "true",
        }
        node = self._tools.found.get("node")
        if self._reports_node and node and _takes_reporters(node):
            reporters = f"{folder}/hooks/node_reporter.mjs", "spec"
            options = (f"--test-reporter={r} --test-reporter-destination=stdout" for r in reporters)
            variables["NODE_OPTIONS"] = " ".join(options)
        return variables


@cache
def _takes_reporters(node: str) -> bool:
    question = "process.allowedNodeEnvironmentFlags.has('--test-reporter')"
    return subprocess.run([node, "-p", question], capture_output=True).stdout.strip() == b"true"
