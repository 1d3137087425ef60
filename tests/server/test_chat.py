"""Best-of-N and passing through, in front of a scripted upstream."""

import itertools
import json
import threading

import openai
import pytest
from models.fakes import ALSO_RIGHT, RIGHT, TESTS, WRONG, asks_for_tests, chat, refusal

from codepick.server.intent import asked_for

pytestmark = pytest.mark.xdist_group("server")
PATH = "/v1/chat/completions"
TASK = {"role": "user", "content": "Write a function double(x)."}
TOOL = {"type": "function", "function": {"name": "run", "parameters": {"type": "object"}}}
_names = (f"model-{number}" for number in itertools.count())


def fenced(code, language="python"):
    return f"Here you are:\r\n```{language}\n{code}\n```\nVoilà. "


def writes(*replies, tests=TESTS, most=99):
    """A model that gives these replies in turn, and at most so many at once."""
    turns = itertools.cycle(replies)

    def answer(body):
        count = min(body.get("n", 1), most)
        asked = asks_for_tests(body["messages"])
        status, completion = chat(*(tests if asked else next(turns) for _ in range(count)))
        for index, choice in enumerate(completion["choices"]):
            choice["message"]["reasoning_content"] = f"thought {index}"
        completion["usage"]["completion_tokens_details"] = {"reasoning_tokens": count}
        return status, completion | {"id": "c1", "model": body["model"], "created": 1}

    return answer


def ask(http, *, messages=(TASK,), **fields):
    """Each under a new name, since the server remembers which models take `n`."""
    return http.post(PATH, json={"model": next(_names), "messages": list(messages), **fields})


@pytest.fixture
def client(server, http):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key="theirs", max_retries=0)


def test_the_best_reply_comes_back_unchanged_with_evidence_and_summed_usage(client, upstream):
    upstream.answer = writes(*map(fenced, (WRONG, RIGHT, RIGHT)))
    messages = [{"role": "system", "content": "Be brief."}, TASK]
    completion = client.chat.completions.create(model="a/b", messages=messages, top_p=0.5)
    [choice] = completion.choices
    assert (choice.index, choice.message.content) == (0, fenced(RIGHT))
    assert choice.message.reasoning_content == "thought 0"
    found = completion.codepick
    assert (found["ranked"], found["n"], found["best"], found["method"]) == (True, 3, 1, "auto")
    assert "confidence" in found and found["explanation"]["groups"][0]["candidates"] == [1, 2]
    usage = completion.usage
    assert (usage.prompt_tokens, usage.completion_tokens) == (30, 25)
    assert usage.completion_tokens_details.reasoning_tokens == 5
    assert upstream.bodies[0] == {"model": "a/b", "messages": messages, "top_p": 0.5}
    assert all(body["messages"][0] == messages[0] for body in upstream.bodies)
    assert set(upstream.keys) == {"Bearer theirs"}


def test_the_best_reply_is_streamed(client, upstream):
    upstream.answer = writes(*map(fenced, (WRONG, RIGHT, RIGHT)))
    options = {"stream": True, "stream_options": {"include_usage": True}}
    said, ended, counted = client.chat.completions.create(model="s", messages=[TASK], **options)
    assert (said.choices[0].delta.role, said.choices[0].delta.content) == (
        "assistant",
        fenced(RIGHT),
    )
    assert (ended.choices[0].finish_reason, ended.codepick["best"]) == ("stop", 1)
    assert (counted.choices, counted.usage.completion_tokens) == ([], 25)
    assert not any(body.keys() & options.keys() for body in upstream.bodies)


@pytest.mark.parametrize(
    "fields",
    [
        {"model": "best-of-4:codet:score=product/org/m"},
        {"model": "org/m", "codepick": {"n": 4, "method": "codet:score=product"}},
        {"model": "best-of-2:codet:score=product/org/m", "codepick": {"n": 4}},
    ],
)
def test_a_prefix_or_a_field_sets_n_and_the_method(http, upstream, fields):
    upstream.answer = writes(WRONG, RIGHT, RIGHT, ALSO_RIGHT)
    found = ask(http, **fields).json()["codepick"]
    assert (found["method"], found["scores"]) == ("codet:score=product", [2, 12, 12, 12])
    assert all(body["model"] == "org/m" and "codepick" not in body for body in upstream.bodies)


@pytest.mark.parametrize("refuses", [False, True])
def test_an_upstream_without_n_is_asked_one_at_a_time_with_other_seeds(http, upstream, refuses):
    model = writes(WRONG, RIGHT, RIGHT, RIGHT, most=1)
    upstream.answer = lambda b: refusal("n must be 1") if refuses and "n" in b else model(b)
    fields = {"model": next(_names), "seed": 7, "temperature": 0, "codepick": {"n": 4}}
    assert ask(http, **fields).json()["choices"][0]["message"]["content"] == RIGHT
    upstream.bodies.clear()
    ask(http, **fields)
    sampled = [b for b in upstream.bodies if b["messages"] == [TASK]]
    assert sorted((b["seed"], b["temperature"], b.get("n")) for b in sampled) == [
        (7, 0, None),
        *((seed, 0.8, None) for seed in (8, 9, 10)),
    ]


