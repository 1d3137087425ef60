"""What models are shown when they write, and what is read from their tests."""

import pytest
from models.fakes import DOUBLE, RIGHT, FakeModel, last_words
from projects import SHOP, write_files
from support import write_pool

import codepick
from codepick import InputError
from codepick.languages import language_named
from codepick.languages.python.functions import generated_tests
from codepick.problem import StdioTest

pytestmark = pytest.mark.filterwarnings("ignore::codepick.CodepickWarning")
SCHEMA = "CREATE TABLE t (x, y); CREATE TABLE u (z);"


def requests(task, *, chat=True, **options):
    model = FakeModel(chat=chat)
    codepick.solve(task, model, n=1, replies=False, **options)
    return model.requests


def test_a_base_model_gets_codet_s_prompts_and_its_asserts_are_extracted():
    model = FakeModel(
        ["\n    return x * 2"], " double(1) == 2\nassert other(1)\nassert double(", chat=False
    )
    solution = codepick.solve(DOUBLE, model, n=1, test_samples=1, method="codet")
    programs, tests = model.requests
    assert programs.prompt == DOUBLE.rstrip()
    assert programs.stop == ("\nclass", "\ndef", "\n#", "\nif", "\nprint")
    assert tests.prompt == DOUBLE + "    pass\n\n# Check that double is correct.\nassert"
    assert solution.problem.tests == ["assert double(1) == 2"]
    assert solution.scores == [1]


def test_a_base_model_tests_a_whole_program_through_a_function():
    _, tests = requests('Echo """it""".', chat=False, kind="stdio")
    assert tests.prompt.startswith('"""\nEcho')
    assert "def solution(stdin: str) -> str:\n    pass\n" in tests.prompt
    compile(tests.prompt + " 1", "prompt", "exec")


def test_sql_prompts_hold_the_schema():
    [chat], [base] = (requests("All x?", chat=c, schema=SCHEMA) for c in (True, False))
    assert "CREATE TABLE t (x, y);\nCREATE TABLE u (z);" in last_words(chat.prompt)
    assert base.prompt.endswith("<info>t : x , y | u : z</info>\n<text>All x?</text>\n<code>")
    assert base.stop == ("</code>",)


@pytest.fixture
def demos(tmp_path):
    return write_pool(
        tmp_path / "demos.jsonl",
        {"prompt": DOUBLE, "reference": {"solution": RIGHT}},
        {"kind": "bash", "prompt": "Unsolved."},
        {"kind": "bash", "prompt": "List files.", "reference": {"solution": "ls"}},
        {
            "kind": "bash",
            "prompt": "Where am I?",
            "candidates": ["who", "pwd"],
            "reference": {"labels": [False, True]},
        },
        {"kind": "bash", "prompt": "The time.", "reference": {"solution": "date"}},
    )


def test_demonstrations_are_solved_problems_of_the_same_kind(demos):
    [chat] = requests("Count lines.", kind="bash", demos=demos, shots=2)
    assert [message["role"] for message in chat.prompt] == ["user", "assistant"] * 2 + ["user"]
    assert [m["content"] for m in chat.prompt[1::2]] == ["```bash\nls\n```", "```bash\npwd\n```"]
    with pytest.raises(InputError, match="no stdio problem"):
        requests("Count lines.", kind="stdio", demos=demos)


def test_a_task_is_never_its_own_demonstration(demos):
    [base] = requests("list  files.", chat=False, kind="bash", demos=demos, shots=2)
    assert base.prompt.endswith(
        "\n\n<text>Where am I?</text>\n<code>pwd</code>\n<text>The time.</text>\n"
        "<code>date</code>\n<text>list  files.</text>\n<code>"
    )


def test_nor_is_a_copy_of_it_that_has_examples(tmp_path):
    task = 'def double(x):\n    """Twice x.\n    >>> double(21)\n    42\n    """\n'
    demos = write_pool(tmp_path / "d.jsonl", {"prompt": task, "reference": {"solution": RIGHT}})
    [request] = requests(task, demos=demos, strip_examples=True, method="first")
    assert len(request.prompt) == 1


def test_own_templates_replace_the_built_in_ones_for_all_kinds_or_for_one(tmp_path):
    (tmp_path / "bash").mkdir()
    (tmp_path / "program.chat.jinja").write_text("Écris\r\n{{ task.text }}\r\n", "utf-16")
    (tmp_path / "bash" / "program.chat.jinja").write_text("$ {{ task.text }}")
    [script], [bash] = (requests("{{ 1 }}", kind=k, templates=tmp_path) for k in ("script", "bash"))
    assert (last_words(script.prompt), last_words(bash.prompt)) == ("Écris\n{{ 1 }}", "$ {{ 1 }}")


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("program.chat.jinja", "\n{% if %}", r"program.chat.jinja:2: "),
        ("program.chat.jinja", "{{ task.txet }}", "txet"),
        ("programme.jinja", "", "replaces no template.*program.chat.jinja"),
        ("reviewer.jinja", "{{ task.program }}", "scored"),
    ],
)
def test_a_faulty_template_is_named(tmp_path, name, text, complaint):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=complaint):
        requests(DOUBLE, templates=tmp_path, method="reviewer")


