"""Joining files, and what is said when they do not fit."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import codepick, json_lines

from codepick.formats.convert import registry

SAMPLE = {"task_id": "HumanEval/0", "completion": "    return 2 * x  # é\n"}


TOY = """
from codepick.formats.convert.tasks import Format

def build(row, choices, folder):
    return {"kind": "script", "prompt": row.text("question"), "meta": row.subset("toy_level")}

FORMAT = Format(name="toy", other_names=["plaything"], marks=[("toy_level",)], build=build)
"""


def test_the_help_names_every_format():
    words = codepick("convert", "--help").stdout.replace(",", " ").split()
    names = {form.name for form in registry.formats()}
    assert names == set(registry.MODULES) and names <= set(words)


def test_starting_the_command_loads_no_converter():
    script = "import sys, codepick.cli; codepick.cli.application(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert [name for name in loaded if ".formats.convert." in name] == [registry.__name__]


@pytest.mark.parametrize("named", [[], ["toy"], ["plaything"]])
def test_a_converter_is_a_module_and_one_line(convert, save, monkeypatch, named):
    monkeypatch.syspath_prepend(save("toy_format.py", TOY).resolve().parent)
    monkeypatch.setitem(registry.MODULES, "toy", "toy_format")
    tasks = save("t.jsonl", {"id": "a", "question": "Q", "toy_level": 3})
    pool = convert(*named, tasks, save("s.csv", "id,completion\na,answer = 1\n"))
    assert pool.messages.startswith("toy: 1 problem, 1 candidate")
    problem = {"id": "a", "kind": "script", "prompt": "Q", "meta": {"toy_level": 3}}
    assert pool.problems == [problem | {"candidates": ["answer = 1"]}]
    assert "messages, toy" in convert("nothing", tasks, status=2).messages


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("HumanEval", "human-eval"),
        ("HumanEval+", "evalplus"),
        ("mbpp_plus", "evalplus"),
        ("lcb", "livecodebench"),
        ("openai", "openai-batch"),
        *((name, "table") for name in ("csv", "tsv", "parquet", "pool")),
    ],
)
def test_other_names_of_formats(name, meant):
    assert registry.format_named(name).name == meant


def test_from_standard_input_to_a_ranking(tasks):
    converted = codepick("convert", "human-eval", tasks, "-", input=json.dumps(SAMPLE))
    assert converted.stderr.startswith("human-eval: 1 problem, 1 candidate;")
    [ranking] = json_lines(codepick("rank", "-", "--json", input=converted.stdout).stdout)
    assert (ranking["id"], ranking["best"]) == ("HumanEval/0", 0)


def test_tasks_without_samples(convert, save, tasks):
    assert convert(tasks).candidates == {"HumanEval/0": [], "HumanEval/1": []}
    pool = convert(tasks, save("samples.jsonl", SAMPLE), "--all-tasks")
    assert pool.candidates == {"HumanEval/0": [SAMPLE["completion"]], "HumanEval/1": []}


def test_samples_of_an_unknown_task_are_reported(convert, save, tasks):
    strays = [SAMPLE | {"task_id": name} for name in ("Mbpp/1", "Mbpp/1", "HumanEval/9")]
    pool = convert(tasks, save("s.jsonl", SAMPLE, *strays), status=1)
    assert "s.jsonl:2: no task has the id 'Mbpp/1', 'HumanEval/9', so 3 samples" in pool.messages
    assert list(pool.candidates) == ["HumanEval/0"]


@pytest.mark.parametrize("text", ["", "[]", '["a", "b"]'])
def test_a_completion_is_one_sample_whatever_it_holds(convert, save, tasks, text):
    pool = convert(tasks, save("s.jsonl", SAMPLE | {"completion": text}))
    assert pool.candidates == {"HumanEval/0": [text]}


def test_a_gap_in_the_first_line_does_not_hide_what_the_file_is(convert, save, tasks):
    pool = convert(tasks, save("s.jsonl", {"task_id": "HumanEval/0"}, SAMPLE), status=1)
    assert pool.candidates == {"HumanEval/0": [SAMPLE["completion"]]}


def test_a_folder_of_evalplus_samples(convert, save, tasks):
    for number in (10, 2):
        save(f"samples/HumanEval_1/{number}.py", f"# {number}")
    assert convert(tasks, "samples").candidates == {"HumanEval/1": ["# 2", "# 10"]}


@pytest.mark.parametrize(
    "data",
    [
        json.dumps([SAMPLE], indent=2).replace("\n", "\r\n").encode("utf-16"),
        json.dumps(SAMPLE, ensure_ascii=False).encode("utf-8-sig") + b"\n\n",
        gzip.compress(json.dumps({"Task ID": 0, "COMPLETION": SAMPLE["completion"]}).encode()),
    ],
)
def test_samples_however_they_were_saved(convert, tasks, data):
    Path("samples").write_bytes(data)
    assert convert(tasks, "samples").candidates == {"HumanEval/0": [SAMPLE["completion"]]}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"task_id": "HumanEval/0", "completion": 3}', "completion: should be text, not 3"),
        ('{"task_id": "HumanEval/0", "completion": null}', "completion: should be text, not null"),
        ('{"task_id": "HumanEval/0"}', "completion: this field, or `solution`, is required"),
        ('{"completion": "x"}', "task_id: this field is required"),
        ('{"task_id": [], "completion": "x"}', "task_id: should be text or a whole number"),
        ('{"task_id": "HumanEval/0", "compl', "not valid JSON"),
    ],
)
def test_a_bad_sample_is_reported_and_the_rest_go_on(convert, save, tasks, line, message):
    pool = convert(tasks, save("s.jsonl", f"{json.dumps(SAMPLE)}\n{line}\n"), status=1)
    assert f"s.jsonl:2: {message}" in pool.messages
    assert pool.candidates == {"HumanEval/0": [SAMPLE["completion"]]}


def test_a_repeated_task_is_reported(convert, save, tasks):
    messages = convert(tasks, save("copy.jsonl", tasks.read_text()), status=1).messages
    assert "copy.jsonl:1: the task HumanEval/0 is also at tasks.jsonl:1" in messages


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["humanevil", "tasks.jsonl"], "neither a file nor a format"),
        (["mbpp"], "give the files"),
        (["mbpp", "tasks.jsonl"], "no file holds mbpp tasks"),
        (["missing.jsonl"], "missing.jsonl: No such file"),
        (["s.jsonl"], "no file holds tasks"),
        (["tasks.jsonl", "s.jsonl", "./s.jsonl"], "given twice"),
        (["tasks.jsonl", "--base-only"], "--base-only is for evalplus and codecontests"),
        (["tasks.jsonl", "--column", "id=name"], "no file has a column 'name'"),
        (["tasks.jsonl", "--column", "name"], "takes FIELD=NAME"),
        (["tasks.jsonl", "pool.jsonl"], "would overwrite"),
        (["tasks.jsonl", "stray.jsonl"], "no pool was written"),
    ],
)
def test_unusable_arguments_leave_the_output_alone(convert, save, tasks, arguments, message):
    save("s.jsonl", SAMPLE)
    save("stray.jsonl", SAMPLE | {"task_id": "other"})
    save("pool.jsonl", "kept")
    assert message in convert(*arguments, status=2).messages
    assert Path("pool.jsonl").read_text() == "kept"
