"""The server back end, against the faults that real servers have."""

import socket
import threading
import time
import traceback

import pytest
from models.fakes import DOUBLE, RIGHT, WRONG, chat, refusal, vllm_echo
from support import codepick as command
from support import json_lines, write_pool

import codepick
from codepick import ModelError
from codepick.errors import SetupError
from codepick.models import Passage, Request, ServerModel

pytestmark = pytest.mark.filterwarnings("ignore::codepick.CodepickWarning")
KEY = "sk-test-0123456789abcdef"
HELLO = [{"role": "user", "content": "hello"}]


def solve(model, **options):
    return codepick.solve(DOUBLE, model, **{"method": "first", "n": 4} | options)


def numbered(body):
    return chat(*(f"{RIGHT}# {body.get('seed')} {i}" for i in range(body.get("n", 1))))


def test_a_server_that_ignores_n_is_asked_again_with_other_seeds(serve):
    server = serve(lambda body: numbered(body | {"n": 1}))
    solution = solve(server.model, n=6)
    assert len({candidate.text for candidate in solution.problem.candidates}) == 6
    assert (solution.usage.requests, solution.usage.total_tokens) == (6, 90)


@pytest.mark.parametrize(
    ("message", "most", "status"),
    [
        ("'n' : number must be at most 1", 1, 400),
        ("Only one completion choice is allowed", 1, 500),
        ("n_cmpl cannot be greater than the number of slots, please increase -np", 2, 400),
    ],
)
def test_a_refused_n_is_lowered(serve, message, most, status):
    server = serve(lambda b: refusal(message, status) if b.get("n", 1) > most else numbered(b))
    solution = solve(ServerModel("m", base_url=server.url, retries=0), n=8)
    assert len(solution.scores) == 8
    assert solution.usage.requests == 8 // most


def test_a_reasoning_model_gets_only_what_it_accepts(serve):
    def answer(body):
        if "max_tokens" in body:
            message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
            return refusal(message, param="max_tokens")
        if "logprobs" in body:
            return refusal("You are not allowed to request logprobs from this model", 403)
        for name in ("temperature", "top_p", "stop"):
            if name in body:
                return refusal(f"Unsupported parameter: '{name}' is not supported", param=name)
        return chat("kept STOP dropped")

    server = serve(answer)
    model = ServerModel("m", base_url=server.url, extra={"reasoning_effort": "low"})
    request = Request(prompt=HELLO, stop=(" STOP",), max_tokens=77)
    answered = model.sample(request)
    assert [reply.text for reply in answered.replies] == ["kept"]
    assert "temperature" in answered.warnings[0]
    assert server.bodies[-1]["max_completion_tokens"] == 77
    assert server.bodies[-1]["reasoning_effort"] == "low"
    asked = len(server.bodies)
    model.sample(request)
    assert len(server.bodies) == asked + 1


def test_a_prompt_that_is_too_long_fails_that_problem_alone(serve):
    server = serve(lambda _: refusal("maximum context length is 8; lower n or the prompt"))
    with pytest.raises(ModelError, match=r"context length.*--max-tokens") as caught:
        solve(server.model)
    assert not isinstance(caught.value, SetupError)
    assert len(server.bodies) == 1


def test_retry_after_is_waited_out_and_5xx_is_retried(serve):
    faults = [refusal("busy", 503, headers={"retry-after-ms": "1"})]
    faults.append(refusal("slow down", 429, headers={"Retry-After": "1"}))
    arrivals = []

    def answer(body):
        arrivals.append(time.monotonic())
        return faults.pop() if faults else numbered(body)

    assert len(solve(serve(answer).model).scores) == 4
    assert len(arrivals) == 3
    assert arrivals[1] - arrivals[0] >= 1


@pytest.mark.parametrize(
    ("answer", "way_out", "stops_all"),
    [
        (refusal("down", 500), "again later", False),
        (refusal("slow down", 429), "--concurrency", False),
        (refusal("insufficient_quota", 429), "out of credit", True),
        (refusal("who?", 401), "CODEPICK_API_KEY", True),
        (refusal("no such model", 404), "base:NAME", True),
        ((200, "<html>Welcome</html>"), "ends in /v1", False),
        ((200, {"error": {"message": "upstream failed"}}), "upstream failed", False),
        ((200, {"choices": []}), "no reply", False),
        (chat(None, finish="length"), "--max-tokens", False),
    ],
)
def test_a_lasting_fault_names_the_way_out(serve, answer, way_out, stops_all):
    model = ServerModel("m", base_url=serve(lambda _: answer).url, retries=0)
    with pytest.raises(ModelError, match=way_out) as caught:
        solve(model)
    assert isinstance(caught.value, SetupError) == stops_all


