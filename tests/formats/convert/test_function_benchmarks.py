"""HumanEval, EvalPlus, MBPP and CodeT, on tasks written for these tests."""

import pytest

from codepick.languages.python.functions.generated_tests import cut_completion, extract_asserts


def test_human_eval_samples_are_graded_by_the_hidden_suite(convert, save, tasks):
    samples = save(
        "samples.jsonl",
        {"task_id": "HumanEval/1", "completion": "    return x + x + x\n"},
        {"task_id": "HumanEval/1", "completion": "    return x\n"},
        {"task_id": "HumanEval/1", "completion": "?", "solution": "def triple(x): return 3 * x"},
    )
    pool = convert(samples, tasks)
    assert pool.statuses() == {"HumanEval/1": ["pass", "wrong", "pass"]}
    assert not {"tests", "examples", "inputs"} & pool.problems[0].keys()
    assert "left out 1 task without samples" in pool.messages


def plus_task(name, solution, base, plus, atol=0):
    return {
        "task_id": name,
        "prompt": '"""A task."""\n',
        "entry_point": "f",
        "canonical_solution": solution,
        "base_input": base,
        "plus_input": plus,
        "atol": atol,
    }


@pytest.fixture
def graded(convert, save):
    def graded(task, programs, *flags):
        samples = [{"task_id": task["task_id"], "solution": program} for program in programs]
        pool = convert(save("plus.jsonl", task), save("samples.jsonl", *samples), *flags)
        return pool.statuses()[task["task_id"]]

    return graded


def test_evalplus_extra_inputs_count_unless_base_only(graded):
    task = plus_task("HumanEval/0", "def f(x): return abs(x)", [[1]], [[-1]])
    assert graded(task, ["def f(x): return x"]) == ["wrong"]
    assert graded(task, ["def f(x): return x"], "--base-only") == ["pass"]


@pytest.mark.parametrize(
    ("task", "right", "wrong"),
    [
        (plus_task("Mbpp/1", "def f(x): return x / 3", [[1]], {}), "0.3333334", "0.3334"),
        (plus_task("Mbpp/1", "def f(x): return x / 3", [[1]], [], 1e-4), "0.3334", "0.334"),
        (plus_task("Mbpp/1", "def f(x): return x * x", [[3**20]], []), "x * x", "x * x / 1"),
        (plus_task("Mbpp/7", "def f(x): return x", [[[1, 2]]], []), "(2, 1, 1)", "[1]"),
        (plus_task("HumanEval/32", "def f(x): return 2.0", [[[-4, 0, 1]]], [], 1e-4), "-2", "1"),
        (plus_task("Mbpp/558", "def f(*x): return 1", [[5, 61]], []), "10", "9"),
        (plus_task("Mbpp/581", "def f(*x): return 33", [[3, 4]], []), "35", "34"),
    ],
)
def test_evalplus_tolerances_and_special_oracles(graded, task, right, wrong):
    arguments = "*x" if len(task["base_input"][0]) > 1 else "x"
    programs = [f"def f({arguments}): return {value}" for value in (right, wrong)]
    assert graded(task, programs) == ["pass", "wrong"]


def test_evalplus_accepts_a_match_object_or_a_boolean(graded):
    search = "import re\ndef f(x): return re.match('a', x)"
    task = plus_task("Mbpp/737", search, [["ab"], ["b"]], [])
    programs = [search, "def f(x): return x[0] == 'a'", "def f(x): return True"]
    assert graded(task, programs) == ["pass", "pass", "wrong"]


@pytest.mark.parametrize(
    ("name", "stored", "restored"),
    [
        ("Mbpp/2", [[1], [2, 3]], "f((1,), (2, 3))"),
        ("Mbpp/75", [[[1, 2]], [3]], "f([(1, 2)], [3])"),
        ("Mbpp/115", [[[2, 1], []]], "f([{1, 2}, {}])"),
        ("Mbpp/124", ["0", "1j"], "f(0.0, 1j)"),
        ("Mbpp/580", [[1, [2, [3]]]], "f((1, (2, (3,))))"),
        ("Mbpp/722", [{"a": [1, 2]}, 3], "f({'a': (1, 2)}, 3)"),
        ("Mbpp/404", [float("-inf"), 1], "f(-1e999, 1)"),
        ("HumanEval/2", [[1], [2]], [[1], [2]]),
    ],
)
def test_mbpp_plus_arguments_get_their_types_back(convert, save, name, stored, restored):
    pool = convert(save("plus.jsonl", plus_task(name, "def f(*x): pass", [stored], [])))
    assert pool.problems[0]["reference"]["inputs"] == [restored]


