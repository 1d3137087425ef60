"""A wrong result says what was expected, and how it differs."""

from contextlib import closing

import pytest
from tasks import bound_kind

from codepick.languages.cases import ReplyMemory
from codepick.problem import Reference

SCHEMA = "CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1), (2), (3);"


def failure(candidate, reference, **fields):
    kind = bound_kind(candidates=[candidate], **fields)
    with (
        closing(kind.sandbox),
        closing(kind.runner(ReplyMemory())) as runner,
        closing(runner.start(kind.extract(candidate))) as run,
    ):
        results = run.results(runner.reference(Reference(**reference)), 3)
        wrong = next(result for result in results if result.status == "wrong")
    return wrong.value, wrong.expected, wrong.mismatch


@pytest.mark.parametrize(
    ("actual", "expected", "mismatch"),
    [
        (None, 1, "none-returned"),
        ([], [1], "empty-output"),
        ("", "a", "empty-output"),
        ("1", 1, "wrong-type"),
        ([1], [1, 2], "wrong-length"),
        ({"a": 1}, {}, "wrong-length"),
        (1, 11, "small-integer-gap"),
        (1, 12, "large-integer-gap"),
        ("a", "abcd", "small-string-gap"),
        ("a", "abcde", "large-string-gap"),
        (0.5, 1, "other-output"),
        (True, False, "other-output"),
        ([1], [2], "other-output"),
    ],
)
def test_each_class_is_told_by_asserts_values_and_solutions_alike(actual, expected, mismatch):
    for reference in (
        {"tests": [f"assert f() == {expected!r}"]},
        {"tests": [{"args": [], "expected": expected}]},
        {"solution": f"def f(): return {expected!r}", "inputs": [[]]},
    ):
        found = failure(f"def f(): return {actual!r}", reference, entry_point="f")
        assert found == (repr(actual), repr(expected), mismatch)


@pytest.mark.parametrize(
    "test",
    [
        "assert 5 == f(2), 'é'",
        "assert'é'and 1\nassert(f(2))==5",
        "assert abs(f(2) - 5) < 1e-6",
        "assert math.isclose(f(2), 5)",
        "assert f(1) == 1 and f(2) == 5",
        "assert all(f(x) == y for x, y in [(1, 1), (2, 5)])",
        "expected = 5\ngot = f(2)\nassert expected == got",
        "def check(candidate):\n    assert candidate(1) == 1\n    assert candidate(\n2) == 5",
        "def test_it():\n    assert f(2) == pytest.approx(5)",
        "@pytest.mark.parametrize('x, y', [(1, 1), (2, 5)])\ndef test_it(x, y): assert f(x) == y",
        "class T(unittest.TestCase):\n    def test_it(self): self.assertEqual(5, f(2))",
        "def test_it(capsys):\n    assert f(2) == 5",
    ],
)
def test_the_failing_comparison_is_found_in_each_usual_form(test):
    found = failure("def f(x): return x", {"tests": [test]}, entry_point="f")
    assert found == ("2", "5", "small-integer-gap")


@pytest.mark.parametrize(
    ("returned", "test", "found"),
    [
        ("False", "assert f()", ("False", "True", "other-output")),
        ("[2, 1]", "assert sorted(f()) == [1]", ("[1, 2]", "[1]", "wrong-length")),
        ("iter([1])", "assert f() == [1]", ("<list_iterator object>", "[1]", "wrong-type")),
        ("None", "assert len(f()) == 1", ("None", None, "none-returned")),
        ("1", "assert f() == 1\nassert f() > 1", ("1", None, "other-output")),
        ("1", "assert f() != 1", ("1", None, "other-output")),
    ],
)
def test_the_value_is_the_one_that_was_compared(returned, test, found):
    assert failure(f"def f(): return {returned}", {"tests": [test]}, entry_point="f") == found


@pytest.mark.parametrize(
    ("kind", "candidate", "reference", "found"),
    [
        ("stdio", "print(7)", "print(70)", ("'7'", "'70'", "large-integer-gap")),
        ("stdio", "print(7)", "print(7, 8)", ("'7'", "'7 8'", "wrong-length")),
        ("stdio", "print()", "print(7)", ("''", "'7'", "empty-output")),
        ("script", "ans = 14 / 2", "ans = 8", ("7.0", "8", "small-integer-gap")),
        ("sql", "SELECT MAX(n) FROM t", "SELECT 6", ("3", "6", "small-integer-gap")),
        ("sql", "SELECT n FROM t", "SELECT 6", ("1, 2, 3", "6", "wrong-length")),
        ("sql", "SELECT n FROM t WHERE 0", "SELECT 6", ("no rows", "6", "empty-output")),
        ("sql", "SELECT NULL", "SELECT 6", ("None", "6", "none-returned")),
    ],
)
def test_the_other_kinds_tell_it_too(kind, candidate, reference, found):
    fields = {"stdio": {"inputs": [""]}, "script": {}, "sql": {"schema": SCHEMA}}[kind]
    assert failure(candidate, {"solution": reference}, kind=kind, **fields) == found
