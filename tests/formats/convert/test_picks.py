"""Other harnesses grade what `rank --samples` writes. Every program here is the tests' own."""

import importlib.util
import os
import subprocess
import sys

import pytest
from support import codepick, json_lines

REPLIES = [
    "    return 2 * x\n",
    "Sure:\n```python\nfrom __future__ import annotations\ndef triple(x: X): return 3 * x\n```",
]
EVALPLUS = """
import json, sys
from evalplus.data.utils import load_solutions
from evalplus.eval import untrusted_check

for sample, entry, value in zip(load_solutions(sys.argv[1]), ["double", "triple"], [10, 15]):
    status, _ = untrusted_check("humaneval", sample["solution"], [[5]], entry, [value], 0, [1])
    print(sample["task_id"], status)
"""


@pytest.fixture
def picks(convert, save, tasks, tmp_path):
    samples = [{"task_id": number, "completion": text} for number, text in enumerate(REPLIES)]
    pool = convert(tasks, save("samples.jsonl", *samples))
    assert codepick("rank", pool.path, "--samples", "picks.jsonl", "--json").returncode == 0
    return tmp_path / "picks.jsonl"


def test_a_completion_follows_its_prompt_as_human_eval_joins_them(picks, tasks):
    for task, pick in zip(
        json_lines(tasks.read_text()), json_lines(picks.read_text()), strict=True
    ):
        assert pick["task_id"] == task["task_id"]
        program = (
            f"{task['prompt']}{pick['completion']}\n{task['test']}\ncheck({task['entry_point']})"
        )
        exec(program, {})


def test_picks_convert_back(convert, picks, tasks):
    assert convert(tasks, picks).statuses() == {"HumanEval/0": ["pass"], "HumanEval/1": ["pass"]}


@pytest.mark.skipif(
    not (os.environ.get("EVALPLUS_PYTHON") or importlib.util.find_spec("evalplus")),
    reason="evalplus is absent: install it, or set EVALPLUS_PYTHON to a Python that has it",
)
def test_evalplus_reads_and_passes_them(picks):
    command = [os.environ.get("EVALPLUS_PYTHON") or sys.executable, "-c", EVALPLUS, picks]
    graded = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert graded.stdout.splitlines() == ["HumanEval/0 pass", "HumanEval/1 pass"], graded.stderr
