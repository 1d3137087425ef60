"""A real cluster of two nodes. It has a network of its own, with nothing in it but loopback."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from harness import need, unshare
from support import ROOT, json_lines, write_pool
from support import codepick as command

import codepick

RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # which makes 127.0.0.1 its address, unprobed
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "500",
}
QUERIES = [f"SELECT {total}(n) FROM t" for total in ("MAX", "SUM", "TOTAL")]
SLOW = 16


def adding(number, pause=0):
    bodies = (f"x + {number}", f"x - {number}", f"{number} + x")
    return {
        "prompt": "",
        "candidates": [
            f"import time\ndef f(x):\n    time.sleep({pause})\n    return {b}" for b in bodies
        ],
        "tests": [f"assert f(1) == {number + 1}"],
        "reference": {"tests": [f"assert f(2) == {number + 2}"]},
    }


def test_two_nodes_give_the_local_output_also_when_one_is_killed(tmp_path, own_cache):
    need("ray")
    isolated = unshare("--net", "--pid", "--fork", "--kill-child", "--mount-proc")
    data = tmp_path / "data"
    data.mkdir()
    (data / "t.csv").write_text("n\n1\n2\n")
    (data / "bad.db").write_text("no database" * 50)
    (tmp_path / "secret").write_text("x")
    databases = ["t.sqlite", {"t": "t.csv"}, "absent.db", "bad.db"]
    reads = [f"def f(x): return len(open({str(tmp_path / 'secret')!r}).read()) * 3"]
    write_pool(
        data / "pool.jsonl",
        *(adding(number) for number in range(1, 50)),
        *({"prompt": "", "candidates": QUERIES, "database": given} for given in databases),
        {"id": "malformed"},
    )
    slow = [adding(number, pause=0.2) for number in range(1, SLOW)]
    write_pool(data / "slow.jsonl", *slow, adding(1) | {"candidates": reads})
    # It stays open, so that its rows are still in its log and not in its file.
    with (
        closing(sqlite3.connect(data / "t.sqlite")) as live,
        tempfile.TemporaryDirectory() as short,
    ):
        live.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1), (2)"
        )
        ranked = command("rank", "pool.jsonl", "--json", "--no-cache", cwd=data)
        checked = command("check", "slow.jsonl", "--json", "--no-cache", cwd=data)
        path = os.pathsep.join(filter(None, [str(ROOT / "tests"), os.environ.get("PYTHONPATH")]))
        script = [sys.executable, Path(__file__).with_name("two_nodes.py"), tmp_path]
        done = subprocess.run(
            [*isolated, *script],
            env=os.environ | RAY | {"PYTHONPATH": path, "RAY_TMPDIR": short, "HOME": short},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=500,
        )
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "report.json").read_text())
    assert (tmp_path / "rank.out").read_text() == ranked.stdout, (tmp_path / "rank.err").read_text()
    assert [line.get("best") for line in json_lines(ranked.stdout)[-5:]] == [1, 1, None, None, None]
    assert {copy.name for copy in own_cache.glob("databases/*/*")} >= {"t.sqlite", "t.csv"}
    assert (tmp_path / "killed.out").read_text() == checked.stdout
    assert report["unfit"] == 2 and "on the node" in (tmp_path / "unfit.err").read_text()
    assert "will be retried" in (tmp_path / "killed.err").read_text()
    assert json_lines(checked.stdout)[-1]["verdicts"][0]["error"] in (
        "PermissionError",
        "FileNotFoundError",
    )
    assert (report["rank"], report["killed"]) == (1, 0) and 0 < report["lines at the kill"] < SLOW


def test_a_cluster_that_is_not_there_is_told_at_once():
    need("ray")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(codepick.CodepickError, match="cannot join the Ray cluster"):
            list(codepick.rank_pool([adding(1)], ray=f"127.0.0.1:{unused.getsockname()[1]}"))
