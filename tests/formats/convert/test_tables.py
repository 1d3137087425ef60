"""Tasks and samples in named columns."""

from pathlib import Path

import pytest

from codepick.errors import CodepickWarning

LONG = """\
id,prompt,completion,logprob,hidden_tests,team
a,Double x.,"def f(x):
    return 2 * x",-1.5,assert f(2) == 4,café
b,Zero.,def g(): return 0,-2,"[""assert g() == 0""]",
a,,def f(x): return x,-3.25,,
"""
POOL = [
    {
        "id": "a",
        "prompt": "Double x.",
        "reference": {"tests": ["assert f(2) == 4"]},
        "meta": {"team": "café"},
        "candidates": [
            {"text": "def f(x):\n    return 2 * x", "logprob": -1.5},
            {"text": "def f(x): return x", "logprob": -3.25},
        ],
    },
    {
        "id": "b",
        "prompt": "Zero.",
        "reference": {"tests": ["assert g() == 0"]},
        "candidates": [{"text": "def g(): return 0", "logprob": -2}],
    },
]


def test_a_row_for_each_sample(convert, save):
    pool = convert("csv", save("samples.csv", LONG))
    assert pool.problems == POOL
    assert pool.statuses() == {"a": ["pass", "wrong"], "b": ["pass"]}


def test_as_a_european_spreadsheet_saves_it(convert):
    text = LONG.replace(",", ";").replace("1.5", "1,5").replace("3.25", "3,25")
    text = "Samples;;;;;\n\n" + text.replace("hidden_tests", "Hidden Tests")
    Path("samples.txt").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    assert convert("samples.txt").problems == POOL


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("prompt,sample_10,sample_2,sample_11\nP,b,a,\n", []),
        ('prompt,candidates\nP,"[""a"", ""b""]"\n', []),
        (",prompt,candidates\n0,P,\"['a', 'b']\"\n", []),
        ("prompt,completion\nP,a\n,b\n", []),
        ("prompt,completion,,\nP,a,,\nP,b,,\n", []),
        ("prompt,completion,,\nP,a,seen,good\nP,b,,\n", []),
        ("prompt;completion;;\nP;a;;\nP;b;seen;good\n", []),
        (",Samples,,,\n,prompt,completion,,\n,P,a,,\n,P,b,,\n", []),
        ("ask,x,y\nP,a,b\n", ["prompt=ask", "candidates=x", "candidates=y"]),
    ],
)
def test_other_layouts(convert, save, text, flags):
    pool = convert(save("t.csv", text), *(f"--column={flag}" for flag in flags))
    assert pool.problems == [{"id": 0, "prompt": "P", "candidates": ["a", "b"]}]


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("-1,234.5", -1234.5),
        ("-1\xa0234,5", -1234.5),
        ("-1.234,5", -1234.5),
        ("-1.234", -1.234),
        ("−0,125", -0.125),
        ("N/A", None),
    ],
)
def test_spellings_of_a_number(convert, save, cell, number):
    pool = convert(save("t.csv", f'prompt,completion,logprob\nP,x,"{cell}"\n'))
    assert pool.candidates == {0: [{"text": "x", "logprob": number} if number else "x"]}


def test_labels_and_answers_are_hidden(convert, save):
    table = save("t.csv", "question;answer;response;label\nQ;2,5;a;TRUE\nQ;2,5;b;0\n")
    [problem] = convert(table, "--kind", "script").problems
    assert problem["reference"] == {"labels": [True, False], "answer": "2.5"}


def test_a_column_that_may_hold_samples_is_not_guessed_at(convert, save):
    with pytest.warns(CodepickWarning, match="no column holds samples.*solution"):
        pool = convert(save("t.csv", "prompt,solution\nP,x\n"))
    assert pool.problems == [{"id": 0, "prompt": "P", "meta": {"solution": "x"}, "candidates": []}]


def test_parquet(convert):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    rows = [{"id": 7, "prompt": "P", "responses": ["a", "b"], "entry_point": None}]
    parquet.write_table(pyarrow.Table.from_pylist(rows), "t.parquet")
    assert convert("t.parquet").problems == [{"id": 7, "prompt": "P", "candidates": ["a", "b"]}]


def test_samples_are_added_to_a_pool_and_its_paths_follow_it(convert, save):
    save("old/pets.csv", "name\nRex\n")
    problem = {"id": "q", "prompt": "P", "database": {"pet": "pets.csv"}, "candidates": ["a"]}
    pool = convert(save("old/pool.jsonl", problem), save("more.csv", "id,completion\nq,b\n"))
    assert pool.problems == [
        problem | {"database": {"pet": "old/pets.csv"}, "candidates": ["a", "b"]}
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,prompt,completion\na,P,x\na,Q,y\n", "t.csv:3: prompt: it differs from that of the"),
        ("prompt,candidates\nP,['a' 'b']\n", "t.csv:2: candidates: its items have no commas"),
        ('prompt,completion,logprob\nP,x,"-1,234"\n', "t.csv:2: logprob: the comma in '-1,234'"),
        ("prompt,completion,label\nP,x,maybe\n", "t.csv:2: label: should be true or false"),
        ("prompt,completion,kind\nP,x,java\n", "t.csv:2: kind: should be 'function'"),
        ("prompt,completion,completion\nP,x,y\n", "the column 'completion' is given twice"),
        ("id,prompt,completion,logprob\nTotal,,,-9\n", "t.csv:2: prompt: this field is required"),
        ("ask,reply\nP,x\n", "--column prompt=NAME"),
    ],
)
def test_faults_name_their_place_and_cause(convert, save, text, message):
    assert message in convert(save("t.csv", text), status=2).messages


def test_a_pool_keeps_its_server_dialect_and_source_but_not_its_password(convert, save):
    line = {"prompt": "q", "candidates": ["select 1"], "dialect": "postgres", "source": "shop"}
    pool = convert(save("in.jsonl", line | {"database": "postgresql://u:secretpw@db.invalid/s"}))
    [problem] = pool.problems
    assert "kept in meta: source" in pool.messages
    assert "secretpw" not in pool.path.read_text() + pool.messages
    assert problem["database"] == "postgresql://u@db.invalid/s"
    assert (problem["dialect"], problem["meta"]) == ("postgres", {"source": "shop"})
