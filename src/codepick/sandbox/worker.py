"""codepick's handle on one warm worker."""

import contextlib
import marshal
import os
import signal
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import SandboxError
from .guest.channel import HEADER_BYTES, frame
from .interpreter import Interpreter
from .launch import Launch, UnavailableError
from .limits import memory_bytes
from .mechanisms import Mechanism

_GUEST = Path(__file__).resolve().parent / "guest"
_START_SECONDS = 120
_LEAVING_SECONDS = 0.1
_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "NUMEXPR")
# A wrapped worker cannot remove its own folder, and codepick may have been killed by then.
_THEN_REMOVE = '"$@"; /bin/rmdir "$0"'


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
        "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",  # macOS would end some forked children
        "TZ": "UTC",
    }


class Worker:
    def __init__(
        self,
        mechanism: Mechanism,
        interpreter: Interpreter,
        readable: Sequence[str],
        settings: dict[str, Any],
    ) -> None:
        self.mechanism, self.pid = mechanism, 0
        self.service: str = settings["service"]
        try:
            self.scratch = os.path.realpath(tempfile.mkdtemp(prefix="codepick-"))
        except OSError as error:
            raise SandboxError(f"cannot make a scratch folder: {error}") from None
        canary = Path(f"{self.scratch}.canary")
        settings = settings | {
            **interpreter.view,
            "scratch": self.scratch,
            "canary": str(canary),
            "inside": mechanism.inside,
            "stops": mechanism.stops,
            "wrapped": mechanism.wrap is not None,
        }
        try:
            canary.touch(0o600, exist_ok=False)
            self._start(self._wrapper(interpreter, readable), interpreter.executable)
            greeting = self._greeting(settings)
        except BaseException as error:
            with contextlib.suppress(OSError):
                os.rmdir(self.scratch)
            if isinstance(error, OSError):
                raise SandboxError(f"cannot start {interpreter.executable}: {error}") from None
            raise
        finally:
            canary.unlink(missing_ok=True)
        self.landlock: int | None = greeting["landlock"]
        self.pid = int(greeting["pid"])
        self.caps_memory: bool = greeting["caps_memory"]
        if not self.caps_memory and not memory_bytes(self.pid):
            self.close()
            raise UnavailableError("it failed its self-check, since memory cannot be limited")

    def _wrapper(self, interpreter: Interpreter, readable: Sequence[str]) -> list[str]:
        if self.mechanism.wrap is None:
            return []
        view = interpreter.view
        launch = Launch(
            interpreter.executable,
            interpreter.prefixes,
            [str(_GUEST), *view["readable"], *readable],
            view["listable"],
            view["links"],
            self.scratch,
        )
        return ["/bin/sh", "-c", _THEN_REMOVE, self.scratch, *self.mechanism.wrap(launch)]

    def _start(self, wrapper: list[str], executable: str) -> None:
        self._control, theirs = socket.socketpair()
        with theirs:
            try:
                self._process = subprocess.Popen(
                    [*wrapper, executable, "-s", _GUEST / "boot.py", str(theirs.fileno())],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                    pass_fds=[theirs.fileno()],
                    cwd=self.scratch,
                    env=_environment(self.scratch),
                    # Ctrl-C is codepick's to handle. The worker ends when its socket closes.
                    start_new_session=True,
                )
            except OSError:
                self._control.close()
                raise

    def _greeting(self, settings: dict[str, Any]) -> dict[str, Any]:
        assert self._process.stderr is not None
        with self._process.stderr as complaints:
            self._control.settimeout(_START_SECONDS)
            try:
                self._send(settings)
                greeting = self._receive()
            except SandboxError:
                self.close()
                cause = complaints.read().decode(errors="replace").strip().splitlines()[-1:]
                raise UnavailableError(f"its worker did not start: {''.join(cause)}") from None
            self._control.settimeout(None)
        if "refused" in greeting:
            self.close()
            raise UnavailableError(greeting["refused"])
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
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_LEAVING_SECONDS)
        if self.pid and self._process.poll() is None:
            # In the middle of importing a large library, it does not look at its socket.
            with contextlib.suppress(OSError):
                os.kill(self.pid, signal.SIGINT)
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        with contextlib.suppress(OSError):
            os.rmdir(self.scratch)
