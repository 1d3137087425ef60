"""APPS, CodeContests and LiveCodeBench, on tasks written for these tests."""

import base64
import json
import os
import pickle
import zlib
from pathlib import Path

import pytest

SUM = "print(sum(map(int, sys.stdin.read().split())))"
STARTER = "class Solution:\n    def count(self, nums: List[int], k: int) -> List[int]:\n        "


def apps_task(number, tests, starter=""):
    return {
        "problem_id": number,
        "question": "Do it.",
        "solutions": "",
        "input_output": json.dumps(tests),
        "difficulty": "interview",
        "starter_code": starter,
    }


def test_apps_standard_input_may_be_given_as_lines(convert, save):
    tests = {"inputs": ["1 2\n", ["3", "4"]], "outputs": ["3\n", ["7"]]}
    samples = save("all_codes.json", {"4": [SUM, "print(3)"]})
    pool = convert(save("test.jsonl", apps_task(4, tests)), samples)
    assert pool.statuses() == {4: ["pass", "wrong"]}
    assert "examples" not in pool.problems[0]


def test_apps_calls(convert, save):
    tasks = [
        apps_task(
            0, {"fn_name": "f", "inputs": [[1], [2]], "outputs": [[2], [3]]}, "def f(x):\n\t"
        ),
        apps_task(1, {"fn_name": "count", "inputs": [[[5], 1]], "outputs": [[5]]}, STARTER),
        apps_task(2, {"fn_name": "f", "inputs": [[{"1": 2}]], "outputs": [[2]]}, "def f(x):\n\t"),
    ]
    samples = {
        "0": ["def f(x): return x + 1", "def f(x): return [[x + 1]]", "def f(x): return [x + 1]"],
        "1": [STARTER + "return nums", STARTER + "return nums[0]"],
        "2": ["def f(x): return x[1]", "def f(x): return 1"],
    }
    pool = convert(save("train.jsonl", *tasks), save("all_codes.json", samples))
    # The file cannot say whether a list of one is the value or its wrapping, so both pass.
    assert pool.statuses() == {
        0: ["pass", "wrong", "pass"],
        1: ["pass", "wrong"],
        2: ["pass", "wrong"],
    }


def test_apps_folders(convert, save):
    save("test/0007/question.txt", "Add them.")
    save("test/0007/input_output.json", {"inputs": ["1 2"], "outputs": ["3"]})
    save("test/0007/solutions.json", [SUM])
    save("test/0007/metadata.json", {"difficulty": "introductory"})
    [problem] = convert("test", save("s.jsonl", {"task_id": 7, "completion": SUM})).problems
    assert problem["reference"] == {"solution": SUM, "tests": [{"input": "1 2", "output": "3"}]}
    assert (problem["meta"], problem["candidates"]) == ({"difficulty": "introductory"}, [SUM])


def test_apps_tests_must_pair_up(convert, save):
    tasks = save("test.jsonl", apps_task(0, {"inputs": ["1", "2"], "outputs": ["1"]}))
    assert "test.jsonl:1: input_output.outputs: there are 1, but 2" in (
        convert(tasks, status=2).messages
    )


CONTEST = {
    "name": "1_A. Even",
    "description": "Is it even?",
    "public_tests": {"input": ["2\n"], "output": ["YES\n"]},
    "private_tests": {"input": ["3\n"], "output": ["NO\n"]},
    "generated_tests": {"input": ["4\n"], "output": ["YES\n"]},
    "solutions": {"language": [2, 3], "solution": ["int main() {}", "print()"]},
}


def test_codecontests_from_parquet(convert, save):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(pyarrow.Table.from_pylist([CONTEST]), "test.parquet")
    programs = [f"print('yes' if int(input()) {test} else 'no')" for test in ("% 2 == 0", "== 2")]
    samples = save("samples.jsonl", {"name": "1_A. Even", "samples": programs})
    pool = convert("test.parquet", samples)
    assert pool.statuses() == {"1_A. Even": ["pass", "wrong"]}
    assert pool.problems[0]["examples"] == [{"input": "2\n", "output": "YES\n"}]
    assert pool.problems[0]["reference"]["solution"] == "print()"
    assert convert("test.parquet", samples, "--base-only").statuses() == {"1_A. Even": ["pass"] * 2}

    Path("test.parquet").write_bytes(Path("test.parquet").read_bytes()[:-20])
    assert "test.parquet: the Parquet file is cut" in convert("test.parquet", status=2).messages


def test_codecontests_as_protocol_buffer_json(convert, save):
    task = {"name": "A", "description": "?", "publicTests": [{"input": "1", "output": "2"}]}
    [problem] = convert(save("tasks.jsonl", task)).problems
    assert problem["reference"]["tests"] == [{"input": "1", "output": "2"}]


def packed(value, protocol=4):
    return base64.b64encode(zlib.compress(pickle.dumps(value, protocol))).decode()


def live_task(name, public, private, entry=None, protocol=4):
    kind = "functional" if entry else "stdin"
    public, private = (
        json.dumps([{"input": given, "output": output, "testtype": kind}])
        for given, output in (public, private)
    )
    return {
        "question_id": name,
        "question_content": "Do it.",
        "starter_code": STARTER if entry else "",
        "public_test_cases": public,
        "private_test_cases": packed(private, protocol),
        "metadata": json.dumps({"func_name": entry} if entry else {}),
    }


def test_livecodebench_programs_may_rely_on_its_imports(convert, save):
    tasks = save(
        "test.jsonl",
        live_task("abc1_a", ("1 2\n", "3\n"), ("5 6\n", "11\n")),
        live_task("2727", ("[1, 1]\n1", "[2]"), ("[3]\n4", "[0]"), "count"),
    )
    bodies = ["return [pow(Counter(nums)[k], 1, 7)]", "return [2]"]
    samples = [
        {"question_id": "abc1_a", "code_list": [SUM, "print(3)"]},
        {"question_id": 2727, "code_list": [STARTER + body for body in bodies]},
    ]
    pool = convert(tasks, save("outputs.json", samples))
    assert pool.statuses() == {"abc1_a": ["pass", "wrong"], "2727": ["pass", "wrong"]}
    assert pool.problems[1]["examples"] == [{"args": [[1, 1], 1], "expected": [2]}]


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_livecodebench_reads_every_pickle_protocol(convert, save, protocol):
    task = live_task("a", ("", "1"), ("é\n", "2"), protocol=protocol)
    [problem] = convert(save("test.jsonl", task)).problems
    assert problem["reference"]["tests"][1] == {"input": "é\n", "output": "2"}


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize(
    ("private", "cause"),
    [(packed(MakesAFolder()), "is not safe to load"), (packed("[]")[:-8], "cut short"), ("é", "")],
)
def test_livecodebench_never_runs_a_pickle(convert, save, private, cause):
    task = live_task("a", ("", "1"), ("", "1")) | {"private_test_cases": private}
    messages = convert(save("test.jsonl", task), status=2).messages
    assert "test.jsonl:1: private_test_cases: cannot be unpacked" in messages and cause in messages
    assert not Path("ran").exists()
