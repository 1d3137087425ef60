"""A streamed first reply. It is held for a moment, since a better one may take its place.

Prose then flows as it arrives. From where code or a tool call begins, all is held to the end.
"""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import suppress

from .apis import Api, Json

HOLD_SECONDS = 1.5
_EVENT = re.compile(rb".*?(?:\r?\n){2}", re.DOTALL)
CODE_BEGINS = re.compile(
    r"```|^~~~|^(?:def \w+\(|class \w+[(:]|(?:from [\w.]+ )?import \w|#include|SELECT )", re.M
)
_MAY_BEGIN = re.compile(
    r"`\Z|^(?:[\w#~]+|(?:def|class|import|from) [\w.]*(?: \w* ?)?)\Z", re.M
).search
"""An unfinished last line that could still turn out to be the start of code."""
_LOOKED_BACK = 200


class FirstStream:
    def __init__(self, chunks: AsyncIterator[bytes], api: Api) -> None:
        self._api, self._events, self._held = api, list[Json](), list[tuple[bytes, str]]()
        self._text, self._has_code, self._arrived = "", False, asyncio.Event()
        self.sent = ""
        """The text that has been passed on."""
        self.reading = asyncio.ensure_future(self._read(chunks))
        self.reading.add_done_callback(lambda _: self._arrived.set())

    async def _read(self, chunks: AsyncIterator[bytes]) -> None:
        pending = b""
        async for chunk in chunks:
            pending += chunk
            while found := _EVENT.match(pending):
                pending = pending[found.end() :]
                self._add(found[0])
            self._arrived.set()
        if pending:
            self._add(pending)

    def _add(self, raw: bytes) -> None:
        text, data = "", b"\n".join(re.findall(rb"(?m)^data: ?(.*)", raw))
        with suppress(ValueError, RecursionError):
            if isinstance(event := json.loads(data), dict):
                self._events.append(event)
                text, is_call = self._api.piece(event)
                start = max(len(self._text) - _LOOKED_BACK, 0)
                self._text += text
                self._has_code |= is_call or bool(CODE_BEGINS.search(self._text, start))
        self._held.append((raw, text))

    async def is_prose(self) -> bool:
        """Whether it is still going on after the moment, and has shown no code."""
        await asyncio.wait([self.reading], timeout=HOLD_SECONDS)
        return not (self.reading.done() or self._has_code)

    def rest(self) -> bytes:
        return b"".join(raw for raw, _ in self._held)

    def _release(self) -> bytes:
        self.sent += "".join(text for _, text in self._held)
        rest, self._held = self.rest(), []
        return rest

    async def passed_on(self, *, until_code: bool) -> AsyncIterator[bytes]:
        while not (until_code and self._has_code):
            is_over = self.reading.done()
            self._arrived.clear()
            may_be_code = until_code and _MAY_BEGIN(self._text[-_LOOKED_BACK:])
            if self._held and (is_over or not may_be_code):
                yield self._release()
            if is_over:
                await self.reading
                return
            await self._arrived.wait()

    async def whole(self) -> Json:
        await self.reading
        return self._api.assembled(self._events)
