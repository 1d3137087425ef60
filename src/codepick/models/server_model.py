"""A model behind any OpenAI-compatible server."""

from __future__ import annotations

import json
import os
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ..errors import InputError, ModelError, UnusableModelError
from ..hashing import digest
from .protocol import Passage, Replies, Request, Scored

if TYPE_CHECKING:
    from .wire import Completion

_OPENAI = "https://api.openai.com/v1"
_MOST_STOPS = 4
# Placeholders such as "EMPTY" are no secret, and may be ordinary words of a program.
SHORTEST_SECRET = 8
_LONGEST_QUOTE = 400
_DISPENSABLE = ("temperature", "top_p", "stop", "seed", "logprobs")
_FOR_N = r"n|n_cmpl|completion choices?|candidates|candidate_?count"
_TOO_LONG = re.compile(r"context (?:length|size|window)|too long|too many tokens", re.IGNORECASE)


class _RefusedError(ModelError):
    """The server found fault with the request itself."""

    def __init__(self, message: str, said: str, parameter: object) -> None:
        super().__init__(message)
        self._said, self._parameter = said, parameter

    def names(self, parameter: str) -> bool:
        if _TOO_LONG.search(self._said):
            return False
        if parameter == self._parameter:
            return True
        words = _FOR_N if parameter == "n" else parameter
        return bool(re.search(rf"(?<![\w\\-])(?:{words})(?![\w-])", self._said, re.IGNORECASE))


