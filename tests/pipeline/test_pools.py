"""Long jobs: shards, output files, being killed, and a disk that fills up."""

import json
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
from harness import CODEPICK, eventually, unshare
from support import codepick as command
from support import json_lines, write_pool

import codepick
from codepick.cli import application
from codepick.formats.output import writing_records


def problem(number, pause=0):
    program = f"import time\ndef f():\n    time.sleep({pause})\n    return {number}"
    return {
        "prompt": "",
        "candidates": [program],
        "reference": {"tests": [f"assert f() == {number}"]},
    }


def test_shards_share_out_the_pool_and_keep_its_ids(tmp_path):
    pool = write_pool(tmp_path / "p.jsonl", *map(problem, range(4)), {"id": "bad"})
    ids = [[result.id for result in codepick.check_pool(pool, shard=f"{i}/3")] for i in range(3)]
    assert ids == [[0, 3], [1, "bad"], [2]]
    assert json.loads(command("eval", pool, "--shard", "0/3", "--json").stdout)["problems"] == 2
    done = command("rank", pool, "--shard", "5/6", "-o", tmp_path / "none.jsonl")
    assert (done.returncode, (tmp_path / "none.jsonl").read_text()) == (0, "")


@pytest.mark.parametrize("shard", ["3/3", "0/0", "-1/3", "1", "", "a/b"])
def test_a_bad_shard_is_refused(shard):
    with pytest.raises(codepick.InputError, match="from 0 to N - 1"):
        codepick.rank_pool([], shard=shard)


def test_only_a_few_problems_are_read_ahead():
    numbers = iter(range(10**6))
    with closing(codepick.check_pool(map(problem, numbers), workers=1)) as results:
        assert next(results).id == 0
    assert next(numbers) < 100


def test_after_kill_9_the_same_command_finishes_and_repeats_little(tmp_path, own_cache, started):
    count, output = 40, tmp_path / "out" / "verdicts.jsonl"
    output.parent.mkdir()
    pool = write_pool(tmp_path / "p.jsonl", *(problem(n, pause=0.05) for n in range(count)))
    arguments = ["check", pool, "--workers", "1", "-o", output]

    def entries():
        try:
            with closing(
                sqlite3.connect(f"file:{own_cache}/runs.sqlite?mode=ro", uri=True)
            ) as cache:
                return cache.execute("SELECT count(*) FROM entries").fetchone()[0]
        except sqlite3.Error:
            return 0

    with subprocess.Popen([*CODEPICK, *arguments]) as process:
        eventually(lambda: entries() >= 20)  # two for each problem: a verdict, and the result
        process.kill()
    assert process.returncode == -signal.SIGKILL and not output.exists()
    finished = entries() // 2

    assert application()(list(map(str, arguments)), standalone_mode=False) == 0
    assert 0 < started.count("function") <= count - finished
    assert json_lines(output.read_text()) == [
        result.to_dict() for result in codepick.check_pool(pool, cache=False, workers=8)
    ]
    assert list(output.parent.iterdir()) == [output]


def test_a_writer_leaves_alone_another_that_is_alive(tmp_path):
    with writing_records(tmp_path / "out") as slower:
        with writing_records(tmp_path / "out") as quicker:
            quicker(1)
        slower(2)
    assert (tmp_path / "out").read_text() == "2\n"


def on_a_small_disk(folder, script):
    """Runs a script with a disk of 1 MB at `folder`, and gives what it printed."""
    folder.mkdir()
    prelude = f'set -e; mount -t tmpfs -o size=1m none {folder}; codepick() {{ {" ".join(CODEPICK)} "$@"; }}'
    command = [*unshare("--mount"), "bash", "-c", f"{prelude}\n{script}"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder.parent)
    assert done.returncode == 0, done.stderr
    return done


def test_a_full_disk_is_named_and_loses_nothing_that_was_finished(tmp_path):
    write_pool(tmp_path / "p.jsonl", *map(problem, range(6)))
    done = on_a_small_disk(
        tmp_path / "disk",
        """
        codepick check p.jsonl --shard 0/2 --cache-dir disk -o disk/out
        cp disk/out before
        cat /dev/zero > disk/filler || true
        codepick check p.jsonl --cache-dir disk -o whole 2> cache.err
        codepick check p.jsonl -o disk/out 2> output.err || echo $? > status
        cmp disk/out before
        rm disk/filler
        codepick cache --cache-dir disk --json
        """,
    )
    assert "is full, so new results are not saved" in (tmp_path / "cache.err").read_text()
    assert len(json_lines((tmp_path / "whole").read_text())) == 6
    assert "cannot write disk/out: No space left" in (tmp_path / "output.err").read_text()
    assert (tmp_path / "status").read_text() == "2\n"
    assert json.loads(done.stdout)["entries"] == 6


def test_a_read_only_cache_falls_back_to_a_local_one(tmp_path):
    write_pool(tmp_path / "p.jsonl", problem(1))
    done = on_a_small_disk(
        tmp_path / "disk",
        """
        mount -o remount,bind,ro disk
        export XDG_CACHE_HOME=$PWD/disk/home TMPDIR=$PWD
        codepick check p.jsonl --cache-dir disk/cache --json
        """,
    )
    [local] = tmp_path.glob("codepick.cache.*")
    assert f"disk/cache is read-only, so {local} is used instead" in done.stderr
    assert (local / "runs.sqlite").exists() and local.stat().st_mode & 0o777 == 0o700


def test_warnings_of_a_missing_module_are_merged_also_from_the_cache(tmp_path):
    lacking = "import absent_package\ndef f(): return 1"
    pool = write_pool(
        tmp_path / "pool.jsonl", *(problem(1) | {"candidates": [lacking] * n} for n in (1, 2))
    )
    for _ in range(2):
        assert "not installed: absent_package (3)" in command("check", pool).stderr