def test_an_address_where_nothing_listens():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
        with pytest.raises(ModelError, match=r"cannot reach .* server is running"):
            solve(ServerModel("m", base_url=url, retries=0, timeout=5))


def test_with_no_server_set_the_error_names_each_choice():
    done = command("solve", DOUBLE, "--model", "some/model")
    assert done.returncode == 2
    assert "OPENAI_BASE_URL" in done.stderr
    assert "local:some/model" in done.stderr


def test_empty_replies_are_asked_for_again_and_cut_off_ones_are_counted(serve):
    answers = [chat(RIGHT, "", None), chat(WRONG, "def double(x", finish="length")]
    solution = solve(serve(lambda _: answers.pop(0)).model, n=3)
    assert [c.text for c in solution.problem.candidates] == [RIGHT, WRONG, "def double(x"]
    usage = solution.usage
    assert (usage.replies, usage.empty, usage.cut_off) == (5, 2, 2)
    assert any("cut off" in warning for warning in solution.warnings)


def test_tokens_are_estimated_where_the_server_counts_none(serve):
    solution = solve(serve(lambda _: chat(RIGHT, usage=False)).model, n=1)
    assert solution.usage.completion_tokens > 0
    assert any("estimated" in warning for warning in solution.warnings)


def test_requests_in_flight_reach_the_limit_and_no_more(serve):
    together, lock, counts = threading.Barrier(3), threading.Lock(), [0]

    def answer(body):
        with lock:
            counts.append(counts[-1] + 1)
        if "n" not in body:
            together.wait(60)
        with lock:
            counts.append(counts[-1] - 1)
        return numbered(body | {"n": 1})

    assert len(solve(serve(answer).model, n=10, concurrency=3).scores) == 10
    assert max(counts) == 3


@pytest.mark.parametrize(
    "logprobs",
    [
        {"tokens": ["a", " b", "\n#", " c"], "token_logprobs": [-1, -2, -4, -8]},
        {"content": [{"token": t, "logprob": -v} for t, v in [("a", 1), (" b", 2), ("\n#", 4)]]},
    ],
)
def test_completions_are_cut_with_their_log_probabilities(serve, logprobs):
    choice = {"text": "a b\n# c", "logprobs": logprobs, "finish_reason": "length"}
    server = serve(lambda _: (200, {"choices": [choice]}))
    stop = ("1", "2", "3", "4", "\n#")
    [reply] = ServerModel("m", base_url=server.url).sample(Request(prompt="x", stop=stop)).replies
    assert (reply.text, reply.logprob, reply.token_count, reply.cut_off) == ("a b", -3, 2, False)
    assert server.paths == ["/v1/completions"]
    assert server.bodies[0]["stop"] == ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    ("context", "text", "tokens", "expected"),
    [
        ("one two", " three four", None, [-3, -4]),
        ("def f():\n", "    pass", ["def", " f():", "\n   ", " pass"], [-3, -4]),
        ("é é", " x", ["\ufffd", "\ufffd", " ", "bytes:\\xc3", "bytes:\\xa9", " x"], [-6]),
        ("a b", "数", ["a", " b", "\ufffd", "\ufffd"], [-3, -4]),
        ("a b", " c\nd", ["▁a", "▁b", "▁c", "<0x0A>", "d"], [-3, -4, -5]),
        ("a", " x é y", ["a", " x", " \ufffd", "\ufffd", " y"], [-2, -3, -4, -5]),
    ],
)
def test_vllm_s_echo_is_scored_from_the_first_token_of_the_text(
    serve, context, text, tokens, expected
):
    server = serve(lambda body: vllm_echo(body["prompt"], tokens))
    [scored] = ServerModel("m", base_url=server.url).score([Passage(context, text)])
    assert scored.logprobs == expected


def only_new(text):
    logprobs = {"tokens": ["x"], "token_logprobs": [-0.1]}
    return 200, {"choices": [{"text": text, "logprobs": logprobs}]}


@pytest.mark.parametrize(
    "answer",
    [
        lambda body: only_new("x"),
        lambda body: only_new(body["prompt"] + "x"),
        lambda body: (200, {"choices": [{"text": body["prompt"] + "x"}]}),
        lambda body: refusal("Setting 'echo' and 'logprobs' at the same time is not supported"),
        lambda body: refusal("This is a chat model", 404),
    ],
)
def test_a_server_that_cannot_score_is_an_error_and_no_score(serve, answer):
    with pytest.raises(ModelError, match=r"cannot score text.*--scorer local:") as caught:
        codepick.rank(DOUBLE, [RIGHT, WRONG], method="reviewer", scorer=serve(answer).model)
    assert isinstance(caught.value, SetupError)


