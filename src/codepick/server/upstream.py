"""The model's server. What is passed through arrives as it was sent, in both directions."""

import json
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from ..errors import InputError, ModelError
from ..models.server_model import SHORTEST_SECRET
from .config import Config
from .responses import HttpError, refusal

_PATIENCE = httpx.Timeout(600, connect=10)
_FOR_ONE_HOP = frozenset(
    "connection keep-alive proxy-authenticate proxy-authorization te trailer transfer-encoding "
    "upgrade expect host content-length date server".split()
)
# A browser's cookies for this host are not the upstream's business, nor is its trust in pages.
_NOT_SENT = _FOR_ONE_HOP | {"cookie", "origin"}
_NOT_RETURNED = _FOR_ONE_HOP | {"set-cookie", "access-control-allow-origin"}
# A gateway would answer every sample with the first one.
_NOT_SAMPLED_WITH = {"accept", "accept-encoding", "content-type", "idempotency-key"}

Headers = list[tuple[bytes, bytes]]


class Upstream:
    def __init__(self, url: str, config: Config) -> None:
        self._url, self._config = _parsed(url), config
        # The queue bounds sampling, and what is passed through must not wait behind it.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=32)
        self._client = httpx.AsyncClient(limits=limits)

    async def close(self) -> None:
        await self._client.aclose()

    def _address(self, path: str, request: Request) -> httpx.URL:
        query = b"&".join(filter(None, [self._url.query, request.scope["query_string"]]))
        return self._url.copy_with(path=self._url.path.rstrip("/") + path, query=query or None)

    def _headers(self, request: Request) -> httpx.Headers:
        """The client's key goes on, unless it is this server's, or the server has one to use."""
        headers = httpx.Headers(_without(_NOT_SENT, request.headers.raw))
        if self._config.key:
            headers.pop("authorization", None)
        if self._config.upstream_key:
            headers["authorization"] = f"Bearer {self._config.upstream_key}"
        return headers

    async def relay(self, request: Request, path: str, body: bytes) -> Response:
        outgoing = _outgoing(
            request.method, self._address(path, request), self._headers(request), body
        )
        with _faults_explained():
            answer = await self._client.send(outgoing, stream=True)
            if not (answer.is_error and self._config.upstream_key):
                return _Relayed(answer)
            try:
                await answer.aread()
            finally:
                await answer.aclose()
        return self._refusal(answer)

    def _refusal(self, answer: httpx.Response) -> Response:
        response = Response(self._without_key(answer.content), answer.status_code)
        response.raw_headers += _without({*_NOT_RETURNED, "content-encoding"}, answer.headers.raw)
        return response

    def _without_key(self, said: bytes) -> bytes:
        """Some gateways repeat the key in their errors, and clients are not to know it."""
        key = self._config.upstream_key.encode()
        return said.replace(key, b"***") if len(key) >= SHORTEST_SECRET else said

    async def complete(self, request: Request, body: Mapping[str, Any]) -> dict[str, Any]:
        """A chat completion with at least one choice. Any other answer is raised."""
        headers = httpx.Headers(_without(_NOT_SAMPLED_WITH, self._headers(request).raw))
        headers["content-type"] = "application/json"
        address = self._address("/chat/completions", request)
        outgoing = _outgoing("POST", address, headers, json.dumps(body).encode())
        with _faults_explained():
            answer = await self._client.send(outgoing)
        if not answer.is_success:
            raise HttpError(self._refusal(answer))
        try:
            completion: dict[str, Any] = answer.json()
            if completion["choices"] and all(
                isinstance(choice["message"], dict) for choice in completion["choices"]
            ):
                return completion
        except (ValueError, TypeError, KeyError, RecursionError):
            pass
        said = self._without_key(answer.content).decode(errors="replace")
        raise ModelError(f"the upstream answered with no completion: {said[:400]!r}")


class _Relayed(StreamingResponse):
    def __init__(self, answer: httpx.Response) -> None:
        self._answer = answer
        super().__init__(self._chunks(), answer.status_code)
        self.raw_headers = _without(_NOT_RETURNED, answer.headers.raw)

    async def _chunks(self) -> AsyncIterator[bytes]:
        with _faults_explained():
            async for chunk in self._answer.aiter_raw():
                yield chunk

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self.stream_response(send)
        finally:
            await self._answer.aclose()


def _outgoing(method: str, url: httpx.URL, headers: httpx.Headers, body: bytes) -> httpx.Request:
    """Not built by the client, which would add its own headers and other requests' cookies."""
    timeout = {"timeout": _PATIENCE.as_dict()}
    return httpx.Request(method, url, headers=headers, content=body, extensions=timeout)


def _without(names: frozenset[str] | set[str], headers: Headers) -> Headers:
    return [(n.lower(), value) for n, value in headers if n.decode("latin-1").lower() not in names]


@contextmanager
def _faults_explained() -> Iterator[None]:
    """Without the address, which is the owner's to know and may hold a password."""
    try:
        yield
    except httpx.TimeoutException:
        raise refusal(504, "the upstream did not answer in time") from None
    except httpx.HTTPError as error:
        raise ModelError(f"the upstream failed: {str(error) or type(error).__name__}") from None


def _parsed(url: str) -> httpx.URL:
    try:
        found = httpx.URL(url.strip())
        if found.scheme in ("http", "https") and found.host:
            return found if found.path.strip("/") else found.copy_with(path="/v1")
    except httpx.InvalidURL:
        pass
    raise InputError("--upstream takes a URL, such as http://localhost:8000/v1")
