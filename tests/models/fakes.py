"""A model that says what it is told to, and a server that fails as it is told to."""

import json
import re
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from codepick.models import Replies, Reply, Scored

DOUBLE = 'def double(x):\n    """Twice x."""\n'
RIGHT = "def double(x):\n    return x * 2\n"
ALSO_RIGHT = "def double(x):\n    return x + x\n"
WRONG = "def double(x):\n    return x ** 2\n"
TESTS = "```python\nassert double(3) == 6\nassert double(0) == 0\n```"


def last_words(prompt):
    return prompt if isinstance(prompt, str) else prompt[-1]["content"]


def asks_for_tests(prompt):
    return "assert" in last_words(prompt)[-200:] and "Reply with" not in last_words(prompt)


class FakeModel:
    """Gives its programs in turn, and scores a passage by `judge`, a word being a token."""

    def __init__(self, programs=(RIGHT,), tests=TESTS, *, chat=True, name="fake", judge=None):
        self.name = self.identity = name
        self.chat, self._programs, self._tests = chat, programs, tests
        self._judge = judge or (lambda passage: -1.0)
        self.requests, self.passages, self._given = [], [], 0
        self._lock = threading.Lock()

    def sample(self, request):
        with self._lock:
            self.requests.append(request)
            if asks_for_tests(request.prompt):
                texts = [self._tests] * request.n
            else:
                turns = range(self._given, self._given + request.n)
                texts = [self._programs[turn % len(self._programs)] for turn in turns]
                self._given += request.n
        replies = [Reply(text) if isinstance(text, str) else text for text in texts]
        return Replies(replies, 10, 5 * request.n)

    def score(self, passages):
        self.passages += passages
        return [Scored([self._judge(p)] * len(p.text.split()), 20) for p in passages]


def chat(*texts, finish="stop", usage=True, **more):
    choices = [
        {"message": {"role": "assistant", "content": text}, "finish_reason": finish, **more}
        for text in texts
    ]
    counts = {"prompt_tokens": 10, "completion_tokens": 5 * len(texts)}
    return 200, {"choices": choices} | ({"usage": counts} if usage else {})


def refusal(message, status=400, param=None, headers=None):
    return status, {"error": {"message": message, "param": param}}, headers or {}


def vllm_echo(prompt, tokens=None):
    """As vLLM answers: a start token without a value, which `text_offset` counts, and a new one."""
    tokens = ["<s>", *(tokens or re.findall(r"\s*\S+|\s+", prompt)), " new"]
    logprobs = {
        "tokens": tokens,
        "token_logprobs": [None, *(-float(at) for at in range(1, len(tokens)))],
        "text_offset": [len("".join(tokens[:at])) for at in range(len(tokens))],
        "top_logprobs": [None, *({token: -1.0} for token in tokens[1:])],
    }
    choice = {"index": 0, "text": prompt + " new", "logprobs": logprobs, "finish_reason": "length"}
    usage = {"prompt_tokens": len(tokens) - 1, "completion_tokens": 1}
    return 200, {"object": "text_completion", "choices": [choice], "usage": usage}


class ScriptedServer:
    """`answer(body)` gives a status, a reply, and perhaps headers. A generator is streamed."""

    def __init__(self, answer):
        self.bodies, self.keys, self.paths = [], [], []
        self.raw, self.connections = [], []
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                raw = self.rfile.read(int(self.headers["Content-Length"] or 0))
                body = json.loads(raw or "{}")
                owner.raw.append(raw)
                owner.connections.append(self.connection)
                owner.bodies.append(body)
                owner.keys.append(self.headers["Authorization"])
                owner.paths.append(self.path)
                status, reply, *headers = answer(body)
                streamed = isinstance(reply, Iterator)
                text = reply if streamed or isinstance(reply, str) else json.dumps(reply)
                try:
                    self.send_response(status)
                    for name, value in (headers[0] if headers else {}).items():
                        self.send_header(name, value)
                    if streamed:
                        self.send_header("Content-Type", "text/event-stream")
                    else:
                        self.send_header("Content-Type", "application/json")
                        self.send_header("Content-Length", str(len(text.encode())))
                    self.end_headers()
                    for piece in text if streamed else [text]:
                        self.wfile.write(piece.encode())
                except ConnectionError:
                    pass  # the test has ended the client

            do_GET = do_POST

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 64

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.model = f"m@{self.url}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
