"""The examples outside the guides are run as they stand, with a scripted server for their models."""

import os
import re
import shlex
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import typer
from harness import serving
from models.fakes import RIGHT, TESTS, WRONG, ScriptedServer, asks_for_tests, chat
from support import ROOT, write_pool

from codepick import read_pool
from codepick.cli import application

OUR_SERVER = "http://127.0.0.1:8765"
PAGES = [
    ROOT / "README.md",
    *sorted(p for p in (ROOT / "docs").rglob("*.md") if p.parent.name != "guides"),
]
# Each of these needs a download, a service, a repository, a compiler or a benchmark's files, and has tests of its own.
NEEDS_MORE = re.compile(
    r"local:|train|--ranker|serve|--ray|SLURM|postgresql:|duckdb|HumanEvalPlus|spider|alibrat|--repo|--agent|attempts|--language|\.cpp"
).search


def examples(language):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [block for page in PAGES for block in pattern.findall(page.read_text())]


COMMANDS = [
    line.partition("  #")[0].strip()
    for block in examples("sh")
    for line in block.replace("\\\n", "").splitlines()
    if line.startswith("codepick ")
]


def answer(body):
    if "SQL" in str(body):
        return chat("SELECT city FROM orders")
    return chat(*[TESTS if asks_for_tests(body["messages"]) else RIGHT] * body.get("n", 1))


@pytest.fixture
def run(tmp_path):
    """Runs an example among the files that the manual speaks of."""
    test = "def test_it():\n    assert double(3) == 6\n"
    files = {"a.py": WRONG, "b.py": RIGHT, "c.py": RIGHT, "src/shop/money.py": "CENT = 1\n"}
    files |= {"test_x.py": test, "tests/test_report.py": test, "orders.csv": "city\nOslo\n"}
    files |= {f"{name}.sql": "SELECT city FROM orders" for name in "abc"}
    files["results.csv"] = "task,reply\nWrite double(x).,def double(x): return 2 * x\n"
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / ".venv").symlink_to(sys.prefix)
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as connection:
        connection.executescript("CREATE TABLE orders (city); INSERT INTO orders VALUES ('Oslo')")
    candidates = [{"text": text, "logprob": -1.0} for text in (WRONG, RIGHT)]
    problem = {"prompt": "Write double(x).", "candidates": candidates, "tests": [test]}
    write_pool(tmp_path / "pool.jsonl", problem | {"reference": {"tests": [test]}})
    write_pool(tmp_path / "pool.jsonl.gz", problem)

    with closing(ScriptedServer(answer)) as server, ExitStack() as stack:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        own = {"PATH": path, "OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "none"}
        environment = os.environ | own | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}

        def run(*command):
            given = [part.replace("http://localhost:8000/v1", server.url) for part in command]
            if OUR_SERVER in given[-1]:
                ours = stack.enter_context(serving("--upstream", server.url))
                given[-1] = given[-1].replace(OUR_SERVER, ours.url)
            done = subprocess.run(
                given, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300
            )
            assert done.returncode == 0, done.stderr

        yield run


@pytest.mark.parametrize("code", examples("python"), ids=lambda code: code.split("\n")[0])
def test_a_python_example_runs(code, run):
    run(sys.executable, "-W", "error::UserWarning", "-c", code)


@pytest.mark.parametrize("command", [line for line in COMMANDS if not NEEDS_MORE(line)])
def test_a_command_runs(command, run):
    run("bash", "-o", "pipefail", "-c", command)


@pytest.mark.parametrize("command", list(filter(NEEDS_MORE, COMMANDS)))
def test_any_other_command_has_only_flags_that_exist(command):
    _, name, *arguments = shlex.split(command)
    parsed = typer.main.get_command(application()).commands[name].make_context(name, arguments)
    assert not parsed.args


def test_the_pool_s_example_is_a_pool(tmp_path):
    [line] = [block for block in examples("json") if '"id": "double"' in block]
    (tmp_path / "pool.jsonl").write_text(line)
    assert [problem.id for problem in read_pool(tmp_path / "pool.jsonl")] == ["double"]
