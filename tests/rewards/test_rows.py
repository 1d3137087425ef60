"""A row's own limits and shapes, the tests inside a suite, and the reason for each reward."""

import pickle

import pytest
from rewards.scoring import score

from codepick import InputError
from codepick.formats.trainer_rows import fields_of
from codepick.rewards import Agreement, HiddenTests, compute_score_and_reasons

PROMPT, TESTS = "Write double(x).", ["assert double(2) == 4", "assert double(3) == 6"]
RIGHT, SQUARE = "def double(x): return 2 * x", "def double(x): return x * x"
ENDLESS = "def double(x):\n    while True: x += 1"


def reasons(scores):
    return [each.reason for each in scores]


def sleeping(seconds):
    return f"import time\ndef double(x):\n    time.sleep({seconds})\n    return 2 * x"


@pytest.mark.parametrize(
    ("columns", "seconds", "megabytes"),
    [
        ({"time_limit": 2.0, "memory_limit": 256.0}, 2, 256),
        ({"time_limit": "1.5 seconds", "memory_limit": "64 megabytes"}, 1.5, 64),
        ({"time_limit": "0.5 - 1 seconds", "memory_limit": "50000 bytes"}, 1, None),
        ({"time_limit": {"seconds": 1, "nanos": 5e8}, "memory_limit_bytes": 1 << 27}, 1.5, 128),
        ({"time_limit": 2000, "memory_limit": 262144}, 2, 256),
        ({"time_limit_ms": 50, "memory_limit": "1 GiB"}, 0.05, 1024),
        ({"time_limit": None, "memory_limit": float("nan"), "input_mode": "stdio"}, None, None),
        ({"tests": {"inputs": ["1"], "outputs": ["1"], "time_limit": "4 s"}}, 4, None),
    ],
)
def test_limits_are_read_as_data_sets_write_them(columns, seconds, megabytes):
    assert fields_of(columns, "")[1] == (seconds, megabytes and megabytes << 20)


def test_a_rows_limits_are_used_and_a_lower_one_of_ours_is_owned_up_to(caplog):
    large = "def double(x): return len(bytes(1) * (500 << 20)) and 2 * x"
    row = {"tests": TESTS, "time_limit": 0.2, "memory_limit": 64}
    assert reasons(score([RIGHT, sleeping(1), large], PROMPT, **row)) == [
        "passed",
        "timeout",
        "memory",
    ]
    assert not caplog.text
    reward = HiddenTests(timeout=0.1)
    assert reasons(score([ENDLESS], PROMPT, reward, **row)) == ["budget"]
    assert reward.reasons == {"budget": 1} and "1 of 1 rollouts" in caplog.text


def test_each_call_of_a_suite_has_the_limit_and_all_have_the_budget():
    suite = "def check(candidate):\n" + "".join(
        f"    assert candidate({x}) == {2 * x}\n" for x in range(12)
    )
    rollouts = [sleeping(0.1), ENDLESS]
    roomy, tight = (HiddenTests(timeout=0.3, time_budget=budget) for budget in (20, 0.4))
    assert reasons(score(rollouts, PROMPT, roomy, tests=suite)) == ["passed", "timeout"]
    assert reasons(score(rollouts[:1], PROMPT, tight, tests=suite)) == ["budget"]


ASSERTS = [f"assert double({x}) == {2 * x}" for x in range(4)]
CASES = "[(0, 0), (1, 2), (2, 4), (3, 6)]"


@pytest.mark.parametrize(
    "suite",
    [
        "\n".join(ASSERTS),
        "def check(candidate):\n    " + "\n    ".join(ASSERTS).replace("double", "candidate"),
        f"def check(f):\n    cases = {CASES}\n    for x, y in cases:\n        assert f(x) == y\ncheck(double)",
        "from solution import *\n" + "".join(f"def test_{n}(): {a}\n" for n, a in enumerate(ASSERTS)),
        "import unittest\nclass T(unittest.TestCase):\n" + "".join(f"    def test_{n}(self): {a}\n" for n, a in enumerate(ASSERTS)),
        f"import pytest\n@pytest.mark.parametrize('x, y', {CASES}, ids=list('abcd'))\ndef test(x, y): assert double(x) == y",
        "xs = [3, 2, 1, 0]\n" + "".join(f"assert double(xs.pop()) == {2 * x}\n" for x in range(4)),
    ],
    ids="asserts check loop pytest unittest parametrized stateful".split(),
)  # fmt: skip
def test_fractions_count_the_tests_inside_a_suite(suite):
    assert score([RIGHT, SQUARE], PROMPT, HiddenTests(fractional=True), tests=suite) == [1, 0.5]


def test_a_full_reward_depends_on_the_suite_as_it_is_written():
    counts = "n = 0\ndef tick():\n    global n\n    n += 1\n    return n"
    reward, prompt = HiddenTests(fractional=True), "Write tick()."
    assert score([counts], prompt, reward, tests="assert tick() == 1\nassert tick() == 2") == [1]
    assert score([counts], prompt, reward, tests="assert tick() == 1\nassert 1 == tick()") == [0.5]


