"""Starts the server, and ends it: SIGTERM lets requests finish, and Ctrl-C does not wait."""

import signal
import socket
from collections.abc import Callable
from types import FrameType

import uvicorn

from ..errors import InputError, SetupError
from ..methods import parse_method
from ..pipeline import one_problem
from ..pipeline.engine import Engine
from ..pipeline.preflight import require_method, require_sandbox
from ..problem import Problem
from .app import create_app
from .config import Config
from .gate import log

# Longer than clients and load balancers keep a connection, so that they close it first.
_IDLE_SECONDS = 75
_BACKLOG = 2048


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        super().handle_exit(sig, frame)
        if sig == signal.SIGINT:
            self.config.timeout_graceful_shutdown = 0


def run(config: Config, announce: Callable[[str], None]) -> None:
    with Engine(config.settings) as engine:
        for warning in engine.take_warnings():
            log.warning("%s", warning)
        app = create_app(config, engine)
        require_sandbox(config.settings)
        _require_databases(config, engine)
        # A chat's replies bring no log-probabilities.
        require_method(
            engine, config.method, parse_method(config.method), scored=not config.upstream
        )
        how = uvicorn.Config(app, log_level="warning", timeout_keep_alive=_IDLE_SECONDS, ws="none")
        server = _Server(how)
        with _listener(config.host, config.port) as listener:
            # uvicorn raises the signal again once it has drained, and that is no failure.
            signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
            host, port = listener.getsockname()[:2]
            announce(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
            server.run([listener])


def _require_databases(config: Config, engine: Engine) -> None:
    for name, fields in config.databases.items():
        reference = {"solution": "SELECT 1"}
        problem = Problem(prompt="", candidates=["SELECT 1"], reference=reference, **fields)
        try:
            one_problem.check_problem(problem, engine)
        except InputError as error:
            raise InputError(f"--database {name}: {error}") from None


def _listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, OverflowError) as error:
        raise SetupError(f"cannot listen on port {port} of {host}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
