"""The library works wherever it is called from."""

import asyncio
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
print(pick(0), sorted({{"torch", "openai", "sqlglot"}} & set(sys.modules)))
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
        ({"sandbox": "off"}, "one of auto"),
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
