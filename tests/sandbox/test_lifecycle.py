"""Leaving nothing behind."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import descendants, eventually
from projects import require_bubblewrap
from support import write_pool

LOOPS = {
    "prompt": "",
    "candidates": ["def f():\n    while True: pass"],
    "reference": {"tests": ["assert f()"]},
}
FINE = LOOPS | {"candidates": ["def f(): return 1"]}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.fixture(params=["landlock", "bubblewrap"])
def busy(tmp_path, request):
    """codepick, with a judge and an endless candidate under two workers."""
    if request.param == "bubblewrap":
        require_bubblewrap()
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = [
        sys.executable,
        "-m",
        "codepick",
        "check",
        write_pool(tmp_path / "p.jsonl", LOOPS, FINE),
        "--timeout",
        "300",
        "--json",
        "--workers",
        "1",
        f"--sandbox={request.param}",
    ]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:

        def spinning():
            stats = {pid: Path(f"/proc/{pid}/stat") for pid in descendants(process.pid)}
            try:
                return [
                    pid for pid, stat in stats.items() if int(stat.read_text().split()[13]) > 50
                ]
            except OSError:
                return []

        eventually(spinning)
        yield process, spinning()[0], scratch
        process.kill()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_codepick(busy, how):
    process, _, scratch = busy
    started = descendants(process.pid)
    process.send_signal(how)
    assert "Traceback" not in process.communicate(timeout=30)[1]
    eventually(lambda: not any(map(is_running, started)))
    assert list(scratch.iterdir()) == []


def test_a_killed_worker_is_an_error_and_not_a_verdict(busy):
    process, candidate, _ = busy
    os.kill(int(Path(f"/proc/{candidate}/stat").read_text().split()[3]), signal.SIGKILL)
    results = [json.loads(line) for line in process.communicate(timeout=30)[0].splitlines()]
    assert "worker has gone" in results[0]["error"]
    assert results[1]["verdicts"][0]["passed"]
    assert process.returncode == 1
