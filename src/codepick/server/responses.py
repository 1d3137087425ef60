"""Answers in JSON or as a stream's events, and errors in OpenAI's form."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any

from fastapi import Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from ..errors import InputError, ModelError, SetupError, cause_of
from ..formats.output import json_line

EVENTS = "text/event-stream"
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


def as_events(events: Iterable[Mapping[str, Any] | str]) -> bytes:
    def written(event: Mapping[str, Any] | str) -> str:
        if isinstance(event, str):
            return f"data: {event}\n\n"
        return f"event: {event.get('type')}\n" * ("type" in event) + f"data: {json_line(event)}\n"

    return "".join(map(written, events)).encode()


class Streamed(StreamingResponse):
    """`held` is closed however it ends."""

    def __init__(
        self,
        chunks: AsyncIterator[bytes],
        headers: list[tuple[bytes, bytes]],
        held: AbstractAsyncContextManager[object],
        status: int = 200,
    ) -> None:
        super().__init__(chunks, status)
        self.raw_headers, self._held = headers, held

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._held:
            await self.stream_response(send)
