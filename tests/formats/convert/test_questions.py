"""Spider and GSM8K, whose tasks have no ids."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import codepick, json_lines

COUNT, NAMES = "SELECT count(*) FROM pet", "SELECT name FROM pet"


@pytest.fixture
def spider(save):
    questions = [
        {"db_id": "pets", "question": "How many?", "query": COUNT},
        {"db_id": "zoo", "question": "Which?", "query": NAMES},
    ]
    for name in ("pets", "zoo"):
        Path("spider/database", name).mkdir(parents=True)
        with closing(sqlite3.connect(f"spider/database/{name}/{name}.sqlite")) as database:
            database.executescript("CREATE TABLE pet (name); INSERT INTO pet VALUES ('Rex')")
    return save("spider/dev.json", json.dumps(questions, indent=4))


def test_each_prediction_file_gives_a_candidate(convert, save, spider):
    first = save("a.txt", f"{COUNT}\tpets\r\n{COUNT}\tzoo\r\n\r\n")
    second = save("b.sql", f"\n{NAMES}\n")
    Path("out/deep").mkdir(parents=True)
    pool = convert(spider, first, second, "--ordered", output="out/deep/pool.jsonl")
    assert pool.candidates == {"Spider/0": [COUNT, ""], "Spider/1": [COUNT, NAMES]}
    assert pool.problems[0]["database"] == "../../spider/database/pets/pets.sqlite"
    assert pool.problems[0]["ordered"] is True
    assert pool.statuses() == {"Spider/0": ["pass", "error"], "Spider/1": ["wrong", "pass"]}


def test_database_paths_hold_through_a_link_and_on_standard_output(convert, save, spider):
    predictions = save("beams.json", [[COUNT], [NAMES]])
    Path("a/b").mkdir(parents=True)
    Path("link").symlink_to("a/b")
    pool = convert(spider, predictions, output="link/pool.jsonl")
    assert pool.statuses() == {"Spider/0": ["pass"], "Spider/1": ["pass"]}
    printed = json_lines(codepick("convert", spider, predictions).stdout)
    assert printed[0]["database"] == str(Path("spider/database/pets/pets.sqlite").resolve())


def test_lines_that_do_not_line_up_are_refused(convert, save, spider):
    beams = save("beams.txt", "".join(f"SELECT {n}\n" for n in range(4)))
    assert "add --per-task 2" in convert(spider, beams, status=2).messages
    assert convert(spider, beams, "--per-task", 2).candidates["Spider/1"] == [
        "SELECT 2",
        "SELECT 3",
    ]
    swapped = save("swapped.txt", f"{NAMES}\tzoo\n{COUNT}\tpets\n")
    assert "swapped.txt:1: this is for the database zoo" in (
        convert(spider, swapped, status=2).messages
    )


def test_databases_elsewhere(convert, spider):
    Path("spider/database").rename("moved")
    assert "dev.json:2: db_id: there is no file" in convert(spider, status=2).messages
    assert convert(spider, "--databases", "moved").problems[1]["database"] == "moved/zoo/zoo.sqlite"


QUESTIONS = [
    {"question": "How many?", "answer": "600*2=<<600*2=1200>>1200\n#### 1,200"},
    {"question": "How cold?", "answer": "#### -3"},
]


def test_gsm8k_samples_by_number_or_by_question(convert, save):
    numbered = save("a.jsonl", {"task_id": 0, "completions": ["answer = 1200.0", "answer = 1.2"]})
    asked = save("b.jsonl", {"question": "How cold?", "response": "answer = -3"})
    pool = convert(save("test.jsonl", *QUESTIONS), numbered, asked)
    assert pool.statuses() == {"GSM8K/0": ["pass", "wrong"], "GSM8K/1": ["pass"]}


def test_a_bad_line_keeps_its_number(convert, save):
    tasks = save("test.jsonl", "{oops\n" + json.dumps(QUESTIONS[1]))
    pool = convert(tasks, status=1)
    assert "test.jsonl:1: not valid JSON" in pool.messages
    assert [(p["id"], p["reference"]) for p in pool.problems] == [("GSM8K/1", {"answer": -3})]


def test_samples_that_carry_their_tasks(convert, save):
    rows = [
        QUESTIONS[number] | {"solution": "the reference", "completion": text}
        for number, text in ((0, "a"), (0, "b"), (1, "c"))
    ]
    assert convert(save("run.jsonl", *rows)).candidates == {"GSM8K/0": ["a", "b"], "GSM8K/1": ["c"]}
