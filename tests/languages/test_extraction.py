import pytest
from support import verdict
from tasks import bound_kind

import codepick
from codepick.kinds import infer_kind
from codepick.problem import Task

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
        f"```python\n{GOOD}```\nThe first line\n```python\ndef f(x):\n    # as above\n```",
        f"```python\n{GOOD}```\nThen\n```python\nf = f(3)\n```",
        f"Solution\n{GOOD}Output: three\n",
        f"```python\n{GOOD}\nfrom solution import f\nassert f(1) == 1\n```",
        "def f(n):\n    return sum(1 for x in range(0, n, 2))\nx = int(input())\nprint(f(x))",
        "```python\ndef up(y):\n    return y\ndef f(x):\n    return up(x)\n```\nOops:\n```python\ndef up(y):\n    return -(-y // 2)\n```",
        "```python\ndef f(x):\n    # not ```\n    return -(-x // 2)\n```",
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
    reply = "def helper(x):\n    return x\n\ndef wanted(x):\n    return helper(x)\n"
    assert bound_kind(prompt=prompt, candidates=[reply], tests=tests).task.entry_point == name


def test_an_entry_point_that_cannot_be_told_names_the_field_to_add():
    with pytest.raises(codepick.InputError, match="entry_point"):
        codepick.rank("Write it.", ["def a(): ...", "def b(): ..."])


@pytest.mark.parametrize(
    "prompt",
    [
        f"Finish this.\n\n{PROMPT}",
        f"{PROMPT}    raise NotImplementedError\n",
        f"```python\n{PROMPT}    return 0\n```",
        PROMPT.rpartition("\n    ")[0],
    ],
)
def test_a_body_takes_the_place_of_the_prompts_placeholder(prompt):
    assert verdict("    return math.ceil(half(x))\n", TESTS, prompt=prompt).passed


def test_an_empty_reply_does_not_inherit_the_prompts_working_code():
    assert verdict("", TESTS, prompt=GOOD).status == "error"


@pytest.mark.parametrize(
    "after",
    [
        "The first line\n```python\nn = int(input())\n```",
        "It avoids ```sys.stdin.read()```.",
        "Run it:\n```\necho 4 | python a.py  # reads stdin\n```",
        "For example:\n```python\nprint(int(input()) or 3)\n```",
    ],
)
def test_an_excerpt_does_not_replace_a_whole_program(after):
    reply = f"```python\nn = int(input())\nprint(n + 1)\n```\n{after}"
    assert verdict(reply, [{"input": "4", "output": "5"}], kind="stdio").passed


def test_a_program_may_be_called_from_its_next_block():
    reply = "```python\ndef solve():\n    print(int(input()) + 1)\n```\nCall it:\n```python\nsolve()\n```"
    assert verdict(reply, [{"input": "4", "output": "5"}], kind="stdio").passed


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"candidates": ["def solve():\n    print(input())\nsolve()", "print(4)"]}, "stdio"),
        ({"candidates": ["answer = 3"], "reference": {"answer": 3}}, "script"),
        ({"candidates": ["x = 3"], "entry_point": "x"}, "script"),
        ({"candidates": ["def f(x): ...\nf(input('x: '))"]}, "function"),
        ({"candidates": [""], "schema": "CREATE TABLE t (a)"}, "sql"),
    ],
)
def test_the_kind_is_inferred(fields, kind):
    problem = codepick.Problem(prompt="Do it.", **fields)
    assert infer_kind(Task.of(problem), problem.reference) == kind


@pytest.mark.parametrize("token", ["<|endoftext|>", "<|im_end|>", "</think>", "<end_of_turn>"])
def test_a_token_that_the_program_mentions_is_text(token):
    program = (
        f"def f():\n    # Ends with {token.replace('/think', '|eot_id|')}\n    return '{token}'\n"
    )
    test = f"assert f() == '{token}'"
    assert verdict(program, [test]) and verdict(f"```python\n{program}```<|im_end|>", [test])


@pytest.mark.parametrize(
    "reply",
    [
        "def f(): return 1<|im_end|>\n<|im_start|>user\ndef f(): return 2",
        "<|im_start|>assistant\ndef f(): return 1<|im_end|>",
        "[THINK]```python\ndef f(): return 2\n```[/THINK]def f(): return 1",
        "def f():\n    return 1\n```\nThat returns one.",
        '{"reasoning": "One is what is asked for here.", "code": "def f():\\n    return 1"}',
    ],
)
def test_only_the_models_own_answer_is_read(reply):
    assert verdict(reply, ["assert f() == 1"])