class ServerModel:
    """A model that is served over HTTP. It learns which parameters its server refuses.

    Without `base_url`, it uses `OPENAI_BASE_URL` and `OPENAI_API_KEY`. That key goes to no other
    address: for one, `api_key` defaults to `CODEPICK_API_KEY`. With `chat=False` it samples from
    the completions endpoint. `extra` is added to each sampling request, as in
    `{"reasoning_effort": "low"}`.
    """

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        chat: bool = True,
        extra: Mapping[str, Any] | None = None,
        timeout: float = 600,
        retries: int = 4,
    ) -> None:
        self.name, self.chat, self._extra = name, chat, dict(extra or {})
        usual = (os.environ.get("OPENAI_BASE_URL") or _OPENAI).strip().rstrip("/")
        self._url = base_url.strip().rstrip("/") if base_url else usual
        self._key_variable = "OPENAI_API_KEY" if self._url == usual else "CODEPICK_API_KEY"
        self._key = (api_key or os.environ.get(self._key_variable, "")).strip()
        self._address, password = _without_secrets(self._url)
        self._secrets = [s for s in (self._key, password) if len(s) >= SHORTEST_SECRET]
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"the key in {self._key_variable} has characters that no key has")
        self.identity = digest("server", self._address, name, json.dumps(self._extra, default=str))
        self._limits = timeout, retries
        self._client: Any = None
        self._lock = threading.Lock()
        self._refused: set[str] = set()
        self._most_choices: int | None = None

    def __repr__(self) -> str:
        return f"ServerModel({self.name!r}, base_url={self._address!r})"

    def sample(self, request: Request) -> Replies:
        while True:
            body = self._body(request)
            try:
                completion = self._post(body)
                break
            except _RefusedError as refusal:
                if not self._give_way(refusal, body):
                    raise
        replies = [choice.reply(request.stop) for choice in completion.choices]
        usage = completion.usage
        return Replies(
            [replace(reply, text=self._redacted(reply.text)) for reply in replies],
            usage.prompt_tokens if usage else None,
            usage.written if usage else None,
            tuple(
                f"{self.name} refuses to have `{name}` set, so its own default applies"
                for name in ("temperature", "top_p")
                if name not in body
            ),
        )

    def _body(self, request: Request) -> dict[str, Any]:
        body: dict[str, Any] = {
            "temperature": request.temperature,
            "top_p": request.top_p,
            "seed": request.seed,
            "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens": (
                request.max_tokens
            ),
        }
        if isinstance(request.prompt, str):
            body |= {"prompt": request.prompt, "logprobs": 1}
        else:
            body |= {"messages": list(request.prompt), "logprobs": True}
        if (n := min(request.n, self._most_choices or request.n)) > 1:
            body["n"] = n
        if request.stop:
            body["stop"] = list(request.stop[:_MOST_STOPS])
        return {k: value for k, value in body.items() if k not in self._refused} | self._extra

    def _give_way(self, refusal: _RefusedError, body: Mapping[str, Any]) -> bool:
        """Whether the next request will differ in what the server refused."""
        ours = body.keys() - self._extra.keys()
        refused = {name for name in _DISPENSABLE if name in ours and refusal.names(name)}
        if "max_tokens" in ours and refusal.names("max_completion_tokens"):
            refused.add("max_tokens")
        if refused >= {"temperature", "top_p"}:
            refused.remove("temperature")  # some models take either, and not both
        self._refused |= refused
        if not refused and "n" in ours and refusal.names("n"):
            self._most_choices = min(body["n"] // 2, self._most_choices or body["n"])
            return True
        return bool(refused)

    def score(self, passages: Sequence[Passage]) -> list[Scored]:
        return [self._echo(passage) for passage in passages]

    def _echo(self, passage: Passage) -> Scored:
        # One new token, since older servers refuse to generate none.
        body = {"prompt": passage.context + passage.text, "max_tokens": 1, "temperature": 0}
        try:
            completion = self._post(body | {"echo": True, "logprobs": 1})
        except _RefusedError as refusal:
            if _TOO_LONG.search(str(refusal)):
                raise
            raise self._cannot_score(str(refusal)) from None
        generated = completion.usage.completion_tokens if completion.usage else None
        for choice in completion.choices[:1]:
            if scored := choice.echoed(passage, 1 if generated is None else generated):
                return scored
        raise self._cannot_score(f"{self._address} gives no log-probabilities for a prompt")

    def _cannot_score(self, cause: str) -> UnusableModelError:
        return UnusableModelError(
            f"{self.name} cannot score text ({cause}). Give a scorer that can: "
            "--scorer local:NAME, or --scorer NAME@URL on vLLM or SGLang"
        )

    def _connect(self) -> Any:
        import openai

        if self._url == _OPENAI and not self._key:
            raise UnusableModelError(
                f"there is no server for {self.name}: set OPENAI_API_KEY or OPENAI_BASE_URL, "
                f"or give {self.name}@URL. To run it on this machine, give local:{self.name}"
            )
        timeout, retries = self._limits
        with self._lock:
            self._client = self._client or openai.OpenAI(
                base_url=self._url,
                api_key=self._key or "none",
                timeout=openai.Timeout(timeout, connect=min(timeout, 10)),
                max_retries=retries,
            )
        return self._client

    def _post(self, body: dict[str, Any]) -> Completion:
        """The client waits out 429 and 5xx by itself, for as long as Retry-After asks."""
        import openai

        from .wire import Completion

        client = self._connect()
        path = "/chat/completions" if "messages" in body else "/completions"
        # Or the client might fall back on an administrator's key from the environment.
        options = {"headers": {"Authorization": f"Bearer {client.api_key}"}}
        failure: ModelError
        try:
            # As text, since servers stray from the client's own types.
            text = client.post(path, cast_to=str, body={"model": self.name} | body, options=options)
        except openai.APIStatusError as error:
            failure = self._explain(error.status_code, error.response.text, error.param, body)
        except openai.APITimeoutError:
            failure = ModelError(
                f"{self._address} did not answer in time: lower --concurrency or --max-tokens"
            )
        except openai.APIError as error:
            failure = UnusableModelError(
                f"cannot reach {self._address} ({self._quote(str(error.__cause__ or error))}): "
                "check the address, and that the server is running"
            )
        else:
            try:
                return Completion.model_validate(json.loads(text))
            except ValueError:
                failure = ModelError(
                    f"{self._address} answered with no completion: {self._quote(text)}. "
                    "An OpenAI-compatible address usually ends in /v1"
                )
        # Raised out here, since the client's own exception holds the request and its key.
        raise failure

    def _explain(
        self, status: int, text: str, parameter: object, body: Mapping[str, Any]
    ) -> ModelError:
        said = self._quote(text)
        cause = f"{self._address} answered {status} for {self.name}: {said}"
        shorter = ". Lower --max-tokens or --shots" if _TOO_LONG.search(said) else ""
        refusal = _RefusedError(cause + shorter, said, parameter)
        # Some servers refuse a parameter with 403 or 500.
        named = status in (403, 500, 501) and any(map(refusal.names, ("logprobs", "echo", "n")))
        if status in (400, 413, 422) or named or (status == 404 and "echo" in body):
            return refusal
        if status in (401, 403):
            return UnusableModelError(f"{cause}. Check the key in {self._key_variable}")
        if status in (404, 405):
            return UnusableModelError(
                f"{cause}. Check the model's name and that the address ends in /v1; "
                "a model without chat is given as base:NAME"
            )
        if status == 402 or "insufficient_quota" in text:
            return UnusableModelError(f"{cause}. The account is out of credit")
        advice = "Lower --concurrency, or try" if status == 429 else "Try"
        return ModelError(f"{cause}. {advice} again later")

    def _quote(self, text: str) -> str:
        said = " ".join(self._redacted(_message_in(text)).split()).rstrip(".")
        return said[:_LONGEST_QUOTE] or "nothing more"

    def _redacted(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return text


def _without_secrets(url: str) -> tuple[str, str]:
    """The address to show and to store, and the password that was in it."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            host = parts.netloc.rpartition("@")[2]
            return f"{parts.scheme}://{host}{parts.path}", parts.password or ""
    except ValueError:
        pass
    raise InputError("a server's address is a URL, such as http://localhost:8000/v1")


def _message_in(text: str) -> str:
    try:
        found = json.loads(text)
    except ValueError:
        return text
    for key in ("error", "message", "detail"):
        if isinstance(found, dict) and found.get(key):
            found = found[key]
    if isinstance(found, list):
        # FastAPI quotes the whole request in each complaint, and so would name every parameter.
        found = [{**item, "input": "..."} if isinstance(item, dict) else item for item in found]
    return found if isinstance(found, str) else json.dumps(found)
