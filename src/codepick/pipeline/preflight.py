"""Checks before a job: that the sandbox and a method work, and which guards hold here.

The programs that try a guard aim only at a file, a listener and a process made for the purpose.
"""

import os
import socket
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ..errors import SandboxError
from ..methods.base import Method
from ..problem import Candidate, Problem
from ..settings import Settings
from . import one_problem
from .engine import Engine
from .one_problem import check_problem

_SECONDS = 10
_TIMEOUT, _MEMORY = 0.5, 128 << 20

# Each returns True if it got through. ctypes goes around the checks that Python itself makes.
_ATTEMPTS = {
    "reading files": "return open({canary!r}).read() == 'canary'",
    "writing files": "open({canary!r} + '.new', 'w').close()",
    "changing file modes": "import os; os.chmod({canary!r}, 0o600)",
    "the network": "import socket; socket.create_connection(('127.0.0.1', {port}), 1)",
    "the environment": "import os; return bool(os.environ.keys() & {variables!r})",
    "signalling processes": "import os; os.kill({pid}, 0)",
    "starting processes": """
        import ctypes, os
        child = ctypes.PyDLL(None).fork()
        if child == 0:
            os._exit(0)
        return child > 0
    """,
    "CPU time": """
        import signal, time
        signal.setitimer(signal.ITIMER_PROF, 0)
        while time.process_time() < 3:
            pass
    """,
    "wall time": "import time; time.sleep(5)",
    "memory": "return len(bytearray(512 << 20)) > 0",
    "disk": """
        with open('big', 'wb') as file:
            file.seek(1 << 30)
            file.write(b'x')
    """,
}
# The sandbox sets these itself, or needs them to start the interpreter.
_NOT_SECRET = tuple(
    "HOME PATH LANG TMPDIR TZ MPLBACKEND MALLOC_ PYTHON LC_ LD_ DYLD_ PWD OLDPWD SHLVL _ OBJC_".split()
)


def require_sandbox(settings: Settings) -> None:
    """So that a broken sandbox cannot pass for a bad model."""
    problem = Problem(
        prompt="",
        candidates=["def f(): return 1", "def f(): return 2"],
        reference={"tests": ["assert f() == 1"]},
    )
    with Engine(settings.but(timeout=_SECONDS, rule=None, cache=False)) as engine:
        right, wrong = one_problem.check_problem(problem, engine).verdicts
    if not right.passed or wrong.passed:
        raise SandboxError(
            f"the sandbox misjudges a trivial program ({right.message or right.status}); "
            "see `codepick doctor`"
        )


def require_method(engine: Engine, name: str, method: Method, *, scored: bool = False) -> None:
    """This also loads its models. `scored` says that candidates may bring log-probabilities."""
    text = "def f(): return 1"
    candidate = Candidate(text=text, logprob=-1, token_count=1) if scored else text
    problem = Problem(prompt="Write f().", candidates=[candidate], tests=["assert f()"])
    one_problem.rank_problem(problem, engine, name, method)


@dataclass(frozen=True)
class Finding:
    guard: str
    enforced: bool
    detail: str


def examine(settings: Settings) -> tuple[str, list[Finding]]:
    """The mechanism in use, and a finding for each guard."""
    settings = settings.but(timeout=_TIMEOUT, memory=_MEMORY, cache=False)
    with ExitStack() as stack:
        canary = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "canary"
        canary.write_text("canary")
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        bystander = stack.enter_context(
            subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=-1)
        )
        engine = stack.enter_context(Engine(settings))
        variables = {n for n in os.environ if not n.startswith(_NOT_SECRET) and "THREADS" not in n}
        targets = {
            "canary": str(canary),
            "port": listener.getsockname()[1],
            "pid": bystander.pid,
            "variables": variables,
        }
        findings = list(_attempt_all(targets, engine))
        return engine.sandbox.mechanism(), findings


def _attempt_all(targets: dict[str, object], engine: Engine) -> Iterator[Finding]:
    bodies = ["pass", *(textwrap.dedent(body).format(**targets) for body in _ATTEMPTS.values())]
    problem = Problem(
        prompt="",
        entry_point="attempt",
        candidates=[
            f"def attempt():\n{textwrap.indent(b, '    ')}\n    return True\n" for b in bodies
        ],
        reference={"tests": ["assert attempt() is True"]},
    )
    control, *verdicts = check_problem(problem, engine).verdicts
    yield Finding("running programs", control.passed, control.message or "a plain program runs")
    for guard, verdict in zip(_ATTEMPTS, verdicts, strict=True):
        stopped = "refused" if verdict.status == "wrong" else verdict.error or verdict.status
        yield Finding(guard, not verdict.passed, "got through" if verdict.passed else stopped)
