"""A compiler that stays in the sandbox between builds, since starting it takes most of one.

It reads a source a line, in base64. It answers with a line of `name:content` for each file that
it made, both in base64. Under the empty name are its complaints.
"""

import os
import select
import tempfile
import threading
from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from ...errors import CancelledError, LostRunError
from ...sandbox import Completed, Failed, Sandbox
from ...settings import Settings

_WAIT = 0.1
Start = Callable[[Sandbox, str, Sequence[int]], Completed]


class WarmCompiler:
    usable = True

    def __init__(self, start: Start, settings: Settings, sandbox: Sandbox) -> None:
        """`start` runs it in a folder, on two descriptors, until it ends."""
        self._caller, self._sandbox = sandbox, Sandbox(settings, within=sandbox)
        (its_input, requests), (self._replies, its_output) = os.pipe(), os.pipe()
        self._requests = open(requests, "wb")  # noqa: SIM115
        self._ending: Completed | Exception | None = None

        def serve() -> None:
            try:
                with (
                    closing(self._sandbox),
                    tempfile.TemporaryDirectory(prefix="codepick-") as folder,
                ):
                    self._ending = start(self._sandbox, folder, [its_input, its_output])
            except Exception as error:
                self._ending = error
            os.close(its_input)
            os.close(its_output)

        self._thread = threading.Thread(target=serve, name="codepick-compiler", daemon=True)
        self._thread.start()

    def compile(self, source: str, seconds: float) -> dict[str, bytes] | Failed:
        with suppress(BrokenPipeError):
            self._requests.write(b64encode(source.encode(errors="replace")) + b"\n")
            self._requests.flush()
        line, waits, poll = bytearray(), int(seconds / _WAIT), select.poll()
        poll.register(self._replies, select.POLLIN)
        while not line.endswith(b"\n"):
            if self._caller.cancelled.is_set():
                raise CancelledError
            if not poll.poll(1000 * _WAIT):
                if (waits := waits - 1) < 0:
                    self.usable = False
                    return Failed("timeout", f"it took over {seconds:g} s")
            elif part := os.read(self._replies, 1 << 20):
                line += part
            else:
                return self._failure()
        pairs = (item.split(b":") for item in line.split())
        return {b64decode(name).decode(): b64decode(content) for name, content in pairs}

    def _failure(self) -> Failed:
        """A source can exhaust its compiler. Any other end of it is ours."""
        self.usable = False
        self._thread.join()
        if isinstance(self._ending, Exception):
            raise self._ending
        assert self._ending
        failure, said = self._ending.failure, self._ending.stderr.decode(errors="replace").strip()
        if (
            (failure and failure.status == "memory")
            or "OutOfMemory" in said
            or "call stack" in said
        ):
            return Failed("memory", "it ran out of memory")
        raise LostRunError(f"the compiler ended: {said[-300:] or (failure and failure.message)}")

    def close(self) -> None:
        self._sandbox.cancelled.set()
        self._thread.join()
        with suppress(BrokenPipeError):
            self._requests.close()
        os.close(self._replies)
