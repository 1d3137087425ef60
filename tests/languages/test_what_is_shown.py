"""What a reply only shows, beside its answer: mistakes and demonstrations."""

import pytest
from support import verdict
from tasks import kind_of

from codepick.languages.markdown import blocks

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
        "The original code was:",
        "For reference, here's your original (buggy) function:",
        "That mends it. My previous version looked like this:",
        "Compare this with the old implementation:",
        "### Original code (for comparison)",
        "**Before:**",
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
        "The original code was wrong. It should be:",
        "The original code can be rewritten as:",
        "Here is the original function, fixed:",
        "The original code was adding, where it should multiply:",
        "**After:**",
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


def test_the_original_still_gives_the_helpers_that_its_correction_leaves_out():
    fixed, helper = "def f(x):\n    return two() * x\n", "def two():\n    return 2\n"
    reply = f"Fixed:\n```python\n{fixed}```\nThe original code was:\n```python\n{helper}{WRONG}```"
    assert verdict(reply, ["assert f(3) == 6"]).passed


def codes(reply):
    return [block.code for block in blocks(reply, {"python", "java"})]


@pytest.mark.parametrize("tag", ["python", ""])
@pytest.mark.parametrize(
    "code",
    [
        'def f(x):\n    return f"""\n```python\n{x}\n```\n"""\n',
        "A = '''\n```\n'''  # it's one\nB = '''ends in ```\n\\'''\n```'''\n",
        '    return """\n```\n""" + x\n',
    ],
)
def test_a_fence_in_a_string_does_not_end_its_block(tag, code):
    assert codes(f"Here:\n```{tag}\n{code}```\nIt's used so:\n```\nf(1)\n```") == [code, "f(1)\n"]


@pytest.mark.parametrize(
    ("tag", "first", "second"),
    [
        ("python", 'def f(x):\n    """Twice.\n', f'"""Twice."""\n{RIGHT}'),
        ("python", 'def f(x):\n    """Twice.\n', 'def f(x):\n    """Twice.\n'),
        ("python", 'def f(x):\n    """Twice.\n', RIGHT),
        ("python", 'a = \'"""\'\n', 'b = 1  # """\n'),
        ("python", 'a = 1  # """\n', 'b = 1  # """\n'),
        ("java", 'a = """\n', '""";\n'),
    ],
)
def test_quotes_that_open_no_whole_python_string_do_not_join_blocks(tag, first, second):
    reply = f"```{tag}\n{first}```\nAgain:\n```{tag}\n{second}"
    assert codes(reply.rstrip()) == codes(f"{reply}```") == [first, second]