def test_a_chat_model_without_log_probabilities_is_ranked_by_another_scorer(serve):
    writer = serve(lambda _: chat("def double(x):\n    y = x * x\n    return y\n", RIGHT))
    scorer = serve(lambda body: vllm_echo(body["prompt"]))
    assert solve(writer.model, n=2, method="coder-reviewer", scorer=scorer.model).code == RIGHT
    assert set(writer.paths) == {"/v1/chat/completions"}


def test_paid_scores_outlive_no_cache_and_their_cost_is_reported(serve, tmp_path):
    server = serve(lambda body: vllm_echo(body["prompt"]))
    pool = write_pool(tmp_path / "p.jsonl", {"prompt": DOUBLE, "candidates": [RIGHT, WRONG, RIGHT]})
    arguments = ("rank", pool, "-m", "coder", "--scorer", server.model, "--json", "--no-cache")
    first, second = command(*arguments), command(*arguments)
    assert json_lines(first.stdout) == json_lines(second.stdout) != []
    assert len(server.bodies) == 2
    assert "requests: 2" in first.stderr


def test_the_usual_key_goes_only_to_the_usual_address(serve, monkeypatch):
    usual, other = serve(numbered), serve(numbered)
    monkeypatch.setenv("OPENAI_BASE_URL", usual.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "for-nobody")
    solve("m")
    solve(other.model)
    monkeypatch.setenv("CODEPICK_API_KEY", "for-the-other")
    solve(other.model, seed=1)
    assert usual.keys == [f"Bearer {KEY}"]
    assert other.keys == ["Bearer none", "Bearer for-the-other"]


def test_a_key_that_a_server_repeats_is_not_in_the_error(serve):
    server = serve(lambda _: refusal(f"Incorrect API key provided: {KEY}", 401))
    model = ServerModel("m", base_url=server.url.replace("//", "//me:hunter22@"), api_key=KEY)
    with pytest.raises(ModelError) as caught:
        solve(model)
    shown = "".join(traceback.format_exception(caught.value)) + repr(model)
    assert "Incorrect API key" in shown
    assert KEY not in shown
    assert "hunter22" not in shown
    assert caught.value.__context__ is None


def test_a_key_reaches_neither_programs_nor_files(serve, monkeypatch, own_cache):
    nosy = f"import os\ndef double(x):\n    return 'OPENAI_API_KEY' in os.environ  # {KEY}\n"
    monkeypatch.setenv("OPENAI_BASE_URL", serve(lambda _: chat(nosy)).url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    solution = solve("m", n=1, method="most-tests", tests=["assert double(1) is False"])
    assert solution.scores == [1]
    assert KEY not in str(solution.to_dict())
    assert (own_cache / "replies.sqlite").exists()
    assert not [path for path in own_cache.iterdir() if KEY.encode() in path.read_bytes()]


def test_gemini_is_asked_for_eight_at_most_and_its_thinking_is_counted(serve):
    def answer(body):
        if body.get("n", 1) > 8:
            return refusal(
                "Unable to submit request because it has a candidateCount value of 16 but the supported range is from 1 (inclusive) to 9 (exclusive)."
            )
        status, reply = numbered(body)
        return status, reply | {
            "usage": {"prompt_tokens": 10, "completion_tokens": 40, "total_tokens": 550}
        }

    solution = solve(serve(answer).model, n=16)
    assert len(solution.scores) == 16
    assert (solution.usage.requests, solution.usage.completion_tokens) == (2, 1080)


def test_claude_keeps_the_temperature_and_loses_top_p(serve):
    both = "`temperature` and `top_p` cannot both be specified for this model. Please use only one."
    server = serve(lambda b: refusal(both) if {"temperature", "top_p"} <= b.keys() else numbered(b))
    assert len(solve(server.model).scores) == 4
    assert server.bodies[-1].keys() & {"temperature", "top_p"} == {"temperature"}


def test_a_refusal_is_reported_as_one_and_paid_for_once(serve):
    def answer(body):
        status, reply = chat(*[None] * body.get("n", 1))
        for choice in reply["choices"]:
            choice["message"]["refusal"] = "I can't help with that."
        return status, reply

    server = serve(answer)
    with pytest.raises(ModelError, match="refused to answer: I can't help with that"):
        solve(server.model)
    assert sum(body.get("n", 1) for body in server.bodies) == 4