def test_replies_may_each_name_the_function_as_they_like(http, upstream):
    others = [RIGHT.replace("double", "twice"), ALSO_RIGHT.replace("double", "times_two")]
    upstream.answer = writes(*map(fenced, (WRONG, *others)))
    task = {"role": "user", "content": "Write a function to double a number."}
    assert ask(http, messages=[task]).json()["choices"][0]["message"]["content"] == fenced(
        others[0]
    )


def test_given_tests_force_best_of_n_and_none_are_sampled(http, upstream):
    upstream.answer = writes("Lo siento.", WRONG, RIGHT)
    task = {"role": "user", "content": "Duplica un número."}
    answer = ask(http, messages=[task], codepick={"tests": ["assert double(4) == 8"]}).json()
    assert answer["codepick"]["best"] == 2
    assert all(body["messages"] == [task] for body in upstream.bodies)


def test_a_query_runs_on_the_registered_database(http, upstream):
    queries = [f"SELECT {total}(n) FROM orders" for total in ("MAX", "SUM", "TOTAL")]
    upstream.answer = writes(*(fenced(query, "sql") for query in queries))
    task = {"role": "user", "content": "Write an SQL query for the sum of orders(n)."}
    assert ask(http, messages=[task]).json()["codepick"]["best"] == 1


def test_replies_that_cannot_be_compared_still_give_an_answer(http, upstream):
    upstream.answer = writes(RIGHT + "print(double(double))", tests="No tests.")
    answer = ask(http).json()
    assert answer["choices"][0]["message"]["content"].startswith(RIGHT)
    assert not answer["codepick"]["ranked"] and "plain values" in answer["codepick"]["warnings"][0]


def test_a_first_reply_without_a_program_is_the_only_one_paid_for(http, upstream):
    upstream.answer = writes("Which language would you like?")
    answer = ask(http).json()
    assert answer["choices"][0]["message"]["content"] == "Which language would you like?"
    assert (answer["codepick"]["ranked"], answer["codepick"]["n"], len(upstream.raw)) == (
        False,
        1,
        1,
    )


@pytest.mark.parametrize(
    "fields",
    [
        {"tools": [TOOL]},
        {"messages": [TASK, {"role": "tool", "tool_call_id": "1", "content": "4"}, TASK]},
        {"messages": [{"role": "user", "content": [{"type": "text", "text": TASK["content"]}, {"type": "image_url", "image_url": {"url": "data:,"}}]}]},
        {"messages": [{"role": "user", "content": "How far is the moon?"}]},
        {"response_format": {"type": "json_object"}},
        {"n": 2},
        {"messages": "not even a list"},
    ],
)  # fmt: skip
def test_all_else_passes_through_byte_for_byte(http, upstream, fields):
    call = {"id": "1", "type": "function", "function": {"name": "run", "arguments": "{}"}}
    reply = json.dumps({"choices": [{"message": {"tool_calls": [call]}}], "x": 1.50}, indent=3)
    upstream.answer = lambda body: (200, reply, {"X-Request-Id": "r7"})
    sent = json.dumps({"model": "m", "messages": [TASK], **fields}, indent=1).encode()
    answer = http.post(PATH, content=sent)
    assert (upstream.raw, answer.text, answer.headers["x-request-id"]) == ([sent], reply, "r7")


