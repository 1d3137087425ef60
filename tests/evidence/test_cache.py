import sqlite3
from contextlib import closing

import pytest

import codepick
from codepick.sandbox import Sandbox

CANDIDATES = [
    "def f(x):\n    return x + 1",
    "def f(x):  # the same tree\n    return (x+1)",
    "def f(x): return x",
]
TESTS = ["assert f(1) == 2", "assert f( 1 ) != 3", "assert f(2) == 3"]


@pytest.fixture
def started(monkeypatch):
    """The service of each child that is started."""
    services, start = [], Sandbox.start

    def counted(self, service, **how):
        services.append(service.module)
        return start(self, service, **how)

    monkeypatch.setattr(Sandbox, "start", counted)
    return services


def test_equal_trees_run_once_and_keep_their_own_text(started):
    ranking = codepick.rank("", CANDIDATES[1::-1], TESTS, cache=False)
    assert started.count("function") == 1
    assert ranking.code == CANDIDATES[1]


def test_many_methods_and_the_grading_cost_one_process_a_program(started):
    problem = {
        "prompt": "",
        "candidates": CANDIDATES,
        "tests": TESTS,
        "reference": {"tests": ["assert f(7) == 8"]},
    }
    codepick.evaluate([problem], "codet,b4,srank,vote,alphacode,most-tests", cache=False)
    assert started.count("function") == 2


def test_a_second_run_starts_nothing_and_gives_the_same(started):
    first = codepick.rank("", CANDIDATES, TESTS), codepick.check("", CANDIDATES, TESTS)
    started.clear()
    assert (codepick.rank("", CANDIDATES, TESTS), codepick.check("", CANDIDATES, TESTS)) == first
    assert started == []


@pytest.mark.parametrize(
    "change", [{"cache": False}, {"memory": "2GB"}, {"setup": "k = 1"}, {"sandbox": "none"}]
)
def test_other_conditions_run_again(started, change):
    codepick.rank("", CANDIDATES, TESTS)
    started.clear()
    codepick.rank("", CANDIDATES, TESTS, **change)
    assert started.count("function") == 2


def test_no_cache_writes_nothing(own_cache):
    codepick.rank("", CANDIDATES, TESTS, cache=False)
    assert list(own_cache.iterdir()) == []


def test_a_damaged_cache_is_a_warning(own_cache):
    (own_cache / "runs.sqlite").write_bytes(b"not a database" * 100)
    with pytest.warns(codepick.CodepickWarning, match="cannot be used"):
        assert codepick.rank("", CANDIDATES[::-1], TESTS).best == 1


def test_the_cache_has_a_version_and_a_newer_one_is_left_alone(own_cache):
    codepick.rank("", CANDIDATES, TESTS)
    with closing(sqlite3.connect(own_cache / "runs.sqlite")) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (1,)
        connection.execute("PRAGMA user_version = 99")
    before = (own_cache / "runs.sqlite").read_bytes()
    with pytest.warns(codepick.CodepickWarning, match="newer codepick"):
        codepick.rank("", CANDIDATES, TESTS[:1])
    assert (own_cache / "runs.sqlite").read_bytes() == before
