"""What coding assistants send: tools, streams and /v1/responses."""

import asyncio
import itertools
import json
import re
import threading
import time

import pytest
from harness import need
from models.fakes import ALSO_RIGHT, RIGHT, TESTS, WRONG, asks_for_tests, chat

pytestmark = [pytest.mark.xdist_group("server"), pytest.mark.filterwarnings("ignore")]
TASK = [{"role": "user", "content": "Put double(x) in maths.py."}]
TOOLS = [{"type": "function", "function": {"name": "write_file", "parameters": {"type": "object"}}}]


def arguments(code):
    return json.dumps({"path": "maths.py", "content": code})


def call(code):
    return {
        "id": "c",
        "type": "function",
        "function": {"name": "write_file", "arguments": arguments(code)},
    }


def event(delta, finish=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return f"data: {json.dumps({'id': 'first', 'choices': [choice]})}\n\n"


def calls_the_tool():
    programs = itertools.cycle([WRONG, RIGHT, ALSO_RIGHT])

    def answer(body):
        if body.get("tool_choice") == "none":
            return chat(TESTS)
        made = call(next(programs))
        if not body.get("stream"):
            message = {"role": "assistant", "content": None, "tool_calls": [made]}
            return 200, {"choices": [{"message": message, "finish_reason": "tool_calls"}]}
        text = made["function"]["arguments"]
        parts = (
            made | {"function": {"name": "write_file", "arguments": text[:9]}},
            {"function": {"arguments": text[9:]}},
        )
        events = [
            event({"role": "assistant", "tool_calls": [part | {"index": 0}]}) for part in parts
        ]
        return 200, iter([*events, event({}, "tool_calls"), "data: [DONE]\n\n"])

    return answer


@pytest.mark.parametrize("streams", [False, True])
def test_a_program_in_a_tool_call_is_ranked_and_the_call_stays_whole(client, upstream, streams):
    upstream.answer, asked = calls_the_tool(), {"model": "tools", "messages": TASK, "tools": TOOLS}
    if streams:
        with client.chat.completions.stream(**asked) as stream:
            [choice] = stream.get_final_completion().choices
    else:
        [choice] = client.chat.completions.create(**asked).choices
    [made] = choice.message.tool_calls
    assert (choice.finish_reason, made.id, made.function.name) == ("tool_calls", "c", "write_file")
    assert made.function.arguments in map(arguments, (RIGHT, ALSO_RIGHT))


@pytest.mark.parametrize("ending", ["The end.", f"```python\n{WRONG}```"])
def test_slow_prose_flows_at_once_and_code_after_it_is_still_ranked(client, upstream, ending):
    seen = threading.Event()

    def events():
        yield event({"role": "assistant", "content": "Let me think.\n"})
        assert seen.wait(120)
        yield from (event({"content": ending}), event({}, "stop"), "data: [DONE]\n\n")

    def answer(body):
        text = TESTS if asks_for_tests(body["messages"]) else f"Sure.\n```python\n{RIGHT}```"
        return (200, events()) if body.get("stream") else chat(*[text] * body.get("n", 1))

    upstream.answer, said = answer, ""
    for chunk in client.chat.completions.create(model="slow", messages=TASK, stream=True):
        said += chunk.choices[0].delta.content or ""
        seen.set()
    assert said == "Let me think.\n" + ending.replace(WRONG, RIGHT)
    assert (len(upstream.raw) == 1) == (ending == "The end.")


def response(item):
    counts = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    details = {
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    about = {"id": "r", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    return 200, about | {"output": [item], "usage": counts | details}


def message(text):
    part = {"type": "output_text", "text": text, "annotations": []}
    return {
        "type": "message",
        "id": "m",
        "role": "assistant",
        "status": "completed",
        "content": [part],
    }


@pytest.mark.parametrize("streams", [False, True])
def test_responses_get_best_of_n_too(client, upstream, streams):
    programs = itertools.cycle([WRONG, RIGHT, RIGHT])
    upstream.answer = lambda body: response(
        message(TESTS if asks_for_tests(body["input"]) else next(programs))
    )
    if streams:
        with client.responses.stream(model="m", input="Write double(x).") as stream:
            found = stream.get_final_response()
    else:
        found = client.responses.create(model="m", input="Write double(x).")
    assert found.output_text == RIGHT
    assert found.usage.output_tokens == 5 * len(upstream.raw) and set(upstream.paths) == {
        "/v1/responses"
    }


def test_the_agents_sdk_writes_the_right_file(server, upstream):
    need("agents")
    import agents
    import openai

    agents.set_tracing_disabled(True)
    programs, files = itertools.cycle([WRONG, RIGHT, RIGHT]), {}

    def answer(body):
        if body.get("tool_choice") == "none" or files:
            return response(message("Done." if files else TESTS))
        made = {"type": "function_call", "id": "f", "call_id": "c", "name": "write_file"}
        return response(made | {"arguments": arguments(next(programs))})

    @agents.function_tool
    def write_file(path: str, content: str) -> str:
        files[path] = content
        return "written"

    async def run():
        async with openai.AsyncOpenAI(base_url=f"{server.url}/v1", api_key="theirs") as client:
            model = agents.OpenAIResponsesModel("best-of-3/m", client)
            agent = agents.Agent(name="coder", model=model, tools=[write_file])
            return await agents.Runner.run(agent, TASK[0]["content"])

    upstream.answer = answer
    assert (asyncio.run(run()).final_output, files) == ("Done.", {"maths.py": RIGHT})


def test_code_without_a_fence_is_held_from_its_first_word(client, upstream):
    seen = threading.Event()

    def events():
        yield event({"role": "assistant", "content": "Here it is:\n"})
        assert seen.wait(120)
        for piece in re.findall(r"\W?\w+|\W", WRONG):
            yield event({"content": piece})
            time.sleep(0.02)
        yield from (event({}, "stop"), "data: [DONE]\n\n")

    def answer(body):
        text = TESTS if asks_for_tests(body["messages"]) else RIGHT
        return (200, events()) if body.get("stream") else chat(*[text] * body.get("n", 1))

    upstream.answer, said = answer, ""
    for chunk in client.chat.completions.create(model="slow", messages=TASK, stream=True):
        said += chunk.choices[0].delta.content or ""
        seen.set()
    assert said == "Here it is:\n" + RIGHT
