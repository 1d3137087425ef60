"""Real servers, mounts and processes for tests, all on this machine and ended afterwards."""

import importlib.util
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

CODEPICK = [sys.executable, "-m", "codepick"]


def lacking(reason):
    """CI must have everything."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def need(*modules):
    if absent := [name for name in modules if not importlib.util.find_spec(name)]:
        lacking(f"needs {', '.join(absent)}")


def unshare(*namespaces):
    """What to put before a command, to give it namespaces of its own."""
    for user in ([], ["--map-root-user"]):
        command = ["unshare", *user, *namespaces]
        if (
            subprocess.run(f"{' '.join(command)} true", shell=True, capture_output=True).returncode
            == 0
        ):
            return command
    return lacking(f"needs the right to `unshare {' '.join(namespaces)}`")


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def descendants(pid):
    try:
        lists = [(task / "children").read_text() for task in Path(f"/proc/{pid}/task").iterdir()]
    except OSError:
        return []
    children = [int(child) for child in " ".join(lists).split()]
    return children + [below for child in children for below in descendants(child)]


@dataclass
class Served:
    process: subprocess.Popen
    url: str
    log: Path


@contextmanager
def serving(*flags, **variables):
    """`codepick serve`, on a free port."""
    need("fastapi", "uvicorn", "httpx", "prometheus_client")
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        inherited = {
            n: v for n, v in os.environ.items() if not re.match("CODEPICK_|(?i:.*_proxy$)", n)
        }
        environment = inherited | {"CODEPICK_CACHE_DIR": folder} | variables
        with log.open("w") as errors:
            command = [*CODEPICK, "serve", "--port", "0", *map(str, flags)]
            process = subprocess.Popen(command, stderr=errors, env=environment)

        def address():
            assert process.poll() is None, log.read_text()
            return re.search(r"serving on (\S+)/v1", log.read_text())

        try:
            yield Served(process, eventually(address)[1], log)
        finally:
            process.kill()
            process.wait()
