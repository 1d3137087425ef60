"""Files that other tools write: chats, BIRD, BigCodeBench and lm-evaluation-harness."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

HALF = 'def half(n):\n    """Half, rounded down."""\n'
BODIES = ["    return n // 2\n", "    return n / 2\n"]


def test_chats_with_one_task_become_one_problem(save, convert):
    def row(body):
        said = {
            "system": "Be brief.",
            "user": "Write half(n).",
            "assistant": f"<think>Hm.</think>\n```python\n{HALF}{body}```",
        }
        return {
            "messages": [{"role": role, "content": text} for role, text in said.items()],
            "tests": ["assert half(9) == 4"],
        }

    [problem] = convert(save("chats.jsonl", *map(row, BODIES))).problems
    assert (problem["prompt"], len(problem["candidates"])) == ("Write half(n).", 2)


def test_bird_keeps_the_evidence_and_drops_its_marker(save, convert):
    Path("dev_databases/port").mkdir(parents=True)
    with closing(sqlite3.connect("dev_databases/port/port.sqlite")) as database:
        database.executescript(
            "CREATE TABLE boat (name, port); INSERT INTO boat VALUES ('a', 'Hull'), ('b', 'Rye');"
        )
    task = {
        "question_id": 0,
        "db_id": "port",
        "question": "Boats from Hull?",
        "evidence": "from means port",
        "SQL": "SELECT name FROM boat WHERE port = 'Hull'",
    }
    files = [
        save(
            f"predict_{port}.json",
            json.dumps(
                {"0": f"SELECT name FROM boat WHERE port = '{port}'\t----- bird -----\tport"}
            ),
        )
        for port in ("Hull", "Rye")
    ]
    done = convert(save("dev.json", json.dumps([task])), *files)
    assert "from means port" in done.problems[0]["prompt"]
    assert list(done.statuses().values()) == [["pass", "wrong"]]


def test_bigcodebench(save, convert):
    test = "import unittest\nclass TestCases(unittest.TestCase):\n    def test_a(self):\n        self.assertEqual(half(9), 4)\n"
    task = {
        "task_id": "BigCodeBench/0",
        "complete_prompt": HALF,
        "instruct_prompt": "Halve n.",
        "code_prompt": "def half(n):\n",
    }
    task |= {"canonical_solution": BODIES[0], "test": test, "entry_point": "half", "libs": "[]"}
    samples = ({"task_id": task["task_id"], "solution": HALF + body} for body in BODIES)
    done = convert(save("tasks.jsonl", task), save("samples.jsonl", *samples))
    assert done.statuses() == {"BigCodeBench/0": ["pass", "wrong"]}


def test_lm_eval_logs_a_task_for_each_filter_and_its_replies_count_once(save, convert):
    doc = {
        "task_id": "HumanEval/0",
        "prompt": HALF,
        "entry_point": "half",
        "canonical_solution": BODIES[0],
        "test": "def check(candidate):\n    assert candidate(9) == 4\n",
    }
    rows = ({"doc_id": 0, "doc": doc, "resps": [BODIES], "filter": name} for name in "ab")
    assert convert(save("samples.jsonl", *rows)).statuses() == {"HumanEval/0": ["pass", "wrong"]}
