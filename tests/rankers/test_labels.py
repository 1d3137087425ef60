from collections import defaultdict

import pytest
from support import codepick, function, json_lines, verdict, write_pool

from codepick import check, check_pool
from codepick.languages.cases import EXECUTION_FAULTS, INTENT_FAULTS
from codepick.rankers.inputs import Listing
from codepick.rankers.labels import CLASSES, class_of, feedback_target, in_own_numbering

RAISING = {
    "name-error": "return y",
    "value-error": "return int('one')",
    "eof-error": "raise EOFError",
    "type-error": "return 1 + 'a'",
    "index-error": "return [][0]",
    "key-error": "return {}[0]",
    "syntax-error": "return (1 +* 2)",
    "other-error": "return 1 // 0",
}
GIVEN_AND_EXPECTED = {
    "none-returned": ("None", "1"),
    "empty-output": ("[]", "[1]"),
    "wrong-type": ("'1'", "1"),
    "wrong-length": ("[1, 2]", "[1]"),
    "small-integer-gap": ("11", "1"),
    "large-integer-gap": ("12", "1"),
    "small-string-gap": ("'abcd'", "'a'"),
    "large-string-gap": ("'abcde'", "'a'"),
    "other-output": ("[2]", "[1]"),
}


def test_each_execution_class_with_its_line():
    bodies = [f"x = 1\n{body}" for body in [*RAISING.values(), "while x: pass"]]
    candidates = [*map(function, bodies), function("return 1", name="g")]
    found = check("", candidates, ["assert f(1) == 1"], entry_point="f", timeout=0.2)
    assert [v.fault for v in found] == [*RAISING, "timeout", "function-not-found"]
    assert {v.fault for v in found} == set(EXECUTION_FAULTS)
    assert [v.line for v in found[: len(RAISING)]] == [3] * len(RAISING)
    assert found[4].feedback == "Line 3, `return [][0]`, raises IndexError: list index out of range"


def test_each_intent_class():
    assert tuple(GIVEN_AND_EXPECTED) == INTENT_FAULTS
    for fault, (given, expected) in GIVEN_AND_EXPECTED.items():
        found = verdict(function(f"return {given}"), [f"assert f(1) == {expected}"])
        assert found.fault == fault
        assert found.feedback == f"The program gives {given} where {expected} is expected."


def test_equal_programs_keep_their_own_lines():
    candidates = [function("return y"), function("# Why?\n\nreturn  y")]
    found = check("", candidates, ["assert f(1)"], entry_point="f")
    assert [v.feedback.split(" raises")[0] for v in found] == [
        "Line 2, `return y`,",
        "Line 4, `return  y`,",
    ]


def test_check_shows_the_faults_of_queries_and_scripts(tmp_path):
    queries = {
        "prompt": "",
        "schema": "CREATE TABLE t (a); INSERT INTO t VALUES (1);",
        "candidates": [
            "SELECT a FROM t",
            "SELECT b FROM t",
            "SELECT a FROM",
            "SELECT a + 1 FROM t",
        ],
        "reference": {"solution": "SELECT 1"},
    }
    scripts = {"prompt": "", "candidates": ["answer = y", "other = 1"], "reference": {"answer": 1}}
    done = codepick("check", write_pool(tmp_path / "pool.jsonl", queries, scripts), "--json")
    first, second = (line["verdicts"] for line in json_lines(done.stdout))
    assert first[0] == {"passed": True, "status": "pass"}
    assert [v["fault"] for v in first[1:]] == ["name-error", "syntax-error", "small-integer-gap"]
    assert first[1]["feedback"] == "The program raises OperationalError: no such column: b"
    assert [v["fault"] for v in second] == ["name-error", "function-not-found"]


@pytest.mark.parametrize(
    ("task", "size", "of_key_error", "of_wrong_type"),
    [
        ("binary", 2, "wrong", "wrong"),
        ("ternary", 3, "execution-error", "intent-error"),
        ("intent", 11, "execution-error", "wrong-type"),
        ("execution", 12, "key-error", "intent-error"),
        ("execution-line", 12, "key-error", "intent-error"),
    ],
)
def test_the_classes_of_each_task(task, size, of_key_error, of_wrong_type):
    classes = CLASSES[task]
    found = [classes[class_of(label, classes)] for label in ("correct", "key-error", "wrong-type")]
    assert (len(classes), found) == (size, [classes[0], of_key_error, of_wrong_type])


def test_feedback_targets_count_the_lines_that_are_shown():
    listing = Listing(("def f(x):", "\treturn y"), (1, 4))
    raising, wrong, right = check(
        "",
        [function(f"# Why?\n\nreturn {value}") for value in ("y", "2", "1")],
        ["assert f(1) == 1"],
        entry_point="f",
    )
    target = feedback_target(raising, listing)
    assert target == (
        "Line 2 fails: return y\nError_Message:\nname 'y' is not defined\n"
        "Error_TYPE:\nNameError\nResult:\nExecution Error(1)"
    )
    assert in_own_numbering(target, listing) == (target.replace("Line 2", "Line 4"), 4)
    assert in_own_numbering("Line 9 fails", listing) == ("The program fails.", None)
    assert feedback_target(wrong, listing) == (
        "The program is wrong.\nError_Message:\nexpected 1\nactual 2\n"
        "Error_TYPE:\nOutputMismatch\nResult:\nIntent Error(2)"
    )
    assert feedback_target(right, listing) == "The program is right.\nResult:\nCorrect(0)"


def test_a_cached_verdict_is_not_taken_for_an_argument_that_only_looks_alike():
    def status(argument):
        reference = {"tests": [{"args": [argument], "expected": 0}]}
        problem = {
            "prompt": "def f(c):\n",
            "candidates": ["    return c['a']"],
            "reference": reference,
        }
        return next(check_pool([problem])).verdicts[0].status

    assert [status(defaultdict(int)), status({})] == ["pass", "error"]
