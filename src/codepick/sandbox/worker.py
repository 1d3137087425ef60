"""codepick's handle on one warm worker."""

from __future__ import annotations

import contextlib
import json
import marshal
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ..errors import NoSandboxError, SandboxError
from ..guest.channel import HEADER_BYTES, frame

_BOOT = Path(__file__).parent.parent / "guest" / "boot.py"
_START_SECONDS = 120
_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "NUMEXPR")

CHOICES = (
    "Run on Linux 5.13 or newer with Landlock enabled (in Docker 23 or newer it is allowed by "
    "default). Or, inside a container or VM that you can throw away, pass `--sandbox none` "
    '(`sandbox="none"` in Python), which keeps the limits but exposes files and the network.'
)


def _environment(scratch: str) -> dict[str, str]:
    """Nothing of the user's, bar what the interpreter needs in order to start."""
    needed = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME")
    return {
        **{name: os.environ[name] for name in needed if name in os.environ},
        **{f"{library}_NUM_THREADS": "1" for library in _THREAD_POOLS},
        "HOME": scratch,
        "TMPDIR": scratch,
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "PYTHONINTMAXSTRDIGITS": "0",
        "PYTHONWARNINGS": "ignore",
        "MALLOC_ARENA_MAX": "1",
        "MPLBACKEND": "Agg",
        "TZ": "UTC",
    }


class Worker:
    def __init__(self, settings: dict[str, Any]) -> None:
        try:
            self.scratch = os.path.realpath(tempfile.mkdtemp(prefix="codepick-"))
        except OSError as error:
            raise SandboxError(f"cannot make a scratch folder: {error}") from None
        self._control, theirs = socket.socketpair()
        self._control.settimeout(None)
        settings = settings | {"scratch": self.scratch}
        with theirs:
            try:
                self._process = subprocess.Popen(
                    [sys.executable, "-sP", _BOOT, str(theirs.fileno()), json.dumps(settings)],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                    pass_fds=[theirs.fileno()],
                    cwd=self.scratch,
                    env=_environment(self.scratch),
                    # Ctrl-C is codepick's to handle. The worker ends when its socket closes.
                    start_new_session=True,
                )
            except OSError as error:
                self._control.close()
                os.rmdir(self.scratch)
                raise SandboxError(f"cannot start {sys.executable}: {error}") from None
        self.landlock: int | None = self._greeting()["landlock"]

    def _greeting(self) -> dict[str, Any]:
        assert self._process.stderr is not None
        with self._process.stderr as complaints:
            self._control.settimeout(_START_SECONDS)
            try:
                greeting = self._receive()
            except SandboxError:
                self.close()
                cause = complaints.read().decode(errors="replace").strip().splitlines()[-1:]
                raise NoSandboxError(
                    f"the sandbox's worker did not start: {''.join(cause)}"
                ) from None
            self._control.settimeout(None)
        if "refused" in greeting:
            self.close()
            raise NoSandboxError(
                f"programs cannot be confined here ({greeting['refused']}). {CHOICES}"
            )
        return greeting

    @property
    def alive(self) -> bool:
        return self._control.fileno() >= 0 and self._process.poll() is None

    def fork(self, order: dict[str, Any], descriptors: list[int]) -> None:
        self._send({"do": "fork", **order}, descriptors)

    def discard_child(self) -> None:
        self._send({"do": "reap", "report": False})

    def end_child(self) -> int:
        """Kill the child if it still runs, and return its exit code, or minus its signal."""
        self._send({"do": "reap", "report": True})
        return int(self._receive()["exit"])

    def _send(self, order: dict[str, Any], descriptors: list[int] | None = None) -> None:
        try:
            if descriptors:
                socket.send_fds(self._control, [frame(order)], descriptors)
            else:
                self._control.sendall(frame(order))
        except OSError as error:
            raise SandboxError(f"the sandbox's worker has gone: {error}") from None

    def _receive(self) -> dict[str, Any]:
        try:
            size = int.from_bytes(self._control.recv(HEADER_BYTES, socket.MSG_WAITALL), "big")
            message: dict[str, Any] = marshal.loads(self._control.recv(size, socket.MSG_WAITALL))
        except (OSError, EOFError):
            raise SandboxError("the sandbox's worker has gone; was it killed?") from None
        return message

    def disconnect(self) -> None:
        self._control.close()

    def close(self) -> None:
        self.disconnect()
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        with contextlib.suppress(OSError):
            os.rmdir(self.scratch)
