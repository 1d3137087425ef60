"""The architecture page's examples work, each as one module and one line in a registry."""

import json
import os
import re
import shutil

import pytest
from support import ROOT, codepick, write_pool

PAGE = (ROOT / "docs" / "architecture.md").read_text()
# In each registry, the entry before which the page's own goes.
LINES = {
    "methods/__init__.py": ('"baselines:First"', '"most_values:MostValues"'),
    "languages/__init__.py": ('"bash": ', '"toml": "codepick.languages.toml:Toml"'),
    "problem.py": ('"patch"]', '"config"'),
    "formats/convert/registry.py": ('"table": ', '"riddles": ".benchmarks.riddles"'),
}


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    package = shutil.copytree(ROOT / "src" / "codepick", folder / "codepick")
    for name, code in re.findall(r"```python\n# (\S+\.py)\n(.*?)```", PAGE, re.DOTALL):
        (package / name).write_text(code)
    for name, (neighbour, entry) in LINES.items():
        assert entry in PAGE
        text = (package / name).read_text()
        (package / name).write_text(text.replace(neighbour, f"{entry}, {neighbour}", 1))

    def run(*arguments):
        done = codepick(*arguments, env=os.environ | {"PYTHONPATH": str(folder)})
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_a_method(extended, tmp_path):
    problem = {"prompt": "", "candidates": ["def f(x): return 1 / x", "def f(x): return x"]}
    pool = write_pool(tmp_path / "p.jsonl", problem | {"inputs": [[0], [1]]})
    assert extended("rank", pool, "-m", "most-values", "--json")["scores"] == [1, 2]


def test_a_kind_in_a_language_of_its_own(extended, tmp_path):
    files = [tmp_path / f"{name}.toml" for name in "abc"]
    for file, port in zip(files, (8, 80, 80), strict=True):
        file.write_text(f"port = {port}\n")
    assert extended("rank", *files, "--json")["code"] == "port = 80"
    verdicts = extended("check", *files, "--solution", files[0], "--json")["verdicts"]
    assert [verdict["passed"] for verdict in verdicts] == [True, False, False]


def test_a_converter(extended, tmp_path):
    tasks = write_pool(tmp_path / "tasks.jsonl", {"riddle": "Half of 8?", "key": 4})
    samples = write_pool(tmp_path / "s.jsonl", {"task_id": "Riddle/0", "completion": "answer = 4"})
    problem = extended("convert", tasks, samples)
    assert (problem["reference"], problem["candidates"]) == ({"answer": 4}, ["answer = 4"])


def test_the_files_that_the_page_names_exist():
    [table] = re.findall(r"## One ranking(.*?)## Rules", PAGE, re.DOTALL)
    named = re.findall(r"`(\w+/[\w/]+\.py)`", table)
    assert named and all((ROOT / "src" / "codepick" / name).exists() for name in named)
