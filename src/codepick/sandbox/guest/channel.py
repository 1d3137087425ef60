"""A child's end of the line to codepick.

Requests arrive on a socket. Replies are JSON lines appended to a spool file, which wakes nobody
and survives the child's death; one byte on the socket then says that the request is finished.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _socket
import contextlib
import marshal
import os
from collections.abc import Iterator
from json.encoder import c_make_encoder, encode_basestring_ascii  # type: ignore[attr-defined]
from typing import Any

HEADER_BYTES = 8
READY, REFUSED = b"R", b"F"
DONE, SPENT = b"d", b"s"
ORDER, FORK, OPEN, DISCARD, END, EXAMINE = b"o", b"f", b"p", b"k", b"e", b"x"
"""What a worker is told. An order says how to confine its children, and holds until the next."""
OUT_OF_MEMORY = 71
"""The exit status of a child with too little memory left even to say so."""
_ROOM_FOR_STREAMS = 64

# Bound now, because a program may replace the attributes of `os`.
_read, _write = os.read, os.write
# Windows has no such timer, and imports this module only for its constants.
_set_timer: Any = getattr(_signal, "setitimer", None)
_CPU_TIMER = getattr(_signal, "ITIMER_PROF", None)
# The json module's Python wrappers cost several times what a small value does, so go around them.
_encode = c_make_encoder(None, None, encode_basestring_ascii, None, ":", ",", False, False, True)


def to_text(data: Any) -> str:
    return "".join(_encode(data, 0))


def frame(request: Any) -> bytes:
    """Requests only ever travel from codepick into the sandbox, so marshal is safe for them."""
    try:
        body = marshal.dumps(request, 4)  # which every Python reads
    except ValueError:
        body = marshal.dumps(request)  # newer bytecode, which only goes to the same Python
    return len(body).to_bytes(HEADER_BYTES, "big") + body


def start_clock(seconds: float) -> None:
    """Have the kernel kill this process after so much more CPU time. No handler can catch it."""
    _set_timer(_CPU_TIMER, seconds)


class Channel:
    def __init__(self, socket: int, spool: int) -> None:
        self._socket, self._spool = socket, spool
        self._carrier: Any = None

    def disown(self) -> None:
        """In a process that the program forked, which must not answer for it."""
        if self._spool >= 0:
            for descriptor in (self._socket, self._spool):
                with contextlib.suppress(OSError):
                    os.close(descriptor)
        self._spool = -1

    def hang_up(self) -> None:
        """In a fork that answers one request, and must see no other."""
        os.close(self._socket)
        self._socket = -1

    def expect_streams(self) -> None:
        """From now on a request may bring a new spool, standard input and standard output."""
        self._carrier = _socket.socket(fileno=self._socket)

    def receive(self) -> Any:
        header = b""
        if self._carrier:
            header, attached, _, _ = self._carrier.recvmsg(HEADER_BYTES, _ROOM_FOR_STREAMS)
            for target, given in enumerate(
                memoryview(attached[0][2]).cast("i") if attached else (), -1
            ):
                os.dup2(given, self._spool if target < 0 else target, target >= 0)
                os.close(given)
        header += self._read(HEADER_BYTES - len(header))
        return marshal.loads(self._read(int.from_bytes(header, "big")))

    def reply(self, *fields: object) -> None:
        self.reply_line(to_text(fields))

    def reply_line(self, line: str) -> None:
        if self._spool < 0:
            os._exit(0)
        data = (line + "\n").encode()
        while data:
            data = data[_write(self._spool, data) :]

    def mention_hidden(self, path: str) -> None:
        """Between zero bytes, which no reply holds."""
        with contextlib.suppress(OSError, UnicodeError):
            _write(self._spool, b"\0%s\0" % os.fsencode(path))

    def finish(self, *, spent: bool = False, status: bytes = b"") -> None:
        """End a request. A spent process is no longer clean, and takes no more of them.

        `status` is the wait status of the fork that answered it.
        """
        _write(self._socket, (SPENT if spent else DONE) + status)

    def _read(self, size: int) -> bytes:
        parts = []
        while size:
            part = _read(self._socket, min(size, 1 << 16))
            if not part:
                os._exit(0)
            parts.append(part)
            size -= len(part)
        return b"".join(parts)


@contextlib.contextmanager
def rehearsal(*requests: Any) -> Iterator[Channel]:
    """A channel on which these small requests wait, and whose replies are dropped."""
    ours, theirs = _socket.socketpair()
    with contextlib.closing(ours), contextlib.closing(theirs):
        theirs.sendall(b"".join(map(frame, requests)))
        yield Channel(ours.fileno(), ours.fileno())
