"""No output replaces an input, and a file that is replaced keeps its mode."""

import os
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest
from projects import commit_all, write_files
from support import ROOT, json_lines, write_pool
from support import codepick as command
from typer.testing import CliRunner

import codepick
from codepick.cli import application
from codepick.methods.auto import parameters

QUERY = {"prompt": "q", "candidates": ["select n from t"], "reference": {"answer": 1}}
FUNCTION = {"prompt": "Write f().", "candidates": ["def f(): return 1"], "tests": ["assert f()"]}
FILES = {
    "t.csv": "n\n1\n",
    "t.sql": "create table t(n);",
    "a.sql": "select 1",
    "a.py": "def f(): return 1",
    "test_a.py": "assert f() == 1",
    "project/rates.json": "{}",
    "own/program.chat.jinja": "{{ task.text }}",
    "samples/T_0/0.py": "def f(): return 1",
    "tasks.csv": "prompt,completion,database\nq,select 1,shop.db\n",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, FILES))
    commit_all(tmp_path / "project")
    write_files(tmp_path, {"project/new.py": ""})
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript("create table t(n); insert into t values(1)")
    write_pool(tmp_path / "sql.jsonl", FUNCTION, QUERY | {"database": "shop.db"})
    write_pool(tmp_path / "csv.jsonl", QUERY | {"Database": {"t": "t.csv"}})
    write_pool(tmp_path / "bad.jsonl", {"database": "shop.db"})
    write_pool(tmp_path / "f.jsonl", FUNCTION)
    write_pool(tmp_path / "patch.jsonl", {"kind": "patch", "repository": "project"})
    write_pool(tmp_path / "answers.jsonl", {"custom_id": "a", "error": "none"})
    (tmp_path / "own.json").write_text(parameters.as_text({"sql": parameters.load()["sql"]}))
    shutil.copytree(ROOT / "src/codepick/rankers/ready/lever-sql", "ranker")
    os.symlink("shop.db", "link")
    os.link("shop.db", "twin")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "rank sql.jsonl -o shop.db",
        "rank sql.jsonl -o link",
        "rank sql.jsonl -o twin",
        "rank sql.jsonl -o shop.db-wal",
        "rank sql.jsonl --shard 0/2 --samples shop.db",
        "rank sql.jsonl -o picks.jsonl --report shop.db",
        "rank sql.jsonl --judge gpt-5 --judge-batch shop.db",
        "rank bad.jsonl --export-chat shop.db",
        "check csv.jsonl -o t.csv",
        "eval csv.jsonl --report t.csv",
        "calibrate csv.jsonl -o t.csv",
        "generate sql.jsonl --model gpt-5 -n 0 --test-samples 0 -o shop.db",
        "convert tasks.csv -o shop.db",
        "convert tasks.csv samples -o samples/T_0/0.py",
        "rank a.sql --database t.csv -o t.csv",
        "rank a.sql --database t.sql -o t.sql",
        "rank a.py --tests test_a.py --samples test_a.py",
        "check f.jsonl -o f.jsonl",
        "check a.py --tests test_a.py -o a.py",
        "rank f.jsonl -m first --calibration own.json -o own.json",
        "rank f.jsonl --ranker ranker --export-pairs ranker/heads.safetensors",
        "rank f.jsonl --context a.py -o a.py",
        "rank f.jsonl --judge gpt-5 --judge-answers answers.jsonl -o answers.jsonl",
        "rank f.jsonl --replies paid.sqlite -o paid.sqlite",
        "rank f.jsonl --cache-dir . -o runs.sqlite",
        "rank f.jsonl --path project -o project/rates.json",
        "rank f.jsonl --path project -o project/new.py",
        "rank patch.jsonl -o project/rates.json",
        "rank patch.jsonl -o project/.git/HEAD",
        "generate f.jsonl --model gpt-5 -n 0 --templates own -o own/program.chat.jinja",
    ],
)
def test_an_input_is_not_replaced(folder, line):
    before = contents(folder)
    error = CliRunner().invoke(application(), line.split()).exception
    assert isinstance(error, codepick.InputError) and "would overwrite" in str(error)
    assert contents(folder) == before


def test_the_file_on_standard_input_is_not_replaced(folder):
    before = contents(folder)
    with open("f.jsonl") as pool:
        done = command("rank", "-", "-o", "f.jsonl", stdin=pool)
    assert done.returncode == 2 and "--output would overwrite f.jsonl" in done.stderr
    assert contents(folder) == before


def test_the_librarys_outputs_replace_no_input(folder):
    before = contents(folder)
    with pytest.raises(codepick.InputError, match="would overwrite"):
        codepick.evaluate([codepick.Problem(**QUERY, database="shop.db")], report="link")
    with pytest.raises(codepick.InputError, match="would overwrite"):
        list(codepick.rank_pool("f.jsonl", judge="gpt-5", judge_batch="f.jsonl"))
    assert contents(folder) == before


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_an_earlier_output_in_the_project_is_replaced_and_keeps_its_mode(folder, mode):
    old = write_files(folder, {"project/picks.json": "old"}) / "project/picks.json"
    old.chmod(mode)
    os.utime(old, (0, 0))
    done = CliRunner().invoke(
        application(), f"rank f.jsonl -m first --path project -o {old}".split()
    )
    assert done.exit_code == 0 and json_lines(old.read_text())[0]["best"] == 0
    assert stat.S_IMODE(old.stat().st_mode) == mode and old.stat().st_mtime > 0


def test_the_file_behind_standard_output_is_added_to(folder):
    (folder / "log").write_text("earlier\n")
    line = [sys.executable, *"-m codepick rank f.jsonl -m first -o /dev/stdout".split()]
    with open("log", "a") as log:
        subprocess.run(line, stdout=log, check=True)
    assert (folder / "log").read_text().startswith('earlier\n{"id"')


def test_clearing_the_cache_spares_the_users_own_databases(folder):
    ours = f"databases/{'a1' * 16}/shop.db"
    write_files(folder, {"databases/shop/shop.sqlite": "", "toolchains/gcc/gcc": "", ours: ""})
    kept = contents(folder).keys() - {folder / ours}
    assert CliRunner().invoke(application(), "cache --clear --cache-dir .".split()).exit_code == 0
    assert contents(folder).keys() - {folder / ".lock"} == kept
