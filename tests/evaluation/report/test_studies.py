"""The figures behind the report, on problems small enough to work out."""

import pytest
from support import function

from codepick import Problem
from codepick.methods import parse_method
from codepick.pipeline import one_problem
from codepick.pipeline.engine import Engine
from codepick.settings import Settings

SIGN = '''from __future__ import annotations
def unused(): return 0
def f(x):
    """Four statements with the definition, and two branches."""
    if x < 0:
        return f(-x)
    return x
'''
SUM = "total = 0\nfor word in input().split():\n    total += int(word)\nprint(total)\n"


def study(**fields):
    methods = {"codet": parse_method("codet")}
    with Engine(Settings(workers=2)) as engine:
        problem = Problem(prompt="", **fields)
        return one_problem.measure_problem(problem, engine, methods, [1], for_report=True).study


@pytest.mark.parametrize(
    ("tests", "expected"),
    [
        (["assert f(1) == 1"] * 3 + ["assert f(2) == 0"], (0.75, 3 / 4, 1 / 2)),
        (["assert f(-1) == 1"], (1, 1, 1)),
        (["assert f(None) == 1"], (0, 2 / 4, 0)),
    ],
)
def test_the_tests_accuracy_and_coverage(tests, expected):
    reference = {"solution": SIGN, "tests": ["assert f(-3) == 3"]}
    found = study(entry_point="f", candidates=[SIGN], tests=tests, reference=reference)
    assert tuple(found.test_quality.values()) == pytest.approx(expected)


def test_coverage_of_a_program_that_prints():
    tests = [{"input": "\n", "output": "0"}]
    found = study(candidates=[SUM], tests=tests, reference={"solution": SUM, "tests": tests})
    assert found.test_quality == {"accuracy": 1, "statements": 3 / 4, "branches": 1 / 2}


def test_curves_and_faults():
    found = study(
        entry_point="f",
        candidates=[function("return x"), function("return x[0]"), function("return abs(x)")],
        ordered=True,
        tests=["assert f(-1) == 1", "assert f(-2) == 2"],
        reference={"tests": ["assert f(-3) == 3"]},
    )
    assert {n: f["codet"] for n, f in found.by_samples.items()} == {1: 0, 2: 0, 3: 1}
    assert {n: f["codet"] for n, f in found.by_tests.items()} == pytest.approx({0: 1 / 3, 1: 1, 2: 1})  # fmt: skip
    assert found.faults == {"small-integer-gap": 1, "type-error": 1}
    assert [program["marks"] for program in found.details["programs"]] == ["pp", "ww", "ee"]


@pytest.mark.parametrize(
    ("solution", "test", "measures"),
    [
        ("def f(n):\n    for i in range(n):\n        yield i\n", "assert list(f(1)) == [0]", 3),
        ("async def f(n):\n    return n\n", "import asyncio\nassert asyncio.run(f(1)) == 1", 3),
        ("class f:\n    def n(self): return 0\n", "assert f().n() == 0", 1),
        ("def f(:", "assert f(1) == 1", 0),
    ],
    ids=["generator", "async", "class", "broken"],
)
def test_coverage_is_whole_or_left_out(solution, test, measures):
    reference = {"solution": solution, "labels": [True]}
    found = study(entry_point="f", candidates=[solution], tests=[test], reference=reference)
    assert list(found.test_quality.values()) == [1] * measures
