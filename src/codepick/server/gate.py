"""What every request goes through: access, the size limit, cancelling, errors and counting."""

import asyncio
import hmac
import logging
import socket
import time
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..errors import CodepickError, cause_of
from ..settings import KEY_VARIABLE
from .config import Config, is_loopback
from .prometheus import Metrics
from .responses import HttpError, refusal, response_for

log = logging.getLogger("codepick.server")

_CLIENT_LEFT = 499
_OPEN_TO_ALL = ("/health", "/docs", "/openapi.json")


class Gate:
    def __init__(self, app: ASGIApp, config: Config, metrics: Metrics) -> None:
        self._app, self._config, self._metrics = app, config, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        start, exchange = time.monotonic(), _Exchange(receive, send)
        try:
            request = Request(scope, receive)
            check_access(request, self._config)
            await exchange.run(self._app, scope, await self._body(request))
        except ClientDisconnect:
            exchange.status = _CLIENT_LEFT
        except asyncio.CancelledError:
            if exchange.status is None:
                await refusal(503, "the server was stopped").response(scope, receive, exchange.send)
        except Exception as error:
            response = response_for(error)
            if not isinstance(error, HttpError) and response.status_code >= 500:
                unforeseen = not isinstance(error, CodepickError)
                log.error("%s", cause_of(error), exc_info=unforeseen)
            # One that has begun is left unfinished, which closes the connection.
            if exchange.status is None:
                await response(scope, receive, exchange.send)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.requests.labels(route, exchange.status or _CLIENT_LEFT).inc()
            self._metrics.seconds.labels(route).observe(time.monotonic() - start)

    async def _body(self, request: Request) -> bytes:
        most, body = self._config.max_body, bytearray()
        too_large = refusal(413, f"the request is over the limit of {most:,} bytes (--max-body)")
        if int(request.headers.get("content-length") or 0) > most:
            raise too_large
        try:
            async with asyncio.timeout(self._config.deadline):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > most:
                        raise too_large
        except TimeoutError:
            raise refusal(408, "the request did not arrive in time (--deadline)") from None
        return bytes(body)


class _Exchange:
    def __init__(self, receive: Receive, send: Send) -> None:
        self._receive, self._send = receive, send
        self.status: int | None = None
        self._answered = False

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
        elif not message.get("more_body"):
            self._answered = True
        await self._send(message)

    async def run(self, app: ASGIApp, scope: Scope, body: bytes) -> None:
        """The application is cancelled as soon as its client leaves."""
        messages = asyncio.Queue[Message]()
        messages.put_nowait({"type": "http.request", "body": body})
        working = asyncio.ensure_future(app(scope, messages.get, self.send))
        leaving = asyncio.ensure_future(self._receive())
        try:
            await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
            if not (working.done() or self._answered):
                raise ClientDisconnect
            await working
        finally:
            leaving.cancel()
            if working.cancel():
                with suppress(asyncio.CancelledError):
                    await working


def check_access(request: Request, config: Config) -> None:
    """A web page must not reach the server through its visitor's browser."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    if not _is_ours(_name(f"//{host}"), request, config):
        raise refusal(403, f"the host {host!r} is not this server's; see --allow-host")
    if origin is not None:
        same = origin.partition("://")[2].lower() == host.lower()
        if not same and _name(origin) not in config.allowed_hosts:
            raise refusal(403, f"pages from {origin!r} may not use this server")
    if config.key and request.scope["path"] not in _OPEN_TO_ALL:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode(), config.key.encode())
        if scheme.lower() != "bearer" or not matches:
            message = f"the API key must be the server's {KEY_VARIABLE}"
            raise refusal(401, message, {"WWW-Authenticate": "Bearer"})


def _name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_ours(name: str, request: Request, config: Config) -> bool:
    if is_loopback(name) or name in config.allowed_hosts:
        return True
    reached = request.scope.get("server") or ("",)
    own = (config.host.lower(), reached[0], socket.gethostname().lower())
    return bool(name) and not is_loopback(config.host) and name in own
