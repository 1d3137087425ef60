"""What a reply only shows, beside its answer: mistakes and demonstrations."""

import pytest
from support import verdict
from tasks import kind_of

RIGHT, WRONG = "def f(x):\n    return 2 * x\n", "def f(x):\n    return 2 + x\n"


@pytest.mark.parametrize(
    "words",
    [
        "A common mistake is:",
        "A common mistake is to add instead:",
        "One frequent off-by-one error looks like this:",
        "It is tempting to add. For example:",
        "**Incorrect:**",
        "### ❌ Adding",
        "Here is a buggy version, for comparison:",
        "Note that the following would fail:",
        "Don't write it like this:",
        "What NOT to do:",
        "Avoid this:",
        "```python\n# WRONG: it adds",
    ],
)
def test_a_later_block_that_shows_a_mistake_is_not_the_answer(words):
    opening = words if "```" in words else f"{words}\n```python"
    reply = f"```python\n{RIGHT}```\n{opening}\n{WRONG}```"
    assert kind_of("function").extract(reply).code.strip() == RIGHT.strip()


@pytest.mark.parametrize(
    "words",
    [
        "That is a common mistake. Here is the corrected version:",
        "Oops, that was the wrong approach:",
        "The code above is wrong. It should be:",
        "To avoid this common pitfall, multiply:",
        "Don't use addition, use a product:",
        "This version avoids the classic bug:",
        "That has a bug:",
        "With error handling:",
        "```python\n# Do not use addition here, since it is slow",
    ],
)
def test_a_later_block_that_mends_a_mistake_is_the_answer(words):
    opening = words if "```" in words else f"{words}\n```python"
    reply = f"```python\n{WRONG}```\n{opening}\n{RIGHT}```"
    assert "2 * x" in kind_of("function").extract(reply).code


CACHED = "import functools\n@functools.cache\ndef f(n):\n    return n and f(n - 1) + 1\n"
MEMO = (
    "def f(n{}):\n    if n not in memo:\n        memo[n] = n and f(n - 1) + 1\n    return memo[n]\n"
)


@pytest.mark.parametrize(
    "code",
    [
        f"{CACHED}for i in range(9999):\n    f(i)\n",
        f"{CACHED}_ = [f(i) for i in range(9999)]\n",
        f"{CACHED}def warm():\n    for i in range(9999):\n        f(i)\nwarm()\n",
        f"memo = {{}}\n{MEMO.format('')}i = 0\nwhile i < 9999:\n    f(i)\n    i += 1\n",
        f"{MEMO.format(', memo={}')}list(map(f, range(9999)))\n",
    ],
)
def test_a_loop_that_fills_the_cache_is_no_demonstration(code):
    demos = "def main():\n    print(f(int(input())))\nmain()\nfor n in [None]:\n    print(f([n]))\n"
    program = kind_of("function").extract(code + demos).code
    assert code.split("\n")[-2] in program and "\nmain()" not in program
    assert verdict(code + demos, ["assert f(9998) == 9998"]).passed


@pytest.mark.parametrize("text", ['"""\n```python\ndef f(x): pass\n```\n"""', "'\\\n```'"])
def test_a_fence_in_a_string_is_part_of_the_program(text):
    code = f"USAGE = {text}\n{RIGHT}"
    assert kind_of("function").extract(code).code.strip() == code.strip()
