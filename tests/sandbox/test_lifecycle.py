"""Leaving nothing behind, and never blaming a candidate for what befalls the sandbox."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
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


@pytest.fixture(params=["landlock", "bubblewrap", "landlock tree", "bubblewrap tree"])
def busy(tmp_path, request):
    """codepick, with a judge and an endless candidate under two workers."""
    mode, _, tree = request.param.partition(" ")
    loops = LOOPS | {"candidates": [LOOPS["candidates"][0] + "\ndef g(): open(0)" * bool(tree)]}
    if mode == "bubblewrap":
        require_bubblewrap()
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = [
        sys.executable,
        "-m",
        "codepick",
        "check",
        write_pool(tmp_path / "p.jsonl", loops, FINE),
        "--timeout",
        "300",
        "--json",
        "--workers",
        "1",
        f"--sandbox={mode}",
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
        yield process, spinning, scratch
        process.kill()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_codepick(busy, how):
    process, _, scratch = busy
    started = descendants(process.pid)
    process.send_signal(how)
    assert "Traceback" not in process.communicate(timeout=30)[1]
    eventually(lambda: not any(map(is_running, started)))
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(("victim", "cause"), [(0, "from outside"), (3, "worker has gone")])
def test_a_kill_from_outside_is_retried_and_then_an_error(busy, victim, cause):
    process, spinning, _ = busy
    killed = set()
    for _ in range(2):
        eventually(lambda: set(spinning()) - killed)
        [candidate] = set(spinning()) - killed
        killed.add(candidate)
        os.kill(int(Path(f"/proc/{candidate}/stat").read_text().split()[victim]), signal.SIGKILL)
    results = [json.loads(line) for line in process.communicate(timeout=30)[0].splitlines()]
    assert cause in results[0]["error"] and "twice" in results[0]["error"]
    assert results[1]["verdicts"][0]["passed"]
    assert process.returncode == 1


WRITES = "import time\ndef f():\n    time.sleep(0.5)\n    return open('a', 'wb', 0).write(bytes(1 << 20))"


def test_a_scratch_folder_that_is_removed_costs_no_verdict(tmp_path):
    pool = write_pool(tmp_path / "p.jsonl", FINE | {"candidates": [WRITES]})
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "codepick", "check", pool, "--json", "--sandbox=landlock"]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:

        def sleeping():
            stats = (Path(f"/proc/{pid}/wchan") for pid in descendants(process.pid))
            with suppress(OSError):
                return any("nanosleep" in stat.read_text() for stat in stats)

        eventually(sleeping)
        for folder in scratch.iterdir():
            shutil.rmtree(folder)
        assert json.loads(process.communicate(timeout=60)[0])["verdicts"][0]["passed"]


def test_a_full_disk_is_an_error_that_is_not_cached(tmp_path):
    require_bubblewrap()
    pool = write_pool(tmp_path / "p.jsonl", FINE | {"candidates": [WRITES]})
    (small := tmp_path / "small").mkdir()
    check = [sys.executable, "-m", "codepick", "check", pool, "--json", "--sandbox=landlock"]
    on_small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", "4096", "--tmpfs", small]

    def run(*prefix):
        environment = os.environ | {"TMPDIR": str(small)}
        return subprocess.run([*prefix, *check], env=environment, capture_output=True, text=True)

    refused = run(*on_small_disk)
    assert refused.returncode and "is full" in refused.stdout + refused.stderr
    assert json.loads(run().stdout)["verdicts"][0]["passed"]
