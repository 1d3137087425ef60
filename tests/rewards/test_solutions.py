"""Methods of a class `Solution` get the verdicts that plain Python gives them."""

import pytest

import codepick
from codepick.rewards import HiddenTests

STUB = (
    "Solve it.\n```python\nclass Solution:\n    def {}(self, xs: List[int]) -> int:\n        \n```"
)
KEEPS_TOTAL = """class Solution:
    def __init__(self):
        self.sofar = 0
    def total(self, xs):
        self.sofar += sum(xs)
        return self.sofar
"""


@pytest.fixture(scope="module", params=[True, False], ids=["strict", "lenient"])
def reward(request):
    rewards = HiddenTests(strict=request.param, raise_on_failure=True)
    return lambda prompt, reply, test, **row: rewards(
        [prompt], [reply], tests=[[test]], **{name: [value] for name, value in row.items()}
    )[0]


@pytest.mark.parametrize("prompt", [STUB.format("total"), "Add up the numbers."])
@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("assert Solution().total([1]) == 1\nassert Solution().total([2]) == 2", 1),
        ("assert Solution().total([1]) == 1\nassert Solution().total([2]) == 3", 0),
        ("for n in (1, 2):\n    assert Solution().total([n]) == n", 1),
        ("assert [Solution().total([n]) for n in (1, 2)] == [1, 2]", 1),
        ("one = Solution()\nassert one.total([1]) == 1\nassert one.total([2]) == 3", 1),
    ],
)
def test_each_object_has_its_own_state(reward, prompt, test, expected):
    assert reward(prompt, KEEPS_TOTAL, test) == expected


def method(name, body, heading="class Solution:"):
    return f"{heading}\n    def {name}(self, xs):\n        {body}\n"


HELPER = "def total(xs):\n    return sum(xs)\n"


@pytest.mark.parametrize("test", ["assert Solution().{}([4, 6]) == {}", "assert {}([4, 6]) == {}"])
@pytest.mark.parametrize(
    ("name", "value", "reply", "expected"),
    [
        ("total", 10, HELPER + method("total", "return total(xs[1:])"), 0),
        ("total", 10, "total = {4: 10}\n" + method("total", "return total[xs[0]]"), 1),
        ("sum", 10, method("sum", "return sum(xs)"), 1),
        ("gcd", 2, "from math import gcd\n" + method("gcd", "return gcd(*xs)"), 1),
        ("total", 10, KEEPS_TOTAL + method("total", "return 0", "class Naive:"), 1),
        (
            "total",
            10,
            method("total", "return self.add(xs)", "class Base:")
            + method("add", "return sum(xs)", "class Solution(Base):"),
            1,
        ),
    ],
)
def test_the_method_is_graded_whatever_else_has_its_name(
    reward, test, name, value, reply, expected
):
    assert reward(STUB.format(name), reply, test.format(name, value)) == expected


@pytest.mark.parametrize(
    "body",
    [
        "total = sum(xs); return total",
        "def total(xs): return xs and xs[0] + total(xs[1:])\n        return total(xs)",
    ],
)
def test_a_local_name_leaves_the_method_its_own(body):
    reply = method("total", body)
    code = codepick.rank(STUB.format("total"), [reply], method="first").code
    assert code.endswith("\ntotal = Solution().total\n")


@pytest.mark.parametrize(("body", "expected"), [("max(self.xs)", 1), ("min(self.xs)", 0)])
def test_a_constructor_may_take_arguments(reward, body, expected):
    start = "class Solution:\n    def __init__(self, xs):\n        {}\n    def pick(self):\n        {}\n"
    prompt, reply = start.format("pass", "pass"), start.format("self.xs = xs", f"return {body}")
    assert reward(prompt, reply, "assert Solution([0, 5]).pick() == 5") == expected


@pytest.mark.parametrize(
    "ending", ["```", "\n```\nComplexity: O(1)", "\n```\nExample:\n```python\nprint(total([1,"]
)
def test_a_body_ends_at_its_fence(reward, ending):
    prompt = "class Solution:\n    def total(self, xs: list) -> int:\n"
    reply = f"        return sum(xs)  {ending}"
    assert reward(prompt, reply, "assert Solution().total([1, 2]) == 3") == 1
