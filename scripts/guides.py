"""Runs a guide as its reader would. As a script, it rewrites the output that the guides show.

A guide's `sh` and `python` blocks run in order, in one shell. A `text` block holds what the block
before it prints.
"""

import argparse
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "guides"
USUAL_UPSTREAM, USUAL_PORT = "http://localhost:8000/v1", "8765"
_BLOCK = re.compile(
    r"^```(sh|python)\n(.*?)^```\n(\n```text\n.*?^```\n)?", re.DOTALL | re.MULTILINE
)
_MARK = "<end of block>"


def with_real_output(page, upstream=USUAL_UPSTREAM):
    steps = (
        (f"python - <<'{_MARK}'\n{code}{_MARK}\n" if language == "python" else code)
        + f"echo '{_MARK}'\n"
        for language, code, _ in _BLOCK.findall(page)
    )
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        script = "".join(steps).replace(USUAL_PORT, str(free.getsockname()[1]))
    printed = iter(_run(script.replace(USUAL_UPSTREAM, upstream)).split(f"{_MARK}\n"))

    def filled(block):
        lines = "".join(f"{line.rstrip()}\n" for line in next(printed).strip("\n").splitlines())
        return f"```{block[1]}\n{block[2]}```\n" + f"\n```text\n{lines}```\n" * bool(block[3])

    return _BLOCK.sub(filled, page)


def _run(script):
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        own = {
            "PATH": path,
            "COLUMNS": "100",
            "CODEPICK_CACHE_DIR": f"{folder}/.cache",
            "VIRTUAL_ENV": sys.prefix,
        }
        shell = subprocess.Popen(
            ["bash", "-ec", script],
            cwd=folder,
            env=os.environ | own,
            stdout=output,
            start_new_session=True,
        )
        try:
            if shell.wait(600):
                raise subprocess.CalledProcessError(shell.returncode, "the guide")
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        output.seek(0)
        return output.read()


if __name__ == "__main__":
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("guides", nargs="+", type=Path)
    flags.add_argument(
        "--upstream", default=USUAL_UPSTREAM, help="the model's server, for the assistant"
    )
    given = flags.parse_args()
    for guide in given.guides:
        guide.write_text(with_real_output(guide.read_text(), given.upstream))
