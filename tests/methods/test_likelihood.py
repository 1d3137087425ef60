"""The Coder-Reviewer methods, on worked numbers and on what the scoring model is shown."""

import pytest
from models.fakes import DOUBLE, RIGHT, WRONG, FakeModel
from support import codepick as command
from support import write_pool

import codepick
from codepick import InputError
from codepick.languages.python.canonical import canonical
from codepick.models import Passage
from codepick.sandbox import Sandbox

SHORT, LONG = "    return x*x", "    return x + x"
SCHEMA = "CREATE TABLE t (x, y); INSERT INTO t VALUES (1, 2);"


def judge(passage):
    """Coder: -2 over 2 tokens, and -6 over 4. Reviewer: -8 and -2, over 2. Prior: -1 and -12."""
    short = "x*x" in passage.context + passage.text
    if "docstring" in passage.context:
        return -4 if short else -1
    if "Twice" in passage.context:
        return -1 if short else -1.5
    return -0.5 if short else -3


def scores(method, candidates=(SHORT, LONG), **options):
    scorer = FakeModel(judge=judge)
    return codepick.rank(DOUBLE, candidates, method=method, scorer=scorer, **options).scores


def shown(method, prompt, candidate, **options):
    scorer = FakeModel()
    codepick.rank(prompt, [candidate], method=method, scorer=scorer, replies=False, **options)
    return scorer.passages[-1]


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("coder", [-2, -6]),
        ("coder:normalize=true", [-1, -1.5]),
        ("reviewer", [-8, -2]),
        ("reviewer:normalize=true", [-4, -1]),
        ("coder-reviewer", [-5, -4]),
        ("coder-reviewer:alpha=0.25", [-3.5, -5]),
        ("coder-reviewer:normalize=true", [-2.5, -1.25]),
        ("coder-reviewer:objective=alternate", [-1.5, 0]),
        ("coder-reviewer:objective=alternate:normalize=true", [-0.75, 0]),
    ],
)
def test_worked_numbers(method, expected):
    assert scores(f"{method}:canonical=false" if "reviewer" in method else method) == expected


def test_variants_and_duplicates_share_their_scores():
    scorer = FakeModel()
    problem = {"prompt": DOUBLE, "candidates": [SHORT, LONG, SHORT, LONG + "  # the same"]}
    problem["reference"] = {"labels": [False, True, False, True]}
    methods = "coder,reviewer,coder-reviewer,coder-reviewer:normalize=true"
    for _ in range(2):
        evaluation = codepick.evaluate([problem], methods, scorer=scorer)
    assert len(scorer.passages) == 3 + 2
    assert evaluation.settings["scorer"] == "fake"


def test_nothing_is_run_without_the_executability_filter(monkeypatch):
    monkeypatch.setattr(Sandbox, "start", lambda *_, **__: pytest.fail("a sandbox was started"))
    assert len(scores("coder-reviewer", tests=["assert double(1) == 2"])) == 2


@pytest.mark.parametrize(
    "body",
    [
        "",
        "    pass",
        "    # later\n    return",
        '    """Doc."""',
        "    return (",
        "    x += 1\n" * 40,
    ],
)
def test_degenerate_programs_sort_last_unless_allowed(body):
    candidates = [{"text": body, "logprob": -1}, {"text": LONG, "logprob": -50}]
    assert codepick.rank(DOUBLE, candidates, method="coder").best == 1
    assert codepick.rank(DOUBLE, candidates, method="coder:reject=false").best == 0


@pytest.mark.parametrize("command_line", ["", "ls" + " -l" * 60])
def test_degenerate_commands(command_line):
    candidates = [{"text": command_line, "logprob": -1}, {"text": "ls", "logprob": -5}]
    assert codepick.rank("List.", candidates, kind="bash", method="coder").best == 1


def test_single_scores_put_degeneracy_before_executability_and_combined_ones_after():
    runs_but_empty, raises = "    pass", "    return x / 0"
    for method, best in (("coder", 1), ("reviewer", 1), ("coder-reviewer", 0)):
        found = scores(f"{method}:executable=true", [runs_but_empty, raises], inputs=["double(1)"])
        assert found.index(max(found)) == best


def test_error_pruning_takes_the_likeliest_query_that_runs():
    texts = ["SELECT z FROM t", "SELECT y FROM t", "SELECT x FROM t"]
    candidates = [{"text": t, "logprob": p} for t, p in zip(texts, [-1, -3, -2], strict=True)]
    assert codepick.rank("?", candidates, schema=SCHEMA, method="coder").best == 0
    assert codepick.rank("?", candidates, schema=SCHEMA, method="coder:executable=true").best == 2