def test_examples_are_shown_unless_stripped():
    task = 'def double(x):\n    """Twice x.\n    >>> double(21)\n    42\n    """\n'
    for strip in (False, True):
        for request in requests(task, examples=["assert double(8) == 16"], strip_examples=strip):
            words = last_words(request.prompt)
            assert ("42" in words, "16" in words, "Twice x." in words) == (not strip,) * 2 + (True,)


@pytest.mark.parametrize(
    ("given", "left"),
    [
        ('Do.\n    >>> f(1)\n    2"""', 'Do.\n    """'),
        ('Do.\n    f(1) => 2\n\n    Be quick.\n    """', 'Do.\n\n    Be quick.\n    """'),
        (
            'Do.\n    Example 1:\n      In: 1\n\n    Note: odd.\n    """',
            'Do.\n    Note: odd.\n    """',
        ),
        ('Do.\n    For example:\n    * 1 gives 2\n    """', 'Do.\n    """'),
        ('Do.\n    Examples are rare.\n    """', 'Do.\n    Examples are rare.\n    """'),
        ('Do."""\n    f(1)', 'Do."""\n    f(1)'),
        (
            'Do.\n    f(x) is the sum of digits.\n    """',
            'Do.\n    f(x) is the sum of digits.\n    """',
        ),
        ('\n    Do.\n    f(1) == 2\n    Be quick.\n    """', '\n    Do.\n    Be quick.\n    """'),
    ],
)
def test_stripping_a_docstring(given, left):
    head = 'def f(x):\n    """'
    assert language_named("python").without_examples(head + given, "f") == head + left


def test_stripping_a_contest_statement_keeps_the_formats():
    kept = "Add.\n\n-----Input-----\nTwo numbers.\n"
    assert (
        language_named("python").without_examples(
            kept + "\n-----Examples-----\nInput\n1 2\nOutput\n3", ""
        )
        == kept
    )


def test_a_chat_model_s_tests_must_stand_alone():
    reply = """<think>assert f(0) == 0</think>Here:
```python
def f(x):
    assert x > 0
    return 1

def test_f():
    assert f(1) == [
        1,
    ], "message"
    data = 3
    assert f(data) == 3
assert math.isclose(f(2), 2.0)
assert f(3) == 3
assert f(4) == [4,"""
    assert generated_tests.asserts_in(reply, "f", 5, chat=True) == [
        "assert f(1) == [1]",
        "import math\nassert math.isclose(f(2), 2.0)",
        "assert f(3) == 3",
    ]
    assert len(generated_tests.asserts_in(reply, "f", 2, chat=True)) == 2


def test_asserts_on_a_whole_program_become_inputs_and_outputs():
    reply = 'solution("1\\n2") == "3"\nassert solution("4").strip() == "4"\nassert solution("x")'
    assert generated_tests.stdio_tests_in(reply, 5, chat=False) == [
        StdioTest(input="1\n2", output="3"),
        StdioTest(input="4", output="4"),
    ]


@pytest.mark.parametrize("chat", [True, False])
def test_the_context_is_shown_for_programs_and_tests_and_a_change_is_noticed(tmp_path, chat):
    money = write_files(tmp_path, SHOP) / "src/shop/money.py"
    model = FakeModel(chat=chat)
    for name in ("gross", "gross", "brutto"):
        money.write_text(money.read_text().replace("gross", name))
        codepick.solve(DOUBLE, model, n=1, test_samples=1, context=money)
    prompts = [last_words(r.prompt) if chat else r.prompt for r in model.requests]
    assert ["def gross(net):" in prompt for prompt in prompts] == [True, True, False, False]
    assert all("shop.money" in prompt for prompt in prompts)


def test_a_long_module_is_shown_as_its_public_outline(tmp_path):
    body = "    x = 'working'\n" * 400
    module = f'RATE = 2\ndef _own():\n{body}class A:\n  def run(self, n: int = 1):\n    """Go."""\n{body}'
    (tmp_path / "big.py").write_text(module)
    prompt = last_words(requests(DOUBLE, context=[tmp_path / "big.py"])[0].prompt)
    assert 'def run(self, n: int=1):\n        """Go."""\n        ...' in prompt
    assert "RATE = 2" in prompt and "_own" not in prompt and "working" not in prompt


def test_an_example_on_one_line_takes_no_more_with_it():
    task = "Write f(x).\nExample: f(2) is 4.\nOutput: 4\nIt raises for negatives."
    assert (
        language_named("python").without_examples(task, "f")
        == "Write f(x).\nIt raises for negatives."
    )