SUBTRACTS = "class Solution:\n    def sub(self, a, b): return {}"
STARTER = "class Solution:\n    def sub(self, a: int, b: int) -> {}:\n        "


@pytest.mark.parametrize(
    ("given", "result", "body", "told"),
    [
        ("b = 1, a = 3", "2", "a - b", {"entry_point": "Solution().sub"}),
        ("3, 1", "2", "a - b", {"entry_point": "sub"}),
        ({"b": 1, "a": 3}, 2, "a - b", {"entry_point": "sub"}),
        ("a = [null, true]\nb = 1", "True", "a[b]", {"starter_code": STARTER.format("bool")}),
        ("x = 3, y = 1", "2", "str(a - b)", {"starter_code": STARTER.format("str")}),
        ("a = 1, b = 3", "0.33333", "a / b", {"starter_code": STARTER.format("float")}),
        ('a = "x", b = "y"', "xy", "a + b", {"entry_point": "sub"}),
    ],
)
def test_arguments_that_are_written_out_or_named(given, result, body, told):
    rollouts, tests = map(SUBTRACTS.format, [body, "-2"]), [{"input": given, "output": result}]
    assert score(list(rollouts), "Take b from a.", tests=tests, **told) == [1, 0]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"tests": [{"input": "a = 1", "output": "1"}]}, "entry_point"),
        ({"tests": [{"input": "root = [1]", "output": "1"}], "entry_point": "f"}, "a tree"),
        ({"tests": [{"input": "1 2", "output": "3"}], "entry_point": "f"}, "kind stdio"),
        ({"tests": [{"input": {"a": 1}, "output": 1}], "entry_point": "f"}, "keyword arguments"),
        ({"special_judge": True}, "needs its checker"),
        ({"interaction_format": "Ask, and flush."}, "needs its interactor"),
        ({"input_mode": "file"}, "standard input"),
        ({"checker": {"name": "wcmp"}}, "source of a program"),
        ({"time_limit": "soon"}, "time_limit"),
    ],
)
def test_a_row_that_cannot_be_read_fails_as_ours(row, cause):
    with pytest.raises(InputError, match=cause):
        score(["print(1)"], **{"tests": [{"input": "1\n", "output": "1"}]} | row)


DRAFT = f"Maybe:\n```python\n{RIGHT}\n```\nBut wait"


def test_each_reward_has_a_reason_and_the_trainer_gets_their_shares():
    rollouts = {
        f"<think>Hm.</think>\n{RIGHT}": "passed",
        SQUARE: "wrong",
        "def double(x): return y": "error",
        "def double(x: return": "error",
        ENDLESS: "timeout",
        "I cannot (sorry).": "no_code",
        f"<think>{DRAFT}": "cut_off",
        f"<think>{DRAFT}</think>\n": "cut_off",
    }
    metrics, extra = {}, {}
    scores = HiddenTests(timeout=0.2)(
        [PROMPT] * 8,
        list(rollouts),
        tests=[TESTS] * 8,
        log_metric=metrics.__setitem__,
        log_extra=extra.__setitem__,
    )
    assert scores == [1] + [0] * 7
    assert reasons(pickle.loads(pickle.dumps(scores))) == list(rollouts.values())
    assert extra == {"hidden_tests_reason": list(rollouts.values())}
    assert metrics["rewards/hidden_tests/cut_off"] == 0.25 and sum(metrics.values()) == 1
    found = compute_score_and_reasons("d", SQUARE, TESTS, fractional=True)
    assert {name for name, value in found.items() if value} == {"score", "acc", "wrong"}


def test_reasoning_that_the_prompt_opened_must_be_closed_too():
    rollouts = [DRAFT, f"{DRAFT}</think>{RIGHT}"]
    assert score(rollouts, PROMPT, tests=TESTS) == [1, 1]
    assert score(rollouts, f"{PROMPT}<|assistant|><think>\n", tests=TESTS) == [0, 1]
    assert score(rollouts, PROMPT, HiddenTests(thinking=True), tests=TESTS) == [0, 1]
    drafts = [f"<think>{DRAFT}"] * 3 + [SQUARE] * 2
    agreed = score(drafts, PROMPT, Agreement(), inputs=["double(3)"])
    assert reasons(agreed) == ["cut_off"] * 3 + ["passed"] * 2


def test_plain_asserts_on_a_solutions_method_take_one_request_of_each_rollout(monkeypatch):
    from codepick.languages.python.testing.host import PythonHost

    monkeypatch.setattr(PythonHost, "step", lambda *_, **__: pytest.fail("it went step by step"))
    tests = ["assert Solution().sub(3, 1) == 2", "assert 'é' != Solution().sub(0, 0)"]
    rollouts = [SUBTRACTS.format(body) for body in ("a - b", "a + b")]
    starter = SUBTRACTS.format("0").replace("return 0", "pass")
    assert HiddenTests()([starter] * 2, rollouts, tests=[tests] * 2) == [1, 0]
