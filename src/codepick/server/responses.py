"""Answers in JSON or as a stream's events, and errors in OpenAI's form."""

from collections.abc import Iterator, Mapping
from typing import Any

from fastapi import Response

from ..errors import InputError, ModelError, SetupError, cause_of
from ..formats.output import json_line

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class HttpError(Exception):
    """It ends a request with a response that is ready to send."""

    def __init__(self, response: Response) -> None:
        self.response = response


def as_json(record: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json_line(record), status, headers, "application/json")


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> HttpError:
    kind = _TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    error = {"message": message, "type": kind, "param": None, "code": None}
    return HttpError(as_json({"error": error}, status, headers))


def response_for(error: Exception) -> Response:
    if isinstance(error, HttpError):
        return error.response
    if isinstance(error, InputError):
        status = 422
    elif isinstance(error, ModelError):
        status = 502
    else:
        status = 503 if isinstance(error, SetupError) else 500
    return refusal(status, cause_of(error)).response


def as_events(completion: Mapping[str, Any], *, with_usage: bool) -> Response:
    events = (f"data: {json_line(chunk)}\n" for chunk in _chunks(completion, with_usage))
    body = "".join(events) + "data: [DONE]\n\n"
    return Response(body, media_type="text/event-stream", headers={"Cache-Control": "no-cache"})


def _chunks(completion: Mapping[str, Any], with_usage: bool) -> Iterator[dict[str, Any]]:
    common = {k: v for k, v in completion.items() if k not in ("choices", "usage", "codepick")}
    common["object"] = "chat.completion.chunk"
    choice = dict(completion["choices"][0])
    delta = {name: value for name, value in choice.pop("message").items() if value is not None}
    said = {"index": 0, "delta": delta, "logprobs": choice.pop("logprobs", None)}
    yield common | {"choices": [said | {"finish_reason": None}]}
    yield common | {"choices": [choice | {"delta": {}}], "codepick": completion["codepick"]}
    if with_usage:
        yield common | {"choices": [], "usage": completion.get("usage")}
