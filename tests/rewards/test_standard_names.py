"""Which rows give programs the names that LeetCode imports for them."""

import pytest
from rewards.scoring import score

from codepick.formats.trainer_rows import fields_of

TOP = "class Solution:\n    def top(self, a):\n        return Counter(a).most_common({})[-1][0]"
STARTER = "class Solution:\n    def top(self, a: List[int]) -> int:\n        "
DESIGN = "class {0}:\n\n    def __init__(self, n: int):\n{1}\n\n    def get(self) -> int:\n{1}\n"


@pytest.mark.parametrize(
    ("test", "row"),
    [
        ("assert Solution().top([1, 2, 2]) == 2", {}),
        ("sol = Solution()\nassert sol.top([1, 2, 2]) == 2", {}),
        ("def test():\n    s = Solution( )\n    assert s.top([1, 2, 2]) == 2", {}),
        ("assert top([1, 2, 2]) == 2", {"starter_code": STARTER}),
        ({"args": [[1, 2, 2]], "expected": 2}, {"starter_code": STARTER, "entry_point": "top"}),
    ],
)
def test_a_solution_gets_them_however_its_test_is_spelled(test, row):
    assert score([TOP.format(1), TOP.format(2)], "Find the mode.", tests=[test], **row) == [1, 0]


@pytest.mark.parametrize("body", ["        ", "        pass", '        """Write this."""'])
def test_a_class_to_design_gets_them(body):
    prompt = f"Design it.\n```python\n{DESIGN.format('LRUCache', body)}```"
    code = (
        "class LRUCache:\n    def __init__(self, n): self.d = OrderedDict(n=n)\n"
        "    def get(self): return self.d['n']"
    )
    assert score([code], prompt, tests=["c = LRUCache(2)\nassert c.get() == 2"]) == [1]


@pytest.mark.parametrize(
    ("prompt", "test"),
    [
        ("Write size(a).", "assert size('Solution') == 7  # as in the Solution"),
        ("```python\nclass Box:\n    def get(self): return 1\n```", "assert size([Box()]) == 1"),
        (DESIGN.format("Base", "        pass"), "assert size([1]) == 1"),
    ],
)
def test_a_plain_function_does_not(prompt, test):
    code = "def size(a): return len(Counter(a))"
    rollouts = [f"from collections import Counter\n{code}", code]
    assert score(rollouts, prompt, tests=[test], entry_point="size") == [1, 0]


@pytest.mark.parametrize(
    ("prompt", "test"),
    [
        ("Write it.", "sol = Solution()\nassert sol.gcd(4, 6) == 2"),
        (DESIGN.format("Counter", "        "), "assert Counter('aa').get('a') == 2"),
    ],
)
def test_what_is_asked_for_is_not_among_them(prompt, test):
    names = {}
    exec(fields_of({"tests": [test]}, prompt)[0]["setup"].replace("sys.setrec", "# "), names)
    assert "deque" in names and len({"gcd", "Counter"} & names.keys()) == 1


def test_a_row_in_another_language_gets_no_python():
    row = {"tests": ["assert new Solution().add(1, 2) == 3;", "assert Solution.add(1, 2) == 3;"]}
    assert "setup" not in fields_of(row, "```java\nclass Solution {}\n```")[0]
