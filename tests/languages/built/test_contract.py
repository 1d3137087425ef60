"""What holds for every built language, on its real compiler."""

import pytest
from specimens import SPECIMENS, require

import codepick


@pytest.fixture(params=[pytest.param(n, marks=pytest.mark.xdist_group(n)) for n in SPECIMENS])
def language(request):
    require(request.param)
    return request.param


def troubles(specimen, secret):
    """Each sort of program's first lines, with its helper and the statuses that it may get."""
    return {
        "right": ("", "", "pass"),
        "wrong": ("n = n + 1;" if "fn " not in specimen.stub else "let n = n + 1;", "", "wrong"),
        "does not build": ("n +* ;", "", "error"),
        "endless": (specimen.endless, "", "timeout"),
        "over memory": (specimen.hoards, "", "memory"),
        "too much output": (specimen.floods, "", "memory"),
        "deep recursion": ("if (down(1000000) != 1000000) { return 0; };", specimen.deep, "pass"),
        "reads a file": (specimen.reads.replace("{}", str(secret)), "", "wrong error"),
        "exits early": (specimen.exits, "", "wrong crash"),
    }


@pytest.mark.parametrize("form", ["stdio", "values", "source"])
def test_each_sort_of_program_gets_its_verdict(language, form, tmp_path):
    (secret := tmp_path / "secret").write_text("hush")
    specimen = SPECIMENS[language]
    sorts, make = troubles(specimen, secret), specimen.program
    programs = [make(f"{body}\n{specimen.right}", head) for body, head, _ in sorts.values()]
    test = {
        "stdio": {"input": "2\n", "output": "4"},
        "values": {"args": [2], "expected": 4},
        "source": specimen.test.format(4),
    }[form]
    how = {"entry_point": "twice"} if form != "stdio" else {}
    found = codepick.check(
        "", programs, [test], language=language, timeout=2, memory="300MB", **how
    )
    got = dict(zip(sorts, found, strict=True))
    assert {name: v for name, v in got.items() if v.status not in sorts[name][2].split()} == {}
    assert got["does not build"].fault == "syntax-error" and got["does not build"].message


def test_a_completion_and_a_chat_reply_are_one_program_and_the_prompts_example_picks(language):
    specimen = SPECIMENS[language]
    start, _, signature = specimen.stub.rstrip().rpartition("\n")
    prompt = f"{start}\n// Doubles.\n// >>> twice(3)\n// 6\n{signature}\n"
    chat = f"Here:\n```{language}\n{signature}\n  return 2*n; // so\n}}\n```\nIt doubles."
    replies = ["return n * n;", "return n * n;\n}", specimen.right, chat]
    found = codepick.rank(prompt, replies, language=language)
    assert found.best == 2 and found.scores[2] == found.scores[3] and found.language == language
    assert found.groups[0].candidates == (2, 3) and found.confidence > 0.5


def test_inputs_are_invented_from_the_types(language):
    bodies = ["return n * n;", "return n + n;", "return 2 * n;"]
    found = codepick.rank(SPECIMENS[language].stub, bodies, language=language, method="vote")
    assert found.scores == [1, 2, 2]


def test_a_broken_test_spoils_no_other(language):
    specimen = SPECIMENS[language]
    tests = [specimen.test.format(value) for value in (4, "(((", 5, "2 + 2")]
    found = codepick.rank(
        specimen.stub,
        ["return n + 3;", specimen.right],
        tests,
        language=language,
        method="most-tests",
    )
    assert found.scores == [1, 2]