def test_a_stream_passes_through_as_it_arrives_without_the_prefix(client, upstream):
    seen = threading.Event()

    def events():
        for piece in ('{"a"', ": 1}"):
            delta = {"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}
            yield f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\n"
            assert seen.wait(120)
        yield "data: [DONE]\n\n"

    upstream.answer = lambda body: (200, events())
    pieces, fields = [], {"messages": [TASK], "tools": [TOOL], "stream": True}
    for chunk in client.chat.completions.create(model="best-of-4/m", **fields):
        pieces.append(chunk.choices[0].delta.tool_calls[0].function.arguments)
        seen.set()
    assert (pieces, upstream.bodies) == (['{"a"', ": 1}"], [{"model": "m", **fields}])


def test_a_stream_that_breaks_off_does_not_end_as_if_whole(client, upstream):
    upstream.answer = lambda body: (200, iter(["data: {}\n\n"]), {"Content-Length": "999"})
    with pytest.raises(Exception, match=r"(?i)incomplete|connection"):
        list(client.chat.completions.create(model="m", messages=[TASK], n=2, stream=True))


def test_models_pass_through_and_routes_that_manage_the_upstream_do_not(client, http, upstream):
    upstream.answer = lambda body: (200, {"id": "org/m", "data": [{"id": "org/m"}]})
    assert [model.id for model in client.models.list()] == ["org/m"]
    assert client.models.retrieve("org/m").id == "org/m"
    assert http.post("/v1/load_lora_adapter", json={}).status_code == 404
    assert http.get("/v1/models/%2e%2e/%2e%2e/other").status_code == 404
    assert upstream.paths == ["/v1/models", "/v1/models/org/m"]


@pytest.mark.parametrize("status", [401, 404, 429, 503])
@pytest.mark.parametrize("stage", ["passed", "first", "later"])
def test_upstream_errors_keep_their_status_and_body(http, upstream, status, stage):
    fault = refusal("no", status, headers={"Retry-After": "9"})
    upstream.answer = lambda b: (
        chat(RIGHT) if stage == "later" and len(upstream.raw) == 1 else fault
    )
    answer = ask(http, stream=True, tools=[TOOL] if stage == "passed" else None)
    assert (answer.status_code, answer.json()) == fault[:2]
    assert answer.headers["retry-after"] == "9"


@pytest.mark.parametrize("reply", ["<html>", {"choices": []}, {"choices": [{"text": "x"}]}, [1]])
def test_an_answer_that_is_no_completion_is_a_502(http, upstream, reply):
    upstream.answer = lambda body: (200, reply)
    answer = ask(http)
    assert answer.status_code == 502 and "no completion" in answer.json()["error"]["message"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"model": "best-of-9/m"}, "over the limit of 8"),
        ({"codepick": {"test_samples": 9}}, "over the limit of 8"),
        ({"codepick": {"n": 0}}, "codepick.n: should be greater"),
        ({"codepick": 4}, "should be an object"),
        ({"model": "best-of-2:codte/m"}, "Did you mean codet"),
        ({"model": "best-of-2:coder/m"}, "--scorer"),
        ({"codepick": {"method": "lever"}}, "--ranker"),
        ({"codepick": {"upstream": "x"}}, "codepick.upstream: unknown field"),
        ({"codepick": {"database": "shop.sqlite"}}, "names that the server has: shop"),
        ({"codepick": {"kind": "stdio", "tests": ["assert f()"]}}, "tests[0]"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_paid_for(http, upstream, fields, cause):
    answer = ask(http, **fields)
    assert (answer.status_code, upstream.bodies) == (422, [])
    assert cause in answer.json()["error"]["message"]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Write a Python function that merges intervals.", "program"),
        ("write is_prime(n)", "program"),
        ("Implement binary search.", "program"),
        ('def add(a,\n        b) -> int:\n    """The sum."""\n', "program"),
        ("Can you give me a program that reads n and prints n squared?", "program"),
        ("Write a Python function that strips HTML tags.", "program"),
        ("Write an SQL query for the top city.", "query"),
        ("Write a JavaScript function that merges intervals.", None),
        ("Write a function in C++ that sorts.", None),
        ("Explain how to write a function in Python.", None),
        ("Write a poem about code.", None),
        ("What is the capital of Peru?", None),
        ("How do I reverse a string in Python?", "program"),
        ("Python function to check if a number is prime", "program"),
        ("Find two that add up.\n\nclass Solution:\n    def twoSum(self, nums):\n", "program"),
        ("Refactor this code:\n```python\ndef f(x): return x\n```", "program"),
        ("Write a function to strip HTML tags from a string", "program"),
        ("Write a function that escapes a string for SQL", "program"),
        ("Write a class Stack with push and pop.", "program"),
        ("Give a solution. The input is one line with n.", "program"),
        ("Write a query for the top customer", "query"),
        ("Explain how to write an SQL query with a join.", None),
        ("Make a study program for my maths class", None),
        ("Write a script for a 30 second advert", None),
        ("Give me a solution to climate change", None),
        ("Write a Dockerfile for my Python program", None),
        ('Write unit tests for this function:\ndef f(x):\n    """Doc."""\n    return x', None),
        ('Is this thread safe?\ndef f(x):\n    """Doc."""\n    return x', None),
        ("Convert this Python function to Rust and give me the code", None),
        ("Write a JavaScript version of this Python function", None),
        ("Write a Node.js function that adds", None),
        ("Write a bash script that lists files", None),
        ("Fix this function:\n```rust\nfn f() {}\n```", None),
    ],
)
def test_what_counts_as_asking_for_a_program(text, wanted):
    assert asked_for([{"role": "user", "content": text}]) == wanted


def test_the_system_message_may_be_what_asks():
    system = {"role": "system", "content": "Write a SQLite query for each question."}
    assert asked_for([system, {"role": "user", "content": "What sold best?"}]) == "query"


def test_the_system_message_may_name_another_language():
    system = {"role": "system", "content": "You are a Java expert."}
    assert asked_for([system, TASK]) is None
