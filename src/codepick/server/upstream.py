"""The model's server. What is passed through arrives as it was sent, in both directions."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, contextmanager, suppress
from email.utils import parsedate_to_datetime
from itertools import count

import httpx
from fastapi import Request, Response

from ..errors import InputError, ModelError
from ..models.server_model import SHORTEST_SECRET
from .apis import Api, Json
from .config import Config
from .responses import HttpError, Streamed, refusal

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
_PASSING = (408, 429, 500, 502, 503, 504, 529)
_TRIES, _USUAL_WAIT, _LONGEST_WAIT = 3, 0.25, 8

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
                headers = _without(_NOT_RETURNED, answer.headers.raw)
                chunks = chunks_of(answer, raw=True)
                return Streamed(chunks, headers, aclosing(answer), answer.status_code)
            try:
                await answer.aread()
            finally:
                await answer.aclose()
        return self._refusal(answer)

    def _refusal(self, answer: httpx.Response) -> Response:
        response = Response(self._without_key(answer.content), answer.status_code)
        response.raw_headers += returned_headers(answer)
        return response

    def _without_key(self, said: bytes) -> bytes:
        """Some gateways repeat the key in their errors, and clients are not to know it."""
        key = self._config.upstream_key.encode()
        return said.replace(key, b"***") if len(key) >= SHORTEST_SECRET else said

    async def open(self, request: Request, path: str, body: bytes) -> httpx.Response:
        """A successful answer, with its body unread. Any other is raised, after some more tries."""
        headers = httpx.Headers(_without(_NOT_SAMPLED_WITH, self._headers(request).raw))
        headers["content-type"] = "application/json"
        for tried in count(1):
            with _faults_explained():
                outgoing = _outgoing("POST", self._address(path, request), headers, body)
                answer = await self._client.send(outgoing, stream=True)
                if answer.is_success:
                    break
                async with aclosing(answer):
                    await answer.aread()
            wait = _retry_after(answer.headers) or _USUAL_WAIT * tried
            if tried == _TRIES or answer.status_code not in _PASSING or wait > _LONGEST_WAIT:
                raise HttpError(self._refusal(answer))
            await asyncio.sleep(wait)
        return answer

    async def complete(self, request: Request, api: Api, body: Json) -> Json:
        """An answer with at least one reply."""
        async with aclosing(
            await self.open(request, api.path, json.dumps(body).encode())
        ) as answer:
            content = b"".join([chunk async for chunk in chunks_of(answer)])
        with suppress(ValueError, RecursionError):
            if api.replies(found := json.loads(content)):
                return dict(found)
        raise self.no_reply(content)

    def no_reply(self, content: bytes) -> ModelError:
        said = self._without_key(content).decode(errors="replace")
        return ModelError(f"the upstream answered with no completion: {said[:400]!r}")


async def chunks_of(answer: httpx.Response, *, raw: bool = False) -> AsyncIterator[bytes]:
    with _faults_explained():
        async for chunk in answer.aiter_raw() if raw else answer.aiter_bytes():
            yield chunk


def returned_headers(answer: httpx.Response) -> Headers:
    """For its body once that is decoded."""
    return _without({*_NOT_RETURNED, "content-encoding"}, answer.headers.raw)


def _retry_after(headers: httpx.Headers) -> float:
    with suppress(ValueError):
        return max(0.0, float(headers.get("retry-after", 0)))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0.0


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
