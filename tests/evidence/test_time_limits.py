"""Time is saved on programs that never end, and never at a slow correct program's cost."""

import pytest

import codepick
from codepick.languages.python.endless_loops import watched

TESTS = [f"assert f({n}) == {2 * n}" for n in (1, 2, 30)]
FAST, NEARLY = "def f(x): return 2 * x", "def f(x): return 2 * x if x < 9 else 0"
ENDLESS = "def f(x):\n    while x != 0.5:\n        x += 1"


def slow(seconds, when="True", result="2 * x"):
    return f"import time\ndef f(x):\n    end = time.process_time() + {seconds}\n    while {when} and time.process_time() < end:\n        pass\n    return {result}"


@pytest.mark.parametrize(
    ("candidates", "best"),
    [
        ([NEARLY, ENDLESS, slow(0.15)], 2),
        ([NEARLY, slow(0.15, "x > 9")], 1),
        ([NEARLY, NEARLY, NEARLY, slow(0.15), slow(0.16)], 3),
        ([slow(0.15, result="0"), slow(0.15)], 1),
        ([slow(0.15), FAST], 0),
        (
            [
                NEARLY,
                "def f(x):\n    n = 0\n    while n < 3_000_000:\n        n += 1\n    return 2 * x",
            ],
            1,
        ),
        ([NEARLY, "import time\ndef f(x):\n    time.sleep(0.8)\n    return 2 * x"], 1),
    ],
)
def test_a_slow_correct_program_does_not_lose(candidates, best):
    timeout = 0.5 if ENDLESS in candidates else 3
    assert codepick.rank("", candidates, TESTS, method="codet", timeout=timeout).best == best


@pytest.mark.parametrize("program", [slow(0.03), slow(0.15, "x > 9")])
def test_nor_does_it_lose_in_auto(program):
    assert codepick.rank("", [NEARLY, NEARLY, program], TESTS).best == 2


@pytest.mark.parametrize("method", ["vote", "mbr-exec:match=mean:invent=2", "first:examples=true"])
def test_nor_does_it_lose_on_inputs_or_examples(method):
    candidates = ["def f(x): return 0", slow(0.12), slow(0.13)]
    assert codepick.rank("", candidates, examples=TESTS[:2], inputs=[[1]], method=method).best == 1


def test_a_hopeless_program_is_cut_short_unless_the_search_is_exhaustive():
    candidates = [FAST] * 9 + [slow(0.15, "x > 9", "2 * x if x > 9 else 0")]
    assert codepick.rank("", candidates, TESTS, method="most-tests").scores[-1] == 0
    assert (
        codepick.rank("", candidates, TESTS, method="most-tests", exhaustive=True).scores[-1] == 1
    )


def test_a_loop_that_repeats_itself_needs_no_waiting():
    # With a limit of a day, only the proof lets this return.
    stuck = "def f(x):\n    out = []\n    while x:\n        out.append(x % 10)\n        x = -x\n    return out"
    assert codepick.rank("", [stuck, NEARLY], TESTS, timeout=86_400, memory="16GB").best == 1


@pytest.mark.parametrize(
    "body",
    [
        "n = 0\ndone = False\nwhile not done:\n    n += 1\n    done = n > 99",
        "items = iter(range(1, 99))\nwhile next(items, 0):\n    pass",
        "import heapq\nheap = [0] * 99\nwhile heap:\n    heapq.heappop(heap)",
        "left = [99]\ndef more():\n    left[0] -= 1\n    return left[0]\nwhile more():\n    pass",
        "import random\nwhile random.random() > 0.01:\n    pass",
        "n = 0\nwhile True:\n    n += 1\n    if n > 99:\n        break",
        "n = 0\nwhile True:\n    n += 1\n    n < 99 or exit()",
    ],
)
def test_a_loop_that_ends_is_never_called_endless(body):
    program = body + "\nans = 1"
    [found] = codepick.check(
        "", [watched(program) or program], kind="script", entry_point="ans", answer=1
    )
    assert found.error != "EndlessLoop"


def test_a_cached_time_out_never_answers_for_a_longer_limit_nor_a_pass_for_a_shorter():
    limits = (0.05, 1, 0.05)
    assert [codepick.check("", [slow(0.2)], TESTS[:1], timeout=t)[0].status for t in limits] == [
        "timeout",
        "pass",
        "timeout",
    ]
    assert [
        codepick.rank("", [NEARLY, slow(0.2)], TESTS, method="codet", timeout=t).best
        for t in limits
    ] == [
        0,
        1,
        0,
    ]


def test_the_order_of_candidates_and_the_number_of_workers_change_no_score():
    candidates = [NEARLY, ENDLESS, slow(0.03), FAST, "def f(x): return x"]
    forward = codepick.rank("", candidates, TESTS, timeout=0.2, workers=1, cache=False).scores
    backward = codepick.rank(
        "", candidates[::-1], TESTS[::-1], timeout=0.2, workers=4, cache=False
    ).scores
    assert forward == backward[::-1]


def test_one_wrong_test_does_not_hold_a_slow_program_back():
    tests = ["assert f(1) == 0", "assert f(20) == 40", "assert f(30) == 60"]
    assert codepick.rank("", ["def f(x): return 0", slow(0.12, "x > 9")], tests).best == 1


def test_nor_does_one_test_that_it_cannot_finish():
    tests = [f"assert f({n}) == {2 * n}" for n in (1, 20, 30, 49)]
    lucky = "def f(x): return 2 * x if x in (1, 49) else 0"
    assert (
        codepick.rank(
            "", [lucky, slow("(9 if x == 49 else 0.12)", "x > 9")], tests, timeout=0.4
        ).best
        == 1
    )


@pytest.mark.parametrize("method", ["most-tests", "codet:dedupe=both"])
def test_nor_does_a_crowd_where_crowds_do_not_count(method):
    assert codepick.rank("", [NEARLY] * 9 + [slow(0.12, "x > 9")], TESTS, method=method).best == 9