MBPP = {
    "task_id": 11,
    "text": 'Write a function to halve a "number".',
    "code": "def one():\r\n\treturn 1\r\ndef halve(n, by=2):\r\n\treturn n // by",
    "test_setup_code": "",
    "test_list": ["assert halve(4) == 2", "assert halve(9) == 4"],
    "challenge_test_list": ["assert halve(-1) == -1"],
}


def test_mbpp_hides_its_asserts_unless_the_model_saw_them(convert, save):
    tasks = save("mbpp.jsonl", MBPP)
    [hidden] = convert(tasks).problems
    assert hidden["prompt"] == f'def halve(n, by=2):\n    """{MBPP["text"]}\n    """\n'
    assert (hidden["id"], hidden["entry_point"], hidden["candidates"]) == (11, "halve", [])
    assert "examples" not in hidden

    [shown] = convert(tasks, "--shown", 1).problems
    assert shown["examples"] == ["assert halve(4) == 2"]
    assert "halve(4)" in shown["prompt"] and "halve(9)" not in shown["prompt"]
    assert shown["reference"]["tests"] == MBPP["test_list"]


def test_mbpp_challenge_tests_and_spellings_of_an_id(convert, save):
    samples = [{"task_id": name, "completion": "    return int(n / 2)"} for name in (11, "Mbpp/11")]
    files = save("mbpp.jsonl", MBPP), save("samples.jsonl", *samples)
    assert convert(*files).statuses() == {11: ["pass", "pass"]}
    assert convert(*files, "--challenge").statuses() == {11: ["wrong", "wrong"]}


def test_mbpp_gives_the_classes_that_its_tests_build(convert, save):
    task = {
        "task_id": 1,
        "prompt": "Take the root of what a box holds.",
        "code": "class Box:\n  def __init__(self, x): self.x = x\ndef root(b): return b.x ** .5",
        "test_imports": ["import math"],
        "test_setup_code": "box = Box(2)",
        "test_list": ["assert math.isclose(root(box), 1.414, rel_tol=0.001)"],
    }
    samples = {"task_id": 1, "completions": ["    return math.sqrt(b.x)", "    return b.x"]}
    pool = convert(save("sanitized.json", [task]), save("samples.jsonl", samples))
    assert pool.statuses() == {1: ["pass", "wrong"]}


def test_codet_cuts_programs_and_extracts_tests(convert, save):
    prompt = 'def double(x):\n    """Twice x."""\n'
    asking = prompt + "    pass\n\n# check the correctness of double\nassert "
    task = {"task_id": "T/0", "entry_point": "double", "test": "assert double(1) == 2"}
    files = [
        save("a.jsonl", {"prompt": asking, "samples": ["double(2) == 4\nassert double(", "1"]}),
        save("b.jsonl", task | {"prompt": asking}),
        save("c.jsonl", {"prompt": prompt, "samples": ["    return 2 * x\nprint(double(1))"]}),
        save("d.jsonl", task | {"prompt": prompt}),
    ]
    [problem] = convert(*files).problems
    assert problem["candidates"] == ["    return 2 * x"]
    assert problem["tests"] == ["assert double(2) == 4"]
    assert "add their prompts' file" in convert(files[0], *files[2:], status=2).messages


@pytest.mark.parametrize("start", ["class A:", "def g():", "# note", "if x:", "print(1)"])
def test_a_completion_ends_at_the_next_top_level_statement(start):
    assert (
        cut_completion(f"    if x:\n        print(x)\n{start}\n") == "    if x:\n        print(x)"
    )


def test_only_the_first_valid_asserts_that_name_the_function_are_kept():
    sample = "f(0) == 0\nassert g(1)\nassert f(\nassert f(1)\nreturn\nassert f(2)\n# x\nassert f(3)"
    assert extract_asserts(sample, "f") == ["assert f(0) == 0", "assert f(2)", "assert f(3)"]
    assert extract_asserts(sample, "f", most=1) == ["assert f(0) == 0"]
