import pytest
from support import verdict

import codepick

PROMPT = 'import math\n\n\ndef half(x):\n    return x / 2\n\n\ndef f(x):\n    """Half of x, rounded up."""\n'
GOOD = "def f(x):\n    return -(-x // 2)\n"
TESTS = ["assert f(3) == 2", "assert f(8) == 4"]


def code(reply, prompt="", **arguments):
    return codepick.rank(prompt, [reply], entry_point="f", method="first", **arguments).code


@pytest.mark.parametrize(
    "reply",
    [
        "    return math.ceil(half(x))\n",
        "return math.ceil(half(x))",
        "y = half(x)\n    return math.ceil(y)",
        "y = half(x)\nif y:\n    return math.ceil(y)\nreturn 0",
        "```python\n    return math.ceil(half(x))\n```",
        "    return math.ceil(half(x))\n```\nThat rounds up.",
        "    return math.ceil(half(x))\n\nassert f(1) == 7\n",
        f"```python\n{GOOD}\nprint(f(",
        "    def f(y):\n        return math.ceil(y)\n    return f(half(x))\n",
        "def f(x):\n    return math.ceil(half(x))\n",
        "    def f(x):\n        return -(-x // 2)\n",
        GOOD.replace("\n", "\r\n"),
        f"Sure! Here's the function:\n\n{GOOD}\nIt rounds up (unlike `//`).",
        f"Here it is: ```python\n{GOOD}```",
        f"```Python\n{GOOD.rstrip()}```",
        f"~~~py\n{GOOD}~~~",
        f"[PYTHON]\n{GOOD}[/PYTHON]",
        f"<answer>\n{GOOD}</answer>",
        f"{GOOD}```\nDone.",
        "1. Write it:\n   ```python\n   def f(x):\n       return -(-x // 2)\n   ```",
        f"```bash\npip install nothing\n```\n```python\n{GOOD}```",
        "```python\ndef up(y):\n    return -(-y // 2)\n```\nThen:\n```python\ndef f(x):\n    return up(x)\n```",
        f"```python\n{GOOD}```\nIts signature is\n```python\ndef f(x): ...\n```",
        f"```python\n{GOOD}```\nOr:\n```python\ndef f(x):\n    return (x +",
        '```python\ndef f(x):\n    """Use:\n    ```\n    f(1)\n    ```\n    """\n    return -(-x // 2)\n```',
        f"from __future__ import annotations\n{GOOD.replace('(x)', '(x: Optional[int])')}",
        "f = lambda x: -(-x // 2)",
        f"{GOOD}\ndef main():\n    print(f(int(input())))\n\nmain()\n",
        f"{GOOD}\nfor n in range(3):\n    x = f(n)\n    assert x == 9\n",
        f"import functools\n{GOOD}f = functools.cache(f)\n",
        "def fill():\n    T[3] = 2\n    T[8] = 4\nT = {}\nfill()\ndef f(x):\n    return T[x]\nprint(T)\n",
    ],
)
def test_what_models_return_is_understood(reply):
    assert verdict(reply, TESTS, prompt=PROMPT).status == "pass"


def test_a_clean_program_comes_back_untouched():
    program = f"# a comment\nimport sys\nsys.setrecursionlimit(5000)\n\n{GOOD}\nif __name__ == '__main__':\n    print(f(1))\n"
    assert code(program) == program


def test_the_demonstration_is_removed_from_the_code_too():
    assert code(f"{GOOD}\n# Example\nresult = f(3)\nprint(result)\n") == GOOD


def test_only_typing_imports_are_added_unless_repair_is_asked_for():
    reply = "def f(x: List[int]):\n    return math.ceil(x / 2)\n"
    assert code(reply) == f"from typing import List\n\n{reply}"
    assert verdict(reply, TESTS).error == "NameError"
    assert verdict(reply, TESTS, repair=True).passed


def test_a_renamed_function_needs_repair():
    reply = GOOD.replace("def f", "def half_up")
    assert verdict(reply, TESTS).error == "NameError"
    assert verdict(reply, TESTS, repair=True).passed


def test_broken_code_behind_a_body_needs_repair():
    reply = "    return math.ceil(half(x))\n\nassert f("
    assert verdict(reply, TESTS, prompt=PROMPT).error == "SyntaxError"
    assert verdict(reply, TESTS, prompt=PROMPT, repair=True).passed


def test_a_broken_function_is_a_syntax_error_with_its_line():
    found = verdict("```python\ndef f(x):\n    y = 1\n    return (x +* y)\n```", TESTS)
    assert (found.status, found.error, found.line) == ("error", "SyntaxError", 3)


@pytest.mark.parametrize(
    ("prompt", "tests", "name"),
    [
        ("def helper(x): ...\ndef wanted(x):\n", [], "wanted"),
        ("Write it.", ["assert sorted(wanted([1])) == [1]"], "wanted"),
        ("Write `wanted`.", [], "wanted"),
        ("Write it.", [], "wanted"),
    ],
)
def test_the_entry_point_is_inferred(prompt, tests, name):
    from codepick.kinds.function.prompt import infer_entry_point

    reply = "def helper(x):\n    return x\n\ndef wanted(x):\n    return helper(x)\n"
    assert (
        infer_entry_point(codepick.Problem(prompt=prompt, candidates=[reply], tests=tests)) == name
    )


def test_an_entry_point_that_cannot_be_told_names_the_field_to_add():
    with pytest.raises(codepick.InputError, match="entry_point"):
        codepick.rank("Write it.", ["def a(): ...", "def b(): ..."])
