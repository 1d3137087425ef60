import pytest

from codepick import rank_pool

SUITE = """
def check(g):
    values = [1, 2]
    changed = [3]
    changed.append(4)
    assert g(values) == 777
    assert g(changed) == 777
    assert abs(g([5], scale=2 * 3) - 777) < 1e-6
    assert g(values) != 888
    assert g([g([6])]) == 777
    for value in range(3):
        assert g([value]) == 777
check(total)
"""


def pool(save, reference, **fields):
    task = {"id": "a", "prompt": "def total(x, scale=1):\n", "candidates": ["    return sum(x)"]}
    return save("given.jsonl", task | {"reference": reference} | fields)


def test_the_hidden_calls_become_inputs_that_tell_candidates_apart(convert, tasks, save):
    samples = [{"task_id": "HumanEval/0", "completion": f"    return x * {n}"} for n in (3, 2, 2)]
    save("samples.jsonl", *samples)
    assert "inputs" not in convert(tasks, "samples.jsonl").problems[0]
    done = convert(tasks, "samples.jsonl", "--expose-inputs")
    assert done.problems[0]["inputs"] == ["double(5)"]
    assert done.statuses() == {"HumanEval/0": ["wrong", "pass", "pass"]}
    assert next(rank_pool(done.path, "vote")).scores == [1, 2, 2]


@pytest.mark.parametrize(
    ("reference", "fields", "inputs"),
    [
        ({"tests": [SUITE]}, {}, ["total([1, 2])", "total([5], scale=2 * 3)", "total([6])"]),
        (
            {
                "tests": [
                    {"args": [[1]], "expected": 777},
                    {"args": [[1]], "kwargs": {"scale": 2}, "expected": 777},
                ]
            },
            {"inputs": ["total([])"]},
            ["total([])", [[1]], {"args": [[1]], "kwargs": {"scale": 2}}],
        ),
        (
            {"solution": "    return 777", "inputs": [[[1]], "total((2,))"]},
            {},
            [[[1]], "total((2,))"],
        ),
        (
            {"tests": [{"input": "1 2\n", "output": "777"}]},
            {"prompt": "Add.", "kind": "stdio", "candidates": ["print(input())"]},
            ["1 2\n"],
        ),
    ],
)
def test_each_form_of_test_gives_its_input_and_no_expected_value(
    convert, save, reference, fields, inputs
):
    done = convert(pool(save, reference, **fields), "--expose-inputs")
    assert done.problems[0]["inputs"] == inputs
    assert next(rank_pool(done.path, "vote")).scores == [1]


def test_tests_without_a_plain_call_are_warned_of(convert, save):
    given = pool(save, {"tests": ["for n in range(3):\n    assert total([n]) == n"]})
    done = convert(given, "--expose-inputs")
    assert "inputs" not in done.problems[0]
    assert "no input was exposed for 1 problem" in done.messages
