"""The library works wherever it is called from."""

import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import codepick

CANDIDATES = ["def double(x): return x + 2", "def double(x): return 2 * x"]
TESTS = ["assert double(2) == 4", "assert double(5) == 10"]


def pick(_=None):
    return codepick.rank("Write double(x).", CANDIDATES, tests=TESTS, cache=False).best


def test_from_many_threads_at_once():
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(pick, range(12))) == [1] * 12


def test_inside_an_event_loop():
    async def main():
        return pick(), await asyncio.to_thread(pick)

    assert asyncio.run(main()) == (1, 1)


def test_with_no_main_guard_and_after_a_fork(tmp_path):
    script = f"""
import codepick, multiprocessing, sys
def pick(_): return codepick.rank("", {CANDIDATES!r}, tests={TESTS!r}, cache=False).best
print(pick(0))
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(pick, range(4)))
print(pick(0), sorted({{"torch", "openai", "sqlglot", "codepick.kinds.sql"}} & set(sys.modules)))
"""
    done = subprocess.run(
        [sys.executable, "-"],
        input=script,
        capture_output=True,
        text=True,
        cwd=tmp_path,
        timeout=120,
    )
    assert (done.stdout, done.stderr) == ("1\n[1, 1, 1, 1]\n1 []\n", "")


def test_a_ranking_explains_itself():
    ranking = codepick.rank("", [*CANDIDATES, CANDIDATES[1]], TESTS, method="codet")
    assert [(group.candidates, group.passed, group.outcomes) for group in ranking.groups] == [
        ((1, 2), 2, {TESTS[1]: "pass"}),
        ((0,), 1, {TESTS[1]: "wrong: 7"}),
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"timeout": 0}, "timeout"),
        ({"timeout": float("nan")}, "timeout"),
        ({"memory": "lots"}, "such as 512MB"),
        ({"memory": 512}, "give a unit"),
        ({"workers": 0}, "workers"),
        ({"sandbox": "off"}, "should be 'auto'"),
        ({"setup": "import ("}, "setup: not valid Python"),
        ({"setup": "1 / 0"}, "ZeroDivisionError"),
        ({"inputs": ["nonsense"], "method": "vote"}, r"inputs\[0\]"),
        ({"kind": "stdio"}, r"tests\[0\]: the kind stdio takes"),
        ({"rule": "bird"}, "no rule 'bird'"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(codepick.InputError, match=cause):
        codepick.rank("", CANDIDATES, TESTS, **arguments)


def test_a_misspelt_option_is_not_ignored():
    with pytest.raises(TypeError, match="time_out"):
        codepick.rank("", CANDIDATES, TESTS, time_out=1)


@pytest.mark.parametrize("name", ["dataset", "idx", "uid", "beta", "database_id", "schema_id"])
def test_a_field_of_the_user_s_own_is_no_misspelling(name):
    assert codepick.Problem(prompt="", candidates=[""], **{name: 1}).meta == {name: 1}


@pytest.mark.parametrize("name", ["test", "tetss", "testz", "testss", "Entry Pont"])
def test_a_slip_in_a_field_s_name_is_refused(name):
    with pytest.raises(codepick.InputError, match=r"did you mean '(tests|entry_point)'"):
        codepick.Problem(prompt="", candidates=[""], **{name: 1})


def test_a_problem_goes_back_to_its_line(tmp_path, monkeypatch):
    line = {
        "id": 3,
        "prompt": "One.",
        "schema": "CREATE TABLE t (a)",
        "candidates": [{"text": "SELECT 1", "logprob": -1.0}],
        "reference": {"answer": 1},
    }
    (tmp_path / "pool.jsonl").write_text(json.dumps(codepick.Problem(**line).to_dict()))
    monkeypatch.setenv("HOME", str(tmp_path))
    assert [problem.to_dict() for problem in codepick.read_pool("~/pool.jsonl")] == [line]
    found = codepick.evaluate("~/pool.jsonl", "first", k=5, min_confidence=0)
    assert found.methods["first"]["pass@5"] == 1


def test_a_setup_that_imports_what_is_not_installed_says_so():
    given = {
        "kind": "script",
        "entry_point": "answer",
        "setup": "import os, absent\nos.getcwd(), absent",
    }
    with pytest.raises(codepick.InputError, match=r"setup: .*No module named 'absent'"):
        codepick.rank("", ["answer = 1", "answer = 2"], **given)
