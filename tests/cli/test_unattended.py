"""Commands as cron and scripts start them."""

import os
import subprocess

import pytest
from harness import CODEPICK
from models.fakes import DOUBLE, RIGHT, WRONG
from support import codepick, json_lines, write_pool

PROBLEM = {"prompt": DOUBLE, "candidates": [WRONG, RIGHT], "tests": ["assert double(3) == 6"]}


def test_standard_input_may_be_closed(tmp_path):
    def closed(*arguments):
        command = ["sh", "-c", '"$@" <&-', "sh", *CODEPICK, *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    done = closed("rank", write_pool(tmp_path / "pool.jsonl", PROBLEM), "--json")
    assert json_lines(done.stdout)[0]["best"] == 1
    assert "is closed" in closed("rank", "-").stderr


@pytest.mark.parametrize(("output", "status"), [("picks.jsonl", 0), ("pool.jsonl", 2)])
def test_a_tilde_is_home_in_every_path(tmp_path, output, status):
    pool = write_pool(tmp_path / "pool.jsonl", PROBLEM)
    done = codepick(
        "rank", "~/pool.jsonl", f"--output=~/{output}", env=os.environ | {"HOME": str(tmp_path)}
    )
    assert done.returncode == status and (tmp_path / output).exists()
    assert json_lines(pool.read_text()) == [PROBLEM]


def test_an_sql_export_shows_the_schema(tmp_path):
    problem = {
        "prompt": "How many?",
        "schema": "CREATE TABLE boats (name); INSERT INTO boats VALUES (1);",
    }
    pool = write_pool(
        tmp_path / "pool.jsonl", problem | {"candidates": ["SELECT count(*) FROM boats"]}
    )
    codepick(
        "rank", pool, "--min-confidence", 0, "--export-chat", tmp_path / "chat.jsonl", check=True
    )
    [row] = json_lines((tmp_path / "chat.jsonl").read_text())
    assert "CREATE TABLE boats" in row["messages"][0]["content"]
