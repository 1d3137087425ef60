"""The benchmarks' own files, and other harnesses' results on them."""

import gzip
import json

import pytest
from support import DATA, needs_data

from codepick.formats.json_records import read_records

pytestmark = needs_data
FORMATS = DATA / "formats"


def records(path):
    return [record.value for record in read_records(path)]


def test_codet_gives_the_ready_pool(convert):
    ready = records(DATA / "pools/humaneval-codegen16b.jsonl.gz")
    expected = [{name: value for name, value in problem.items() if value} for problem in ready]
    assert convert(*(FORMATS / "codet").iterdir()).problems == expected


@pytest.mark.parametrize(
    ("file", "numbers"),
    [
        ("human-eval/HumanEval.jsonl.gz", [10, 32, 38, 50]),
        ("evalplus/HumanEvalPlus.jsonl.gz", [2, 32, 38]),
        ("evalplus/MbppPlus.jsonl.gz", [2, 124, 252, 278, 404, 558, 580, 581, 722, 737, 793]),
        ("mbpp/mbpp.jsonl.gz", [1, 56, 367, 601, 927]),
        ("mbpp/sanitized-mbpp.json.gz", [2, 82, 596]),
    ],
)
def test_awkward_solutions_pass_their_own_tasks(convert, save, file, numbers):
    samples = [
        {"task_id": task["task_id"], "completion": task.get("code") or task["canonical_solution"]}
        for task in records(FORMATS / file)
        if int(str(task["task_id"]).rpartition("/")[2]) in numbers
    ]
    statuses = convert(FORMATS / file, save("samples.jsonl", *samples)).statuses()
    assert list(statuses.values()) == [["pass"]] * len(numbers)


@pytest.mark.parametrize(("tests", "flags"), [("base", ["--base-only"]), ("plus", [])])
def test_verdicts_agree_with_evalplus(convert, save, tests, flags):
    with gzip.open(DATA / "expected/humanevalplus-first10.verdicts.json.gz") as file:
        theirs = json.load(file)
    ready = records(DATA / "pools/humaneval-codegen16b.jsonl.gz")[:5]
    samples = [{"task_id": p["id"], "completions": p["candidates"][:10]} for p in ready]
    pool = convert(FORMATS / "evalplus/HumanEvalPlus.jsonl.gz", save("s.jsonl", *samples), *flags)
    for name, statuses in pool.statuses().items():
        # Their `plus` is about the extra inputs alone.
        expected = [verdict["base"] == verdict[tests] == "pass" for verdict in theirs[name]]
        assert [status == "pass" for status in statuses] == expected, name