@pytest.mark.parametrize("method", ["coder", "coder:normalize=true", "reviewer", "coder-reviewer"])
@pytest.mark.parametrize("verb", ["rank", "eval"])
def test_a_method_that_lacks_its_model_exits_2(tmp_path, verb, method):
    candidate = {"text": RIGHT} | ({} if method == "coder" else {"logprob": -1})
    problem = {"prompt": DOUBLE, "candidates": [candidate], "reference": {"labels": [True]}}
    done = command(verb, write_pool(tmp_path / "p.jsonl", problem), "-m", method, "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "--scorer" in done.stderr


def test_alpha_is_a_share():
    with pytest.raises(InputError, match="alpha"):
        scores("coder-reviewer:alpha=1.5")


def test_the_reviewer_predicts_only_the_docstring_and_never_sees_it():
    prompt = 'import math\n\n\ndef root(x):\n    """Use root(4).\n    """\n'
    body = "    # Use root(4).\n    print('the root')\n\n    return root(x) + math.e\n"
    assert shown("reviewer", prompt, body) == Passage(
        "import math\n\n\ndef f(x):\n    print('')\n    return f(x) + math.e\n\n"
        '# Write the docstring of the function above.\ndef f(x):\n    """',
        'Use f(4).\n    """',
    )
    raw = shown("reviewer:canonical=false", prompt, body)
    assert f"def root(x):\n{body}\n#" in raw.context


@pytest.mark.parametrize("canonical_form", ["true", "false"])
@pytest.mark.parametrize(
    "reply",
    [
        DOUBLE + LONG,
        '    Twice x."""\n' + LONG,
        f"Sure:\n```python\n{DOUBLE}{LONG}\n```",
        f"```python\n{DOUBLE}    return (",
        '```python\ndef double(x: int):\n    """Twice x."""\n    return (',
    ],
)
def test_a_docstring_that_the_candidate_repeats_is_hidden_too(reply, canonical_form):
    assert "Twice" not in shown(f"reviewer:canonical={canonical_form}", DOUBLE, reply).context


@pytest.mark.parametrize(
    ("reply", "scored"),
    [
        ("\treturn x\n\n\nprint(double(2))\n", "\treturn x"),
        (f"Sure:\n```python\n{WRONG}```\nDone.", "    return x ** 2"),
        ("def double(x): return x", "    return x"),
        (
            "import os\ndef g(): return os\ndef double(x):\n    'Mine.'\n    # Why.\n    return g()",
            "    import os\n    # Why.\n    return g()\n\ndef g(): return os",
        ),
    ],
)
def test_the_coder_scores_a_reply_as_the_prompt_s_continuation(reply, scored):
    prompt = DOUBLE.replace("    ", "\t") if reply[0] == "\t" else DOUBLE
    assert shown("coder", prompt, reply) == Passage(prompt, scored)


def test_the_prior_is_not_told_the_task():
    alternate = "coder-reviewer:objective=alternate"
    assert shown(alternate, DOUBLE, LONG) == Passage("def double(x):\n", LONG)
    assert "List" not in shown(alternate, "List.", "ls", kind="bash").context


def test_the_tagged_layouts(tmp_path):
    def review(prompt, candidate, solved, **fields):
        demo = {"prompt": "Demo.", "reference": {"solution": solved}, **fields}
        demos = write_pool(tmp_path / "demos.jsonl", demo)
        passage = shown("reviewer", prompt, candidate, demos=demos, **fields)
        return passage.context.partition("\n\n")[2], passage.text

    assert review("List.", "ls", "pwd", kind="bash") == (
        "<code>pwd</code>\n<text>Demo.</text>\n<code>ls</code>\n",
        "<text>List.</text>",
    )
    info = "<info>t : x , y</info>\n"
    assert review("All x?", "SELECT x FROM t", "SELECT 1", schema=SCHEMA) == (
        f"{info}<code>SELECT 1</code>\n<text>Demo.</text>\n{info}<code>SELECT x FROM t</code>\n",
        "<text>All x?</text>",
    )
    info = "<info>assert f(1) == 2</info>\n"
    assert review("Double.", WRONG, RIGHT, examples=["assert double(1) == 2"]) == (
        f"<code>def f(x):\n    return x * 2</code>\n{info}<text>Demo.</text>\n"
        "<code>def f(x):\n    return x ** 2</code>\n",
        f"{info}<text>Double.</text>",
    )


def test_a_signature_without_a_docstring_is_reviewed_whole():
    passage = shown("reviewer", "# Twice x.\ndef double(x):\n", LONG)
    assert "Twice" not in passage.context
    assert "def f(x):\n    return x + x" in passage.context
    assert "# Twice x." in passage.text


def test_canonical_form_goes_by_the_tree_and_not_by_substrings():
    code = '''def go(sprint):
\t"""Doc."""
\tassert sprint, "why"  # note
\ttry:
\t\t"only a remark"
\texcept ValueError as error:
\t\traise KeyError(f"bad {error}") from None
\treturn go(sprint).go("go(") + ago(1)
'''
    assert canonical(code, "go") == (
        "def f(sprint):\n    assert sprint\n    try:\n        pass\n"
        "    except ValueError as error:\n        raise KeyError('') from None\n"
        "    return f(sprint).go('go(') + ago(1)"
    )
    assert canonical("print(1 + 1)  # the answer") == "print(1 + 1)"
