"""What every request goes through: access, the size limit, cancelling, errors and counting."""

from __future__ import annotations

import asyncio
import logging
import time
from contextlib import suppress

from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..errors import CodepickError, cause_of
from .access import check_access
from .config import Config
from .prometheus import Metrics
from .responses import HttpError, refusal, response_for

log = logging.getLogger("codepick.server")

_CLIENT_LEFT = 499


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
        async for chunk in request.stream():
            body += chunk
            if len(body) > most:
                raise too_large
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
