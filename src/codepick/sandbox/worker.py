"""codepick's handle on one warm worker."""

import contextlib
import marshal
import os
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import LostRunError, SandboxError
from .guest.channel import DISCARD, END, EXAMINE, FORK, HEADER_BYTES, OPEN, ORDER, frame
from .interpreter import Interpreter
from .launch import Launch, UnavailableError, tree_mounts
from .limits import FILE_BYTES, Space, end_detached, memory_bytes
from .mechanisms import NAMESPACES, Mechanism

_PACKAGE = Path(__file__).resolve().parent.parent
_BOOT = _PACKAGE / "sandbox" / "guest" / "boot.py"
_GUESTS = [str(path) for depth in ("*", "*/*") for path in _PACKAGE.glob(f"{depth}/guest")]
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_START_SECONDS = 120
_LEAVING_SECONDS = 0.1
_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "NUMEXPR")
# A wrapped worker cannot remove its own folder, and codepick may have been killed by then.
_THEN_REMOVE = '"$@"; /bin/rmdir "$0"'


def _environment(scratch: str, executable: str) -> dict[str, str]:
    """Nothing of the user's, bar what the interpreter needs in order to start."""
    needed = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME")
    return {
        **{name: os.environ[name] for name in needed if name in os.environ},
        **{f"{library}_NUM_THREADS": "1" for library in _THREAD_POOLS},
        "PATH": f"{os.path.dirname(executable)}:{SYSTEM_PATH}",
        "HOME": scratch,
        "TMPDIR": scratch,
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "PYTHONINTMAXSTRDIGITS": "0",
        "PYTHONWARNINGS": "ignore",
        "LD_BIND_NOW": "1",  # or each child would look up anew what it is the first to call
        "MALLOC_ARENA_MAX": "1",
        "MPLBACKEND": "Agg",
        "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",  # macOS would end some forked children
        "TZ": "UTC",
    }


@contextlib.contextmanager
def _server_to_try(mechanism: Mechanism) -> Iterator[tuple[str, int] | None]:
    """For the worker's self-check. A machine without a loopback has no servers to reach."""
    with contextlib.ExitStack() as stack:
        address = None
        if "reach the machine's servers" in mechanism.stops:
            with contextlib.suppress(OSError):
                address = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()
        yield address


class Worker:
    def __init__(
        self,
        mechanism: Mechanism,
        interpreter: Interpreter,
        readable: Sequence[str],
        settings: dict[str, Any],
        space: Space | None = None,
    ) -> None:
        """With `space` to write in, its children may start processes."""
        self.mechanism, self.pid, self.space = mechanism, 0, space
        self.has_own_files = mechanism is NAMESPACES
        self.service: str = settings["service"]
        self._order: dict[str, Any] = {}
        try:
            self.scratch = os.path.realpath(tempfile.mkdtemp(prefix="codepick-"))
        except OSError as error:
            raise SandboxError(f"cannot make a scratch folder: {error}") from None
        canary = Path(f"{self.scratch}.canary")
        settings = settings | {
            **interpreter.view,
            "scratch": self.scratch,
            "canary": str(canary),
            "codepick": os.getpid(),
            "inside": mechanism.inside,
            "stops": mechanism.stops,
            "space": space and space._asdict(),
            "file_bytes": space.file_bytes if space else FILE_BYTES,
        }
        launch = self._launch(interpreter, readable)
        if space:
            writable = settings.get("writable") or filter(None, [space.folder])
            plan = settings["mounts"] = tree_mounts(launch, writable, own_proc=self.has_own_files)
            seen = [*launch.readable, *plan["readable"]]
            launch = replace(launch, readable=seen, writable=plan["writable"], ports=space.ports)
        try:
            canary.touch(0o600, exist_ok=False)
            self._start(self._wrapper(launch), interpreter.executable)
            with _server_to_try(mechanism) as server:
                greeting = self._greeting(settings | {"server": server})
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

    def _launch(self, interpreter: Interpreter, readable: Sequence[str]) -> Launch:
        view = interpreter.view
        return Launch(
            interpreter.executable,
            interpreter.prefixes,
            [*_GUESTS, *view["readable"], *readable],
            view["listable"],
            view["links"],
            self.scratch,
        )

    def _wrapper(self, launch: Launch) -> list[str]:
        if self.mechanism.wrap is None:
            return []
        return ["/bin/sh", "-c", _THEN_REMOVE, self.scratch, *self.mechanism.wrap(launch)]

    def _start(self, wrapper: list[str], executable: str) -> None:
        # Under cron a standard descriptor may be closed, and a socket must not take its number.
        while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
            pass
        os.close(spare)
        self._control, theirs = socket.socketpair()
        with theirs:
            try:
                self._process = subprocess.Popen(
                    [*wrapper, executable, "-s", _BOOT, str(theirs.fileno()), *_GUESTS],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                    pass_fds=[theirs.fileno()],
                    cwd=self.scratch,
                    env=_environment(self.scratch, executable),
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
                self._send(frame(settings))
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
        is_running = self._control.fileno() >= 0 and self._process.poll() is None
        return is_running and (self.has_own_files or os.path.isdir(self.scratch))

    def fork(self, order: dict[str, Any], descriptors: list[int]) -> None:
        if order != self._order:
            self._send(ORDER + frame(order))
            self._order = order
        self._send(FORK, descriptors)

    def open_folder(self, path: str) -> int:
        """A descriptor for one of the folders that only it can see."""
        self._send(OPEN + frame(path))
        with contextlib.suppress(OSError, IndexError):
            descriptor = socket.recv_fds(self._control, 1, 1)[1][0]
            os.set_inheritable(descriptor, False)
            return descriptor
        raise LostRunError("the sandbox's worker has gone; was it killed?")

    def discard_child(self) -> None:
        self._end_detached()
        self._send(DISCARD)

    def end_child(self, *, hung_up: bool = False) -> int | None:
        """Ends the child and waits.

        If it had died already, gives its exit code or minus its signal.
        """
        self._end_detached()
        self._send(EXAMINE if hung_up else END)
        code: int | None = self._receive()["exit"]
        return code

    def _end_detached(self) -> None:
        """On macOS a worker inherits no orphans, so it can end only its child's process group."""
        if self.space and self.mechanism.wrap:
            end_detached(self.pid, self._process.pid, self.scratch)

    def _send(self, message: bytes, descriptors: list[int] | None = None) -> None:
        try:
            if descriptors:
                socket.send_fds(self._control, [message], descriptors)
            else:
                self._control.sendall(message)
        except OSError as error:
            raise LostRunError(f"the sandbox's worker has gone: {error}") from None

    def _receive(self) -> dict[str, Any]:
        try:
            size = int.from_bytes(self._control.recv(HEADER_BYTES, socket.MSG_WAITALL), "big")
            message: dict[str, Any] = marshal.loads(self._control.recv(size, socket.MSG_WAITALL))
        except (OSError, EOFError):
            raise LostRunError("the sandbox's worker has gone; was it killed?") from None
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
                os.kill(self.pid, signal.SIGKILL if self.has_own_files else signal.SIGINT)
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        with contextlib.suppress(OSError):
            os.rmdir(self.scratch)
