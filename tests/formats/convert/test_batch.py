"""OpenAI's batch files."""

import pytest

from codepick.errors import CodepickWarning


def answer(name, **body):
    response = {"status_code": 200, "request_id": "req_1", "body": body}
    return {"id": "batch_req_1", "custom_id": name, "response": response, "error": None}


def chat(name, *texts):
    choices = [{"index": i, "message": {"content": text}} for i, text in enumerate(texts)]
    return answer(name, choices=choices)


def texts(pool):
    return {name: [c["text"] for c in found] for name, found in pool.candidates.items()}


def test_numbered_requests_join_their_task_in_order(convert, save, tasks):
    answers = [
        chat("HumanEval/0-10", "c"),
        chat("HumanEval/1", "d"),
        chat("HumanEval/0-2", "a", None),
    ]
    pool = convert(tasks, save("output.jsonl", *answers))
    assert texts(pool) == {"HumanEval/0": ["a", "", "c"], "HumanEval/1": ["d"]}


TOKENS = [{"token": "a", "logprob": -0.5}, {"token": "b", "logprob": -0.25}]
SAID = {"type": "output_text", "text": "ab", "logprobs": TOKENS}


@pytest.mark.parametrize(
    "body",
    [
        {"choices": [{"message": {"content": "ab"}, "logprobs": {"content": TOKENS}}]},
        {"choices": [{"text": "ab", "logprobs": {"token_logprobs": [-0.5, -0.25]}}]},
        {"output": [{"type": "reasoning"}, {"type": "message", "content": [SAID]}]},
    ],
)
def test_every_endpoint_keeps_its_log_probabilities(convert, save, tasks, body):
    pool = convert(tasks, save("output.jsonl", answer("HumanEval/0", model="m", **body)))
    expected = {"text": "ab", "source": "m", "logprob": -0.75, "token_count": 2}
    assert pool.candidates == {"HumanEval/0": [expected]}


def test_failed_requests_are_reported_and_are_no_candidates(convert, save, tasks):
    expired = {"custom_id": "HumanEval/0-1", "response": None, "error": {"code": "batch_expired"}}
    refused = answer("HumanEval/0-2", error={"message": "Too long"})
    pool = convert(tasks, save("out.jsonl", expired, refused, chat("HumanEval/0-3", "a")), status=1)
    assert texts(pool) == {"HumanEval/0": ["a"]}
    assert "out.jsonl:1: HumanEval/0-1: the request failed: batch_expired" in pool.messages
    assert "out.jsonl:2: HumanEval/0-2: the request failed: Too long" in pool.messages


def request(name, text):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": text}]
    return {"custom_id": name, "method": "POST", "body": {"messages": messages}}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["sort-1", "sort-2", "sum-1"], {"sort": ["a", "b"], "sum": ["c"]}),
        (["req-1", "req-2", "req-3"], {"req-1": ["a", "b"], "req-3": ["c"]}),
    ],
)
def test_the_input_file_stands_for_the_tasks(convert, save, names, expected):
    asked = save("input.jsonl", *map(request, names, ["Sort.", "Sort.", "Sum."]))
    pool = convert(asked, save("output.jsonl", *map(chat, names, "abc")), "--kind", "bash")
    assert texts(pool) == expected
    assert [(p["kind"], p["prompt"]) for p in pool.problems] == [
        ("bash", "Sort."),
        ("bash", "Sum."),
    ]


def test_the_output_alone(convert, save):
    with pytest.warns(CodepickWarning, match="the prompts are empty"):
        pool = convert(save("output.jsonl", chat("req-1", "a", "b"), chat("req-2", "c")))
    assert texts(pool) == {"req-1": ["a", "b"], "req-2": ["c"]}
